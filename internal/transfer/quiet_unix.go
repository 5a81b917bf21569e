//go:build unix

package transfer

import (
	"errors"
	"net"
	"syscall"
)

// isQuiet reports whether an idle socket is still open and has nothing to
// read, so that a node that has restarted is not blamed for its old sockets.
func isQuiet(socket net.Conn) bool {
	for {
		wrapper, ok := socket.(interface{ NetConn() net.Conn })
		if !ok {
			break
		}
		socket = wrapper.NetConn()
	}
	system, ok := socket.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return false
	}
	var readErr error
	err = raw.Control(func(fd uintptr) { _, readErr = syscall.Read(int(fd), make([]byte, 1)) })
	return err == nil && errors.Is(readErr, syscall.EAGAIN)
}
