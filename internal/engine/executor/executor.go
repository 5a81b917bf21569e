// Package executor runs a job's tasks, as goroutines, on its driver's orders.
//
// It is the same code inside the driver's process and in a container. An executor
// decides nothing: it reports each task's result or failure, including a panic in
// the user's code, and the driver chooses which attempts count. It keeps shuffle
// output until the action ends and cached partitions until it is told otherwise,
// and stops when its driver goes away.
package executor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	reportInterval = 100 * time.Millisecond
	// StopPatience is how long a cancelled task is given to notice. The user's code cannot be interrupted.
	StopPatience = time.Second

	// A slot's memory goes a quarter to the store of shuffle output and cached
	// partitions, and the rest is counted in budgets of an eighth. A task takes up
	// to one and a half to read its input, one to combine and a half to write, and
	// the tables of broadcast joins take another half. What remains is for the
	// user's code and the garbage collector.
	storeShare, budgetShare, largestBudgetShare = 4, 8, 6
)

// BudgetBytes returns how much memory one of a task's tables or sorts may use.
func BudgetBytes(c *conf.Conf, slotMemoryBytes int64) int64 {
	if chosen := int64(conf.JobSortMemory.Get(c)); chosen > 0 {
		return min(chosen<<20, slotMemoryBytes/largestBudgetShare)
	}
	return slotMemoryBytes / budgetShare
}

func compression(c *conf.Conf) shuffle.Compression {
	switch {
	case !conf.JobCompress.IsSet(c):
		return shuffle.CompressIfItPays
	case conf.JobCompress.Get(c):
		return shuffle.CompressAlways
	}
	return shuffle.CompressNever
}

// Config says who an executor is.
type Config struct {
	ID       int
	Host     string      // where it runs, for locality
	SpillDir string      // empty for the system's temporary directory
	Secret   wire.Secret // nil for a job's only executor, which need not listen
	// ListenHost is the address on which it serves shuffle data.
	ListenHost string
	// Borrow, if set, gives the driver's way into an object store.
	Borrow func(context.Context, storage.Path) (storage.Grant, error)
	// Welcomed, if set, is called before the first task.
	Welcomed func(wire.Welcome)
	// Abandoned, if set, is called when the driver hangs up while output is being
	// written, once the tasks have stopped.
	Abandoned func(files *storage.Store, staging string)
}

type executor struct {
	Config
	driver      *wire.Conn
	conf        *conf.Conf
	files       *storage.Store
	shuffle     *shuffle.Store
	ctx         context.Context
	slots       int
	slotBytes   int64
	budgetBytes int64
	job         string
	scratch     scratch
	shared      sharedValues

	tasks   sync.WaitGroup
	mu      sync.Mutex
	running map[int]*Task
}

// An action is the executor's state for the driver's current action.
type action struct {
	staging    string
	replay     *plan.Replay
	ctx        context.Context
	cancel     context.CancelFunc
	broadcasts sharedValues
}

// Serve obeys the driver until it is told to exit or the connection ends.
func Serve(driver *wire.Conn, config Config) error {
	defer driver.Close()
	e := &executor{Config: config, driver: driver, running: map[int]*Task{}}
	welcome, err := wire.Receive[wire.Welcome](driver)
	if err != nil {
		return fmt.Errorf("greet the driver: %w", err)
	}
	if e.conf, err = conf.New(welcome.Settings); err != nil {
		return err
	}
	e.files = storage.New(storage.Config{Conf: e.conf, Borrow: e.Borrow})
	defer e.files.Close()
	e.shuffle = shuffle.NewStore(e.SpillDir, int64(welcome.Slots)*welcome.SlotMemoryBytes/storeShare)
	defer e.shuffle.Drop(func(int) bool { return true })
	e.shuffle.Compression = compression(e.conf)
	e.job, e.budgetBytes = welcome.Job, BudgetBytes(e.conf, welcome.SlotMemoryBytes)
	e.slots, e.slotBytes, e.scratch.parent = welcome.Slots, welcome.SlotMemoryBytes, e.SpillDir
	defer e.scratch.remove()
	if e.Welcomed != nil {
		e.Welcomed(welcome)
	}

	hello := wire.Hello{Executor: e.ID, Host: e.Host}
	if e.Secret != nil {
		listener, err := e.Secret.Listen(e.ListenHost, e.serveShuffle)
		if err != nil {
			return err
		}
		defer listener.Close()
		hello.ShuffleAddress = listener.Addr().String()
	}
	if err := wire.Send(driver, hello); err != nil {
		return fmt.Errorf("greet the driver: %w", err)
	}
	return e.obey()
}

