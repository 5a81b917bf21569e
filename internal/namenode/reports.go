package namenode

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// replicaReports hold what workers say they have finished, from their report
// until the writer's next call. That call logs them, so they cost no commit of
// their own. One that is lost or forgotten is simply asked for.
type replicaReports struct {
	mu         sync.Mutex
	young, old map[replicaKey]*workerpb.Replica
}

type replicaKey struct {
	worker uint32
	block  uint64
}

func (r *replicaReports) add(worker uint32, replica *workerpb.Replica) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.young == nil {
		r.young = map[replicaKey]*workerpb.Replica{}
	}
	r.young[replicaKey{worker, replica.Block}] = replica
}

func (r *replicaReports) take(worker uint32, block uint64) *workerpb.Replica {
	r.mu.Lock()
	defer r.mu.Unlock()
	k := replicaKey{worker, block}
	replica, found := r.young[k]
	if !found {
		return r.old[k]
	}
	delete(r.young, k)
	return replica
}

// age forgets the reports that no writer has come for since the last call.
func (r *replicaReports) age() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.young, r.old = nil, r.young
}

// confirm returns the replicas of a file's unfinished block that are on disk as its writer claims.
func (n *NameNode) confirm(ctx context.Context, last *namespace.Extent, claimed *hdfspb.ExtendedBlock) []*pb.Replica {
	if last == nil || last.Block.ID != claimed.GetBlockId() || claimed.GetNumBytes() == 0 {
		return nil
	}
	stamp, length := claimed.GetGenerationStamp(), int64(claimed.GetNumBytes())
	var reported answers
	silent := slices.DeleteFunc(n.roster.Copies(last.Block, namespace.Good, time.Now()), func(c blocks.Copy) bool {
		replica := n.reports.take(c.Number, last.Block.ID)
		if blocks.IsWhole(replica, stamp, length) {
			reported = append(reported, answer{Copy: c, replica: replica})
			return true
		}
		return false
	})
	if len(silent) > 0 {
		reported = append(reported, n.inspectEach(ctx, silent, last.Block.ID, false)...)
	}
	return reported.holding(stamp, length)
}
