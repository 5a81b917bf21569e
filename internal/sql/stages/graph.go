// Package stages cuts a plan into operators that the engine can run.
//
// Each operator is a piece of SQL with gaps for its inputs. The engine fuses them
// between shuffles, and a task fills the gaps to make one query for DuckDB. Whether
// a join is copied or shuffled is left open until its small side has been measured.
// Any plan can be cut: what has no key to divide it by is gathered into one task.
package stages

import (
	"strings"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/tables"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A Graph is plain data, for sending to executors.
type Graph struct {
	Ops     []Op            // each after its inputs; the last gives the result
	Writing *tables.Writing // if that goes to files
	// Results is the folder for those of a query's rows that are too many to send to the client directly.
	Results string
}

// A Kind says how an operator's inputs reach it.
type Kind uint8

// The kinds of operator.
const (
	Scan     Kind = iota // it reads files
	Constant             // it reads nothing, in one task
	Map                  // in the task that makes them
	Union                // each in the tasks that make it
	Cache                // from the executors that keep them for several readers
	Hash                 // through a shuffle by key
	Range                // through a shuffle by ranges of a key, which keeps the tasks in order
	Gather               // all in one task
	Pack                 // through a shuffle into as few tasks as make large files
	Join                 // one as a copy if it is small, or else both by key
)

// An Op is an operator.
type Op struct {
	Kind   Kind
	Inputs []int
	// SQL has the texts between which the inputs' queries go, in their order.
	SQL    []string
	Fields []plan.Field
	// Keys has an expression for each input of a shuffle: a BLOB for Range, and otherwise a BIGINT or nothing.
	Keys []string

	Reading     *tables.Reading // for Scan
	RowsPerByte float64         // for Scan
	TaskBytes   int64           // for Pack
	Join        JoinOptions
}

// JoinOptions say when a side of a join is copied.
type JoinOptions struct {
	Outer    [2]bool
	Small    int
	Optional bool
	// The small side is copied up to FreeBytes, and up to MaxBytes if all the copies cost less than ShuffleBytes.
	FreeBytes, MaxBytes, ShuffleBytes int64
}

// Copies reports whether the small side is to be copied.
func (j JoinOptions) Copies(bytes int64, slots int) bool {
	return bytes <= j.FreeBytes || bytes <= j.MaxBytes && bytes*int64(slots) <= j.ShuffleBytes
}

// Query fills the gaps in an operator's SQL.
func (op *Op) Query(inputs ...string) string {
	var text strings.Builder
	for i, input := range inputs {
		text.WriteString(op.SQL[i])
		text.WriteString(input)
	}
	return text.String() + op.SQL[len(inputs)]
}

// A Plan is a graph with what only the driver needs.
type Plan struct {
	Graph
	Files map[int][]storage.Info // of each Scan
	// FirstRows is set if the result may have more rows than are wanted, and Skip of them are to be left out.
	FirstRows, Skip int64

	labels []string // of each operator, for people
	// unsplit has the reason why an operator gathers rows that have not been reduced.
	unsplit map[int]string
}
