package namenode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const (
	repairsAtOnce = 8
	repairPage    = 1024
)

func replicaChange(kind pb.ReplicaChange_Kind, b *namespace.Block, replica *pb.Replica) *pb.ReplicaChange {
	return &pb.ReplicaChange{Kind: kind, Block: b.ID, Stamp: b.Stamp, Length: b.Length, Replica: replica}
}

func (n *NameNode) changeReplicas(changes ...*pb.ReplicaChange) error {
	for step := range slices.Chunk(changes, 256) {
		if _, err := n.do(&pb.Command{Change: &pb.Command_ChangeReplicas{ChangeReplicas: &pb.ReplicaChanges{Changes: step}}}); err != nil {
			return err
		}
	}
	return nil
}

// lostDisks calls visit with each disk that has failed or whose worker is dead.
func (n *NameNode) lostDisks(visit func(worker, disk uint32)) {
	for _, w := range n.roster.All() {
		for disk := range uint32(len(w.Disks)) {
			if w.Lost(disk+1) || n.roster.Health(w, time.Now()) == blocks.Dead {
				visit(w.Number, disk+1)
			}
		}
	}
}

// repairAll queues the blocks that the log lists as in need, and those on lost disks.
func (n *NameNode) repairAll() (err error) {
	queueAll := func(page func(v namespace.View, after uint64) []uint64) {
		for after := uint64(0); err == nil; {
			var ids []uint64
			if err = n.inspect(func(v namespace.View) { ids = page(v, after) }); len(ids) == 0 {
				return
			}
			for n.toRepair.size() > repairPage && n.ctx.Err() == nil {
				n.pause(taskRest)
			}
			n.toRepair.add(ids...)
			after, err = ids[len(ids)-1], n.ctx.Err()
		}
	}
	queueAll(func(v namespace.View, after uint64) []uint64 { return v.ToRepair(after, repairPage) })
	n.lostDisks(func(worker, disk uint32) {
		queueAll(func(v namespace.View, after uint64) (ids []uint64) {
			for held := range v.HeldOn(worker, disk, after) {
				if ids = append(ids, held.Block); len(ids) == repairPage {
					break
				}
			}
			return ids
		})
	})
	return err
}

// repairQueued returns the first failure. The next scan tries that block again.
func (n *NameNode) repairQueued() error {
	var repairs errgroup.Group
	repairs.SetLimit(repairsAtOnce)
	for _, id := range n.toRepair.take() {
		if n.safe.check() == nil && n.ctx.Err() == nil {
			repairs.Go(func() error { return n.repair(id) })
		}
	}
	return repairs.Wait()
}

// repair takes one step towards the replicas that a block should have. If more
// are needed, the command that logs this one queues the block again.
func (n *NameNode) repair(id uint64) error {
	var b *namespace.Block
	if err := n.inspect(func(v namespace.View) { b = v.Block(id) }); err != nil || b == nil || b.File != 0 {
		return err
	}
	now := time.Now()
	listed, corrupt := n.roster.Copies(b, namespace.Good, now), n.roster.Copies(b, namespace.Corrupt, now)
	good := blocks.NoWorseThan(listed, blocks.Stale)
	live := blocks.NoWorseThan(good, blocks.Live)
	if len(live) == 0 {
		return nil
	}
	spare, err := n.spareWorkers(b, good, min(b.Want-len(good), 1), nil)
	switch {
	case err != nil:
		return err
	case len(spare) > 0:
		return n.copyReplica(b, live, spare[0])
	case len(corrupt) > 0: // it has been replaced, or its worker is the only place for a new replica
		return n.dropReplica(b, corrupt[0], live, true)
	case len(listed) > b.Want && len(live) >= b.Want:
		i := blocks.Surplus(listed)
		return n.dropReplica(b, listed[i], blocks.NoWorseThan(slices.Delete(slices.Clone(listed), i, i+1), blocks.Live), false)
	}
	return nil
}

func (n *NameNode) copyReplica(b *namespace.Block, sources []blocks.Copy, to *blocks.Worker) (err error) {
	target := []blocks.Copy{{Worker: to}}
	locator := locator{NameNode: n, user: n.self.Name, access: writeAccess, now: time.Now()}
	request := &workerpb.CopyReplicaRequest{Block: locator.block(&namespace.Extent{Length: b.Length, Block: b}, target)}
	first := int(b.ID % uint64(len(sources))) // shares the load
	for _, source := range slices.Concat(sources[first:], sources[:first]) {
		// Whatever the source says, the target's own word counts: it may have had the replica all along.
		_, copyErr := n.workers.client(source.Worker).CopyReplica(n.ctx, request)
		answers := n.inspectEach(n.ctx, target, b.ID, copyErr != nil)
		if held := answers.holding(b.Stamp, b.Length); len(held) > 0 {
			return n.changeReplicas(replicaChange(pb.ReplicaChange_ADD, b, held[0]))
		}
		err = errors.Join(err, copyErr, answers.err())
	}
	return errors.Join(fmt.Errorf("copy blk_%d to %s", b.ID, to.Id.GetHostName()), err)
}

// dropReplica removes a replica only on fresh word from all that are to stay.
func (n *NameNode) dropReplica(b *namespace.Block, victim blocks.Copy, survivors []blocks.Copy, verify bool) error {
	answers := n.inspectEach(n.ctx, survivors, b.ID, verify)
	if len(answers.holding(b.Stamp, b.Length)) < len(survivors) {
		return errors.Join(answers.err(), n.markBroken(b, answers))
	}
	return n.changeReplicas(replicaChange(pb.ReplicaChange_REMOVE, b, &pb.Replica{Worker: victim.Number}))
}

// markBroken marks the replicas whose workers have answered that they are not whole.
func (n *NameNode) markBroken(b *namespace.Block, answers answers) error {
	var changes []*pb.ReplicaChange
	for _, a := range answers {
		if a.err == nil && !isWhole(a.replica, b.Stamp, b.Length) {
			changes = append(changes, replicaChange(pb.ReplicaChange_MARK_CORRUPT, b, &pb.Replica{Worker: a.Number}))
		}
	}
	return n.changeReplicas(changes...)
}

// ReportBadBlocks takes the worker's word, not the reader's: anyone may call it.
func (n *NameNode) ReportBadBlocks(ctx context.Context, r *hdfspb.ReportBadBlocksRequest) (*hdfspb.ReportBadBlocksResponse, error) {
	for _, reported := range r.Blocks {
		var b *namespace.Block
		if err := n.inspect(func(v namespace.View) { b = v.Block(reported.B.GetBlockId()) }); err != nil {
			return nil, err
		}
		if b == nil || b.File != 0 {
			continue
		}
		suspects := slices.DeleteFunc(n.roster.Copies(b, namespace.Good, time.Now()), func(c blocks.Copy) bool { return !among(reported.Locs)(c.Worker) })
		if err := n.markBroken(b, n.inspectEach(ctx, suspects, b.ID, true)); err != nil {
			return nil, err
		}
	}
	return &hdfspb.ReportBadBlocksResponse{}, nil
}
