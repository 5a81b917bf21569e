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

const (
	reconcilePage = 4096
	// A comparison rests this many times as long as it has read the record, and so leaves the master to clients.
	reconcileRest = 2
	recheckPage   = 256
)

func (n *NameNode) reconcileAll() error {
	for _, w := range n.roster.All() {
		n.toReconcile.add(uint64(w.Number))
	}
	return nil
}

// reconcileQueued keeps a worker queued until its comparison has ended. It passes
// over one that is decommissioned, whose replicas the record has let go.
func (n *NameNode) reconcileQueued() (err error) {
	for _, number := range n.toReconcile.take() {
		w := n.roster.Get(uint32(number))
		if w.Service == pb.Worker_DECOMMISSIONED {
			continue
		}
		done := n.roster.Present(w, time.Now())
		for _, disk := range w.Report {
			if done && !disk.Failed {
				failure := n.reconcileDisk(w, disk.Id)
				err, done = errors.Join(err, failure), failure == nil
			}
		}
		if !done && n.roster.Health(w, time.Now()) != blocks.Dead {
			n.toReconcile.keep(number)
		}
	}
	return err
}

func (n *NameNode) reconcileDisk(w *blocks.Worker, disk string) error {
	var reading time.Duration
	for after := uint64(0); after != math.MaxUint64; n.pause(reconcileRest * reading) {
		request := &workerpb.ListReplicasRequest{Disk: disk, After: after, Through: math.MaxUint64, Limit: 2 * reconcilePage}
		expected := map[uint64]namespace.Held{}
		err := n.inspect(func(v namespace.View) {
			defer func(began time.Time) { reading = time.Since(began) }(time.Now())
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
			if held, found := expected[r.Block]; found && blocks.IsWhole(r, held.Stamp, held.Length) {
				delete(expected, r.Block)
			} else {
				expected[r.Block] = held
			}
		}
		for differing := range slices.Chunk(slices.Sorted(maps.Keys(expected)), recheckPage) {
			if err := n.recheck(w, differing); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *NameNode) recheck(w *blocks.Worker, ids []uint64) error {
	var recheck *blocks.Recheck
	if err := n.inspect(func(v namespace.View) { recheck = n.roster.Recheck(v, w, ids, time.Now()) }); err != nil {
		return err
	}
	if len(recheck.Unknown) > 0 {
		n.log.Warn("a worker holds blocks that this master never made; they are left alone", "worker", w.Id.GetHostName(), "blocks", len(recheck.Unknown), "first", recheck.Unknown[0])
	}
	if err := n.put(n.ctx, recheck.Questions); err != nil {
		return err
	}
	for _, question := range recheck.Questions {
		for _, held := range question.Answer.GetReplicas() {
			if err := n.adoptNewer(w, held); err != nil { // which voids the changes to that block
				return err
			}
		}
	}
	defer n.toRepair.add(ids...)
	return n.changeReplicas(recheck.Changes()...)
}
