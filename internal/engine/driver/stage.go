package driver

import (
	"slices"

	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// maxReduceBytes is how much shuffled data a task takes before there are more
// tasks than slots.
const maxReduceBytes = 128 << 20

// A stage is the operators between one shuffle, or the source, and the next
// shuffle, or the action.
type stage struct {
	root   *plan.Node // reads files, or the parent's output
	parent *stage
	child  *stage
	target *plan.Node // the next shuffle, or the action's dataset
	sink   wire.Sink

	buckets int
	planned bool
	tasks   []*task
	pending []*task // waiting for a slot
	undone  int
	// generation rises when the stage's input changes, which voids earlier attempts.
	generation int
}

// A task is one partition of a stage. It is pending, running, held or done.
type task struct {
	stage *stage
	index int
	bytes int64

	splits     []wire.Split
	localBytes map[Place]int64
	buckets    shuffle.Range

	// guessing is set until it is known where the first split's first record
	// begins. An attempt made before then is held until it can be judged.
	guessing bool
	held     *attempt

	accepted *attempt // the attempt that counts; it stays when its output is lost
	done     bool
	failures int
}

// An attempt is one run of a task.
type attempt struct {
	id         int
	action     int
	generation int
	task       *task
	member     *member
	guessed    bool
	bytesRead  int64
	result     *wire.Result
}

// stagesOf cuts a plan at its shuffles. The stage that reads files comes first.
func stagesOf(node *plan.Node, sink wire.Sink) []*stage {
	stages := []*stage{{target: node, sink: sink}}
	for ; node != nil; node = node.Input {
		current := stages[len(stages)-1]
		current.root = node
		if node.Shuffle != nil {
			current.parent = &stage{child: current, target: node, sink: wire.ToShuffle}
			stages = append(stages, current.parent)
		}
	}
	slices.Reverse(stages)
	return stages
}

func (s *stage) setTasks(tasks []*task, slots int) {
	s.planned, s.tasks, s.pending, s.undone = true, tasks, slices.Clone(tasks), len(tasks)
	for _, t := range tasks {
		t.stage = s
	}
	if s.sink == wire.ToShuffle {
		// With no number of reducers given, there are many buckets, to be merged once their sizes are known.
		if s.buckets = s.target.Shuffle.Reducers; s.buckets == 0 {
			s.buckets = min(max(8*slots, len(tasks), 32), 2048)
		}
	}
}

func (s *stage) complete() bool { return s.planned && s.undone == 0 }

// restart voids all that the stage has done or is doing.
func (s *stage) restart() {
	s.generation++
	for _, t := range s.tasks {
		if t.done {
			t.done = false
			s.undone++
			s.pending = append(s.pending, t)
		}
	}
}

// planReducers makes the tasks of a stage whose parent is complete.
func (s *stage) planReducers(slots int) {
	sizes := make([]int64, s.parent.buckets)
	for _, t := range s.parent.tasks {
		for bucket, bytes := range t.accepted.result.BucketBytes {
			sizes[bucket] += bytes
		}
	}
	var tasks []*task
	for _, buckets := range groupBuckets(sizes, s.root.Shuffle.Reducers, slots) {
		tasks = append(tasks, &task{index: len(tasks), buckets: buckets, bytes: sum(sizes[buckets.First:buckets.End])})
	}
	s.setTasks(tasks, slots)
}

// groupBuckets gives each reducer a run of buckets. If their number is not given,
// it follows from the size of the data, and the runs are about equally large.
func groupBuckets(sizes []int64, reducers, slots int) (groups []shuffle.Range) {
	if reducers > 0 {
		for bucket := range sizes {
			groups = append(groups, shuffle.Range{First: bucket, End: bucket + 1})
		}
		return groups
	}
	left := sum(sizes)
	wanted := max(min(left/minTaskBytes, int64(slots)), ceilDiv(left, maxReduceBytes), 1)
	for first := 0; first < len(sizes); wanted-- {
		end, bytes := first+1, sizes[first]
		for end < len(sizes) && (wanted <= 1 || bytes == 0 || bytes == left || bytes+sizes[end]/2 < left/wanted) {
			bytes += sizes[end]
			end++
		}
		groups = append(groups, shuffle.Range{First: first, End: end})
		first, left = end, left-bytes
	}
	return groups
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}

// take removes the first of the pending tasks that have most of their input on host,
// or else the first of all.
func (s *stage) take(host string) *task {
	i := slices.IndexFunc(s.pending[:min(len(s.pending), lookAhead)], func(t *task) bool { return t.mostlyOn(host) })
	i = max(i, 0)
	t := s.pending[i]
	copy(s.pending[1:], s.pending[:i])
	s.pending = s.pending[1:]
	return t
}

// lookAhead bounds the search for a local task, which would otherwise be quadratic.
const lookAhead = 1024

func (t *task) mostlyOn(host string) bool {
	var here, most int64
	for place, bytes := range t.localBytes {
		if most = max(most, bytes); place.Host == host {
			here = bytes
		}
	}
	return 2*here >= most
}

// again puts a task at the front of the queue, since others may be waiting on it.
func (t *task) again() {
	if t.done {
		t.done = false
		t.stage.undone++
	}
	t.stage.pending = slices.Insert(t.stage.pending, 0, t)
}

// fetches lists the shuffle output that a reducer reads.
func (t *task) fetches() (fetches []wire.Fetch) {
	for _, source := range t.stage.parent.tasks {
		if a := source.accepted; sum(a.result.BucketBytes[t.buckets.First:t.buckets.End]) > 0 {
			fetches = append(fetches, wire.Fetch{
				Executor: a.member.id,
				Address:  a.member.hello.ShuffleAddress,
				Output:   shuffle.OutputID{Action: a.action, Attempt: a.id},
				Buckets:  t.buckets,
			})
		}
	}
	return fetches
}
