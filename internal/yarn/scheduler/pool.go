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

// A pool is the nodes at one location. A search for room skips whole subtrees
// of them, and usually takes logarithmic time.
type pool struct {
	level int
	nodes []*node
	tree  tournament[vacancy, *vacancy]
}

// A vacancy summarises some nodes.
type vacancy struct {
	room room
	load float64 // the least, of those with any room
}

func (v *vacancy) isEmpty() bool { return v.room[0] == 0 }

func (v *vacancy) join(a, b *vacancy) (changed bool) {
	load := min(a.load, b.load)
	if a.isEmpty() || b.isEmpty() {
		load = max(a.load, b.load) // the other is zero
	}
	changed, v.load = v.load != load, load
	for step := range v.room {
		most := max(a.room[step], b.room[step])
		changed, v.room[step] = changed || v.room[step] != most, most
	}
	return changed
}

// A room says what fits on some node of a set. The most free memory and the most
// free cores would not do: in a full cluster they are on different nodes.
type room [len(coreSteps)]int32 // the most free MB beside at least so many free cores

var coreSteps = [...]int64{1, 2, 3, 4, 5, 8, 16, 32}

func roomOf(free yarn.Resource) (r room) {
	for i := 0; i < len(r) && free.Cores >= coreSteps[i]; i++ {
		r[i] = int32(min(max(free.MemoryMB, 0), math.MaxInt32))
	}
	return r
}

// stepOf is the index of the highest step that is no more than so many cores.
var stepOf = func() (steps [33]uint8) {
	for i, least := range coreSteps {
		for cores := least; cores < int64(len(steps)); cores++ {
			steps[cores] = uint8(i)
		}
	}
	return steps
}()

// mayFit is false only if size fits on no node.
func (r *room) mayFit(size yarn.Resource) bool {
	return size.MemoryMB <= int64(r[stepOf[min(size.Cores, int64(len(stepOf)-1))]])
}

func newPool(level int) *pool {
	return &pool{level: level, tree: make(tournament[vacancy, *vacancy], 2)}
}

func (p *pool) add(n *node) {
	n.pools[p.level], n.slots[p.level] = p, len(p.nodes)
	p.nodes = append(p.nodes, n)
	p.tree.open(n.slots[p.level])
	p.refresh(n)
}

func (p *pool) remove(n *node) {
	end := len(p.nodes) - 1
	last, slot := p.nodes[end], n.slots[p.level]
	p.nodes[slot], last.slots[p.level] = last, slot
	p.refresh(last)
	p.nodes = p.nodes[:end]
	p.tree.set(end, vacancy{})
}

func (p *pool) refresh(n *node) {
	var leaf vacancy
	if leaf.room = roomOf(n.Capacity.Minus(n.taken())); !leaf.isEmpty() {
		leaf.load = n.load()
	}
	p.tree.set(n.slots[p.level], leaf)
}

func (p *pool) room() *room { return &p.tree.root().room }

// lightest returns the least loaded node on which app may have size, if there
// is one lighter than best, and best otherwise.
func (p *pool) lightest(size yarn.Resource, app *App, best *node) *node {
	return p.search(1, size, app, best)
}

func (p *pool) search(i int, size yarn.Resource, app *App, best *node) *node {
	if !p.tree[i].room.mayFit(size) || best != nil && p.tree[i].load >= best.load() {
		return best
	}
	if slot, isLeaf := p.tree.slotAt(i); isLeaf {
		if n := p.nodes[slot]; app.mayUse(n) && n.taken().Plus(size).FitsIn(n.Capacity) {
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
