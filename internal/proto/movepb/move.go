// Package movepb holds the call by which a table's files are replaced in one step.
package movepb

// MoveAllMethod is what Howdah adds to ClientProtocol for it.
const MoveAllMethod = "moveAll"

// MaxMoved is how many files and folders one call may move.
const MaxMoved = 100_000
