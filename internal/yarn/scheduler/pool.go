package scheduler

import (
	"math"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// Every open node is in three pools, nearest first.
const (
	hostLevel = iota
	rackLevel
	clusterLevel
	levels
)

// A pool is the nodes at one location. They are the leaves of a binary tree
// whose every vertex summarises those below it, so that a search for room
// skips whole subtrees and usually takes logarithmic time.
type pool struct {
	level int
	nodes []*node
	tree  []summary // the root is 1; the children of i are 2i and 2i+1; leaves fill the second half
}

type summary struct {
	room yarn.Resource // the most free memory and the most free cores, perhaps of different nodes
	load float64       // the least
}

var vacant = summary{load: math.Inf(1)}

func newPool(level int) *pool { return &pool{level: level, tree: []summary{vacant, vacant}} }

func (p *pool) add(n *node) {
	n.pools[p.level], n.slots[p.level] = p, len(p.nodes)
	p.nodes = append(p.nodes, n)
	if len(p.nodes) <= len(p.tree)/2 {
		p.refresh(n)
		return
	}
	p.tree = make([]summary, 2*len(p.tree))
	for i := range p.tree {
		p.tree[i] = vacant
	}
	for _, n := range p.nodes {
		p.refresh(n)
	}
}

func (p *pool) remove(n *node) {
	end := len(p.nodes) - 1
	last, slot := p.nodes[end], n.slots[p.level]
	p.nodes[slot], last.slots[p.level] = last, slot
	p.refresh(last)
	p.nodes = p.nodes[:end]
	p.set(end, vacant)
}

func (p *pool) refresh(n *node) {
	p.set(n.slots[p.level], summary{n.Capacity.Minus(n.taken()), n.load()})
}

func (p *pool) set(slot int, leaf summary) {
	i := len(p.tree)/2 + slot
	p.tree[i] = leaf
	for i /= 2; i > 0; i /= 2 {
		left, right := p.tree[2*i], p.tree[2*i+1]
		joint := summary{left.room.Max(right.room), min(left.load, right.load)}
		if joint == p.tree[i] {
			return
		}
		p.tree[i] = joint
	}
}

// room is at least what is free on any one node.
func (p *pool) room() yarn.Resource { return p.tree[1].room }

// lightest returns the least loaded node on which app may have size, if there
// is one lighter than best, and best otherwise.
func (p *pool) lightest(size yarn.Resource, app *App, best *node) *node {
	return p.search(1, size, app, best)
}

func (p *pool) search(i int, size yarn.Resource, app *App, best *node) *node {
	if !size.FitsIn(p.tree[i].room) || best != nil && p.tree[i].load >= best.load() {
		return best
	}
	if slot := i - len(p.tree)/2; slot >= 0 {
		if n := p.nodes[slot]; app.mayUse(n) {
			return n
		}
		return best
	}
	first, second := 2*i, 2*i+1
	if p.tree[second].load < p.tree[first].load {
		first, second = second, first
	}
	return p.search(second, size, app, p.search(first, size, app, best))
}
