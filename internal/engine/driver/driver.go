// Package driver runs a job's actions: it cuts a plan into stages and tasks, hands
// the tasks to executors, and decides which attempts count.
//
// Exactly one attempt of each task contributes to an action's records, files and
// counters, whatever fails. A failed task is tried again, a straggler is raced by
// a copy, and a lost executor is replaced. Lost shuffle output and cached
// partitions are made again; if they come out differently, so is all that was
// made from them. An action that fails leaves no output. Where executors run is
// the [Launcher]'s business; nothing else differs between one process and a cluster.
//
// A stage is planned only when all that it reads is complete, so the number of its
// tasks, and whether a join is broadcast, follow from sizes that were measured.
//
// A Driver is safe for concurrent use, but its actions run one at a time. All
// scheduling state belongs to the goroutine that runs the action.
package driver

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

// Config is what a Driver works with.
type Config struct {
	Conf      *conf.Conf
	Files     *storage.Store
	Launcher  Launcher
	Terminal  io.Writer // for the progress bar; nil for none
	Warnings  io.Writer // for hot keys and bad machines; nil for none
	Uncounted bool      // its results have no counters
	Janitor   commit.Janitor
	// Application names a job whose driver is started again if it is lost. It is empty for any other.
	Application string
}

// A Driver runs actions on executors, which it starts when they are needed and
// releases when they are not.
type Driver struct {
	Config
	closed context.Context
	close  context.CancelCauseFunc

	mu                        sync.Mutex // held for the length of an action
	pool                      *Pool
	actions, attempts, stages int
	tasksDoneByExecutor       map[int]int
	caches                    map[*plan.Node]*stage
	live                      []*stage            // the action's, the caches' and those that the caches are made from
	countedCaches             map[*plan.Node]bool // those whose counters came with a receipt
	idle                      *time.Timer
}

// New returns a driver, which must be closed.
func New(config Config) *Driver {
	d := &Driver{Config: config, tasksDoneByExecutor: map[int]int{}, caches: map[*plan.Node]*stage{}, countedCaches: map[*plan.Node]bool{}}
	if d.Warnings == nil {
		d.Warnings = io.Discard
	}
	d.closed, d.close = context.WithCancelCause(context.Background())
	d.pool = newPool(config.Launcher, config.Conf)
	return d
}

// Broken reports whether no executor will run again, as when its application has been killed.
func (d *Driver) Broken() bool { return d.pool.failed() != nil }

type contextKey struct{}

// NewContext returns a context whose actions are for d, in place of the program's own driver.
func NewContext(ctx context.Context, d *Driver) context.Context {
	return context.WithValue(ctx, contextKey{}, d)
}

// FromContext returns the driver that [NewContext] was given, or nil.
func FromContext(ctx context.Context) *Driver {
	d, _ := ctx.Value(contextKey{}).(*Driver)
	return d
}

// An Action asks for a dataset's records to be sent to a sink.
type Action struct {
	Node   *plan.Node
	Sink   wire.Sink
	Output string // the directory, for a sink that writes files
	Limit  int64  // for wire.ToDriver: the first records that are enough, or 0 for all
}

// A Result is what an action produced.
type Result struct {
	Records   int64
	Collected []shuffle.Frame // for wire.ToDriver: each task's records, as values
	Counters  map[string]int64
	Folders   []string // in the output, that hold its files; sorted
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
	defer d.releaseWhenIdle()
	r := newRun(d, lineage)
	if action.Sink.WritesFiles() {
		if r.output, err = commit.Begin(ctx, d.Files, action.Output); err != nil {
			if result, done := r.doneBefore(ctx, action.Output); done {
				d.noteCounted(action.Node)
				d.pool.recorder.EndAction(result.Counters)
				return result, nil
			}
			return Result{}, err
		}
		r.outputPath = action.Output
		defer d.Janitor.Watch(r.output)()
	}
	if err := r.listInputs(ctx, action.Node); err != nil {
		return Result{}, err
	}
	r.last = r.newStage(action.Node, 0, action.Sink)
	r.last.limit = action.Limit
	return r.execute(ctx)
}

// Job returns the id that the cluster knows the job by, if it has one yet. It never blocks.
func (d *Driver) Job() string {
	select {
	case <-d.pool.ready:
		return d.pool.capacity.Job
	default:
		return ""
	}
}

// Uncache frees a cached dataset's partitions. Using it again computes it again.
func (d *Driver) Uncache(node *plan.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.countedCaches, node)
	if d.caches[node] != nil {
		delete(d.caches, node)
		d.keepOnlyCaches()
		d.releaseWhenIdle()
	}
}

// releaseWhenIdle gives up the executors that hold no cache, unless another action comes soon.
func (d *Driver) releaseWhenIdle() {
	if d.idle != nil {
		d.idle.Stop()
	}
	actions := d.actions
	d.idle = time.AfterFunc(conf.JobIdle.Get(d.Conf), func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.actions == actions {
			holders := d.cachedAttempts()
			d.pool.release(func(m *member) bool { return holders[m] == nil })
		}
	})
}

var errClosed = errors.New("the job has ended")

// Close cancels any action, stops the executors and tells the launcher how the
// job ended: with outcome, or well if that is nil. Closing twice is harmless.
func (d *Driver) Close(outcome error) error {
	d.close(errClosed)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.idle != nil {
		d.idle.Stop()
	}
	return d.pool.close(Outcome{outcome, d.tasksDoneByExecutor})
}
