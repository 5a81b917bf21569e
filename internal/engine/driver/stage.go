package driver

import (
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/proto/recordpb"
)

// A stage is the fused operators that end in a shuffle, a cache or the action.
type stage struct {
	id     int
	target *plan.Node // the shuffle, the cache or the action's dataset
	side   int        // which of a shuffle's inputs it computes
	sink   wire.Sink
	// limit is how many records, or sampled keys, each task stops at. For an action,
	// tasks are then accepted in order until they have as many together.
	limit int64

	exchange *exchange // for a shuffle
	inputs   []*stage  // those that must be complete before it runs, so far as is known
	sample   *stage    // among them, if the shuffle is by range

	planned   bool
	described bool // to the recorder, in this action and as it is now planned
	tasks     []*task
	pending   []*task // waiting for a slot
	undone    int
	taken     int64       // records in the tasks that are done
	whole     *wire.Input // all its output, once it has been broadcast and until a task is accepted anew
	heldBytes int64       // collected by the attempts that are held
	ageTicks  int         // for how long in this action it has had tasks waiting
	// The ticks and bytes of the attempts accepted in this action show what is normal.
	timed, timedTicks, timedBytes int64
}

// An exchange is what the stages that write one shuffle's inputs share.
type exchange struct {
	sides    []*stage
	buckets  int
	reducers int // 0 if the number is to follow from the data
	bounds   [][]byte
	bounded  bool
	// For a join, once it is known: the side that is streamed past the other, or wire.Shuffled.
	streamed *int
	reported bool // its hot key, if it has one
}

// A lane is one way into a stage. There is more than one only if it has a union.
type lane struct {
	root       *plan.Node // a source, a shuffle or a cache
	from       []*stage   // what the root reads
	turns      []turn
	partitions int
}

type turn struct {
	input     int
	broadcast *stage
}

// A task is one partition of a stage. It is pending, running, held or done.
type task struct {
	stage         *stage
	lane          *lane
	index, inLane int
	bytes         int64

	splits     []wire.Split
	localBytes map[Place]int64
	reads      []read // one for each of the lane's stages

	// guessing is set until it is known where the first split's first record
	// begins. An attempt made before then is held until it can be judged.
	guessing bool
	held     *attempt

	queued   bool
	tried    bool
	running  []*attempt // more than one if it straggles
	accepted *attempt   // the attempt that counts; it stays when its output is lost
	done     bool
	counted  bool // its counters are in an action's result

	failures, lostOutputs int
	failedOn              string // a host
}

// A read is some buckets of some of a stage's tasks.
type read struct{ tasks, buckets shuffle.Range }

// An attempt is one run of a task.
type attempt struct {
	id      int
	task    *task
	member  *member
	slot    int
	guessed bool
	// An attempt that is cancelled counts for nothing, but holds its slot until it ends.
	cancelled bool

	bytesRead         int64
	ticks, quietTicks int
	took              time.Duration // once it has a result
	result            *wire.Result
}

func (s *stage) setTasks(tasks []*task) {
	s.planned, s.tasks, s.pending, s.undone = true, tasks, slices.Clone(tasks), len(tasks)
	s.described, s.whole = false, nil
	for i, t := range tasks {
		t.stage, t.index, t.queued = s, i, true
	}
}

func (s *stage) complete() bool { return s.planned && s.undone == 0 }

func (s *stage) inputsComplete() bool {
	return !slices.ContainsFunc(s.inputs, func(input *stage) bool { return !input.complete() })
}

// takesFirst reports whether the stage stops once its first tasks have enough records.
func (s *stage) takesFirst() bool { return s.sink == wire.ToDriver && s.limit > 0 }

// reset stops the stage's attempts, and queues every task but the done ones that keep selects.
func (s *stage) reset(keep func(*task) bool) {
	s.pending, s.taken, s.heldBytes = nil, 0, 0
	for _, t := range s.tasks {
		t.cancel()
		t.held, t.done = nil, t.done && keep(t)
		if t.queued = !t.done; t.queued {
			s.pending = append(s.pending, t)
		}
	}
	s.undone = len(s.pending)
}

