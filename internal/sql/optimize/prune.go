package optimize

import (
	"maps"
	"slices"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// A pruner drops the columns that nothing uses, and the orders that nothing keeps.
type pruner struct {
	refs map[*plan.Shared][]prunedRef
}

// A prunedRef is completed once all the references to its query are known.
type prunedRef struct {
	*plan.Ref
	needed plan.ColumnSet
}

func prune(query plan.Node) plan.Node {
	p := &pruner{refs: map[*plan.Shared][]prunedRef{}}
	pruned := p.exactly(query, query.Output(), true)
	for _, shared := range slices.Backward(sharedBy(query, nil)) {
		refs, smaller := p.refs[shared], &plan.Shared{Name: shared.Name}
		var places []int
		for place := range shared.Query.Output() {
			if slices.ContainsFunc(refs, func(ref prunedRef) bool { return ref.needed[ref.Columns[place]] }) {
				places = append(places, place)
			}
		}
		for _, ref := range refs {
			ref.Shared, ref.Columns = smaller, pick(ref.Columns, places)
		}
		if len(refs) > 0 {
			smaller.Query = p.exactly(shared.Query, pick(shared.Query.Output(), places), false)
		}
	}
	return pruned
}

// sharedBy appends the shared queries that a plan reads, each after those that it reads itself.
func sharedBy(n plan.Node, found []*plan.Shared) []*plan.Shared {
	if ref, is := n.(*plan.Ref); is && !slices.Contains(found, ref.Shared) {
		return append(sharedBy(ref.Shared.Query, found), ref.Shared)
	}
	plan.MapChildren(n, func(child plan.Node) plan.Node {
		found = sharedBy(child, found)
		return child
	})
	return found
}

func pick[T any](items []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = items[place]
	}
	return picked
}

func placesOf(columns []*plan.Column, needed plan.ColumnSet) (places []int) {
	for place, c := range columns {
		if needed[c] {
			places = append(places, place)
		}
	}
	return places
}

func (p *pruner) exactly(n plan.Node, columns []*plan.Column, ordered bool) plan.Node {
	return plan.Only(p.node(n, plan.SetOf(columns), ordered), columns)
}

// node returns a plan with just the needed columns of n, in their order.
func (p *pruner) node(n plan.Node, needed plan.ColumnSet, ordered bool) plan.Node {
	places := placesOf(n.Output(), needed)
	columns := pick(n.Output(), places)
	switch old := n.(type) {
	case *plan.Scan:
		return &plan.Scan{Table: old.Table, Columns: columns, Fields: pick(old.Fields, places)}
	case *plan.Ref:
		ref := &plan.Ref{Columns: old.Columns}
		p.refs[old.Shared] = append(p.refs[old.Shared], prunedRef{ref, needed})
		return &plan.Project{Input: ref, Columns: plan.Pass(columns)}
	case *plan.Project:
		if n = (&plan.Project{Input: old.Input, Columns: pick(old.Columns, places)}); onlyPasses(n) {
			return p.exactly(old.Input, columns, ordered)
		}
		needed = nil
	case *plan.Aggregate:
		smaller := *old
		smaller.Calls = slices.DeleteFunc(slices.Clone(old.Calls), func(call plan.AggregateCall) bool { return !needed[call.Column] })
		n, needed = &smaller, nil
	case *plan.Window:
		calls := slices.DeleteFunc(slices.Clone(old.Calls), func(call plan.WindowCall) bool { return !needed[call.Column] })
		if n = (&plan.Window{Input: old.Input, Calls: calls}); len(calls) == 0 {
			return p.node(old.Input, needed, false)
		}
	case *plan.Sort:
		if !ordered {
			return p.node(old.Input, needed, false)
		}
	case *plan.SetOp:
		if old.Kind != plan.Union || !old.All {
			places = placesOf(old.Columns, plan.SetOf(old.Columns))
		}
		smaller := &plan.SetOp{Kind: old.Kind, All: old.All, Columns: pick(old.Columns, places)}
		for _, input := range old.Inputs {
			smaller.Inputs = append(smaller.Inputs, p.exactly(input, pick(input.Output(), places), false))
		}
		return plan.Only(smaller, columns)
	}
	used := plan.Used(plan.Exprs(n)...)
	maps.Copy(used, needed)
	_, projects := n.(*plan.Project)
	_, limits := n.(*plan.Limit)
	n = plan.MapInputs(n, func(input plan.Node) plan.Node { return p.node(input, used, limits || projects && ordered) })
	n = plan.MapSubqueries(n, func(query plan.Node) plan.Node { return p.exactly(query, query.Output(), false) })
	return plan.Only(n, columns)
}

func onlyPasses(n plan.Node) bool {
	project := n.(*plan.Project)
	return !slices.ContainsFunc(project.Columns, func(a plan.Assignment) bool { return a.Expr != plan.Expr(a.Column) }) &&
		outputOf(project).Within(outputOf(project.Input))
}
