package driver

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A run is one action under way.
type run struct {
	*Driver
	lineage    []plan.Call
	files      map[*plan.Node][]storage.Info // of each source
	exchanges  map[*plan.Node]*exchange
	last       *stage
	ready      []*stage       // those whose waiting tasks could start, when last asked
	output     *commit.Output // nil unless it writes files
	outputPath string

	executors     int  // how many the pool is kept at
	spread        bool // its first tasks have been given their executors
	steady        bool // its partitions must be the same wherever it runs
	backlogTicks  int
	broadcastRoom int64 // in each executor's memory

	failedStarts   int
	doubts         map[*member]doubt
	losses         map[int]*loss // by executor, until it is known why each was lost
	collectedBytes int64
}

func newRun(d *Driver, lineage []plan.Call) *run {
	return &run{
		Driver: d, lineage: lineage,
		files: map[*plan.Node][]storage.Info{}, exchanges: map[*plan.Node]*exchange{}, losses: map[int]*loss{}, doubts: map[*member]doubt{},
	}
}

// slots returns how many tasks at once the work is divided for.
func (r *run) slots() int {
	const steadySlots = 16
	if r.steady {
		return steadySlots
	}
	return r.executors * r.pool.capacity.Slots
}

// listInputs pins the files of every source that is not behind a cache.
func (r *run) listInputs(ctx context.Context, node *plan.Node) (err error) {
	node.Walk(func(n *plan.Node) bool {
		r.steady = r.steady || n.Steady
		if n.Source != nil && n.Source.Files != nil {
			r.files[n] = n.Source.Files
		} else if n.Source != nil && n.Source.Partitions == 0 && err == nil {
			r.files[n], err = ListInput(ctx, r.Files, n.Source.Pattern)
			r.files[n] = slices.DeleteFunc(r.files[n], func(file storage.Info) bool {
				return file.Size == 0 && !n.Source.ReadsEmpty || n.Source.Wants != nil && !n.Source.Wants(file.Path.String())
			})
		}
		return r.caches[n] == nil
	})
	return err
}

// execute runs the action and, if it writes files, publishes or removes them.
func (r *run) execute(ctx context.Context) (Result, error) {
	// The directory is made while the tasks run; failing to make it stops them.
	computeCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	prepared := sync.OnceValue(func() (err error) {
		if r.output != nil && r.Application == "" {
			if err = r.output.Prepare(ctx, func(io.Writer) error { return nil }); err != nil {
				cancel(err)
			}
		}
		return err
	})
	go prepared() //nolint:errcheck // asked again below
	err := r.compute(computeCtx)
	if prepareErr := prepared(); err == nil {
		err = prepareErr
	}
	var result Result
	var parts []commit.Part
	if err == nil {
		result, parts = r.result()
	}
	r.recordStages()
	r.pool.recorder.EndAction(result.Counters)
	r.end()
	if err == nil && r.output != nil && r.Application != "" {
		err = r.output.Prepare(ctx, func(w io.Writer) error { return r.writeReceipt(w, result) })
	}
	if err == nil && r.output != nil {
		err = r.output.PublishParts(ctx, parts)
	}
	switch {
	case err == nil:
		return result, nil
	case r.output != nil:
		err = r.output.Abort(err)
	}
	return Result{}, err
}

func (r *run) compute(ctx context.Context) error {
	if err := r.pool.open(ctx); err != nil {
		return err
	}
	for len(r.pool.events) > 0 { // so that no task goes to an executor that was lost since the last action
		if err := r.handle(<-r.pool.events); err != nil {
			return err
		}
	}
	capacity := r.pool.capacity
	r.executors = max(executorsFor(r.weigh(r.last.target), capacity), len(r.pool.members))
	r.broadcastRoom = int64(capacity.Slots) * executor.BudgetBytes(r.Conf, capacity.SlotMemoryBytes) / 2
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	bar := progressBar{terminal: r.Terminal}
	defer bar.close()
	for {
		err := r.dispatch(ctx)
		if err != nil || r.last.complete() {
			return err
		}
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case e := <-r.pool.events:
			err = r.handle(e)
		case <-ticker.C:
			err = r.tick()
			r.recordStages()
			bar.show(r.progress)
		}
		if err != nil {
			return err
		}
	}
}

// end cancels what is still running. If files are being written it waits a little,
// so that no task writes one after the staging directory has been removed.
func (r *run) end() {
	// A cache that was never filled starts afresh, since its input may be what needs mending.
	maps.DeleteFunc(r.caches, func(_ *plan.Node, s *stage) bool {
		return !s.planned || slices.ContainsFunc(s.tasks, func(t *task) bool { return t.accepted == nil })
	})
	var writing []*attempt
	for _, m := range r.pool.members {
		for _, a := range m.running {
			if a.cancelled, a.task.running = true, nil; a.task.stage == r.last && r.output != nil {
				writing = append(writing, a)
			}
		}
	}
	r.keepOnlyCaches()
	timeout := time.After(executor.StopPatience)
	for slices.ContainsFunc(writing, func(a *attempt) bool { return !a.member.gone && a.member.running[a.id] != nil }) {
		select {
		case e := <-r.pool.events:
			_ = r.handle(e) // the action's outcome is already settled
		case <-timeout:
			return
		}
	}
}

// result gathers what the action made. A task that outlives it, for a cache, is counted only this once.
func (r *run) result() (result Result, parts []commit.Part) {
	result.Counters = map[string]int64{}
	upstream(func(s *stage) bool {
		if r.countedCaches[s.target] && s.sink == wire.ToCache {
			return false
		}
		for _, t := range s.tasks {
			if t.accepted != nil && !t.counted && !r.Uncounted {
				t.counted = true
				for name, value := range t.accepted.result.Counters {
					result.Counters[name] += value
				}
			}
		}
		return true
	}, r.last)
	for _, t := range r.last.tasks {
		made := t.accepted.result
		result.Records += made.Records
		result.Collected = append(result.Collected, made.Collected)
		parts = append(parts, commit.Part{Attempt: made.Attempt, Files: made.Files})
		for _, file := range made.Files {
			result.Folders = append(result.Folders, file.Folder)
		}
	}
	slices.Sort(result.Folders)
	result.Folders = slices.Compact(result.Folders)
	return result, parts
}

func (r *run) start(t *task, m *member) {
	if !m.inAction {
		m.inAction = true
		m.send(wire.Order{Begin: r.actionFor(m)})
	}
	r.attempts++
	m.given++
	a := &attempt{id: r.attempts, task: t, member: m, slot: m.freeSlot(), guessed: t.guessing}
	r.recordStart(a)
	m.running[a.id], t.running, m.idleTicks = a, append(t.running, a), 0
	m.send(wire.Order{Run: t.spec(a.id)})
}

// actionFor leaves out the arguments that an executor has from its last action.
func (r *run) actionFor(m *member) *wire.Action {
	action, calls := new(wire.Action), map[int]bool{}
	for _, call := range r.lineage {
		if calls[call.ID] = true; m.calls[call.ID] {
			call = plan.Call{ID: call.ID}
		}
		action.Lineage = append(action.Lineage, call)
	}
	if m.calls = calls; r.output != nil {
		action.Staging = r.output.Staging()
	}
	return action
}
