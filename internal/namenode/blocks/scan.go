package blocks

import (
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

const (
	blocksPerPage = 256
	blocksPerTurn = 4 * blocksPerPage

	// A scan that has ended is repeated after one of these, or after restPerBlock
	// for each block that it read, if that is longer.
	idleRescan     = time.Minute
	drainingRescan = 500 * time.Millisecond
	restPerBlock   = 100 * time.Microsecond
)

// A scan walks a set of blocks that may be far larger than the queues, and yet
// the most urgent come first. A pass waits for room only for blocks of its own
// risk. It queues the less urgent while there is room and otherwise passes
// them over, and another pass follows for the most urgent of those.
//
// The zero value is about to start a first pass.
type scan struct {
	risk risk
	disk uint32
	// after is the last block that the pass has read, of that disk.
	after uint64
	read  int

	passedOver bool
	nextRisk   risk
	again      bool      // something has changed behind the pass
	due        time.Time // of the next pass, if none is under way
}

// hasten has every block of the scan read again soon, without losing its place.
func (s *scan) hasten() { s.due, s.again = time.Time{}, s.read > 0 }

func (p *Planner) rescan() {
	p.needy.hasten()
	for _, post := range p.posts {
		post.scan.hasten()
	}
}

// suspect reports whether the blocks of a disk may lack more than the log shows.
func (p *post) suspect(disk uint32) bool { return p.silent || !p.InService() || p.Lost(disk) }

func (p *post) hasSuspects() bool { return p.silent || !p.InService() || p.lostDisks > 0 }

// ready reports whether a scan is due, and the queues have room for what it must find.
func (t *turn) ready(s *scan) bool {
	return !s.due.After(t.now) && !slices.ContainsFunc(t.queued[:s.risk+1], func(n int) bool { return n >= maxQueuedPerRisk })
}

// mayCheckRacks keeps the longest scan out of the way of a large repair.
func (p *Planner) mayCheckRacks() bool {
	return len(p.racks) > 1 && p.queued[oneLeft]+p.queued[twoLeft]+p.queued[short] < maxQueuedPerRisk/2
}

// scanSome gives pages in turn to the scans that look for the highest risk.
func (t *turn) scanSome() {
	for pages := 0; t.Examined < 2*blocksPerTurn && pages < 64; pages++ {
		var chosen *post
		var best *scan
		for i := range len(t.posts) + 1 {
			var post *post
			s := &t.needy
			if at := (t.nextScan + i) % (len(t.posts) + 1); at < len(t.posts) {
				if post, s = t.posts[at], &t.posts[at].scan; !post.hasSuspects() {
					continue
				}
			}
			if t.ready(s) && (best == nil || s.risk < best.risk) {
				chosen, best = post, s
			}
		}
		switch {
		case chosen != nil:
			t.nextScan = int(chosen.Number)
			t.scanWorker(chosen)
		case best != nil:
			t.nextScan = 0
			t.scanNeedy()
		case t.mayCheckRacks() && t.ready(&t.everything):
			t.scanEverything()
		default:
			return
		}
	}
}

// wakeForScans asks for the next turn. A scan that waits for room needs none: a task will end.
func (t *turn) wakeForScans() {
	wake := func(s *scan) {
		if s.due.After(t.now) {
			t.wakeAt(s.due)
		} else if t.ready(s) {
			t.wakeAt(t.now)
		}
	}
	if wake(&t.needy); t.mayCheckRacks() {
		wake(&t.everything)
	}
	for _, post := range t.posts {
		if post.hasSuspects() {
			wake(&post.scan)
		}
	}
}

func (t *turn) read(s *scan, b *namespace.Block) {
	s.after = b.ID
	s.read++
	if left := t.offer(b, s.risk); left != noRisk && (!s.passedOver || left < s.nextRisk) {
		s.passedOver, s.nextRisk = true, left
	}
}

func (t *turn) endPass(s *scan, rest time.Duration) {
	switch {
	case s.again:
		*s = scan{}
	case s.passedOver:
		*s = scan{risk: s.nextRisk}
	default:
		*s = scan{due: t.now.Add(max(rest, time.Duration(s.read)*restPerBlock))}
	}
}

// scanNeedy reads the blocks that the log lists as having too few replicas, or too many.
func (t *turn) scanNeedy() {
	ids := t.view.ToRepair(t.needy.after, blocksPerPage)
	for _, id := range ids {
		t.read(&t.needy, t.view.Block(id))
	}
	if len(ids) < blocksPerPage {
		t.endPass(&t.needy, idleRescan)
	}
}

// scanEverything finds the blocks that were written while only one rack was there.
func (t *turn) scanEverything() {
	s, read := &t.everything, 0
	s.risk = untidy // no other scan waits for this one, so a single pass will do
	for b := range t.view.BlocksAfter(s.after) {
		if t.read(s, b); read == blocksPerPage {
			return
		}
		read++
	}
	t.endPass(s, t.policy.RackCheck)
}

func (t *turn) scanWorker(post *post) {
	s, read := &post.scan, 0
	if s.read == 0 { // a block that is open now may be finished where the pass has been
		post.heldUp = post.draining() && t.isWritingTo(post)
	}
	for ; int(s.disk) <= len(post.Disks); s.disk, s.after = s.disk+1, 0 {
		if !post.suspect(s.disk) {
			continue
		}
		for held := range t.view.HeldOn(post.Number, s.disk, s.after) {
			if t.read(s, t.view.Block(held.Block)); read == blocksPerPage {
				return
			}
			read++
		}
	}
	if !post.draining() {
		t.endPass(s, idleRescan)
		return
	}
	if !post.heldUp && len(t.noticed) == 0 && !t.isWritingTo(post) {
		// Each state that drains is followed by the one that it leads to.
		t.amend(post, func(w *pb.Worker) { w.Service++ })
	}
	t.endPass(s, drainingRescan)
}

func (t *turn) isWritingTo(post *post) bool {
	for b := range t.view.Unfinished() {
		t.Examined++
		if post.scan.read++; t.roster.holdsUpWhileOpen(b, post.Worker, t.policy) {
			return true
		}
	}
	return false
}

// holdsUpWhileOpen reports whether a block that is being written keeps a worker from leaving.
func (r *Roster) holdsUpWhileOpen(b *namespace.Block, w *Worker, policy Policy) bool {
	pipeline, serving := b.In(namespace.Good), 0
	if !slices.ContainsFunc(pipeline, func(replica namespace.Replica) bool { return replica.Worker == w.Number }) {
		return false
	}
	for _, replica := range pipeline {
		if r.Get(replica.Worker).InService() {
			serving++
		}
	}
	return w.Service == pb.Worker_DECOMMISSIONING || w.draining() && serving < min(b.Want, policy.MaintenanceMin)
}

// BlocksDraining reports whether a block that is being written keeps any worker from leaving.
func (r *Roster) BlocksDraining(b *namespace.Block, policy Policy) bool {
	return slices.ContainsFunc(b.Replicas, func(replica namespace.Replica) bool { return r.holdsUpWhileOpen(b, r.Get(replica.Worker), policy) })
}
