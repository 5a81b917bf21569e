//go:build unix

package auth

import (
	"cmp"
	"errors"
	"io"
	"net"

	"golang.org/x/sys/unix"
)

// peek waits for a socket's first byte and leaves it there, so that a plain
// connection needs no wrapper and keeps writev and sendfile.
func peek(socket *net.TCPConn) (byte, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var first [1]byte
	var n int
	var peekErr error
	err = raw.Read(func(fd uintptr) bool {
		n, _, peekErr = unix.Recvfrom(int(fd), first[:], unix.MSG_PEEK)
		return !errors.Is(peekErr, unix.EAGAIN)
	})
	if n < 1 {
		return 0, cmp.Or(err, peekErr, io.EOF)
	}
	return first[0], nil
}
