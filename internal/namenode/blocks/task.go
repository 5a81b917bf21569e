package blocks

import (
	"slices"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// A Task is one step each for some blocks. Its runner must, in this order:
//
//  1. send From the [Task.Order], if there is one;
//  2. put the [Task.Questions] to the workers;
//  3. log the [Task.Changes] that their answers lead to;
//  4. call [Planner.Done], whatever has failed.
type Task struct {
	From, To  *Worker // To is nil if nothing is copied
	Balancing bool

	steps []*step
	bytes int64
}

type step struct {
	block  *namespace.Block
	forget []namespace.Replica
	// The victim's replica is removed if all the survivors say that they hold the block.
	victim    *Worker
	survivors []*Worker
	reader    *Worker // the one of them that first reads its replica through
	settled   bool    // the step has changed the record
}

// tidy makes the step remove what a whole block has too much of.
func (s *step) tidy(c *condition) {
	s.forget = c.lost
	if victim, found := c.victim(); found {
		s.victim, s.survivors = victim.Worker, c.soundWithout(victim.Worker)
		// Damage that nobody has seen must not be all that stays.
		s.reader = s.survivors[c.ID%uint64(len(s.survivors))]
	}
}

func (t *Task) add(s *step) {
	if t.steps = append(t.steps, s); t.To != nil || s.reader != nil {
		t.bytes += s.block.Length
	}
}

func (t *Task) isFull() bool { return len(t.steps) == maxTaskBlocks || t.bytes >= maxTaskBytes }

// Order returns the copies to make, or nil.
func (t *Task) Order() *workerpb.CopyReplicasRequest {
	if t.To == nil {
		return nil
	}
	order := &workerpb.CopyReplicasRequest{Target: t.To.Id, Balancing: t.Balancing}
	for _, s := range t.steps {
		order.Replicas = append(order.Replicas, &workerpb.Replica{Block: s.block.ID, Stamp: s.block.Stamp, Length: s.block.Length})
	}
	return order
}

// A Question asks a worker what it holds of some blocks.
type Question struct {
	Worker  *Worker
	Request *workerpb.InspectReplicasRequest
	// Answer is the runner's to set, unless the worker has given none.
	Answer *workerpb.InspectReplicasResponse
}

// Questions returns what to ask once the order has ended, well or not.
func (t *Task) Questions(orderFailed bool) (questions []*Question) {
	type kind struct {
		worker uint32
		verify bool
	}
	byKind := map[kind]*Question{}
	ask := func(w *Worker, block uint64, verify bool) {
		q := byKind[kind{w.Number, verify}]
		if q == nil {
			q = &Question{Worker: w, Request: &workerpb.InspectReplicasRequest{Verify: verify}}
			byKind[kind{w.Number, verify}], questions = q, append(questions, q)
		}
		q.Request.Blocks = append(q.Request.Blocks, block)
	}
	for _, s := range t.steps {
		// Whatever the source says, the target's own word counts: it may have had the replica all along.
		if t.To != nil {
			ask(t.To, s.block.ID, orderFailed)
		}
		if orderFailed {
			ask(t.From, s.block.ID, false)
		}
		for _, w := range s.survivors {
			ask(w, s.block.ID, w == s.reader)
		}
	}
	return questions
}

// testimony is the answers. It has nil for a replica that a worker has said it lacks.
type testimony map[replicaOn]*workerpb.Replica

type replicaOn struct {
	worker uint32
	block  uint64
}

func testimonyOf(questions []*Question) testimony {
	heard := testimony{}
	for _, q := range questions {
		if q.Answer == nil {
			continue
		}
		for _, block := range q.Request.Blocks {
			heard[replicaOn{q.Worker.Number, block}] = nil
		}
		for _, r := range q.Answer.Replicas {
			heard[replicaOn{q.Worker.Number, r.Block}] = r
		}
	}
	return heard
}

func (t testimony) of(w *Worker, b *namespace.Block) *workerpb.Replica {
	return t[replicaOn{w.Number, b.ID}]
}

func (t testimony) holds(w *Worker, b *namespace.Block) bool {
	return IsWhole(t.of(w, b), b.Stamp, b.Length)
}

func (t testimony) lacks(w *Worker, b *namespace.Block) bool {
	_, answered := t[replicaOn{w.Number, b.ID}]
	return answered && !t.holds(w, b)
}

// IsWhole reports whether a replica is finalized and undamaged, with this stamp and length.
func IsWhole(r *workerpb.Replica, stamp uint64, length int64) bool {
	return r != nil && r.State == workerpb.Replica_FINALIZED && r.Stamp == stamp && r.Length == length
}

// Change returns a change of a block's replicas that is void if the block has changed.
func Change(kind pb.ReplicaChange_Kind, b *namespace.Block, worker, disk uint32) *pb.ReplicaChange {
	return &pb.ReplicaChange{Kind: kind, Block: b.ID, Stamp: b.Stamp, Length: b.Length, Replica: &pb.Replica{Worker: worker, Disk: disk}}
}

// Changes returns what the answers mean for the record. They must be logged as one command.
func (t *Task) Changes(answered []*Question) (changes []*pb.ReplicaChange) {
	heard := testimonyOf(answered)
	for _, s := range t.steps {
		b, before := s.block, len(changes)
		broken := slices.DeleteFunc(slices.Clone(s.survivors), func(w *Worker) bool { return !heard.lacks(w, b) })
		copied := t.To != nil && heard.holds(t.To, b)
		if t.To != nil && !copied && heard.lacks(t.From, b) {
			broken = append(broken, t.From)
		}
		if copied {
			changes = append(changes, Change(pb.ReplicaChange_ADD, b, t.To.Number, t.To.DiskNumber(heard.of(t.To, b).Disk)))
		}
		for _, w := range broken {
			changes = append(changes, Change(pb.ReplicaChange_MARK_CORRUPT, b, w.Number, 0))
		}
		if (copied || t.To == nil) && !slices.ContainsFunc(s.survivors, func(w *Worker) bool { return !heard.holds(w, b) }) {
			if s.victim != nil {
				changes = append(changes, Change(pb.ReplicaChange_REMOVE, b, s.victim.Number, 0))
			}
			for _, lost := range s.forget {
				if !copied || lost.Worker != t.To.Number {
					changes = append(changes, Change(pb.ReplicaChange_FORGET, b, lost.Worker, lost.Disk))
				}
			}
		}
		s.settled = len(changes) > before
	}
	return changes
}

// Copied returns how many replicas some changes add, and their bytes.
func Copied(changes []*pb.ReplicaChange) (replicas, bytes int64) {
	for _, c := range changes {
		if c.Kind == pb.ReplicaChange_ADD {
			replicas, bytes = replicas+1, bytes+c.Length
		}
	}
	return replicas, bytes
}
