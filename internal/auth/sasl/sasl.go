// Package sasl is the logins that Hadoop's RPC and block stream share (RFC 4422),
// and the one of them that tokens use, DIGEST-MD5.
//
// A login proves each side to the other without sending a password, and may
// leave a [Layer] that signs or encrypts all that follows.
package sasl

import (
	"fmt"
	"slices"
	"strings"
)

// A Protection is what a login does for the traffic after it. The values are
// the bits by which GSSAPI names them.
type Protection byte

// The protections, by the names that Hadoop's settings use.
const (
	Authentication Protection = 1 << iota // nothing
	Integrity                             // signs it
	Privacy                               // signs and encrypts it
)

var (
	// AnyProtection lists them all, the cheapest first.
	AnyProtection = []Protection{Authentication, Integrity, Privacy}

	settingNames = map[Protection]string{Authentication: "authentication", Integrity: "integrity", Privacy: "privacy"}
	digestNames  = map[Protection]string{Authentication: "auth", Integrity: "auth-int", Privacy: "auth-conf"}
)

func (p Protection) String() string { return settingNames[p] }

// Protections converts the names in a setting, and leaves out unknown ones.
func Protections(names []string) []Protection { return named(settingNames, names) }

func named(table map[Protection]string, names []string) (found []Protection) {
	for _, name := range names {
		for p, known := range table {
			if strings.EqualFold(strings.TrimSpace(name), known) {
				found = append(found, p)
			}
		}
	}
	return found
}

// Choose returns the first protection that the client accepts and the server offers.
func Choose(accepted, offered []Protection) (Protection, error) {
	for _, p := range accepted {
		if slices.Contains(offered, p) {
			return p, nil
		}
	}
	return 0, fmt.Errorf("the server offers the protection %v and the client accepts %v; "+
		"give both the same hadoop.rpc.protection and dfs.data.transfer.protection", offered, accepted)
}

// A Mechanism is one side of one login.
type Mechanism interface {
	// Step takes the other side's message and returns the next of this side.
	// Done means that the other side is proved, and that Step may not be called again.
	Step(received []byte) (send []byte, done bool, err error)
	// Layer returns, once the login is done, what it agreed on: nil for [Authentication].
	Layer() Layer
}

// A Layer protects messages, which must be unwrapped in the order of their
// wrapping. One goroutine may wrap while another unwraps.
type Layer interface {
	Wrap(message []byte) ([]byte, error)
	// Unwrap may overwrite its argument.
	Unwrap(wrapped []byte) ([]byte, error)
}
