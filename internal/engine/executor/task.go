package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// A Task is one running attempt. It belongs to the goroutine that runs it.
type Task struct {
	executor *executor
	action   *action
	spec     wire.Task
	result   wire.Result
	ctx      context.Context
	cancel   context.CancelFunc

	turns     int    // how many of the spec's have been taken
	reading   string // the file being read, for messages
	bytesRead atomic.Int64
	moved     atomic.Bool
	failure   error
	cleanups  []func() error
	counters  counters
}

// Context ends when the task's result is no longer wanted.
func (t *Task) Context() context.Context { return t.ctx }

// Spec returns what the driver asked of the task. It must not be changed.
func (t *Task) Spec() *wire.Task { return &t.spec }

// Conf returns the job's settings.
func (t *Task) Conf() *conf.Conf { return t.executor.conf }

// Job returns the id of the job's application, if it has one.
func (t *Task) Job() string { return t.executor.job }

// NextTurn says which way to go at the next union or join, on the way to the root.
func (t *Task) NextTurn() wire.Turn {
	t.turns++
	return t.spec.Turns[t.turns-1]
}

// Moved returns the flag that keeps the task from timing out, if it is set often enough.
func (t *Task) Moved() *atomic.Bool { return &t.moved }

// Alive sets that flag. Any goroutine may call it.
func (t *Task) Alive() {
	if !t.moved.Load() {
		t.moved.Store(true)
	}
}

// Pulse is Alive, and also says whether the task should stop.
func (t *Task) Pulse() error {
	t.Alive()
	return t.ctx.Err()
}

// BudgetBytes is the unit in which a task's memory is shared out.
func (t *Task) BudgetBytes() int64 { return t.executor.budgetBytes }

// SlotBytes is all the memory of the task's slot.
func (t *Task) SlotBytes() int64 { return t.executor.slotBytes }

// ExecutorBytes is that of all its executor's slots.
func (t *Task) ExecutorBytes() int64 { return t.executor.slotBytes * int64(t.executor.slots) }

// ExecutorContext ends when the executor does.
func (t *Task) ExecutorContext() context.Context { return t.executor.ctx }

// NewSorter returns a sorter that lasts as long as the task.
func (t *Task) NewSorter(budgetBytes int64, compare func(a, b []byte) int) *shuffle.Sorter {
	sorter := t.executor.shuffle.NewSorter(budgetBytes, compare)
	sorter.Pulse = t.Pulse
	t.Cleanup(func() error {
		t.counters.add(SpilledBytes, sorter.SpilledBytes())
		sorter.Reset()
		return nil
	})
	return sorter
}

// NewSpool returns a spool that lasts as long as the task.
func (t *Task) NewSpool(budgetBytes int64) *shuffle.Spool {
	spool := t.executor.shuffle.NewSpool(budgetBytes)
	t.Cleanup(func() error { spool.Reset(); return nil })
	return spool
}

// Cleanup has f called when the task ends, however it does, before those given
// earlier. An error from it fails the task.
func (t *Task) Cleanup(f func() error) { t.cleanups = append(t.cleanups, f) }

// unwind is the panic that Check raises.
type unwind struct{}

// Check ends the task if err is not nil. Records are pushed through functions
// that return nothing, so it does this by a panic, which the executor recovers.
func (t *Task) Check(err error) {
	if err != nil {
		t.failure = cmp.Or(t.failure, err)
		panic(unwind{})
	}
}

var (
	errGoexit = errors.New("the task's goroutine was ended by runtime.Goexit")
	errEnough = errors.New("the task has all the records that it needs")
)

func (t *Task) run() {
	t.counters = newCounters()
	defer func() {
		for len(t.cleanups) > 0 {
			last := t.cleanups[len(t.cleanups)-1]
			t.cleanups = t.cleanups[:len(t.cleanups)-1]
			t.guard(last)
		}
		if t.result.Failure == nil {
			t.guard(func() error { return Final(t.action.replay.CheckArguments()) })
			t.result.Counters = t.counters.all()
		}
	}()
	t.guard(func() error {
		node, err := t.action.replay.Build(t.spec.Node)
		if err != nil {
			return Final(err)
		}
		return t.drain(node.Operator.(Operator))
	})
}

// guard calls f, and makes the way that it fails the task's, unless that has failed already.
func (t *Task) guard(f func() error) {
	err := errGoexit
	defer func() {
		// Check's failure comes first, so that it counts even if the user's code recovered from it.
		switch panicked := recover(); {
		case t.result.Failure != nil || errors.Is(t.failure, errEnough):
		case t.failure != nil:
			t.result.Failure = t.describe(t.failure)
		case panicked != nil:
			t.result.Failure = t.describe(fmt.Errorf("panic: %v", panicked))
			t.result.Failure.Stack = userStack()
		case err != nil:
			t.result.Failure = t.describe(err)
		}
		t.failure = nil
	}()
	err = f()
}

// Origin returns a number for the partition of the operator that asks, on its way
// to the root. It is the same in any stage that the operator is fused into.
func (t *Task) Origin() (origin uint64) {
	for _, turn := range t.spec.Turns[t.turns:] {
		origin = origin*oddMultiplier + uint64(turn.Input+2)
	}
	return origin*oddMultiplier + uint64(t.spec.RootPartition)
}

const oddMultiplier = 0x9e3779b97f4a7c15
