package job

import (
	"context"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/engine/executor"
)

// A Task is one attempt at one partition of a stage. It, and the emit functions that
// come with it, must be used only by the goroutine that was given them.
type Task struct{ running *executor.Task }

// Context ends when the task's result is no longer wanted. Any goroutine may use it.
func (t *Task) Context() context.Context { return t.running.Context() }

// Partition returns the task's number within its stage, from 0. If the stage is
// saved, that is the number of its file.
func (t *Task) Partition() int { return t.running.Spec().Partition }

// Partitions returns how many tasks the stage has.
func (t *Task) Partitions() int { return t.running.Spec().Partitions }

// Attempt returns a number that no other attempt at any of the job's tasks has.
func (t *Task) Attempt() int { return t.running.Spec().Attempt }

// Application returns the id of the job's YARN application, or "" if it has none.
func (t *Task) Application() string { return t.running.Job() }

// InputFile returns the path of the file that the current record came from, or ""
// if it came from a shuffle or a cache.
func (t *Task) InputFile() string { return t.running.Reading() }

// Setting returns the value that the driver has for a key, and whether it has one.
func (t *Task) Setting(key string) (value string, ok bool) { return t.running.Conf().Lookup(key) }

// Settings returns all that the driver has.
func (t *Task) Settings() map[string]string { return t.running.Conf().All() }

// Alive keeps a task that spends long on one record from timing out. Any goroutine may call it.
func (t *Task) Alive() { t.running.Alive() }

// Cleanup has f called when the task ends, whether or not it has failed, before
// those that were given earlier. An error from f fails the task.
func (t *Task) Cleanup(f func() error) { t.running.Cleanup(f) }

// TempDir makes an empty folder on the task's machine, which is removed when its
// executor ends. To have it removed sooner, use [Task.Cleanup].
func (t *Task) TempDir() (string, error) { return t.running.NewDir() }

// Shared returns a value that all the tasks of an executor share, such as a table
// parsed from a side file. The first task to ask for a key calls build, and others
// wait. If it fails, the next tries again. The value is kept until the job ends.
func Shared[K comparable, V any](t *Task, key K, build func() (V, error)) (V, error) {
	type typedKey struct {
		key   K
		value reflect.Type
	}
	value, err := t.running.Shared(typedKey{key, reflect.TypeFor[V]()}, func() (any, error) { return build() })
	shared, _ := value.(V)
	return shared, err
}

// Permanent marks an error that another attempt would only repeat, so that a task
// which returns it fails the action at once. Nil stays nil.
func Permanent(err error) error { return executor.Final(err) }

// A pulse is [Task.Alive] in a form cheap enough for every record.
type pulse struct{ moved *atomic.Bool }

func pulseOf(t *executor.Task) pulse { return pulse{t.Moved()} }

func (p pulse) beat() {
	if !p.moved.Load() {
		p.moved.Store(true)
	}
}

// A Counter is a named number that tasks add to. It is exact: of the attempts at
// a task, only the one whose output is kept is counted, and the tasks that fill a
// cache are counted once.
type Counter string

// The counters that every job has.
const (
	InputRecords   Counter = executor.InputRecords  // read from files
	BadRows        Counter = executor.BadRows       // set aside by ReadCSVLeniently
	SkippedRows    Counter = executor.SkippedRows   // not read, since statistics showed that none meets a Where
	OutputRecords  Counter = executor.OutputRecords // saved to files
	ShuffleRecords Counter = executor.ShuffleRecords
	ShuffleBytes   Counter = executor.ShuffleBytes
	SpilledBytes   Counter = executor.SpilledBytes // written to executors' disks for want of memory
)

// Add adds n to the counter.
func (c Counter) Add(t *Task, n int64) { t.running.Count(string(c), n) }

// Value returns, in the driver, the counter's sum over the actions that have succeeded so far.
func (c Counter) Value() int64 {
	totals.Lock()
	defer totals.Unlock()
	return totals.byName[c]
}

// Counters returns, in the driver, the value of every counter that has been added to.
func Counters() map[Counter]int64 {
	totals.Lock()
	defer totals.Unlock()
	return maps.Clone(totals.byName)
}

var totals = struct {
	sync.Mutex
	byName map[Counter]int64
}{byName: map[Counter]int64{}}

func addToTotals(counters map[string]int64) {
	totals.Lock()
	defer totals.Unlock()
	for name, value := range counters {
		totals.byName[Counter(name)] += value
	}
}
