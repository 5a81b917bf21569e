package datanode

import (
	"context"
	"fmt"

	"github.com/howdah-dev/howdah/internal/datanode/store"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

// transfer serves the op with which a writer has a replica copied to the node that joins its pipeline.
func (n *DataNode) transfer(conn *transfer.Conn, op *hdfspb.OpTransferBlock) error {
	header := op.GetHeader().GetBaseHeader()
	if err := n.authorize(header, hdfspb.AccessMode_COPY); err != nil {
		return refuse(err)
	}
	r, err := n.store.Read(header.GetBlock().GetBlockId(), header.GetBlock().GetGenerationStamp())
	if err != nil {
		return refuse(err)
	}
	defer r.Close()
	// All of it goes, acknowledged or not: the writer resends the rest, and the copy skips what it has.
	if err := n.copyReplica(n.ctx, r, op.Targets, op.TargetStorageIds); err != nil {
		return refuse(err)
	}
	conn.QueueMessage(acceptance())
	return conn.Flush()
}

// copyReplica sends a replica, checked on the way, and returns once it is on the targets' disks.
func (n *DataNode) copyReplica(ctx context.Context, r *store.Reader, targets []*hdfspb.DatanodeInfo, disks []string) error {
	block := &hdfspb.ExtendedBlock{PoolId: &n.membership.Load().PoolId, BlockId: &r.Block, GenerationStamp: &r.Stamp}
	grant, err := n.replaceToken(block)
	if err != nil {
		return err
	}
	w := n.peers.NewCopier(r.Scheme, r.State == store.Finalized)
	defer w.Close()
	err = w.Connect(ctx, &hdfspb.LocatedBlock{B: block, Locs: targets, StorageIDs: disks, BlockToken: grant}, 0)
	if err == nil {
		err = r.Each(0, r.Length, func(data []byte) error {
			_, err := w.Write(data)
			return err
		})
	}
	if err == nil {
		err = w.Finish()
	}
	if err != nil {
		return fmt.Errorf("copy block %d: %w", r.Block, err)
	}
	return nil
}
