// Package driver runs a job's actions: it cuts a plan into stages and tasks, hands
// the tasks to executors, and decides which attempts count.
//
// Exactly one attempt of each task contributes to an action's records, files and
// counters, whatever fails. A failed task is tried again, a lost executor is
// replaced, and lost shuffle output is made again; if it comes out differently, so
// is all that was made from it. An action that fails leaves no output. Where
// executors run is the [Launcher]'s business; nothing else differs between one
// process and a cluster.
//
// A Driver is safe for concurrent use, but its actions run one at a time. All
// scheduling state belongs to the goroutine that runs the action.
package driver

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

// Config is what a Driver works with.
type Config struct {
	Conf     *conf.Conf
	Files    *storage.Store
	Launcher Launcher
	Terminal io.Writer // for the progress bar; nil for none
	Janitor  commit.Janitor
}

// A Driver runs actions on executors, which it starts when they are first needed
// and keeps until it is closed.
type Driver struct {
	Config
	closed context.Context
	close  context.CancelCauseFunc

	mu                  sync.Mutex // held for the length of an action
	pool                *Pool
	actions, attempts   int
	tasksDoneByExecutor map[int]int
}

// New returns a driver, which must be closed.
func New(config Config) *Driver {
	d := &Driver{Config: config, tasksDoneByExecutor: map[int]int{}}
	d.closed, d.close = context.WithCancelCause(context.Background())
	d.pool = newPool(config.Launcher, config.Conf)
	return d
}

// An Action asks for a dataset's records to be sent to a sink.
type Action struct {
	Node   *plan.Node
	Sink   wire.Sink
	Output string // the directory, for a sink that writes files
}

// A Result is what an action produced.
type Result struct {
	Records   int64
	Collected []shuffle.Frame // for wire.ToDriver: each task's records, as values
	Counters  map[string]int64
}

// Run runs an action to its end.
func (d *Driver) Run(ctx context.Context, action Action) (Result, error) {
	lineage, err := plan.Lineage(action.Node)
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(d.closed, func() { cancel(errClosed) })()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed.Err() != nil {
		return Result{}, errClosed
	}

	d.actions++
	r := &run{Driver: d, action: wire.Action{ID: d.actions, Lineage: lineage}, stages: stagesOf(action.Node, action.Sink)}
	if action.Sink == wire.ToTSV {
		if r.output, err = commit.Begin(ctx, d.Files, action.Output); err != nil {
			return Result{}, err
		}
		r.action.Staging = r.output.Staging()
		defer d.Janitor.Watch(r.output)()
	}
	inputs, err := listInput(ctx, d.Files, r.stages[0].root.Source.Pattern)
	if err != nil {
		return Result{}, err
	}
	if err := r.execute(ctx, inputs); err != nil {
		return Result{}, err
	}
	return r.result(), nil
}

var errClosed = errors.New("the job has ended")

// Close cancels any action, stops the executors and tells the launcher how the
// job ended: with outcome, or well if that is nil. Closing twice is harmless.
func (d *Driver) Close(outcome error) error {
	d.close(errClosed)
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pool.close(Outcome{outcome, d.tasksDoneByExecutor})
}
