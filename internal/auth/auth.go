// Package auth says who is calling.
//
// A local cluster listens on loopback only, where the kernel knows which OS user
// owns the other end of a connection. The cluster's own user may act under any
// name, as Hadoop's "simple" mode allows; every other user is who the kernel says.
//
// A process of a cluster on a network has an [Identity] instead. It may listen
// anywhere, knows the cluster's other processes by their certificates, and
// trusts no OS user.
//
// Users prove themselves to either by token or Kerberos. A [Gate] checks those
// for a server, and a [Login] finds them for a client.
package auth

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/user"
	"strconv"
	"sync"
)

// A Proof is how a caller has shown who it is.
type Proof byte

// The proofs.
const (
	ByConnection       Proof = iota // its OS user, or its certificate
	ByToken                         // a delegation token
	ByApplicationToken              // the token that an application's containers are given
	ByKerberos
)

// A Caller is who is behind a connection or a request.
type Caller struct {
	User  string // the login name, or the uid in digits if it has none
	Owner bool   // whether this is the user that the server runs as, or has a certificate of the cluster
	Role  Role   // what its certificate makes it, if it has one
	Node  string // the name on that certificate
	Proof Proof
	Real  string // the proxy that acts as User, if one does
}

// Admin reports whether c is the cluster's own user, however it has proved that.
func (c Caller) Admin() bool { return c.Owner || c.User == Self() }

// Governs reports whether c may do what is kept from workers: take part in the
// log, command a worker, or change who belongs to the cluster.
func (c Caller) Governs() bool { return c.Owner && c.Role != Worker }

// As returns the user that c acts as when it claims a name.
func (c Caller) As(claimed string) string {
	if c.Owner && claimed != "" {
		return claimed
	}
	return c.User
}

var errGone = errors.New("the connection is no longer open")

// Peer identifies the caller on an accepted connection. It fails once the
// caller has closed its end, since the kernel then forgets whose socket it was.
func Peer(conn net.Conn) (Caller, error) {
	if id := current(); id != nil {
		secured, ok := conn.(*tls.Conn)
		if !ok || len(secured.ConnectionState().PeerCertificates) == 0 {
			return Caller{}, fmt.Errorf("cannot identify %s: %w", conn.RemoteAddr(), ErrNoCredentials)
		}
		return id.Identify(secured.ConnectionState().PeerCertificates)
	}
	return osPeer(conn)
}

// osPeer identifies the OS user at the other end of a connection on loopback.
func osPeer(conn net.Conn) (Caller, error) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok || !AddrPort(conn.RemoteAddr()).Addr().IsLoopback() {
		return Caller{}, fmt.Errorf("cannot identify %s: it is not on this machine", conn.RemoteAddr())
	}
	uid, err := peerUID(tcp)
	if err != nil {
		return Caller{}, fmt.Errorf("cannot identify %s: %w", conn.RemoteAddr(), err)
	}
	if uid == os.Geteuid() {
		return Caller{User: Self(), Owner: true}, nil
	}
	return Caller{User: userName(uid)}, nil
}

// Self returns the name of the OS user that this process runs as.
var Self = sync.OnceValue(func() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return strconv.Itoa(os.Geteuid())
})

// ClientUser returns the name that this process claims as a client.
func ClientUser() string {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name
	}
	return Self()
}

func userName(uid int) string {
	id := strconv.Itoa(uid)
	if account, err := user.LookupId(id); err == nil {
		return account.Username
	}
	return id
}

// RouteTo returns the address from which this host would reach another. It sends nothing.
func RouteTo(address string) (netip.Addr, error) {
	conn, err := net.Dial("udp", address)
	if err != nil {
		return netip.Addr{}, err
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), nil
}

// AddrPort converts a TCP address, with IPv4 in its short form. Any other
// kind of address gives the zero value.
func AddrPort(address net.Addr) netip.AddrPort {
	tcp, ok := address.(*net.TCPAddr)
	if !ok {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}
