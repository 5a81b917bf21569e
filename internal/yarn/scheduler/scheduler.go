// Package scheduler decides which application gets room on which node.
//
// A Scheduler is a pure state machine, with no clock, goroutine or socket. The
// caller tells it what happened and then calls [Scheduler.Place]; the same
// events always give the same grants. It promises that:
//
//   - no grant takes a node beyond its capacity;
//   - after Place, no outstanding request fits on a node that it may use;
//   - the application with the smallest share of the cluster is served first;
//   - a container goes to a preferred host if one has room, else to a preferred
//     rack, else anywhere, and among those to the least loaded node.
//
// A Scheduler is not safe for concurrent use.
package scheduler

import (
	"container/heap"
	"math"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// A Node is a worker as the scheduler sees it.
type Node struct {
	ID       yarn.NodeID
	Rack     string
	Capacity yarn.Resource
	// SwitchesUser says that it can run containers for others than the cluster's owner.
	SwitchesUser bool
}

// A Grant is room for one container.
type Grant struct {
	Attempt yarn.AttemptID
	Kind    Kind
	Node    yarn.NodeID
}

// A Scheduler holds the nodes, and what applications use and want.
type Scheduler struct {
	nodes    map[yarn.NodeID]*node
	pools    map[string]*pool // by location: each host, each rack and yarn.Anywhere
	shapes   map[shape]int    // how many nodes there are of each
	total    yarn.Resource    // capacity
	used     yarn.Resource    // of total
	apps     map[yarn.AttemptID]*application
	waiting  byShare       // the applications that want something
	smallest yarn.Resource // no request has been smaller, in memory or in cores
}

// A shape is all that decides whether a node could ever meet a request.
type shape struct {
	capacity     yarn.Resource
	switchesUser bool
}

// New returns a scheduler with no nodes.
func New() *Scheduler {
	return &Scheduler{
		nodes:    map[yarn.NodeID]*node{},
		pools:    map[string]*pool{},
		shapes:   map[shape]int{},
		apps:     map[yarn.AttemptID]*application{},
		smallest: yarn.Resource{MemoryMB: math.MaxInt64, Cores: math.MaxInt64},
	}
}

// AddNode adds an empty node. Its id must not be in use.
func (s *Scheduler) AddNode(spec Node) {
	n := &node{Node: spec}
	s.nodes[n.ID] = n
	for level, location := range n.locations() {
		if s.pools[location] == nil {
			s.pools[location] = &pool{level: level}
		}
		s.pools[location].add(n)
	}
	s.shapes[shape{n.Capacity, n.SwitchesUser}]++
	s.resize(s.total.Plus(n.Capacity))
}

// RemoveNode removes a node, all of whose containers must have been freed.
func (s *Scheduler) RemoveNode(id yarn.NodeID) {
	n := s.nodes[id]
	if n.used != (yarn.Resource{}) {
		panic("scheduler: " + id.String() + " is removed with " + n.used.String() + " in use")
	}
	delete(s.nodes, id)
	for level, location := range n.locations() {
		p := n.pools[level]
		if p.remove(n); len(p.nodes) == 0 {
			delete(s.pools, location)
		}
	}
	kind := shape{n.Capacity, n.SwitchesUser}
	if s.shapes[kind]--; s.shapes[kind] == 0 {
		delete(s.shapes, kind)
	}
	s.resize(s.total.Minus(n.Capacity))
}

func (s *Scheduler) resize(total yarn.Resource) {
	s.total = total
	for _, app := range s.waiting {
		app.share = share(app.used, total)
	}
	heap.Init(&s.waiting)
}

// AddAttempt admits an attempt. A guest is any user but the cluster's owner.
func (s *Scheduler) AddAttempt(id yarn.AttemptID, guest bool) {
	s.apps[id] = &application{id: id, guest: guest, index: notWaiting}
}

// RemoveAttempt drops what an attempt still wants. Its containers hold their
// room until each is freed.
func (s *Scheduler) RemoveAttempt(id yarn.AttemptID) {
	if app := s.apps[id]; app != nil {
		app.demands = nil
		s.requeue(app)
		delete(s.apps, id)
	}
}

// Occupy records a container that already runs, found after a restart.
func (s *Scheduler) Occupy(id yarn.AttemptID, on yarn.NodeID, size yarn.Resource) {
	s.charge(s.apps[id], s.nodes[on], size)
}

// Free gives back the room of a container that was granted or occupied.
func (s *Scheduler) Free(id yarn.AttemptID, on yarn.NodeID, size yarn.Resource) {
	s.charge(s.apps[id], s.nodes[on], yarn.Resource{}.Minus(size))
}

func (s *Scheduler) charge(app *application, n *node, amount yarn.Resource) {
	s.used = s.used.Plus(amount)
	n.used = n.used.Plus(amount)
	for _, p := range n.pools {
		p.refresh(n)
	}
	if app != nil {
		app.used = app.used.Plus(amount)
		s.requeue(app)
	}
}

// requeue gives an application its place in line, or takes it out.
func (s *Scheduler) requeue(app *application) {
	app.share = share(app.used, s.total)
	switch wants, queued := app.wants(), app.index != notWaiting; {
	case wants && queued:
		heap.Fix(&s.waiting, app.index)
	case wants:
		heap.Push(&s.waiting, app)
	case queued:
		heap.Remove(&s.waiting, app.index)
	}
}

// Place grants all that can be granted.
func (s *Scheduler) Place() []Grant {
	var grants []Grant
	var blocked []*application
	for len(s.waiting) > 0 && s.pools[yarn.Anywhere].mayFit(s.smallest) {
		app := s.waiting[0]
		d, n := s.choose(app)
		if n == nil {
			blocked = append(blocked, heap.Pop(&s.waiting).(*application))
			continue
		}
		app.granted(d, n)
		s.charge(app, n, d.Size)
		grants = append(grants, Grant{app.id, d.Kind, n.ID})
	}
	for _, app := range blocked {
		heap.Push(&s.waiting, app)
	}
	return grants
}

// choose returns the application's most urgent demand that fits, and where.
func (s *Scheduler) choose(app *application) (*demand, *node) {
	for _, d := range app.demands {
		if d.total.count == 0 || !s.pools[yarn.Anywhere].mayFit(d.Size) {
			continue
		}
		var nearest [levels]*node
		for _, r := range d.preferred {
			p := s.pools[r.location]
			if p != nil && r.count > 0 && (p.level == hostLevel || r.relax) {
				nearest[p.level] = p.lightest(d.Size, app, nearest[p.level])
			}
		}
		for _, n := range nearest {
			if n != nil {
				return d, n
			}
		}
		if d.total.relax {
			if n := s.pools[yarn.Anywhere].lightest(d.Size, app, nil); n != nil {
				return d, n
			}
		}
	}
	return nil, nil
}

// Headroom returns the room that is free, over all nodes.
func (s *Scheduler) Headroom() yarn.Resource { return s.total.Minus(s.used).Max(yarn.Resource{}) }

// NodeUsage returns the room that containers hold on a node.
func (s *Scheduler) NodeUsage(id yarn.NodeID) yarn.Resource { return s.nodes[id].used }

// Usage returns the room that an attempt's containers hold.
func (s *Scheduler) Usage(id yarn.AttemptID) yarn.Resource { return s.apps[id].used }

// share is the greater of the fractions of memory and of cores.
func share(used, of yarn.Resource) float64 {
	return max(float64(used.MemoryMB)/float64(max(of.MemoryMB, 1)), float64(used.Cores)/float64(max(of.Cores, 1)))
}
