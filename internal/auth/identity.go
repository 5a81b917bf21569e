package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
)

// Role is what a certificate makes its holder.
type Role string

const (
	Master   Role = "master"
	Worker   Role = "worker"
	Operator Role = "operator" // a command that has read a master's data folder
)

// ControlProtocol is the TLS application protocol by which a process asks to
// join a cluster, or about its members. No service sees such a connection.
const ControlProtocol = "howdah-control/1"

// ErrNoCredentials means that a caller showed nothing that a cluster on a network accepts.
var ErrNoCredentials = errors.New("this cluster is on a network, so it trusts no OS user; use a token or Kerberos")

// An Identity is a process's place in a cluster on a network. Its answers may
// change at any time, and it is called concurrently.
type Identity interface {
	// Certificate is what the process shows, as a server and as a client.
	Certificate() *tls.Certificate
	// Identify says whose a chain is. The handshake has proved its first key.
	Identify(chain []*x509.Certificate) (Caller, error)
	// Masters returns the same service's address on every master, if address is or was a master's.
	Masters(address string) []string
	// ServeControl answers a connection of the [ControlProtocol].
	ServeControl(conn *tls.Conn)
}

var identity atomic.Pointer[Identity]

// Become gives this process an identity, before it listens or dials. Like its
// OS user, a process has just one. Nil takes it away.
func Become(id Identity) { identity.Store(&id) }

// Networked reports whether this process has an [Identity].
func Networked() bool { return current() != nil }

func current() Identity {
	if id := identity.Load(); id != nil {
		return *id
	}
	return nil
}

// Masters brings a list of masters' addresses up to date, for a process that
// may outlive them all. It returns any other list as it is.
func Masters(addresses []string) []string {
	if id := current(); id != nil && len(addresses) > 0 {
		if now := id.Masters(addresses[0]); now != nil {
			return now
		}
	}
	return addresses
}

// A Callee is who must answer a dial.
type Callee int

const (
	Anyone  Callee = iota // perhaps another cluster, or Apache Hadoop
	ANode                 // a master or a worker of this cluster
	AMaster               // a master of this cluster
)

// Dial connects to an address. A process with an [Identity] uses mutual TLS if
// the callee must be a node, or the address is known to be a master's. In any
// other case the connection is plain, and nothing about the callee is checked.
func Dial(ctx context.Context, dialer *net.Dialer, address string, callee Callee) (net.Conn, error) {
	socket, err := dialer.DialContext(ctx, "tcp", address)
	id := current()
	if err != nil || id == nil {
		return socket, err
	}
	if id.Masters(address) != nil {
		callee = AMaster
	}
	if callee == Anyone {
		return socket, nil
	}
	watched := &watchedConn{Conn: socket}
	conn := tls.Client(watched, &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		DynamicRecordSizingDisabled: true,
		GetClientCertificate:        func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return id.Certificate(), nil },
		InsecureSkipVerify:          true, // nodes are known by their role, not by a host name
		VerifyConnection: func(state tls.ConnectionState) error {
			server, err := id.Identify(state.PeerCertificates)
			if err == nil && server.Role != Master && (callee == AMaster || server.Role != Worker) {
				err = fmt.Errorf("it is served by the %s %s, not by a master", server.Role, server.Node)
			}
			return err
		},
	})
	if err := conn.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, fmt.Errorf("connect to %s: %w", address, err)
	}
	watched.watch(id, conn.ConnectionState().PeerCertificates)
	return conn, nil
}

// DialNode is [Dial] for a block stream from one worker to another.
func DialNode(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := Dial(ctx, &net.Dialer{KeepAlive: -1}, address, ANode)
	if err != nil || Networked() || runtime.GOOS != "linux" { // elsewhere the check would take a process for each stream
		return conn, err
	}
	return closeIfRefused(conn, CheckServer(ctx, conn))
}

// watchedConns maps each open connection that has a node at its other end to that node's name.
var watchedConns sync.Map

// A watchedConn is a socket that [Disconnect] can find.
type watchedConn struct{ net.Conn }

func (c *watchedConn) watch(id Identity, chain []*x509.Certificate) {
	if len(chain) == 0 {
		return
	}
	// Listing it before the check leaves no moment at which a removal is missed.
	watchedConns.Store(c, chain[0].Subject.CommonName)
	if _, err := id.Identify(chain); err != nil {
		watchedConns.Delete(c)
	}
}

func (c *watchedConn) NetConn() net.Conn { return c.Conn }

func (c *watchedConn) Close() error {
	watchedConns.Delete(c)
	return c.Conn.Close()
}

// Disconnect closes every connection to and from a node that the [Identity] no longer accepts.
func Disconnect(node string) {
	watchedConns.Range(func(conn, name any) bool {
		if name == node {
			conn.(*watchedConn).Close()
		}
		return true
	})
}
