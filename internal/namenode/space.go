package namenode

import (
	"math"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// Reports that arrive this soon after space was given back do not count, which paces early purges.
const reportLag = time.Second

// A shortage is the workers that lacked room at one moment. Deleted files are
// purged early for them once their reports show the effect of all that had been
// given up by then. What is given up later is not waited for, since it may never end.
type shortage struct {
	began       time.Time
	wantedBytes int64
	// By worker's number, the deletion that its report must show; nil until that has been made.
	awaited map[uint32]*freeing
}

// A freeing is a point in a worker's series of deletions.
type freeing struct {
	ticket uint64
	at     time.Time
}

// shownBy reports whether a worker has measured its disks since.
func (f *freeing) shownBy(w *blocks.Worker) bool {
	if len(w.Report) == 0 {
		return true
	}
	behind := f.ticket - w.Report[0].Ticket
	outdated := behind > 0 && behind <= math.MaxUint32 // further apart, they are of two runs of the worker
	return !outdated && w.Heard.Sub(f.at) >= reportLag
}

func (n *NameNode) lastFreeing(worker uint32) *freeing {
	return &freeing{n.burials.ticket(worker), time.Unix(0, n.workers.freedAt.Load())}
}

// shortfall returns how many bytes a worker that takes blocks lacks.
func (n *NameNode) shortfall(w *blocks.Worker, wantedBytes int64, now time.Time) int64 {
	if !n.roster.TakesBlocks(w, now) {
		return 0
	}
	return workerpb.Shortfall(w.Report, wantedBytes)
}

// needingRoom returns the workers that lack room, unless writes can go to the others. Deleted files
// are spread over all workers, so it would take everyone's to make room on a few.
func (n *NameNode) needingRoom(wantedBytes int64, now time.Time) (short []*blocks.Worker) {
	const usualReplicas = 3
	roomy := 0
	for _, w := range n.roster.All() {
		if n.shortfall(w, wantedBytes, now) > 0 {
			short = append(short, w)
		} else if n.roster.TakesBlocks(w, now) {
			roomy++
		}
	}
	if wantedBytes == 0 && roomy >= max(usualReplicas, len(short)) {
		return nil
	}
	return short
}

// sweepForSpace returns the sweep of the oldest deletions that disks need, or nil.
func (n *NameNode) sweepForSpace() (sweep *pb.Sweep, err error) {
	now, s := time.Now(), &n.shortage
	if s.wantedBytes = max(s.wantedBytes, n.workers.wantedBytes.Swap(0)); s.awaited == nil {
		s.began, s.awaited = now, map[uint32]*freeing{}
		for _, w := range n.needingRoom(s.wantedBytes, now) {
			s.awaited[w.Number] = nil
		}
	}
	err = n.inspect(func(v namespace.View) {
		needed, known := n.weigh(s, v, now)
		if !known {
			return
		}
		*s = shortage{}
		if deleted := v.Counters().DeletedSpace; needed > 0 && deleted > 0 {
			sweep = &pb.Sweep{Queue: pb.Sweep_DELETED, BeforeMs: math.MaxInt64, KeepBytes: max(0, deleted-needed)}
			n.log.Info("disks are nearly full, so the oldest deleted files are purged early", "bytes", min(needed, deleted))
			n.workers.freedAt.Store(now.UnixNano())
		}
	})
	return sweep, err
}

// weigh returns how many bytes the workers of a shortage still lack, if all their reports are new enough to tell.
func (n *NameNode) weigh(s *shortage, v namespace.View, now time.Time) (needed int64, known bool) {
	known = true
	for number, awaited := range s.awaited {
		w := n.roster.Get(number)
		short := n.shortfall(w, s.wantedBytes, now)
		if short == 0 {
			continue
		}
		if awaited == nil && (!hasTombstones(v, w) || n.burials.clearedSince(number, s.began)) {
			awaited = n.lastFreeing(number)
			s.awaited[number] = awaited
		}
		needed, known = needed+short, known && awaited != nil && awaited.shownBy(w)
	}
	return needed, known
}

func hasTombstones(v namespace.View, w *blocks.Worker) bool {
	return len(v.ToDelete(w.Number, 0, 1)) > 0
}

// mayMakeRoom reports whether a block that fits nowhere is worth a wait. One
// that no purge could make room for must not cost anyone their deleted files.
func (n *NameNode) mayMakeRoom(blockBytes int64) (may bool, err error) {
	now := time.Now()
	err = n.inspect(func(v namespace.View) {
		deleted, sweeping := v.Counters().DeletedSpace, v.NeedsSweep(&pb.Sweep{Queue: pb.Sweep_GARBAGE})
		may = slices.ContainsFunc(n.roster.All(), func(w *blocks.Worker) bool {
			moreSoon := sweeping || hasTombstones(v, w) || !n.lastFreeing(w.Number).shownBy(w)
			return n.roster.TakesBlocks(w, now) && slices.ContainsFunc(w.Report, func(d *workerpb.Disk) bool {
				return !d.Failed && d.FreeBytes+d.UsedBytes >= blockBytes && (moreSoon || d.FreeBytes+deleted >= blockBytes)
			})
		})
	})
	return may, err
}
