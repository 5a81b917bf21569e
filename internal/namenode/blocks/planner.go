package blocks

import (
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// These bound a Planner's memory. A block that does not fit is found by a later scan.
const (
	maxQueuedPerRisk = 16 << 10
	maxRunningBlocks = 32 << 10
	maxNoticed       = 64 << 10
	maxRetries       = 16 << 10
	maxTasks         = 1024
)

// A block whose task failed waits for a time that doubles between these.
const (
	minRetryDelay = 250 * time.Millisecond
	maxRetryDelay = time.Minute
)

// A Planner decides what is repaired, by whom, and in which order.
//
// It finds the blocks in need by scanning the disks that have changed for the
// worse, and by being told of the others. Each waits in the queue of a worker
// that has it, by risk, until that worker has a stream free.
//
// The caller calls Plan whenever something has happened, and does the work that
// it returns. A Planner belongs to one leader's term, and to one goroutine at a
// time. Each View must be newer than all that the Planner has been told.
type Planner struct {
	roster *Roster
	policy Policy
	random Random

	posts []*post        // by worker's number, from 1
	open  []*post        // those that can take a replica
	racks map[string]int // of the open posts, how many are on each

	entries map[uint64]*entry // blocks that are queued, running or waiting to be retried
	queued  [noRisk]int
	running int // blocks
	tasks   int
	retries []*entry
	noticed []uint64
	// overwhelmed says that a block in need has been dropped, and must be looked for.
	overwhelmed bool

	needy, everything scan
	sawMisplaced      bool // since everything was last hastened; no index would find such a block again
	nextScan          int  // whose turn it is, among equals
	toReconcile       []uint32
}

// A post is the Planner's account of one worker.
type post struct {
	*Worker // as of this Plan
	standing
	scan               scan
	queues             [noRisk][]*entry
	waiting            int  // entries in its queues
	sending, receiving int  // tasks
	heldUp             bool // its scan has met a block that cannot yet do without it
}

// An entry is a block that the Planner has in hand.
type entry struct {
	id     uint64
	length int64
	risk   risk
	at     *post // in whose queue it is; nil if it is running, or waiting to be retried

	failures int
	retryAt  time.Time
}

// Work is what a Planner wants done.
type Work struct {
	Tasks      []*Task     // each to be run, and then passed to Done
	Amendments []Amendment // to be logged and put into the Roster before the next Plan
	Reconcile  []uint32    // workers that may hold replicas which the record lacks
	Next       time.Time   // when to plan again if nothing happens; now, if there is more to do
	Examined   int         // how many blocks this Plan read
}

// An Amendment replaces a worker's record, unless that is no longer Old.
type Amendment struct{ Old, New *pb.Worker }

// NewPlanner returns a Planner that knows nothing yet, and so looks at everything.
func NewPlanner(roster *Roster, policy Policy, random Random) *Planner {
	return &Planner{roster: roster, policy: policy, random: random, racks: map[string]int{}, entries: map[uint64]*entry{}}
}

// Notice tells of blocks whose replicas have changed.
func (p *Planner) Notice(ids ...uint64) {
	if len(p.noticed) < maxNoticed {
		p.noticed = append(p.noticed, ids...)
	} else if len(ids) > 0 {
		p.overwhelmed = true
	}
}

// Backlog returns how many blocks are waiting and how many are being worked on.
func (p *Planner) Backlog() (waiting, running int) { return len(p.entries) - p.running, p.running }

// A turn is one call of Plan.
type turn struct {
	*Planner
	Work
	view namespace.View
	now  time.Time
}

// Plan returns the work that can start now. It reads a bounded number of blocks.
func (p *Planner) Plan(v namespace.View, now time.Time) Work {
	t := &turn{Planner: p, view: v, now: now, Work: Work{Next: now.Add(idleRescan)}}
	t.watchWorkers()
	t.takeNotices()
	t.takeRetries()
	t.scanSome()
	t.dispatch()
	t.wakeForScans()
	t.Reconcile, p.toReconcile = p.toReconcile, nil
	return t.Work
}

func (t *turn) wakeAt(when time.Time) {
	if when.Before(t.Next) {
		t.Next = when
	}
}

func (t *turn) takeNotices() {
	taken := min(len(t.noticed), blocksPerTurn)
	for _, id := range t.noticed[:taken] {
		t.overwhelmed = t.offer(t.view.Block(id), noRisk) != noRisk || t.overwhelmed
	}
	if t.overwhelmed {
		t.overwhelmed = false
		t.rescan()
	}
	if t.noticed = t.noticed[taken:]; len(t.noticed) > 0 {
		t.wakeAt(t.now)
	}
}

func (t *turn) takeRetries() {
	t.retries = slices.DeleteFunc(t.retries, func(e *entry) bool {
		if e.retryAt.After(t.now) {
			t.wakeAt(e.retryAt)
			return false
		}
		delete(t.entries, e.id)
		if t.offer(t.view.Block(e.id), noRisk); t.entries[e.id] != nil {
			t.entries[e.id].failures = e.failures
		}
		return true
	})
}

// examine returns a block's condition and risk, or nil if it is gone or being written.
func (t *turn) examine(b *namespace.Block) (*condition, risk) {
	if t.Examined++; b == nil || b.File != 0 {
		return nil, noRisk
	}
	c := t.roster.condition(b, t.policy, t.now)
	if slices.ContainsFunc(c.sources, func(held Copy) bool { return int(held.Number) > len(t.posts) }) {
		return nil, noRisk // a worker has joined during this turn, and will cause a scan in the next
	}
	for _, w := range c.draining {
		if c.holdsUp(w, t.policy) {
			t.posts[w.Number-1].heldUp = true
		}
	}
	t.sawMisplaced = t.sawMisplaced || c.wantsOtherRack() && (c.counted >= c.need || t.roster.onOneRack(b))
	_, hasVictim := c.victim()
	switch {
	case len(c.sources) == 0:
	case c.isShort() && len(t.open) > len(c.sound):
		return c, risk(min(max(c.left, 1), 3) - 1)
	case len(c.sound) > 0 && c.wantsOtherRack() && len(t.open) > t.racks[c.rack]:
		return c, misplaced
	case hasVictim || len(c.lost) > 0 && len(c.sound) >= c.need:
		return c, untidy
	}
	return c, noRisk
}

// offer queues a block if it is in need. A full queue takes only those at
// least as urgent as always; of another, offer returns the risk that it left.
func (t *turn) offer(b *namespace.Block, always risk) (left risk) {
	c, r := t.examine(b)
	if r == noRisk {
		return noRisk
	}
	old := t.entries[b.ID]
	switch {
	case old != nil && (old.at == nil || old.risk <= r):
		return noRisk
	case t.queued[r] >= maxQueuedPerRisk && (r > always || always == noRisk):
		return r
	case old != nil:
		t.release(old)
	}
	// The shortest queue of two sources evens the load, and leaves a retry to chance.
	at := t.posts[c.sources[t.random(len(c.sources))].Number-1]
	if other := t.posts[c.sources[t.random(len(c.sources))].Number-1]; other.waiting < at.waiting {
		at = other
	}
	e := &entry{id: b.ID, length: b.Length, risk: r, at: at}
	t.entries[b.ID], at.queues[r] = e, append(at.queues[r], e)
	t.queued[r]++
	at.waiting++
	return noRisk
}

// dequeue takes an entry out of the counts. Its place in the queue is passed over.
func (p *Planner) dequeue(e *entry) {
	p.queued[e.risk]--
	e.at.waiting--
	e.at = nil
}

func (p *Planner) release(e *entry) {
	p.dequeue(e)
	delete(p.entries, e.id)
}

// Done ends a task, once the changes that it led to have been logged, or could not be.
func (p *Planner) Done(task *Task, logged bool, now time.Time) {
	p.tasks--
	p.running -= len(task.steps)
	if p.posts[task.From.Number-1].sending--; task.To != nil {
		p.posts[task.To.Number-1].receiving--
	}
	for _, s := range task.steps {
		e := p.entries[s.block.ID]
		switch {
		case logged && s.settled:
			delete(p.entries, e.id)
			p.Notice(e.id)
			p.recallForgotten(s, now)
		case len(p.retries) < maxRetries && !task.Balancing:
			e.retryAt = now.Add(min(minRetryDelay<<min(e.failures, 10), maxRetryDelay))
			e.failures++
			p.retries = append(p.retries, e)
		default:
			delete(p.entries, e.id)
			p.Notice(e.id)
		}
	}
}

// recallForgotten catches a worker that came back while its replica was being forgotten.
func (p *Planner) recallForgotten(s *step, now time.Time) {
	for _, replica := range s.forget {
		w := p.roster.Get(replica.Worker)
		if p.roster.Present(w, now) && !w.Lost(replica.Disk) && w.Service != pb.Worker_DECOMMISSIONED && !slices.Contains(p.toReconcile, w.Number) {
			p.toReconcile = append(p.toReconcile, w.Number)
		}
	}
}
