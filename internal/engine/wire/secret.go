package wire

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
)

const (
	handshakeTimeout = 30 * time.Second
	// maxHandshakes bounds what strangers can make a listener hold.
	maxHandshakes = 256
	nonceBytes    = 32

	asListener, asDialler = "listener", "dialler"
)

// ErrStranger reports a peer that does not know the job's secret.
var ErrStranger = errors.New("the other end does not belong to this job")

// A Secret is known to the processes of one job and to nobody else.
type Secret []byte

// NewSecret draws a secret.
func NewSecret() Secret { return random(32) }

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// Listen accepts connections on a free port of one of this host's addresses until
// the listener is closed. It calls serve, in a new goroutine, for each that knows the secret.
func (s Secret) Listen(host string, serve func(*Conn)) (net.Listener, error) {
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
		return nil, fmt.Errorf("listen on %q: a job's process listens on one address, at which the others can reach it", host)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	go func() {
		handshakes := make(chan struct{}, maxHandshakes)
		for {
			raw, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil { // out of file descriptors, most likely
				time.Sleep(10 * time.Millisecond)
				continue
			}
			handshakes <- struct{}{}
			go func() {
				c, err := s.handshake(raw, raw.LocalAddr(), asListener, asDialler)
				<-handshakes
				if err == nil {
					serve(c)
				}
			}()
		}
	}()
	return listener, nil
}

// Dial connects to another process of the job.
func (s Secret) Dial(ctx context.Context, address string) (*Conn, error) {
	raw, err := (&net.Dialer{Timeout: handshakeTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	return s.handshake(raw, raw.RemoteAddr(), asDialler, asListener)
}

// handshake encrypts a connection that may cross a network. On loopback, which
// nobody else can read, it only exchanges nonces and then proofs. A proof covers the prover's role
// and the listener's address, so that it can be neither reflected nor relayed.
func (s Secret) handshake(raw net.Conn, listener net.Addr, role, peerRole string) (_ *Conn, err error) {
	defer func() {
		if err != nil {
			raw.Close()
		}
	}()
	if err := raw.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return nil, err
	}
	if !auth.AddrPort(listener).Addr().IsLoopback() {
		return s.encrypt(raw, role)
	}
	nonce := random(nonceBytes)
	peerNonce, err := exchange(raw, nonce)
	if err != nil {
		return nil, err
	}
	peerProof, err := exchange(raw, s.proof(role, listener, peerNonce, nonce))
	if err != nil {
		return nil, err
	}
	if !hmac.Equal(peerProof, s.proof(peerRole, listener, nonce, peerNonce)) {
		return nil, ErrStranger
	}
	return newConn(raw), raw.SetDeadline(time.Time{})
}

// exchange sends some bytes and receives as many.
func exchange(c net.Conn, ours []byte) ([]byte, error) {
	if _, err := c.Write(ours); err != nil {
		return nil, err
	}
	theirs := make([]byte, len(ours))
	_, err := io.ReadFull(c, theirs)
	return theirs, err
}

func (s Secret) proof(role string, listener net.Addr, challenge, nonce []byte) []byte {
	mac := hmac.New(sha256.New, s)
	mac.Write(challenge)
	mac.Write(nonce)
	mac.Write([]byte(role + " " + listener.String()))
	return mac.Sum(nil)
}
