//go:build !unix

package transfer

import "net"

// isQuiet cannot look at a socket without waiting here. One that was closed
// while idle fails its op, and the caller turns to another node.
func isQuiet(net.Conn) bool { return true }
