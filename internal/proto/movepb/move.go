// Package movepb holds the call by which a table's files are replaced in one step.
package movepb

import "strings"

// MoveAllMethod is what Howdah adds to ClientProtocol for it.
const MoveAllMethod = "moveAll"

// MaxMoved is how many files and folders one call may move.
const MaxMoved = 100_000

// IsUnder reports whether both ends of a move are below a folder.
func (m *Move) IsUnder(folder string) bool {
	prefix := strings.TrimSuffix(folder, "/") + "/"
	return strings.HasPrefix(m.Src, prefix) && strings.HasPrefix(m.Dst, prefix)
}
