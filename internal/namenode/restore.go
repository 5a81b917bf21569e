package namenode

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// After a restore or a recovery, workers hold blocks from a history that the log
// has lost. None of them may be mistaken for one of the log's own.

func newIncarnation() uint32 { return 1 + rand.Uint32N(1<<16-1) }

// reincarnate moves block ids to a range that no known history has used, once for each restore.
func (n *NameNode) reincarnate() error {
	if n.cluster.Origin == n.term.Origin {
		return nil
	}
	incarnation := newIncarnation()
	for incarnation == n.cluster.Incarnation || slices.Contains(n.cluster.Later, incarnation) {
		incarnation = newIncarnation()
	}
	cluster := proto.CloneOf(n.cluster)
	cluster.Origin, cluster.Later = n.term.Origin, append(cluster.Later, incarnation)
	if _, err := n.do(&pb.Command{Change: &pb.Command_Reincarnate{Reincarnate: cluster}}); err != nil {
		return err
	}
	n.cluster = cluster
	n.log.Warn("the metadata has been restored; blocks that were written since are left on the workers", "incarnation", incarnation)
	return nil
}

// adoptNewer takes on a replica that a lost history has appended to. The
// file keeps its length, and the replica all its bytes.
func (n *NameNode) adoptNewer(w *blocks.Worker, held *workerpb.Replica) error {
	if n.cluster.Origin == 0 || held.State == workerpb.Replica_CORRUPT {
		return nil
	}
	// The record is read after the worker's answer, so a stamp that it lacks is not of this history.
	var b *namespace.Block
	if err := n.inspect(func(v namespace.View) { b = v.Block(held.Block) }); err != nil || b == nil || b.File != 0 || held.Stamp <= b.Issued || held.Length < b.Length {
		return err
	}
	if held.State != workerpb.Replica_FINALIZED {
		worker, stamp := n.workers.client(w), held.Stamp+1
		stopped, err := worker.BeginRecovery(n.ctx, &workerpb.BeginRecoveryRequest{Block: b.ID, RecoveryStamp: stamp})
		if err != nil {
			return err
		}
		finished, err := worker.FinishRecovery(n.ctx, &workerpb.FinishRecoveryRequest{Block: b.ID, RecoveryStamp: stamp, Length: stopped.Replica.GetLength()})
		if held = finished.GetReplica(); held == nil {
			return errors.Join(errors.New("a replica from before the restore cannot be finished"), err)
		}
	}
	others := slices.DeleteFunc(n.roster.Copies(b, namespace.Good, time.Now()), func(c blocks.Copy) bool { return c.Number == w.Number })
	holders := append(n.inspectEach(n.ctx, others, b.ID, false), answer{Copy: blocks.Copy{Worker: w}, replica: held})
	adopt := &pb.AdoptBlock{Block: b.ID, Stamp: held.Stamp, Length: held.Length}
	_, err := n.do(&pb.Command{Change: &pb.Command_AdoptBlock{AdoptBlock: adopt}, Replicas: holders.holding(held.Stamp, held.Length)})
	return err
}
