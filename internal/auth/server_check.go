package auth

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
)

// CheckServer refuses a server on loopback unless this process's OS user or
// another that is trusted runs it. While one of a local cluster's processes is
// down, any user could listen on its port.
func CheckServer(ctx context.Context, conn net.Conn, trusted ...string) error {
	// The server's end has no owner until it has been accepted.
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		server, err := osPeer(conn)
		if err == nil && (server.Owner || slices.Contains(trusted, server.User)) {
			return nil
		} else if err == nil {
			return fmt.Errorf("%s is served by the user %s, not by this cluster; stop that program", conn.RemoteAddr(), server.User)
		}
		if ctx.Err() != nil || !established(conn) {
			return fmt.Errorf("cannot identify the server at %s: %w", conn.RemoteAddr(), err)
		}
		time.Sleep(pause)
	}
}

// CheckServer is [CheckServer] for a client whose settings name a local
// cluster's user. Only Linux shows one user the sockets of another.
func (l Login) CheckServer(ctx context.Context, conn net.Conn) error {
	if l.Conf == nil || runtime.GOOS != "linux" || Networked() || !AddrPort(conn.RemoteAddr()).Addr().IsLoopback() {
		return nil
	}
	if user := conf.ClusterUser.Get(l.Conf); user != "" {
		return CheckServer(ctx, conn, user, "root")
	}
	return nil
}

// Dial is [Dial] and then [Login.CheckServer].
func (l Login) Dial(ctx context.Context, dialer *net.Dialer, address string, callee Callee) (net.Conn, error) {
	conn, err := Dial(ctx, dialer, address, callee)
	if err != nil {
		return nil, err
	}
	return closeIfRefused(conn, l.CheckServer(ctx, conn))
}

func closeIfRefused(conn net.Conn, refusal error) (net.Conn, error) {
	if refusal != nil {
		conn.Close()
		return nil, refusal
	}
	return conn, nil
}
