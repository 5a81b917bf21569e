package namenode

import (
	"context"
	"errors"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/undeletepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// What happens to deleted files: they can be restored for a while; then their
// rows are swept away, which leaves tombstones; then workers delete the replicas.

const (
	deletedPerPage    = 1000
	tombstonesPerCall = 1024
	// A truncation has this long to use the block that it reserved.
	reservationTime = time.Hour

	// Deleted files give way when a disk has less free than a tenth of its size, or than this.
	maxWatermarkBytes = 20 << 30
)

func (n *NameNode) ListDeleted(ctx context.Context, r *undeletepb.ListDeletedRequest) (*undeletepb.ListDeletedResponse, error) {
	return ask(ctx, n, func(v namespace.View) (*undeletepb.ListDeletedResponse, error) { return v.Deleted(r, deletedPerPage) })
}

func (n *NameNode) Restore(ctx context.Context, r *undeletepb.RestoreRequest) (*undeletepb.RestoreResponse, error) {
	_, err := n.changeOnce(ctx, &pb.Command{Change: &pb.Command_Restore{Restore: r}})
	return &undeletepb.RestoreResponse{}, err
}

func (n *NameNode) Purge(ctx context.Context, r *undeletepb.PurgeRequest) (*undeletepb.PurgeResponse, error) {
	defer n.sweepDue.raise()
	response, command := &undeletepb.PurgeResponse{}, &pb.Command{Change: &pb.Command_Purge{Purge: r}}
	for {
		result, err := n.change(ctx, command)
		if err != nil {
			return nil, err
		}
		if response.Trees, command.Cursor = response.Trees+result.Count, result.Cursor; result.Cursor == nil {
			return response, nil
		}
	}
}

// shortfall is how many bytes must be freed to bring disks back under their
// watermark, and to give each room for a block of wantedBytes.
func shortfall(disks []*workerpb.Disk, wantedBytes int64) (bytes int64) {
	for _, d := range disks {
		if !d.Failed {
			bytes += max(0, max(min(d.CapacityBytes/10, maxWatermarkBytes), wantedBytes)-d.FreeBytes)
		}
	}
	return bytes
}

func (n *NameNode) sweep() error {
	now := time.Now()
	sweeps := []*pb.Sweep{{Queue: pb.Sweep_DELETED, BeforeMs: now.Add(-conf.UndeleteRetention.Get(n.conf)).UnixMilli(), KeepBytes: -1}}
	forSpace, err := n.sweepForSpace(now)
	if forSpace != nil {
		sweeps = append(sweeps, forSpace)
	}
	sweeps = append(sweeps,
		&pb.Sweep{Queue: pb.Sweep_RESERVED, BeforeMs: now.Add(-reservationTime).UnixMilli()},
		&pb.Sweep{Queue: pb.Sweep_HISTORY},
		&pb.Sweep{Queue: pb.Sweep_GARBAGE})
	for _, s := range sweeps {
		err = errors.Join(err, n.sweepQueue(s))
	}
	return err
}

// sweepForSpace returns the sweep of the oldest deletions that disks need, or
// nil. It waits until the workers' reports show the effect of the last one.
func (n *NameNode) sweepForSpace(now time.Time) (s *pb.Sweep, err error) {
	var needed int64
	wanted := n.workers.wantedBytes.Swap(0)
	for _, w := range n.roster.All() {
		if n.roster.Health(w, now) == blocks.Live {
			if w.Heard.UnixNano() < n.workers.freedAt.Load() {
				return nil, nil
			}
			needed += shortfall(w.Report, wanted)
		}
	}
	err = n.inspect(func(v namespace.View) {
		if deleted := v.Counters().DeletedSpace; needed > 0 && deleted > 0 {
			s = &pb.Sweep{Queue: pb.Sweep_DELETED, BeforeMs: math.MaxInt64, KeepBytes: max(0, deleted-needed)}
			n.log.Info("disks are nearly full, so the oldest deleted files are purged early", "bytes", min(needed, deleted))
			n.workers.freedAt.Store(now.UnixNano())
		}
	})
	return s, err
}

// sweepQueue takes steps until the queue is empty. Each is one command among
// the clients', so a large clean-up slows them but never stops them.
func (n *NameNode) sweepQueue(s *pb.Sweep) error {
	command := &pb.Command{Change: &pb.Command_Sweep{Sweep: s}}
	for n.safe.check() == nil {
		if command.Cursor == nil {
			needed := false
			if err := n.inspect(func(v namespace.View) { needed = v.NeedsSweep(s) }); err != nil || !needed {
				return err
			}
		}
		result, err := n.do(command)
		if err != nil {
			return err
		}
		command.Cursor = result.Cursor
	}
	return nil
}

// deleteReplicas sends each live worker its tombstones.
func (n *NameNode) deleteReplicas() error {
	var workers errgroup.Group
	workers.SetLimit(repairsAtOnce)
	for _, w := range n.roster.All() {
		if w.Report != nil && n.roster.Health(w, time.Now()) == blocks.Live {
			workers.Go(func() error { return n.deleteOn(w) })
		}
	}
	return workers.Wait()
}

func (n *NameNode) deleteOn(w *blocks.Worker) error {
	for after := uint64(0); n.safe.check() == nil; {
		var tombstones []*workerpb.Tombstone
		if err := n.inspect(func(v namespace.View) { tombstones = v.ToDelete(w.Number, after, tombstonesPerCall) }); err != nil || len(tombstones) == 0 {
			return err
		}
		if _, err := n.workers.client(w).DeleteReplicas(n.ctx, &workerpb.DeleteReplicasRequest{Tombstones: tombstones}); err != nil {
			return err
		}
		n.workers.freedAt.Store(time.Now().UnixNano())
		forget := &pb.ForgetTombstones{Worker: w.Number}
		for _, t := range tombstones {
			forget.Blocks, after = append(forget.Blocks, t.Block), t.Block
		}
		if _, err := n.do(&pb.Command{Change: &pb.Command_ForgetTombstones{ForgetTombstones: forget}}); err != nil {
			return err
		}
	}
	return nil
}
