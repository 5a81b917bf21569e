package namenode

import (
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const (
	burialsAtOnce    = 16
	burialRetryPause = 2 * time.Second
)

// burials are the workers that are being sent their tombstones, each by one goroutine.
type burials struct {
	turns   *semaphore.Weighted
	running sync.Map // by worker's number
	tickets sync.Map // likewise; see DeleteReplicasRequest
	cleared sync.Map // likewise; when the last pass began that has reached the end of its tombstones
}

// ticket returns the one that a worker last gave, or 0.
func (b *burials) ticket(worker uint32) uint64 {
	known, _ := b.tickets.Load(worker)
	ticket, _ := known.(uint64)
	return ticket
}

// clearedSince reports whether a worker is known to have had all the tombstones that were logged before a time.
func (b *burials) clearedSince(worker uint32, since time.Time) bool {
	known, _ := b.cleared.Load(worker)
	cleared, _ := known.(time.Time)
	return cleared.After(since)
}

// deleteReplicas has each worker that is present sent its tombstones. A slow one holds up no other.
func (n *NameNode) deleteReplicas() error {
	var workers []uint32
	err := n.inspect(func(v namespace.View) { workers = v.WithTombstones() })
	for _, number := range workers {
		if !n.safe.allowsCleanUp() || !n.roster.Present(n.roster.Get(number), time.Now()) {
			continue
		}
		if _, running := n.burials.running.LoadOrStore(number, true); running {
			continue
		}
		n.running.Go(func() {
			if err := n.deleteOn(number); err != nil && n.ctx.Err() == nil {
				n.log.Warn("cannot delete replicas", "worker", n.roster.Get(number).Id.GetHostName(), "error", err)
				n.pause(burialRetryPause)
			}
			n.burials.running.Delete(number)
			n.deletesDue.raise() // for those that came meanwhile
		})
	}
	return err
}

// deleteOn makes one pass over a worker's tombstones.
func (n *NameNode) deleteOn(worker uint32) error {
	if err := n.burials.turns.Acquire(n.ctx, 1); err != nil {
		return err
	}
	defer n.burials.turns.Release(1)
	for after, began := uint64(0), time.Now(); n.safe.allowsCleanUp(); {
		ticket := n.burials.ticket(worker)
		var burial *blocks.Burial
		if err := n.inspect(func(v namespace.View) { burial = n.roster.Burial(v, worker, after, time.Now()) }); err != nil || burial == nil {
			return err
		}
		response, err := n.workers.client(n.roster.Get(worker)).DeleteReplicas(n.ctx, &workerpb.DeleteReplicasRequest{Tombstones: burial.Doomed, Ticket: ticket})
		if err != nil {
			return err
		}
		if n.burials.tickets.Store(worker, response.Ticket); response.Refused {
			continue
		}
		n.workers.freedAt.Store(time.Now().UnixNano())
		if _, err := n.do(&pb.Command{Change: &pb.Command_ForgetTombstones{ForgetTombstones: burial.Forget}}); err != nil {
			return err
		}
		if after = burial.Forget.Blocks[len(burial.Forget.Blocks)-1]; burial.Spared {
			n.toReconcile.add(uint64(worker))
		}
		if burial.Last {
			n.burials.cleared.Store(worker, began)
			break
		}
	}
	return nil
}
