package driver

import (
	"context"
	"math"
	"slices"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/executor"
)

const (
	// lookAhead bounds the search for a task that suits an executor, which would otherwise be quadratic.
	lookAhead = 1024
	// For homeTicks, a task that reads a cached partition waits for the executor that holds it.
	homeTicks = 5
)

// dispatch fills free slots with tasks whose input is ready.
func (r *run) dispatch(ctx context.Context) (err error) {
	if r.ready, err = r.readyStages(ctx); err != nil {
		return err
	}
	waiting := r.waiting()
	if waiting > 0 {
		r.launch(waiting)
	}
	for waiting > r.pool.awaitedSlots() && r.startOne() {
		waiting--
	}
	return nil
}

// waiting counts the tasks that lack only a slot.
func (r *run) waiting() (tasks int) {
	for _, s := range r.ready {
		tasks += len(s.pending)
	}
	return min(tasks, r.room())
}

// room is how many more tasks the job's own limit lets run.
func (r *run) room() int {
	room := conf.JobRunningLimit.Get(r.Conf)
	if room <= 0 {
		return math.MaxInt
	}
	for _, m := range r.pool.members {
		room -= len(m.running)
	}
	return max(room, 0)
}

// launch brings the pool up to strength. An action's first tasks are kept back for
// the executors that are started for them, near their input.
func (r *run) launch(waiting int) {
	var places []Place
	first := !r.spread
	if first {
		var tasks []*task
		for _, s := range r.ready {
			tasks = append(tasks, s.pending...)
		}
		// The small side of a join says nothing of how much work is to follow.
		if !slices.ContainsFunc(r.ready, func(s *stage) bool { return s.exchange != nil && len(s.exchange.sides) > 1 }) {
			r.executors = max(min(r.executors, waiting), r.pool.usable(), 1)
		}
		r.spread, places = true, bestPlaces(tasks)
	}
	for n := r.pool.usable(); n < r.executors; n++ {
		var near Place
		if n < len(places) && !r.pool.avoided[places[n].Host] {
			near = places[n]
		}
		r.pool.launch(near, first)
	}
}

func (r *run) startOne() bool {
	for _, m := range r.pool.free() {
		for _, s := range r.ready {
			if t := r.take(s, m); t != nil {
				r.start(t, m)
				return true
			}
		}
	}
	return false
}

// take removes the first of a stage's waiting tasks that has its input near an
// executor, or else the first that may run there.
func (r *run) take(s *stage, m *member) *task {
	best := -1
	for i, t := range s.pending[:min(len(s.pending), lookAhead)] {
		// The first records may well be enough, so few tasks run ahead of them.
		if done := len(s.tasks) - s.undone; s.takesFirst() && t.index > 4*done {
			continue
		}
		// Records that wait for a slow task before them take the driver's memory too.
		if t.guessing && executor.NewCollectLimit(r.Conf).Check(r.collectedBytes+s.heldBytes) != nil {
			continue
		}
		if t.failedOn != "" && t.failedOn == m.hello.Host && r.pool.hasOtherHost(t.failedOn) {
			continue
		}
		home := t.home()
		if home == m || home == nil && t.mostlyOn(m.hello.Host) {
			best = i
			break
		}
		if best < 0 && (home == nil || s.ageTicks >= homeTicks) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	t := s.pending[best]
	copy(s.pending[1:], s.pending[:best])
	s.pending, t.queued = s.pending[1:], false
	return t
}

// home returns the executor that holds the cached partition that a task reads, if it reads one.
func (t *task) home() *member {
	if !t.lane.root.Cached {
		return nil
	}
	return t.lane.from[0].tasks[t.inLane].accepted.member
}

func (t *task) mostlyOn(host string) bool {
	var here, most int64
	for place, bytes := range t.localBytes {
		if most = max(most, bytes); place.Host == host {
			here = bytes
		}
	}
	return 2*here >= most
}
