package job

import (
	"context"
	"sync"

	"github.com/howdah-dev/howdah/internal/engine/executor"
)

// A Task is the share of a job that a mapper or reducer is working on. It must be
// used only by the goroutine that was given it.
type Task struct{ running *executor.Task }

// Context ends when the task's result is no longer wanted.
func (t *Task) Context() context.Context { return t.running.Context() }

// A Counter is a named number that tasks add to. It is exact: of the attempts at
// a task, only the one whose output is kept is counted.
type Counter string

// InputRecords counts the records read from files.
const InputRecords Counter = executor.InputRecords

// Add adds n to the counter.
func (c Counter) Add(t *Task, n int64) { t.running.Count(string(c), n) }

// Value returns, in the driver, the counter's sum over the actions that have succeeded so far.
func (c Counter) Value() int64 {
	totals.Lock()
	defer totals.Unlock()
	return totals.byName[string(c)]
}

var totals = struct {
	sync.Mutex
	byName map[string]int64
}{byName: map[string]int64{}}

func addToTotals(counters map[string]int64) {
	totals.Lock()
	defer totals.Unlock()
	for name, value := range counters {
		totals.byName[name] += value
	}
}
