package driver

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

// A run is one action under way.
type run struct {
	*Driver
	action wire.Action
	stages []*stage
	output *commit.Output // nil unless it writes files

	executors      int // how many the pool is kept at
	failedStarts   int
	lastExit       string // why an executor last ended, if that is known
	collectedBytes int64
}

func (r *run) last() *stage { return r.stages[len(r.stages)-1] }

func (r *run) slots() int { return r.executors * r.pool.capacity.Slots }

// execute runs the action and, if it writes files, publishes or removes them.
func (r *run) execute(ctx context.Context, inputs []storage.Info) error {
	if r.output == nil {
		defer r.endTasks()
		return r.compute(ctx, inputs)
	}
	// The directory is made while the tasks run; failing to make it stops them.
	computeCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	prepared := sync.OnceValue(func() error {
		err := r.output.Prepare(ctx)
		if err != nil {
			cancel(err)
		}
		return err
	})
	go prepared() //nolint:errcheck // asked again below
	err := r.compute(computeCtx, inputs)
	if prepareErr := prepared(); err == nil {
		err = prepareErr
	}
	if err == nil {
		var parts []int
		for _, t := range r.last().tasks {
			parts = append(parts, t.accepted.id)
		}
		err = r.output.PublishParts(ctx, parts)
	}
	r.endTasks()
	if err != nil {
		return r.output.Abort(err)
	}
	return nil
}

func (r *run) compute(ctx context.Context, inputs []storage.Info) error {
	if err := r.begin(ctx, inputs); err != nil {
		return err
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	bar := progressBar{terminal: r.Terminal}
	defer bar.close()
	for r.dispatch(); !r.last().complete(); r.dispatch() {
		var err error
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case e := <-r.pool.events:
			err = r.handle(e)
		case <-ticker.C:
			err = r.dropSilent()
			bar.show(r.progress)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// begin plans the first stage and asks for the executors that it needs.
func (r *run) begin(ctx context.Context, inputs []storage.Info) error {
	if err := r.pool.open(ctx); err != nil {
		return err
	}
	r.executors = max(executorsFor(weigh(inputs), r.pool.capacity), len(r.pool.members))
	first := r.stages[0]
	tasks, err := r.planSplits(ctx, first.root.Source, inputs, r.slots())
	if err != nil {
		return err
	}
	r.executors = max(min(r.executors, len(tasks)), len(r.pool.members), 1)
	first.setTasks(tasks, r.slots())
	for places := bestPlaces(tasks); len(r.pool.members) < r.executors; {
		var near Place
		if n := len(r.pool.members); n < len(places) {
			near = places[n]
		}
		r.pool.launch(near, false)
	}
	return nil
}

// dispatch fills free slots with tasks whose input is ready.
func (r *run) dispatch() {
	// Work back from the end, so that lost output is made again only if a task still needs it.
	s := r.last()
	for s.parent != nil && !s.parent.complete() {
		if s.planned && len(s.pending) == 0 {
			return
		}
		s = s.parent
	}
	if !s.planned {
		s.planReducers(r.slots())
	}
	for len(s.pending) > 0 && len(r.pool.members) < r.executors {
		r.pool.launch(Place{}, true)
	}
	for len(s.pending) > r.pool.awaitedSlots() {
		m := r.pool.freest()
		if m == nil {
			return
		}
		r.start(s.take(m.hello.Host), m)
	}
}

func (r *run) start(t *task, m *member) {
	if m.action != r.action.ID {
		m.action = r.action.ID
		m.send(wire.Order{Begin: new(r.action)}) // a copy, since another goroutine encodes it
	}
	r.attempts++
	m.given++
	s := t.stage
	m.running[r.attempts] = &attempt{id: r.attempts, action: r.action.ID, generation: s.generation, task: t, member: m, guessed: t.guessing}
	spec := &wire.Task{Attempt: r.attempts, Node: s.target.ID(), Splits: slices.Clone(t.splits), Sink: s.sink, Buckets: s.buckets}
	if s.parent != nil {
		spec.Fetches = t.fetches()
	}
	if s.sink == wire.ToTSV {
		spec.File = r.output.AttemptFile(spec.Attempt)
	}
	m.send(wire.Order{Run: spec})
}

// endTasks cancels what is still running and waits a little for it, so that no
// task writes a file after the staging directory has been removed.
func (r *run) endTasks() {
	for _, m := range r.pool.members {
		if m.action != 0 {
			m.action = 0
			m.send(wire.Order{End: true})
		}
	}
	r.action.ID = 0 // from here on, results only free their slots
	timeout := time.After(executor.StopPatience)
	for slices.ContainsFunc(r.pool.members, func(m *member) bool { return len(m.running) > 0 }) {
		select {
		case e := <-r.pool.events:
			_ = r.handle(e) // the action's outcome is already settled
		case <-timeout:
			return
		}
	}
}

func (r *run) result() Result {
	result := Result{Counters: map[string]int64{}}
	for _, s := range r.stages {
		for _, t := range s.tasks {
			for name, value := range t.accepted.result.Counters {
				result.Counters[name] += value
			}
		}
	}
	for _, t := range r.last().tasks {
		result.Records += t.accepted.result.Records
		result.Collected = append(result.Collected, t.accepted.result.Collected)
	}
	return result
}
