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

// requeue tells the parent of a's rank and need.
func (a *account) requeue() {
	if a.parent == nil {
		return
	}
	var leaf line
	if a.waits() {
		leaf = line{a.rank, a.need}
	}
	a.parent.lines.set(a.slot, leaf)
}

// leastNeed returns the least that any child wants.
func (a *account) leastNeed() yarn.Resource {
	if need := a.lines.root().need; need != nothing {
		return need
	}
	return boundless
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
	s.visit(1, accept)
	return s.best
}

func (s *lineSearch) visit(vertex int, accept func(*account) bool) {
	at := &s.lines[vertex]
	if !s.mayFit(at.need) || s.best != nil && s.best.before(at.first) {
		return
	}
	if slot, isLeaf := s.lines.slotAt(vertex); isLeaf {
		if child := s.children[slot]; accept(child) {
			s.best = child
		}
		return
	}
	ahead := 2 * vertex
	if s.lines[ahead].first.age != at.first.age {
		ahead++
	}
	s.visit(ahead, accept)
	s.visit(ahead^1, accept)
}
