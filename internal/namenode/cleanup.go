package namenode

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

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
	deletedPerPage = 1000
	// A truncation has this long to use the block that it reserved.
	reservationTime = time.Hour
	// Reports that arrive this soon after space was given back do not count, which paces early purges.
	reportLag = time.Second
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

func (n *NameNode) sweep() error {
	now, garbage := time.Now(), &pb.Sweep{Queue: pb.Sweep_GARBAGE}
	err := errors.Join(
		n.sweepQueue(&pb.Sweep{Queue: pb.Sweep_DELETED, BeforeMs: now.Add(-conf.UndeleteRetention.Get(n.conf)).UnixMilli(), KeepBytes: -1}),
		n.sweepQueue(&pb.Sweep{Queue: pb.Sweep_RESERVED, BeforeMs: now.Add(-reservationTime).UnixMilli()}),
		n.sweepQueue(&pb.Sweep{Queue: pb.Sweep_HISTORY}),
		n.sweepQueue(garbage))
	if err != nil {
		return err
	}
	// Only now, since what was given up anyway may be enough.
	forSpace, err := n.sweepForSpace()
	if forSpace == nil {
		return err
	}
	return errors.Join(n.sweepQueue(forSpace), n.sweepQueue(garbage))
}

// sweepForSpace returns the sweep of the oldest deletions that disks need, or
// nil. It waits until their reports show the effect of all that was given up.
func (n *NameNode) sweepForSpace() (s *pb.Sweep, err error) {
	now, wanted := time.Now(), n.workers.wantedBytes.Swap(0)
	err = n.inspect(func(v namespace.View) {
		var needed int64
		for _, w := range n.roster.All() {
			short := workerpb.Shortfall(w.Report, wanted)
			if short == 0 || n.roster.Health(w, now) != blocks.Live {
				continue
			}
			if n.isFreeing(v, w) {
				return
			}
			needed += short
		}
		if deleted := v.Counters().DeletedSpace; needed > 0 && deleted > 0 {
			s = &pb.Sweep{Queue: pb.Sweep_DELETED, BeforeMs: math.MaxInt64, KeepBytes: max(0, deleted-needed)}
			n.log.Info("disks are nearly full, so the oldest deleted files are purged early", "bytes", min(needed, deleted))
			n.workers.freedAt.Store(now.UnixNano())
		}
	})
	return s, err
}

// isFreeing reports whether a worker may have more room soon than it last said.
func (n *NameNode) isFreeing(v namespace.View, w *blocks.Worker) bool {
	return len(v.ToDelete(w.Number, 0, 1)) > 0 || n.burials.outdate(w) || w.Heard.Add(-reportLag).UnixNano() < n.workers.freedAt.Load()
}

// mayMakeRoom reports whether a block that fits nowhere is worth a wait. One
// that no purge could make room for must not cost anyone their deleted files.
func (n *NameNode) mayMakeRoom(blockBytes int64) (may bool, err error) {
	now := time.Now()
	err = n.inspect(func(v namespace.View) {
		deleted, sweeping := v.Counters().DeletedSpace, v.NeedsSweep(&pb.Sweep{Queue: pb.Sweep_GARBAGE})
		may = slices.ContainsFunc(n.roster.All(), func(w *blocks.Worker) bool {
			freeing := sweeping || n.isFreeing(v, w)
			return n.roster.Health(w, now) == blocks.Live && slices.ContainsFunc(w.Report, func(d *workerpb.Disk) bool {
				return !d.Failed && d.FreeBytes+d.UsedBytes >= blockBytes && (freeing || d.FreeBytes+deleted >= blockBytes)
			})
		})
	})
	return may, err
}

// sweepQueue takes steps until the queue is empty. Each is one command among
// the clients', so a large clean-up slows them but never stops them.
func (n *NameNode) sweepQueue(s *pb.Sweep) error {
	command := &pb.Command{Change: &pb.Command_Sweep{Sweep: s}}
	for n.safe.allowsCleanUp() {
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
