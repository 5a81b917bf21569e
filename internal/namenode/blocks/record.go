package blocks

import (
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// Bringing a worker's disks and the master's record into agreement.

const tombstonesPerCall = 1024

func (r *Roster) hasPresentReplica(b *namespace.Block, now time.Time) bool {
	return len(r.condition(b, Policy{}, now).sources) > 0
}

// A Burial is a page of a worker's tombstones. Its runner sends the worker the
// Doomed, even if there are none, and when that is not refused logs Forget.
type Burial struct {
	Doomed []*workerpb.Tombstone
	Forget *pb.ForgetTombstones
	// Spared says that the worker keeps replicas which the record has given up, and must be reconciled.
	Spared bool
	Last   bool // no tombstone comes after these
}

// Burial returns the tombstones that come after a block id, or nil if there are none.
//
// The replicas that were to stay may have been lost since a tombstone was
// logged. Its replica may then be the last, and is spared.
func (r *Roster) Burial(v namespace.View, worker uint32, after uint64, now time.Time) *Burial {
	burial := &Burial{Forget: &pb.ForgetTombstones{Worker: worker}}
	tombstones := v.ToDelete(worker, after, tombstonesPerCall+1)
	burial.Last = len(tombstones) <= tombstonesPerCall
	for _, t := range tombstones[:min(len(tombstones), tombstonesPerCall)] {
		burial.Forget.Blocks = append(burial.Forget.Blocks, t.Block)
		if b := v.Block(t.Block); b != nil && b.File == 0 && t.Stamp >= b.Stamp && !r.hasPresentReplica(b, now) {
			burial.Spared = true
		} else {
			burial.Doomed = append(burial.Doomed, t)
		}
	}
	if len(burial.Forget.Blocks) == 0 {
		return nil
	}
	return burial
}

// A Recheck settles the blocks of which a worker seems to hold other than the
// record says. Writes go on during a comparison, so the record is read again
// first, and then the worker is asked again.
type Recheck struct {
	Questions []*Question
	Unknown   []uint64 // blocks that this master never made, which are left alone

	worker  *Worker
	known   []*namespace.Block
	covered map[uint64]bool // the block has a good replica that is present
	changes []*pb.ReplicaChange
}

// Recheck starts one. Its runner puts the Questions, logs the Changes, and has the
// Planner notice the blocks: a replica that is found may make one whole, but on one rack.
func (r *Roster) Recheck(v namespace.View, w *Worker, ids []uint64, now time.Time) *Recheck {
	c := &Recheck{worker: w, covered: map[uint64]bool{}}
	// Reading through is for replicas whose standing is in doubt, not for all that a returning worker brings.
	listed, unlisted := &workerpb.InspectReplicasRequest{Verify: true}, &workerpb.InspectReplicasRequest{}
	for _, id := range ids {
		switch b := v.Block(id); {
		case v.Buried(w.Number, id):
		case b != nil && b.File == 0:
			request := unlisted
			if b.On(w.Number) >= 0 {
				request = listed
			}
			request.Blocks, c.known, c.covered[id] = append(request.Blocks, id), append(c.known, b), r.hasPresentReplica(b, now)
		case v.Abandoned(id):
			c.changes = append(c.changes, Change(pb.ReplicaChange_REMOVE, &namespace.Block{ID: id}, w.Number, 0))
		case b == nil:
			c.Unknown = append(c.Unknown, id)
		}
	}
	for _, request := range []*workerpb.InspectReplicasRequest{listed, unlisted} {
		if len(request.Blocks) > 0 {
			c.Questions = append(c.Questions, &Question{Worker: w, Request: request})
		}
	}
	return c
}

// Changes returns what the answers mean for the record. Every question must have one.
func (c *Recheck) Changes() []*pb.ReplicaChange {
	heard, changes, worker := testimonyOf(c.Questions), c.changes, c.worker.Number
	for _, b := range c.known {
		held := heard.of(c.worker, b)
		add, mark := Change(pb.ReplicaChange_ADD, b, worker, c.worker.DiskNumber(held.GetDisk())), Change(pb.ReplicaChange_MARK_CORRUPT, b, worker, 0)
		switch {
		case IsWhole(held, b.Stamp, b.Length):
			changes = append(changes, add)
		case b.On(worker) >= 0:
			changes = append(changes, mark)
		case held == nil:
		case held.Stamp == b.Stamp && held.State == workerpb.Replica_CORRUPT: // listed, so that it is offered as a last resort, or replaced
			changes = append(changes, add, mark)
		case held.Stamp < b.Stamp && c.covered[b.ID]:
			changes = append(changes, Change(pb.ReplicaChange_REMOVE, &namespace.Block{ID: b.ID, Stamp: held.Stamp}, worker, 0))
		}
	}
	return changes
}
