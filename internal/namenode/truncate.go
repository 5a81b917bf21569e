package namenode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// Truncate always says true: the file is whole and closed when it returns.
func (n *NameNode) Truncate(ctx context.Context, r *hdfspb.TruncateRequest) (*hdfspb.TruncateResponse, error) {
	truncate := &pb.Truncate{Request: r}
	command := &pb.Command{Change: &pb.Command_Truncate{Truncate: truncate}}
	_, err := n.takeFile(ctx, r.GetClientName(), command)
	if cut, needed := errors.AsType[*namespace.CutError](err); needed {
		truncate.Source, truncate.SourceStamp = cut.Extent.Block.ID, cut.Extent.Block.Stamp
		truncate.Clone, command.Replicas, err = n.cloneStart(ctx, cut.Extent.Block, int64(r.GetNewLength())-cut.Extent.Offset)
		if err != nil {
			return nil, fmt.Errorf("truncate %s: %w", r.GetSrc(), err)
		}
		_, err = n.changeOnce(ctx, command)
	}
	return &hdfspb.TruncateResponse{Result: new(true)}, err
}

// cloneStart has the workers that hold a block make a new one of its first bytes.
func (n *NameNode) cloneStart(ctx context.Context, source *namespace.Block, length int64) (id uint64, replicas []*pb.Replica, err error) {
	copies := blocks.NoWorseThan(n.roster.Copies(source, namespace.Good, time.Now()), blocks.Live)
	reserve := &pb.Command{Change: &pb.Command_ReserveBlock{ReserveBlock: &pb.ReserveBlock{}}}
	for _, c := range copies {
		reserve.Pipeline = append(reserve.Pipeline, c.Number)
	}
	result, err := n.change(ctx, reserve)
	if err != nil {
		return 0, nil, err
	}
	clone := result.Extent.Block
	answers := n.askEach(copies, func(_ blocks.Copy, w workerpb.WorkerClient) (*workerpb.Replica, error) {
		response, err := w.CloneReplica(ctx, &workerpb.CloneReplicaRequest{Source: source.ID, SourceStamp: source.Stamp, Block: clone.ID, Stamp: clone.Stamp, Length: length})
		return response.GetReplica(), err
	})
	if replicas = answers.holding(clone.Stamp, length); len(replicas) == 0 {
		return 0, nil, errors.Join(fmt.Errorf("no live worker could cut blk_%d", source.ID), answers.err())
	}
	return clone.ID, replicas, nil
}
