package optimize

import (
	"maps"
	"slices"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// maxOrdered bounds the inputs of one run of joins that is ordered, which takes time as their cube.
const maxOrdered = 64

// A joinGraph is a run of inner joins, which may be made in any order.
type joinGraph struct {
	inputs     []plan.Node
	conditions []plan.Expr
	// Equalities between columns are kept as classes, so that any two inputs with columns in one can be joined.
	classes [][]*plan.Column
}

// findClasses takes in each equality that leaves no input with two columns in a class.
func (g *joinGraph) findClasses() {
	owner := map[*plan.Column]plan.Node{}
	for _, input := range g.inputs {
		for _, c := range input.Output() {
			owner[c] = input
		}
	}
	classOf := func(e plan.Expr) []*plan.Column {
		c, _ := e.(*plan.Column)
		if owner[c] == nil {
			return nil
		}
		if i := slices.IndexFunc(g.classes, func(class []*plan.Column) bool { return slices.Contains(class, c) }); i >= 0 {
			return g.classes[i]
		}
		return []*plan.Column{c}
	}
	g.conditions = slices.DeleteFunc(g.conditions, func(e plan.Expr) bool {
		equal := plan.CallOf(e, plan.Equal)
		if equal == nil {
			return false
		}
		a, b := classOf(equal.Args[0]), classOf(equal.Args[1])
		if a == nil || b == nil || !a[0].Type.Equal(b[0].Type) {
			return false
		}
		if a[0] == b[0] {
			return len(a) > 1 // then it follows from the others
		}
		for _, c := range a {
			if slices.ContainsFunc(b, func(other *plan.Column) bool { return owner[other] == owner[c] }) {
				return false
			}
		}
		g.classes = append(slices.DeleteFunc(g.classes, func(class []*plan.Column) bool { return class[0] == a[0] || class[0] == b[0] }), slices.Concat(a, b))
		return true
	})
}

func isInner(n plan.Node) bool {
	join, is := n.(*plan.Join)
	return is && join.Kind == plan.Inner && (join.Condition == nil || !pinned(join.Condition))
}

// underPassing returns the first node from n down that is not a projection which only passes columns on.
func underPassing(n plan.Node) plan.Node {
	for project, is := n.(*plan.Project); is && onlyPasses(n); project, is = n.(*plan.Project) {
		n = project.Input
	}
	return n
}

func (g *joinGraph) add(n plan.Node, rewrite func(plan.Node) plan.Node) {
	if n = underPassing(n); !isInner(n) || len(g.inputs) > maxOrdered {
		g.inputs = append(g.inputs, rewrite(n))
		return
	}
	join := n.(*plan.Join)
	g.conditions = append(g.conditions, plan.Terms(plan.And, join.Condition)...)
	g.add(join.Left, rewrite)
	g.add(join.Right, rewrite)
}

// orderJoins makes, again and again, the join that leaves the fewest rows. The smaller side of each is its right.
func (s *Sizes) orderJoins(n plan.Node) plan.Node {
	if !isInner(n) {
		return descend(n, s.orderJoins)
	}
	g := new(joinGraph)
	g.add(n, s.orderJoins)
	g.findClasses()
	type pair struct{ left, right plan.Node }
	tried := map[pair]*plan.Join{}
	for len(g.inputs) > 1 && len(g.inputs) <= maxOrdered {
		var best *plan.Join
		var bestLinked bool
		for i, left := range g.inputs {
			for _, right := range g.inputs[i+1:] {
				join := tried[pair{left, right}]
				if join == nil {
					join = s.pair(g, left, right)
					tried[pair{left, right}] = join
				}
				// Pairing every row comes last, unless it is with one row and filters them.
				keys, rest := join.Keys()
				linked := len(keys) > 0 || len(rest) > 0 && s.Rows(join.Right) <= 1
				if best == nil || linked && !bestLinked || linked == bestLinked && s.Rows(join) < s.Rows(best) {
					best, bestLinked = join, linked
				}
			}
		}
		used := plan.Terms(plan.And, best.Condition)
		g.conditions = slices.DeleteFunc(g.conditions, func(e plan.Expr) bool { return slices.Contains(used, e) })
		g.inputs = append(slices.DeleteFunc(g.inputs, func(input plan.Node) bool { return input == best.Left || input == best.Right }), best)
	}
	if len(g.inputs) > 1 {
		return n
	}
	return g.inputs[0]
}

// widest returns that column of a class which comes from the largest of a node's tables, or nil.
func (s *Sizes) widest(n plan.Node, class []*plan.Column) (best *plan.Column) {
	z, output := s.of(n), n.Output()
	for _, c := range class {
		if slices.Contains(output, c) && (best == nil || z.domain(c).tableRows > z.domain(best).tableRows) {
			best = c
		}
	}
	return best
}

// pair joins two of a graph's inputs, by the conditions that need no other.
func (s *Sizes) pair(g *joinGraph, left, right plan.Node) *plan.Join {
	if s.Rows(left) < s.Rows(right) {
		left, right = right, left
	}
	others := plan.ColumnSet{}
	for _, input := range g.inputs {
		if input != left && input != right {
			maps.Copy(others, outputOf(input))
		}
	}
	own, _ := partition(g.conditions, func(e plan.Expr) bool { return !plan.Used(e).Meets(others) })
	for _, class := range g.classes {
		if l, r := s.widest(left, class), s.widest(right, class); l != nil && r != nil {
			own = append(own, plan.Test(plan.Equal, l, r))
		}
	}
	return &plan.Join{Left: left, Right: right, Condition: plan.Joined(plan.And, own)}
}
