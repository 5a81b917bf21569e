package scheduler

import (
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// An Application is what the scheduler needs to know of one.
type Application struct {
	ID       yarn.ApplicationID
	User     string
	Guest    bool   // it is not the cluster's owner's
	Errand   bool   // its master runs a command, which may wait for other applications
	Queue    string // the path of a leaf
	Priority int32  // higher is served first
}

// An App is an application that has been added. It spans its attempts.
type App struct {
	Application
	scheduler *Scheduler
	age       int64
	claims    []*claim
	working   int // containers that are neither its master nor leaving
	rows      int // demands, and their preferred locations
	excluded  map[string]bool
	removed   bool
}

// A claim is what an application uses and wants in one partition.
type claim struct {
	account
	app        *App
	demands    []*demand // most urgent first
	containers []*Container
	since      time.Time // it has wanted something ever since
	reviewedAt time.Time // when victims were last sought for it
	index      int       // in partition.claims
}

// A Container is room that an application holds until it is freed.
type Container struct {
	Kind
	Application yarn.ApplicationID
	Node        yarn.NodeID

	age      int64
	node     *node
	claim    *claim // nil if no application wants it
	slots    struct{ node, claim int }
	victimOf *hold
	stopping bool
	errand   bool // it is an errand's master
}

// AddApp admits an application, which is younger than all before it.
func (s *Scheduler) AddApp(spec Application) *App {
	s.members[spec.Queue]++
	return &App{Application: spec, scheduler: s, age: s.nextSerial()}
}

// Remove drops what the application wants. Its containers hold their room until each is freed.
func (app *App) Remove() {
	app.Reset()
	app.removed = true
	app.scheduler.members[app.Queue]--
	for _, c := range app.claims {
		c.retireIfIdle()
	}
}

// Change moves the application, with its containers, to a queue and a priority.
func (app *App) Change(queue string, priority int32) {
	app.scheduler.members[app.Queue]--
	app.scheduler.members[queue]++
	app.Queue, app.Priority, app.scheduler.changed = queue, priority, true
	for _, c := range app.claims {
		c.partition.dropHolds(func(*hold) bool { return true })
		c.detach()
		c.attach()
	}
}

// Usage returns the room that the application's containers hold, and that is kept for it.
func (app *App) Usage() (used, reserved yarn.Resource) {
	for _, c := range app.claims {
		used, reserved = used.Plus(c.used), reserved.Plus(c.held)
	}
	return used, reserved
}

// Fractions returns the most that the application holds, under any label, of its queue's guarantee and of the nodes.
func (app *App) Fractions() (ofQueue, ofCluster float64) {
	for _, c := range app.claims {
		ofQueue, ofCluster = max(ofQueue, c.used.ShareOf(c.parent.guaranteed)), max(ofCluster, c.used.ShareOf(c.partition.total))
	}
	return ofQueue, ofCluster
}

// Labels returns those under which the application has or wants containers.
func (app *App) Labels() (labels []string) {
	for _, c := range app.claims {
		if c.waits() || len(c.containers) > 0 {
			labels = append(labels, c.partition.label)
		}
	}
	return labels
}

// Headroom returns how much more the application could have at once on the nodes of a label.
func (app *App) Headroom(label string) yarn.Resource {
	c := app.claim(label)
	c.partition.refresh()
	room := boundless
	for a := c.parent; a != nil; a = a.parent {
		room = room.Min(a.limit.Minus(a.taken()).Plus(c.held))
	}
	if leaf := c.parent; leaf.users != nil {
		room = room.Min(leaf.userLimit().Minus(leaf.users[app.User]))
	}
	return room.Max(nothing)
}

func (app *App) claim(label string) *claim {
	for _, c := range app.claims {
		if c.partition.label == label {
			return c
		}
	}
	p := app.scheduler.partition(label)
	c := &claim{app: app, index: len(p.claims)}
	c.account = account{claim: c, partition: p, need: boundless, rank: rank{age: app.age}}
	app.claims, p.claims = append(app.claims, c), append(p.claims, c)
	c.attach()
	return c
}

func (app *App) mayUse(n *node) bool {
	return (n.SwitchesUser || !app.Guest) && (len(app.excluded) == 0 || !app.excluded[n.ID.Host] && !app.excluded[n.Rack])
}

// attach puts a claim under its application's queue. Only a removed
// application's queue can have gone, and then its last containers count in none.
func (c *claim) attach() {
	leaf := c.partition.accounts[c.app.Queue]
	if leaf == nil || !leaf.queue.IsLeaf() {
		if !c.app.removed {
			panic("scheduler: " + c.app.ID.String() + " is in " + c.app.Queue + ", which is not a leaf queue")
		}
		return
	}
	c.priority = c.app.Priority
	leaf.adopt(&c.account)
	leaf.chargeUser(c.app.User, c.used)
	leaf.charge(c.tally)
}

func (c *claim) detach() {
	leaf := c.parent
	if leaf == nil {
		return
	}
	leaf.disown(&c.account)
	leaf.chargeUser(c.app.User, nothing.Minus(c.used))
	leaf.charge(c.negated())
}

func (c *claim) retireIfIdle() {
	if !c.app.removed || len(c.containers) > 0 {
		return
	}
	c.detach()
	c.partition.claims = swapOut(c.partition.claims, c.index, func(moved *claim) { moved.index = c.index })
}

// swapOut removes an item by moving the last one into its place.
func swapOut[T any](items []*T, at int, moved func(*T)) []*T {
	end := len(items) - 1
	items[at] = items[end]
	moved(items[at])
	return slices.Delete(items, end, end+1)
}

// Occupy records a container that already runs, found after a restart. The application may be nil.
func (s *Scheduler) Occupy(app *App, on yarn.NodeID, kind Kind) *Container {
	n := s.nodes[on]
	if s.changed = true; app == nil {
		return s.newContainer(nil, n, kind)
	}
	return s.newContainer(app.claim(n.Label), n, kind)
}

func (s *Scheduler) newContainer(owner *claim, n *node, kind Kind) *Container {
	c := &Container{Kind: kind, Node: n.ID, age: s.nextSerial(), node: n, claim: owner}
	c.slots.node, n.containers = len(n.containers), append(n.containers, c)
	if owner != nil {
		c.Application, c.errand = owner.app.ID, kind.Master && owner.app.Errand
		c.slots.claim, owner.containers = len(owner.containers), append(owner.containers, c)
	}
	c.charge(c.weight(), 1)
	return c
}

// Free gives back a container's room.
func (s *Scheduler) Free(c *Container) {
	s.changed = true
	working := -1
	if c.isLeaving() {
		working = 0
	}
	c.charge(c.weight().negated(), working)
	if h := c.victimOf; h != nil {
		h.victims, c.victimOf = slices.DeleteFunc(h.victims, func(v *Container) bool { return v == c }), nil
	}
	c.node.containers = swapOut(c.node.containers, c.slots.node, func(moved *Container) { moved.slots.node = c.slots.node })
	if owner := c.claim; owner != nil {
		owner.containers = swapOut(owner.containers, c.slots.claim, func(moved *Container) { moved.slots.claim = c.slots.claim })
		owner.retireIfIdle()
	}
}

// Stopping notes that the container has been told to stop, so that no other is preempted for its room.
func (c *Container) Stopping() { c.mark(c.victimOf, true) }

// Preempted reports whether another application still waits for the container's room.
func (c *Container) Preempted() bool { return c.victimOf != nil }

// PreemptedFor describes that application.
func (c *Container) PreemptedFor() Application { return c.victimOf.claim.app.Application }

func (c *Container) isLeaving() bool { return c.stopping || c.victimOf != nil }

func (c *Container) mark(victimOf *hold, stopping bool) {
	was := c.isLeaving()
	switch c.victimOf, c.stopping = victimOf, stopping; {
	case c.isLeaving() && !was:
		c.charge(tally{leaving: c.Size}, -1)
	case was && !c.isLeaving():
		c.charge(tally{leaving: nothing.Minus(c.Size)}, 1)
	}
}

func (c *Container) weight() tally {
	weight := tally{used: c.Size}
	if c.Master {
		weight.masters = c.Size
	}
	if c.errand {
		weight.errands = c.Size
	}
	if c.isLeaving() {
		weight.leaving = c.Size
	}
	return weight
}

func (c *Container) charge(change tally, working int) {
	c.node.charge(change)
	if c.claim == nil {
		return
	}
	if c.claim.charge(change); !c.Master {
		c.claim.app.working += working
	}
}
