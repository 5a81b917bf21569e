package wire

import (
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/format"
)

// Hello answers Welcome once the executor is ready. Reports follow it.
type Hello struct {
	Executor       int
	Host           string
	ShuffleAddress string // empty if it is the job's only executor
}

// Welcome is the driver's first message to an executor. Orders follow it.
type Welcome struct {
	Settings        map[string]string
	Slots           int
	SlotMemoryBytes int64
}

// An Order has one field set. An executor serves one action at a time.
type Order struct {
	Begin *Action
	Run   *Task
	End   bool // cancel the action's tasks and drop its shuffle output
	Exit  bool
}

// An Action is what all the tasks of one action share.
type Action struct {
	ID      int
	Lineage []plan.Call
	Staging string // the directory for output files, if there are any
}

// A Sink is what a task does with its records.
type Sink int

const (
	ToShuffle Sink = iota // write the input of the shuffle at Task.Node
	ToCount
	ToDriver
	ToTSV
)

// A Task is one attempt at one partition of a stage.
type Task struct {
	Attempt int // unique within the job
	Node    plan.NodeID

	// The input is either splits of files or some buckets of earlier tasks' output.
	Splits  []Split
	Fetches []Fetch

	Sink    Sink
	Buckets int    // for ToShuffle
	File    string // for ToTSV
}

// A Split is part of a file, as it was when the action began.
type Split struct {
	Path, FileID string
	FileSize     int64
	format.Split
}

// A Fetch asks an executor for shuffle data. The answer is a message for each
// frame, and then an empty one.
type Fetch struct {
	Executor int
	Address  string
	Output   shuffle.OutputID
	Buckets  shuffle.Range
}

// A Report is a finished task's result, or the progress of those still running.
// The latter is also how the driver knows that the executor is alive.
type Report struct {
	Result    *Result
	BytesRead map[int]int64 // by attempt
}

// A Result is the outcome of a Task.
type Result struct {
	Attempt int
	Failure *Failure

	// First is where the first split's first record began, and Next is where the
	// record after the last split begins.
	First, Next int64
	Counters    map[string]int64
	Records     int64   // unless ToShuffle
	BucketBytes []int64 // for ToShuffle
	Digest      uint64  // for ToShuffle: differs if the output does
	Collected   []byte  // for ToDriver: a frame whose values are the records
}

// A Failure is why a task did not finish.
type Failure struct {
	Message string
	Stack   string // the user's part, after a panic
	Final   bool   // another attempt would fail in the same way
	Fetch   *Fetch // the input that could not be had, if that was the cause
}
