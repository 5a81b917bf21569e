package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

// An Operator is the typed code behind a plan node. Each method runs a stage over
// the task's input and drains it into one kind of sink.
type Operator interface {
	// WriteShuffle runs the stage before the node's shuffle. The others run the node's own.
	WriteShuffle(*Task, *shuffle.Writer) error
	Count(*Task) (records int64, err error)
	Collect(t *Task, add func(encoded []byte)) error
	WriteTSV(*Task, io.Writer) (records int64, err error)
}

const maxCounters = 1000

// A Task is one running attempt. It belongs to the goroutine that runs it.
type Task struct {
	executor *executor
	action   *action
	spec     wire.Task
	result   wire.Result

	reading   string // the file being read, for messages
	bytesRead atomic.Int64
	failure   error

	counters    map[string]*int64
	lastName    string // the counter last added to, which spares most additions a lookup
	lastCounter *int64
}

// Context ends when the task's result is no longer wanted.
func (t *Task) Context() context.Context { return t.action.ctx }

// BudgetBytes is how much memory each of the task's tables and sorters may use.
func (t *Task) BudgetBytes() int64 { return t.executor.budgetBytes }

// NewSorter returns a sorter within the budget. The caller closes it.
func (t *Task) NewSorter(compare func(a, b []byte) int) *shuffle.Sorter {
	return t.executor.shuffle.NewSorter(t.BudgetBytes(), compare)
}

// Count adds to a counter.
func (t *Task) Count(name string, n int64) {
	if t.lastCounter == nil || name != t.lastName {
		t.selectCounter(name)
	}
	*t.lastCounter += n
}

func (t *Task) selectCounter(name string) {
	if t.counters[name] == nil {
		if len(t.counters) == maxCounters {
			t.Check(Final(fmt.Errorf("a task uses more than %d counters; to count by key, use job.ReduceByKey", maxCounters)))
		}
		t.counters[strings.Clone(name)] = new(int64)
	}
	t.lastName, t.lastCounter = name, t.counters[name]
}

// unwind is the panic that Check raises.
type unwind struct{}

// Check ends the task if err is not nil. Records are pushed through functions
// that return nothing, so it does this by a panic, which the executor recovers.
func (t *Task) Check(err error) {
	if err != nil {
		t.failure = err
		panic(unwind{})
	}
}

var errGoexit = errors.New("the task's goroutine was ended by runtime.Goexit")

func (t *Task) run() {
	t.counters = map[string]*int64{}
	err := errGoexit
	defer func() {
		// Check's failure comes first, so that it counts even if the user's code recovered from it.
		if panicked := recover(); t.failure != nil {
			t.result.Failure = t.describe(t.failure)
		} else if panicked != nil {
			t.result.Failure = t.describe(fmt.Errorf("panic: %v", panicked))
			t.result.Failure.Stack = userStack()
		} else if err != nil {
			t.result.Failure = t.describe(err)
		}
	}()
	err = t.execute()
}

func (t *Task) execute() error {
	replay, err := t.action.replay()
	if err != nil {
		return Final(err)
	}
	node, err := replay.Build(t.spec.Node)
	if err != nil {
		return Final(err)
	}
	if err := t.drain(node.Operator.(Operator)); err != nil {
		return err
	}
	t.result.Counters = map[string]int64{}
	for name, value := range t.counters {
		t.result.Counters[name] = *value
	}
	return Final(replay.CheckArguments())
}

func (t *Task) drain(op Operator) (err error) {
	switch t.spec.Sink {
	case wire.ToShuffle:
		return t.writeShuffle(op)
	case wire.ToCount:
		t.result.Records, err = op.Count(t)
		return err
	case wire.ToDriver:
		return t.collect(op)
	case wire.ToTSV:
		return t.writeFile(op.WriteTSV)
	}
	panic(fmt.Sprintf("unknown sink %d", t.spec.Sink))
}

func (t *Task) writeShuffle(op Operator) (err error) {
	w := t.executor.shuffle.NewWriter(t.spec.Buckets, t.BudgetBytes()/4)
	defer w.Discard()
	if err := op.WriteShuffle(t, w); err != nil {
		return err
	}
	t.result.BucketBytes, err = w.Commit(shuffle.OutputID{Action: t.action.ID, Attempt: t.spec.Attempt})
	t.result.Digest = w.Digest()
	return err
}

func (t *Task) collect(op Operator) error {
	var records shuffle.Frame
	limit := NewCollectLimit(t.executor.conf)
	err := op.Collect(t, func(encoded []byte) {
		records = records.Append(nil, encoded)
		t.result.Records++
		t.Check(limit.Check(int64(len(records))))
	})
	t.result.Collected = records
	return err
}

// A CollectLimit is how many bytes an action may bring to the driver.
type CollectLimit int64

// NewCollectLimit reads the limit from the settings.
func NewCollectLimit(c *conf.Conf) CollectLimit {
	return CollectLimit(min(conf.JobCollectMax.Get(c), wire.MaxMessageBytes/2))
}

// Check refuses too many bytes.
func (l CollectLimit) Check(bytes int64) error {
	if bytes > int64(l) {
		return Final(fmt.Errorf("more than %d bytes to collect; write the dataset to files instead, or raise %s", l, conf.JobCollectMax.Name))
	}
	return nil
}

func (t *Task) writeFile(write func(*Task, io.Writer) (int64, error)) error {
	file, err := t.executor.files.Create(t.Context(), t.spec.File, storage.CreateOptions{})
	if err != nil {
		return err
	}
	defer file.Abort()
	if t.result.Records, err = write(t, file); err != nil {
		return err
	}
	return file.Close()
}
