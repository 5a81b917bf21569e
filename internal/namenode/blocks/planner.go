package blocks

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// These bound a Planner's memory. A block that does not fit is found by a later scan.
const (
	maxQueuedPerRisk = 16 << 10
	maxRunningBlocks = 32 << 10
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

// A standing is all about a worker that bears on the risk to its blocks.
type standing struct {
	present, silent, dead bool
	lostDisks             int
	service               pb.Worker_Service
	rack                  string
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
func (p *Planner) Notice(ids ...uint64) { p.noticed = append(p.noticed, ids...) }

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

// watchWorkers starts the scans that changes among the workers call for.
func (t *turn) watchWorkers() {
	racksBefore, improved := len(t.racks), false
	t.open = t.open[:0]
	clear(t.racks)
	var changed []*post
	for i, w := range t.roster.All() {
		if i == len(t.posts) {
			t.posts = append(t.posts, &post{standing: standing{rack: w.Rack}})
		}
		post := t.posts[i]
		was, is := post.standing, standing{t.roster.Present(w, t.now), t.roster.silent(w, t.now), t.roster.Health(w, t.now) == Dead, w.LostDisks(), w.Service, w.Rack}
		post.Worker, post.standing = w, is
		if is.present && w.InService() {
			t.open = append(t.open, post)
			t.racks[w.Rack]++
		}
		if t.watchDeadlines(post); was == is {
			continue
		}
		changed = append(changed, post)
		improved = improved || is.present
		if is.present && w.Service != pb.Worker_DECOMMISSIONED && (was.dead || was.service == pb.Worker_DECOMMISSIONED) {
			t.toReconcile = append(t.toReconcile, w.Number)
		}
		if is.rack != was.rack {
			t.everything.hasten()
		}
	}
	if racksBefore < 2 && len(t.racks) >= 2 || improved && t.sawMisplaced {
		t.everything.hasten()
		t.sawMisplaced = false
	}
	if improved { // a block that had no source or no target may have one
		t.rescan()
		for _, e := range t.retries {
			e.retryAt = t.now
		}
	}
	for _, post := range changed {
		post.scan, post.heldUp = scan{}, false
		if !post.present {
			t.requeue(post)
		}
	}
}

// watchDeadlines keeps a worker's record up with the clock.
func (t *turn) watchDeadlines(post *post) {
	const past = time.Millisecond
	switch {
	case !post.silent:
		t.wakeAt(post.Heard.Add(t.roster.StaleAfter + past))
	case !post.dead:
		t.wakeAt(post.Heard.Add(t.roster.DeadAfter + past))
	}
	expires := post.inMaintenance() && post.MaintenanceUntilMs != 0
	switch until := time.UnixMilli(post.MaintenanceUntilMs); {
	case expires && !t.now.Before(until):
		t.amend(post, func(w *pb.Worker) { w.Service, w.MaintenanceUntilMs, w.ByHostsFile = pb.Worker_IN_SERVICE, 0, false })
	case post.dead && post.DeadSinceMs == 0: // so that the next leader need not wait for it again
		t.amend(post, func(w *pb.Worker) { w.DeadSinceMs = post.Heard.UnixMilli() })
	case !post.dead && post.DeadSinceMs != 0:
		t.amend(post, func(w *pb.Worker) { w.DeadSinceMs = 0 })
	case expires:
		t.wakeAt(until)
	}
}

func (t *turn) amend(post *post, change func(*pb.Worker)) {
	if slices.ContainsFunc(t.Amendments, func(a Amendment) bool { return a.Old == post.Worker.Worker }) {
		return // one at a time
	}
	amended := proto.CloneOf(post.Worker.Worker)
	change(amended)
	t.Amendments = append(t.Amendments, Amendment{post.Worker.Worker, amended})
	t.wakeAt(t.now)
}

// requeue finds other sources for the blocks that were waiting for a worker.
func (t *turn) requeue(post *post) {
	for r, queue := range post.queues {
		for _, e := range queue {
			if e.at == post {
				t.release(e)
				t.Notice(e.id)
			}
		}
		post.queues[r] = nil
	}
}

func (t *turn) takeNotices() {
	taken := min(len(t.noticed), blocksPerTurn)
	for _, id := range t.noticed[:taken] {
		if left := t.offer(t.view.Block(id), noRisk); left != noRisk {
			t.rescan()
		}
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
	t.sawMisplaced = t.sawMisplaced || c.wantsOtherRack() && c.counted >= c.need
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
