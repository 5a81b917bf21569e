package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"
)

const (
	// A caller has greetingPatience to send its first byte and finish a
	// handshake. Past maxGreetings such callers, the oldest is dropped.
	greetingPatience = 30 * time.Second
	maxGreetings     = 4096

	tlsHandshakeRecord = 0x16 // no protocol of Hadoop's starts with this byte
)

// Listen listens on a loopback address, or on any if the process has an
// [Identity]. In that case the port takes both TLS and plain connections: Accept
// returns a [*tls.Conn] that has shaken hands or a [*net.TCPConn], and the
// caller must be the first to speak.
func Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", address, err)
	}
	id := current()
	if id == nil && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("listen on %s: a local cluster can identify only callers on this machine, "+
			`so it listens on loopback alone; use 127.0.0.1, or start one for a network with "howdah master --host"`, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("listen on %s: %w", address, syscall.EADDRINUSE)
	case err != nil:
		return nil, err
	case id == nil:
		return listener, nil
	}
	l := &greeter{Listener: listener, id: id, greeted: make(chan accepted)}
	l.ctx, l.stop = context.WithCancel(context.Background())
	go l.run()
	return l, nil
}

// A greeter hands on connections once it knows what they speak.
type greeter struct {
	net.Listener
	id      Identity
	greeted chan accepted
	ctx     context.Context
	stop    context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

func (l *greeter) Accept() (net.Conn, error) {
	select {
	case next := <-l.greeted:
		return next.conn, next.err
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *greeter) Close() error {
	l.stop()
	return l.Listener.Close()
}

func (l *greeter) run() {
	var greetings [maxGreetings]context.CancelFunc
	for turn := 0; l.ctx.Err() == nil; turn = (turn + 1) % maxGreetings {
		socket, err := l.Listener.Accept()
		if err != nil {
			l.handOn(l.ctx, accepted{err: err})
			continue
		}
		if drop := greetings[turn]; drop != nil {
			drop()
		}
		ctx, cancel := context.WithTimeout(l.ctx, greetingPatience)
		greetings[turn] = cancel
		go func() {
			defer cancel()
			l.greet(ctx, socket.(*net.TCPConn))
		}()
	}
}

func (l *greeter) handOn(ctx context.Context, next accepted) bool {
	select {
	case l.greeted <- next:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *greeter) greet(ctx context.Context, socket *net.TCPConn) {
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	conn, err := l.shakeHands(socket)
	if !keep() || err != nil {
		conn.Close()
		return
	}
	if secured, ok := conn.(*tls.Conn); ok && secured.ConnectionState().NegotiatedProtocol == ControlProtocol {
		defer context.AfterFunc(l.ctx, func() { conn.Close() })()
		l.id.ServeControl(secured)
		conn.Close()
	} else if !l.handOn(ctx, accepted{conn: conn}) {
		conn.Close()
	}
}

// shakeHands takes any certificate, so that [Peer] can tell the caller what is wrong with it.
func (l *greeter) shakeHands(socket *net.TCPConn) (net.Conn, error) {
	if first, err := peek(socket); err != nil || first != tlsHandshakeRecord {
		return socket, err
	}
	watched := &watchedConn{Conn: socket}
	conn := tls.Server(watched, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		config := &tls.Config{
			Certificates:                []tls.Certificate{*l.id.Certificate()},
			ClientAuth:                  tls.RequestClientCert,
			SessionTicketsDisabled:      true,
			DynamicRecordSizingDisabled: true,
		}
		if slices.Contains(hello.SupportedProtos, ControlProtocol) {
			config.NextProtos = []string{ControlProtocol}
		}
		return config, nil
	}})
	err := conn.Handshake()
	if err == nil {
		watched.watch(l.id, conn.ConnectionState().PeerCertificates)
	}
	return conn, err
}
