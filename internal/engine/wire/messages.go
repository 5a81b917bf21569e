package wire

import (
	"github.com/howdah-dev/howdah/internal/engine/commit"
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
	Job             string // its application, if it has one
	Settings        map[string]string
	Slots           int
	SlotMemoryBytes int64
}

// An Order has one field set. An executor serves one action at a time.
type Order struct {
	Begin  *Action
	Run    *Task
	Cancel int // an attempt whose result is no longer wanted
	End    *End
	Exit   bool
}

// An Action is what all the tasks of one action share.
type Action struct {
	// Lineage holds only the ID of a call that was also in the executor's last action.
	Lineage []plan.Call
	Staging string // the directory for output files, if there are any
}

// End cancels the tasks of the action under way, if any, and drops all output
// but that of some attempts, which is cached.
type End struct{ Keep []int }

// A Sink is what a task does with its records.
type Sink int

const (
	ToShuffle Sink = iota // write one input of the shuffle at Task.Node
	ToSample              // sample the keys that ToShuffle would write
	ToCache               // keep the input of the cache at Task.Node
	ToCount
	ToDriver
	ToTSV
	ToFiles // in the dataset's own format
)

// Stays reports whether the sink's output stays with the executor, and is lost with it.
func (s Sink) Stays() bool { return s == ToShuffle || s == ToCache }

// WritesFiles reports whether the sink's output is a directory.
func (s Sink) WritesFiles() bool { return s == ToTSV || s == ToFiles }

// A Task is one attempt at one partition of a stage.
type Task struct {
	Attempt int // unique within the job
	Node    plan.NodeID
	Side    int // which of the node's inputs, for ToShuffle and ToSample

	// The task is one of a number that compute its stage. Its root's partitions are
	// numbered apart, and differ from those if the stage has a union.
	Partition, Partitions         int
	RootPartition, RootPartitions int
	// Turns lead from Node to the root, one for each union or join on the way.
	Turns []Turn
	// The root reads splits of files, or earlier tasks' output for each of its inputs.
	Splits []Split
	Inputs []Input

	Sink    Sink
	Buckets int      // for ToShuffle
	Bounds  [][]byte // between them, if it is by range
	Limit   int64    // the most keys for ToSample, or records for ToDriver; 0 is all
}

// A Turn says from which input of a node a task's records come.
type Turn struct {
	Input int // Shuffled for a join that is the root
	// Broadcast is all of a join's other input.
	Broadcast *Input
}

// Shuffled is the [Turn.Input] of a join whose inputs are both shuffled.
const Shuffled = -1

// A Split is part of a file, as it was when the action began.
type Split struct {
	Path, FileID string
	FileSize     int64
	format.Split
}

// An Input is some buckets of some of a stage's outputs.
type Input struct {
	Outputs []Output
	Peers   map[int]string // the address of each executor among them
	Buckets shuffle.Range
	Bytes   int64
	// Version differs between inputs of one action whose records do.
	Version uint64
}

// An Output is what one attempt left with its executor.
type Output struct{ Executor, Attempt int }

// A Fetch asks an executor for its share of an input. For each bucket, and in it
// each attempt, the answer is a message for each frame and then an empty one.
type Fetch struct {
	Attempts []int
	Buckets  shuffle.Range
	// Packed allows compression. Each frame is then followed, in its message, by 1 if it is compressed and 0 if not.
	Packed bool
}

// A Report is a finished task's result, or the progress of those still running.
// The latter is also how the driver knows that the executor is alive.
type Report struct {
	Result   *Result
	Progress map[int]Progress // by attempt
}

// Progress is how far a task has got.
type Progress struct {
	BytesRead int64
	Moved     bool // it has done something since the last report
}

// A Result is the outcome of a Task.
type Result struct {
	Attempt int
	Failure *Failure

	// First is where the first split's first record began, and Next is where the
	// record after the last split begins.
	First, Next int64
	Counters    map[string]int64
	Records     int64           // for an action's sinks
	Output      shuffle.Summary // for a sink that stays
	Sample      shuffle.Sample  // for ToSample
	Collected   []byte          // for ToDriver: a frame whose values are the records
	Files       []commit.Name   // for a sink that writes files
}

// A Failure is why a task did not finish.
type Failure struct {
	Message string
	Stack   string  // the user's part, after a panic
	Final   bool    // another attempt would fail in the same way
	Lost    *Output // the input that could not be had, if that was the cause
}
