package scheduler

import "github.com/howdah-dev/howdah/internal/yarn"

// A rank is an account's place in the order of service among its siblings.
type rank struct {
	ratio    float64 // of used; see ratioOf
	age      int64   // breaks ties; lower is older
	priority int32   // an application's
}

func (r rank) before(other rank) bool {
	if r.priority != other.priority {
		return r.priority > other.priority
	}
	if r.ratio != other.ratio {
		return r.ratio < other.ratio
	}
	return r.age < other.age
}

// A line summarises those of some siblings that wait.
type line struct {
	first rank
	need  yarn.Resource // none wants less; nothing if none waits
}

func (l *line) join(a, b *line) bool {
	if a.need == nothing || b.need != nothing && b.first.before(a.first) {
		a, b = b, a
	}
	need := a.need
	if b.need != nothing {
		need = need.Min(b.need)
	}
	if l.need == need && l.first == a.first {
		return false
	}
	l.first, l.need = a.first, need
	return true
}

// Claims that want only a master wait apart. A backlog of those is held back by
// one limit however much room is free, and a search can then pass them all at once.
const (
	mainLane = iota
	mastersLane
	lanes
)

// requeue tells the parent of a's rank and need.
func (a *account) requeue() {
	if a.parent != nil && a.waits() {
		a.parent.lines[a.lane].set(a.slot, line{a.rank, a.need})
	} else {
		a.leaveLine()
	}
}

func (a *account) leaveLine() {
	if a.parent != nil {
		a.parent.lines[a.lane].set(a.slot, line{})
	}
}

// leastNeed returns the least that any child wants.
func (a *account) leastNeed() yarn.Resource {
	least := boundless
	for _, lane := range a.lines {
		if need := lane.root().need; need != nothing {
			least = least.Min(need)
		}
	}
	return least
}

// A lineSearch looks for the first of an account's children whose need may fit, and that is accepted.
type lineSearch struct {
	*account
	allowed yarn.Resource
	room    *room
	best    *account
}

func (s *lineSearch) mayFit(need yarn.Resource) bool {
	return need != nothing && need.FitsIn(s.allowed) && s.room.mayFit(need)
}

// first usually takes logarithmic time. Each child that it offers is before all that were accepted.
func (s *lineSearch) first(accept func(*account) bool) *account {
	s.best = nil
	s.visit(s.lines[mainLane], 1, accept)
	if masters := s.lines[mastersLane]; masters.root().need != nothing && s.barsMaster(masters.root().need, false) == unbarred {
		s.visit(masters, 1, accept)
	}
	return s.best
}

func (s *lineSearch) visit(lines tournament[line, *line], vertex int, accept func(*account) bool) {
	at := &lines[vertex]
	if !s.mayFit(at.need) || s.best != nil && s.best.before(at.first) {
		return
	}
	if slot, isLeaf := lines.slotAt(vertex); isLeaf {
		if child := s.children[slot]; accept(child) {
			s.best = child
		}
		return
	}
	ahead := 2 * vertex
	if lines[ahead].first.age != at.first.age {
		ahead++
	}
	s.visit(lines, ahead, accept)
	s.visit(lines, ahead^1, accept)
}
