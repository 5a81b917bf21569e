// Package plan records how datasets were built, so that another process can build
// them again.
//
// A closure cannot be sent to an executor, but the call that made it can. Every
// process of a job runs the same binary and so registers the same plan functions
// in the same order. A dataset's lineage is the list of calls, with their encoded
// arguments, that led to it; a [Replay] repeats them.
//
// Building a plan never fails. Mistakes are kept in the plan and come out of
// [Lineage], with the user's line, when an action is run on it.
//
// Everything here is safe for concurrent use.
package plan

import (
	"fmt"
	"reflect"
	"runtime"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A Node is one operator, and the dataset that it produces. Unless it has a
// Shuffle, each of its partitions comes from one partition of one input.
type Node struct {
	Kind   string       // the operator's name, such as "Map"
	Type   reflect.Type // of its records
	Site   Site
	Inputs []*Node // none for a source
	Err    error   // why the operator cannot run

	Source   *Source  // set if the node reads files or makes records up
	Shuffle  *Shuffle // set if its inputs reach it through a shuffle
	Cached   bool     // its input is computed once, and kept for later actions
	Steady   bool     // its records depend on where partitions begin, so those must not follow the cluster
	Operator any      // the typed code, which only an executor runs

	born     uint64
	call     *call // the outermost call that made it, once that has returned
	position int
}

// A Source is where a plan's records come from.
type Source struct {
	Pattern string // a file, a directory or a glob
	// Files, if set in the driver, stands in for the pattern.
	Files []storage.Info
	// Inspect, if set, reads what all of a file's splits share, such as its header.
	Inspect func(format.File) (format.Layout, error)
	// Guesses is set if a split cannot be sure where its first record begins.
	Guesses bool
	// Whole, if set, says which files cannot be split.
	Whole      func(path string) bool
	ReadsEmpty bool // an empty file is a split too
	// Wants, if set, says which files are worth reading.
	Wants func(path string) bool
	// Cut, if set, returns the offsets at which a file's splits start, each for a task of its own.
	Cut func(format.File) ([]int64, error)

	// A source that reads no files has a number of Partitions, which weigh about Bytes together.
	Partitions int
	Bytes      int64
}

// A Shuffle moves records between partitions. Tasks write them to buckets, and
// each reducer reads a run of buckets.
type Shuffle struct {
	Layout   Layout
	Reducers int // 0 leaves the number to the driver
	// Coarse is set if records are blocks of rows, which many buckets would make small.
	Coarse bool
	// ReducerBytes, if set, is how much each reducer should read, though slots stand idle.
	// The records of one bucket may then go to several.
	ReducerBytes int64
	// Join is set if each record of one input is matched on its own with those of
	// the other, so that either may be divided further, or not shuffled at all.
	Join *Join
	// Compare orders encoded keys, for ByRange.
	Compare func(a, b []byte) int
	// Describe, if set, puts an encoded key into words. It is set where all of a
	// key's records must go to one task, so that a hot key can only be reported.
	Describe func(key []byte) string
}

// MaxReducers bounds the partitions of a shuffle.
const MaxReducers = 100_000

// A Layout is how a shuffle's records are put into buckets.
type Layout int

const (
	ByHash      Layout = iota
	ByRange            // between bounds that come from a sample of the keys
	ByPartition        // the operator chooses; a reducer, if their number is given, has one bucket
	InOrder            // there is one bucket, and each reducer reads a run of tasks' output
)

// A Join says of each input whether its records are kept when they have no match.
type Join struct {
	Outer  [2]bool
	Choice *Choice // or nil to leave it to the driver
}

// A Choice says when a side of a join is copied, for an operator that knows more than
// the driver. Each task reads the copy for itself, so it is given enough work to repay that.
type Choice struct {
	Small int // the side that is measured first, which is not an outer one
	// Copy reports whether to copy so many bytes to so many slots. Nil never does.
	Copy func(bytes int64, slots int) bool
	// Optional is set if the join only saves work. Unless its small side is copied, the other passes through.
	Optional bool
}

// Walk visits n and all that it is made from, each once and before its inputs.
// It goes no further from a node for which visit returns false.
func (n *Node) Walk(visit func(*Node) bool) { n.walk(map[*Node]bool{}, visit) }

func (n *Node) walk(seen map[*Node]bool, visit func(*Node) bool) {
	if n == nil || seen[n] {
		return
	}
	if seen[n] = true; visit(n) {
		for _, input := range n.Inputs {
			input.walk(seen, visit)
		}
	}
}

// A NodeID names the same node in every process of a job.
type NodeID struct{ Call, Position int }

// clock orders the births of nodes and the starts of calls, which tells the nodes
// that a call made from those that it found lying around.
var clock atomic.Uint64

// NewNode stamps a node as made now.
func NewNode(n Node) *Node {
	n.born = clock.Add(1)
	return &n
}

// ID names a node for which [Lineage] has succeeded.
func (n *Node) ID() NodeID { return NodeID{n.call.ID, n.position} }

func (n *Node) String() string { return fmt.Sprintf("%s at %s", n.Kind, n.Site) }

// A Site is a line of the user's program.
type Site uintptr

// CallerSite returns the line that called the function that calls it.
func CallerSite() Site {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return Site(pc[0])
}

func (s Site) String() string {
	frame, _ := runtime.CallersFrames([]uintptr{uintptr(s)}).Next()
	return fmt.Sprintf("%s:%d", frame.File, frame.Line)
}
