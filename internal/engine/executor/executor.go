// Package executor runs a job's tasks, as goroutines, on its driver's orders.
//
// It is the same code inside the driver's process and in a container. An executor
// decides nothing: it reports each task's result or failure, including a panic in
// the user's code, and the driver chooses which attempts count. It keeps shuffle
// output until the action ends, and stops when its driver goes away.
package executor

import (
	"context"
	"fmt"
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

	// A slot's memory goes a quarter to finished shuffle output, and an eighth to
	// each table or sorter, of which a task holds three at most. The rest is for
	// the user's code and the garbage collector.
	storeShare, structureShare = 4, 8
)

// Config says who an executor is.
type Config struct {
	ID       int
	Host     string      // where it runs, for locality
	SpillDir string      // empty for the system's temporary directory
	Secret   wire.Secret // nil for a job's only executor, which need not listen
	// ListenHost is the loopback address on which it serves shuffle data.
	ListenHost string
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
	budgetBytes int64

	tasks   sync.WaitGroup
	mu      sync.Mutex
	running map[int]*Task
}

// An action is the executor's state for the driver's current action.
type action struct {
	wire.Action
	ctx    context.Context
	cancel context.CancelFunc
	replay func() (*plan.Replay, error)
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
	e.files = storage.New(storage.Config{Conf: e.conf})
	defer e.files.Close()
	e.shuffle = shuffle.NewStore(e.SpillDir, int64(welcome.Slots)*welcome.SlotMemoryBytes/storeShare)
	e.budgetBytes = welcome.SlotMemoryBytes / structureShare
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
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go e.reportProgress(ctx)

	var current *action
	for {
		order, err := wire.Receive[wire.Order](e.driver)
		switch {
		case err != nil:
			if current != nil {
				e.abandon(current)
			}
			return fmt.Errorf("lost the driver: %w", err)
		case order.Begin != nil:
			current = &action{Action: *order.Begin}
			current.ctx, current.cancel = context.WithCancel(ctx)
			current.replay = sync.OnceValues(func() (*plan.Replay, error) { return plan.NewReplay(order.Begin.Lineage) })
		case order.Run != nil:
			e.start(current, *order.Run)
		case order.End:
			e.end(current)
			current = nil
		case order.Exit:
			return nil
		}
	}
}

func (e *executor) end(a *action) {
	a.cancel()
	e.shuffle.Drop(func(id shuffle.OutputID) bool { return id.Action == a.ID })
}

func (e *executor) abandon(a *action) {
	e.end(a)
	if e.Abandoned == nil || a.Staging == "" {
		return
	}
	stopped := make(chan struct{})
	go func() { e.tasks.Wait(); close(stopped) }()
	select {
	case <-stopped:
	case <-time.After(StopPatience):
	}
	e.Abandoned(e.files, a.Staging)
}

func (e *executor) start(a *action, spec wire.Task) {
	t := &Task{executor: e, action: a, spec: spec, result: wire.Result{Attempt: spec.Attempt}}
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
	if t.action.ctx.Err() != nil {
		e.end(t.action) // again: the task may have committed output since
	}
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
		read := map[int]int64{}
		e.mu.Lock()
		for attempt, t := range e.running {
			read[attempt] = t.bytesRead.Load()
		}
		e.mu.Unlock()
		if len(read) > 0 {
			e.report(wire.Report{BytesRead: read})
		}
	}
}
