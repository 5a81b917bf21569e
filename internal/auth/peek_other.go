//go:build !unix

package auth

import (
	"errors"
	"net"
)

// peek is for servers, which do not run here.
func peek(*net.TCPConn) (byte, error) { return 0, errors.ErrUnsupported }
