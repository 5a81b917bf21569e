package namenode

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// In place of block reports, each disk is compared with the record in the
// background, a range of block ids at a time. Equal ranges cost one digest.

const reconcilePage = 4096

func (n *NameNode) reconcileAll() error {
	for _, w := range n.roster.All() {
		n.toReconcile.add(uint64(w.Number))
	}
	return nil
}

func (n *NameNode) reconcileQueued() (err error) {
	for _, number := range n.toReconcile.take() {
		w := n.roster.Get(uint32(number))
		for _, disk := range w.Report {
			if !disk.Failed && n.roster.Health(w, time.Now()) == blocks.Live {
				err = errors.Join(err, n.reconcileDisk(w, disk.Id))
			}
		}
	}
	return err
}

func (n *NameNode) reconcileDisk(w *blocks.Worker, disk string) error {
	for after := uint64(0); after != math.MaxUint64; n.pause(time.Millisecond) {
		request := &workerpb.ListReplicasRequest{Disk: disk, After: after, Through: math.MaxUint64, Limit: 2 * reconcilePage}
		expected := map[uint64]namespace.Held{}
		err := n.inspect(func(v namespace.View) {
			for held := range v.HeldOn(w.Number, w.DiskNumber(disk), after) {
				expected[held.Block] = held
				if request.Digest += workerpb.Digest(held.Block, held.Stamp, held.Length); len(expected) == reconcilePage {
					request.Through = held.Block
					break
				}
			}
		})
		if err != nil {
			return err
		}
		listed, err := n.workers.client(w).ListReplicas(n.ctx, request)
		if err != nil {
			return fmt.Errorf("worker %s: %w", w.Id.GetHostName(), err)
		}
		if after = request.Through; listed.Same {
			continue
		}
		if len(listed.Replicas) == int(request.Limit) {
			after = listed.Replicas[len(listed.Replicas)-1].Block
			maps.DeleteFunc(expected, func(id uint64, _ namespace.Held) bool { return id > after })
		}
		for _, r := range listed.Replicas {
			if held, found := expected[r.Block]; found && isWhole(r, held.Stamp, held.Length) {
				delete(expected, r.Block)
			} else {
				expected[r.Block] = held
			}
		}
		for differing := range slices.Chunk(slices.Sorted(maps.Keys(expected)), 64) {
			if err := n.recheck(w, differing); err != nil {
				return err
			}
		}
	}
	return nil
}

// recheck settles differences. Writes go on during a comparison, so it reads
// the record again first and then asks the worker again.
func (n *NameNode) recheck(w *blocks.Worker, ids []uint64) error {
	var changes []*pb.ReplicaChange
	known := map[uint64]*namespace.Block{}
	err := n.inspect(func(v namespace.View) {
		for _, id := range ids {
			switch b := v.Block(id); {
			case v.Buried(w.Number, id):
			case b != nil && b.File == 0:
				known[id] = b
			case v.Abandoned(id):
				changes = append(changes, replicaChange(pb.ReplicaChange_REMOVE, &namespace.Block{ID: id}, &pb.Replica{Worker: w.Number}))
			case b == nil:
				n.log.Warn("a worker holds a block that this master never made; it is left alone", "worker", w.Id.GetHostName(), "block", id)
			}
		}
	})
	if err != nil {
		return err
	}
	response, err := n.workers.client(w).InspectReplicas(n.ctx, &workerpb.InspectReplicasRequest{Blocks: slices.Collect(maps.Keys(known)), Verify: true})
	if err != nil {
		return err
	}
	for id, b := range known {
		var held *workerpb.Replica
		if i := slices.IndexFunc(response.Replicas, func(r *workerpb.Replica) bool { return r.Block == id }); i >= 0 {
			held = response.Replicas[i]
		}
		replica := &pb.Replica{Worker: w.Number, Disk: w.DiskNumber(held.GetDisk())}
		switch {
		case isWhole(held, b.Stamp, b.Length):
			changes = append(changes, replicaChange(pb.ReplicaChange_ADD, b, replica))
		case b.On(w.Number) >= 0:
			changes = append(changes, replicaChange(pb.ReplicaChange_MARK_CORRUPT, b, replica))
		case held != nil && held.Stamp < b.Stamp:
			changes = append(changes, replicaChange(pb.ReplicaChange_REMOVE, &namespace.Block{ID: id, Stamp: held.Stamp}, replica))
		}
	}
	return n.changeReplicas(changes...)
}