func (e *executor) obey() error {
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), executorKey{}, e))
	defer cancel()
	e.ctx = ctx
	go e.reportProgress(ctx)

	var current *action
	replay := new(plan.Replay)
	for {
		order, err := wire.Receive[wire.Order](e.driver)
		switch {
		case err != nil:
			if current != nil {
				e.abandon(current)
			}
			return fmt.Errorf("lost the driver: %w", err)
		case order.Begin != nil:
			replay = replay.Next(order.Begin.Lineage)
			current = &action{staging: order.Begin.Staging, replay: replay}
			current.ctx, current.cancel = context.WithCancel(ctx)
		case order.Run != nil:
			e.start(current, *order.Run)
		case order.Cancel != 0:
			e.cancel(order.Cancel)
		case order.End != nil:
			e.end(current, order.End.Keep)
			current = nil
		case order.Exit:
			return nil
		}
	}
}

func (e *executor) cancel(attempt int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t := e.running[attempt]; t != nil {
		t.cancel()
	}
}

func (e *executor) end(a *action, keep []int) {
	if a != nil {
		a.cancel()
	}
	slices.Sort(keep)
	e.shuffle.Drop(func(attempt int) bool {
		_, kept := slices.BinarySearch(keep, attempt)
		return !kept
	})
}

func (e *executor) abandon(a *action) {
	e.end(a, nil)
	if e.Abandoned == nil || a.staging == "" {
		return
	}
	stopped := make(chan struct{})
	go func() { e.tasks.Wait(); close(stopped) }()
	select {
	case <-stopped:
	case <-time.After(StopPatience):
	}
	e.Abandoned(e.files, a.staging)
}

func (e *executor) start(a *action, spec wire.Task) {
	t := &Task{executor: e, action: a, spec: spec, result: wire.Result{Attempt: spec.Attempt}}
	t.ctx, t.cancel = context.WithCancel(a.ctx)
	e.mu.Lock()
	e.running[spec.Attempt] = t
	e.mu.Unlock()
	e.tasks.Go(func() {
		// Deferred, so that the driver hears even if the user's code ends the goroutine.
		defer e.finish(t)
		t.run()
	})
}

func (e *executor) finish(t *Task) {
	e.mu.Lock()
	delete(e.running, t.spec.Attempt)
	e.mu.Unlock()
	if err := t.ctx.Err(); err != nil { // the task may have committed output since
		e.shuffle.Drop(func(attempt int) bool { return attempt == t.spec.Attempt })
		t.result = wire.Result{Attempt: t.spec.Attempt, Failure: t.describe(err)}
	}
	t.cancel()
	e.report(wire.Report{Result: &t.result})
}

// report hangs up if it cannot send, so that the driver does not wait for a lost result.
func (e *executor) report(r wire.Report) {
	if wire.Send(e.driver, r) != nil {
		e.driver.Close()
	}
}

func (e *executor) reportProgress(ctx context.Context) {
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		progress := map[int]wire.Progress{}
		e.mu.Lock()
		for attempt, t := range e.running {
			progress[attempt] = wire.Progress{BytesRead: t.bytesRead.Load(), Moved: t.moved.Swap(false)}
		}
		e.mu.Unlock()
		if len(progress) > 0 {
			e.report(wire.Report{Progress: progress})
		}
	}
}
