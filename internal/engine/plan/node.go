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
)

// A Node is one operator, and the dataset that it produces.
type Node struct {
	Kind  string       // the operator's name, such as "Map"
	Type  reflect.Type // of its records
	Site  Site
	Input *Node // nil for a source
	Err   error // why the operator cannot run

	Source   *Source  // set if the node reads files
	Shuffle  *Shuffle // set if its input reaches it through a shuffle
	Operator any      // the typed code, which only an executor runs

	born     uint64
	call     *call // the outermost call that made it, once that has returned
	position int
}

// A Source is the files that a node reads.
type Source struct {
	Pattern string // a file, a directory or a glob
	// Inspect reads what all of a file's splits share, such as its header.
	Inspect func(format.File) (format.Layout, error)
	// Guesses is set if a split cannot be sure where its first record begins.
	Guesses bool
}

// A Shuffle regroups records by key.
type Shuffle struct {
	Reducers int // 0 leaves the number to the driver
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
