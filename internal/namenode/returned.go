package namenode

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
)

// maxSecondChances bounds the offers that are remembered for one worker.
const maxSecondChances = 4096

// secondChances offers writers the workers that they shun, if those have been
// restarted since and there are no others. In a small cluster, restarting each
// worker in turn would otherwise leave a slow writer with none.
//
// Each offer is made once, so that a writer which cannot reach the worker goes on without it.
type secondChances struct {
	mu      sync.Mutex
	workers map[string]*restarted // by uuid
}

type restarted struct {
	at      time.Time
	offered map[chance]bool
}

// A chance is for a file's block, or for the one after it.
type chance struct {
	file, block uint64
	next        bool
}

func (s *secondChances) started(worker string, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workers == nil {
		s.workers = map[string]*restarted{}
	}
	s.workers[worker] = &restarted{at, map[chance]bool{}}
}

// grant reports whether a worker may be offered, and counts that as done.
func (s *secondChances) grant(w *blocks.Worker, file *namespace.Inode, c chance) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.workers[w.Id.GetDatanodeUuid()]
	if r == nil || r.at.UnixMilli() < file.Mtime || r.offered[c] {
		return false
	}
	if len(r.offered) == maxSecondChances {
		clear(r.offered)
	}
	r.offered[c] = true
	return true
}

// returnedTo finds a worker that has dropped out of a block's pipeline and is back, or nil.
func (n *NameNode) returnedTo(file *namespace.Inode, b *namespace.Block, inPipeline func(*blocks.Worker) bool) []*blocks.Worker {
	for _, c := range blocks.NoWorseThan(n.roster.Copies(b, namespace.Stale, time.Now()), blocks.Live) {
		if !inPipeline(c.Worker) && n.returned.grant(c.Worker, file, chance{file: file.ID, block: b.ID}) {
			return []*blocks.Worker{c.Worker}
		}
	}
	return nil
}

// placeForgiving places the block after previous, on shunned workers too if it would otherwise lack replicas.
func (n *NameNode) placeForgiving(placement blocks.Placement, file *namespace.Inode, previous uint64) []*blocks.Worker {
	chosen := n.roster.Place(placement, time.Now(), rand.IntN)
	if len(chosen) >= placement.Count {
		return chosen
	}
	shunned, forgiven := placement.Excluded, map[uint32]bool{}
	for _, w := range n.roster.All() {
		if shunned(w) && n.roster.Health(w, time.Now()) == blocks.Live && n.returned.grant(w, file, chance{file.ID, previous, true}) {
			forgiven[w.Number] = true
		}
	}
	placement.Excluded = func(w *blocks.Worker) bool { return shunned(w) && !forgiven[w.Number] }
	return n.roster.Place(placement, time.Now(), rand.IntN)
}
