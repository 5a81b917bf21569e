package namenode

import (
	"context"
	"errors"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/undeletepb"
)

// What happens to deleted files: they can be restored for a while; then their
// rows are swept away, which leaves tombstones; then workers delete the replicas.

const (
	deletedPerPage = 1000
	// A truncation has this long to use the block that it reserved.
	reservationTime = time.Hour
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