// again has a task run again, unless it is running still. It goes to the front of
// the queue, since others may be waiting on it.
func (t *task) again() {
	if t.done {
		t.done = false
		t.stage.undone++
	}
	if !t.queued && len(t.running) == 0 {
		t.queued, t.stage.pending = true, slices.Insert(t.stage.pending, 0, t)
	}
}

// cancel stops the task's attempts.
func (t *task) cancel() {
	for _, a := range t.running {
		a.cancel()
	}
	t.running = nil
}

func (a *attempt) cancel() {
	a.cancelled, a.quietTicks = true, 0
	a.member.recorder.End(a.id, recordpb.Ending_DROPPED, "")
	a.member.send(wire.Order{Cancel: a.id})
}

// leave takes an attempt from those that its task waits for.
func (a *attempt) leave() {
	a.task.running = slices.DeleteFunc(a.task.running, func(other *attempt) bool { return other == a })
}

// readsShuffle reports whether Hadoop would call the task a reducer.
func (t *task) readsShuffle() bool { return t.lane.root.Shuffle != nil }

// spec describes an attempt at the task, whose inputs are complete.
func (t *task) spec(attempt int) *wire.Task {
	s := t.stage
	spec := &wire.Task{
		Attempt: attempt, Node: s.target.ID(), Side: s.side, Sink: s.sink, Limit: s.limit, Buckets: 1,
		Partition: t.index, Partitions: len(s.tasks), RootPartition: t.inLane, RootPartitions: t.lane.partitions,
		Splits: slices.Clone(t.splits),
	}
	if s.sink == wire.ToShuffle {
		spec.Buckets, spec.Bounds = s.exchange.buckets, s.exchange.bounds
	}
	for _, turn := range t.lane.turns {
		var broadcast *wire.Input
		if from := turn.broadcast; from != nil {
			broadcast = from.wholeOutput()
		}
		spec.Turns = append(spec.Turns, wire.Turn{Input: turn.input, Broadcast: broadcast})
	}
	for side, from := range t.lane.from {
		spec.Inputs = append(spec.Inputs, from.input(t.reads[side]))
	}
	return spec
}

func (s *stage) wholeOutput() *wire.Input {
	if s.whole == nil {
		s.whole = new(s.input(read{shuffle.Range{End: len(s.tasks)}, shuffle.Range{End: s.exchange.buckets}}))
	}
	return s.whole
}

// input says where some of a complete stage's output lies.
func (s *stage) input(r read) wire.Input {
	const oddMultiplier = 0x9e3779b97f4a7c15
	input := wire.Input{Peers: map[int]string{}, Buckets: r.buckets, Version: uint64(s.id)}
	for _, t := range s.tasks[r.tasks.First:r.tasks.End] {
		a := t.accepted
		if bytes := sum(a.result.Output.BucketBytes[r.buckets.First:r.buckets.End]); bytes > 0 {
			input.Outputs = append(input.Outputs, wire.Output{Executor: a.member.id, Attempt: a.id})
			input.Peers[a.member.id] = a.member.hello.ShuffleAddress
			input.Bytes += bytes
			input.Version = input.Version*oddMultiplier + a.result.Output.Digest
		}
	}
	return input
}

// outputSize returns how much a complete stage has stored.
func (s *stage) outputSize() (bytes, records int64) {
	for _, t := range s.tasks {
		bytes, records = bytes+sum(t.accepted.result.Output.BucketBytes), records+t.accepted.result.Output.Records
	}
	return bytes, records
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}

// upstream visits some stages and those that they read, each once and before its
// inputs. It goes no further from a stage for which visit returns false.
func upstream(visit func(*stage) bool, stages ...*stage) {
	seen := map[*stage]bool{}
	var walk func([]*stage)
	walk = func(stages []*stage) {
		for _, s := range stages {
			if seen[s] {
				continue
			}
			if seen[s] = true; visit(s) {
				walk(s.inputs)
			}
		}
	}
	walk(stages)
}
