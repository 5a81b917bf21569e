//go:build !linux

package auth

import (
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// peerUID asks lsof, since macOS has no public call for this. Unless we are
// root it sees only our own sockets, so other users are refused.
func peerUID(conn *net.TCPConn) (int, error) {
	remote, local := conn.RemoteAddr().String(), conn.LocalAddr().String()
	out, err := exec.Command("/usr/sbin/lsof", "-nP", "-Fun", "-iTCP@"+remote, "-sTCP:ESTABLISHED").Output()
	if err != nil {
		return 0, fmt.Errorf("lsof: %w", err)
	}
	uid := ""
	for _, field := range strings.Fields(string(out)) {
		if field[0] == 'u' {
			uid = field[1:]
		} else if field == "n"+remote+"->"+local {
			return strconv.Atoi(uid)
		}
	}
	return 0, errGone
}

// established cannot ask the kernel here, so a wait for a peer ends only with its context.
func established(conn net.Conn) bool { return conn.SetDeadline(time.Time{}) == nil }
