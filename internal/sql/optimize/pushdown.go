package optimize

import (
	"slices"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// pushFilters also turns right joins into left ones, and outer joins into inner
// ones where a filter would drop the rows that they add.
func pushFilters(query plan.Node) plan.Node {
	return eachQuery(query, func(n plan.Node) plan.Node { return push(n, nil) })
}

// push returns the rows of n that meet some conditions, none of which is volatile. Its columns may be in another order.
func push(n plan.Node, conditions []plan.Expr) plan.Node {
	n = plan.MapSubqueries(n, func(query plan.Node) plan.Node { return plan.Only(push(query, nil), query.Output()) })
	var below []plan.Expr
	// through sends down the conditions that need only columns which the input can stand in for.
	through := func(defined []plan.Assignment) {
		own, known, with := outputOf(n), plan.SetOf(plan.Assigned(defined)), definitions(defined)
		_, conditions = partition(conditions, func(e plan.Expr) bool {
			for c := range plan.Used(e) {
				if own[c] && !known[c] {
					return false
				}
			}
			e, ok := substitute(e, with)
			if ok {
				below = append(below, conjuncts(e)...)
			}
			return ok
		})
	}
	switch n := n.(type) {
	case *plan.Filter:
		volatile, steady := partition(conjuncts(n.Condition), plan.IsVolatile)
		return plan.Where(push(n.Input, with(steady, conditions...)), volatile...)
	case *plan.Join:
		return pushIntoJoin(*n, conditions)
	case *plan.SetOp:
		return pushIntoSetOp(*n, conditions)
	case *plan.Project:
		through(n.Columns)
	case *plan.Sort, *plan.Unnest:
		through(plan.Pass(plan.Inputs(n)[0].Output()))
	case *plan.Aggregate:
		if len(n.Keys) > 0 && n.Sets == nil {
			through(n.Keys)
		}
	case *plan.Window:
		through(plan.Pass(slices.DeleteFunc(slices.Clone(n.Input.Output()), func(c *plan.Column) bool {
			return slices.ContainsFunc(n.Calls, func(call plan.WindowCall) bool { return !has(call.PartitionBy, c) })
		})))
	}
	return plan.Where(plan.MapInputs(n, func(input plan.Node) plan.Node { return push(input, below) }), conditions...)
}

func pushIntoSetOp(n plan.SetOp, conditions []plan.Expr) plan.Node {
	above, below := partition(conditions, plan.HasSubquery)
	n.Inputs = slices.Clone(n.Inputs)
	for i, input := range n.Inputs {
		own, with := make([]plan.Expr, len(below)), definitions(plan.Rename(input, n.Columns).Columns)
		for j, condition := range below {
			own[j], _ = substitute(condition, with) // columns stand for columns
		}
		n.Inputs[i] = plan.Only(push(input, own), input.Output())
	}
	return plan.Where(&n, above...)
}

func pushIntoJoin(n plan.Join, above []plan.Expr) plan.Node {
	if n.Kind == plan.Full && rejectsNulls(above, outputOf(n.Left)) {
		n.Kind = plan.Left
	} else if n.Kind == plan.Right || n.Kind == plan.Full && rejectsNulls(above, outputOf(n.Right)) {
		n.Kind, n.Left, n.Right = plan.Left, n.Right, n.Left
	}
	sides := [2]plan.ColumnSet{outputOf(n.Left), outputOf(n.Right)}
	if n.Kind == plan.Left && rejectsNulls(above, sides[1]) {
		n.Kind = plan.Inner
	}
	var below [2][]plan.Expr
	sink := func(conditions []plan.Expr, side int) []plan.Expr {
		own, rest := partition(conditions, func(e plan.Expr) bool {
			return !plan.IsVolatile(e) && !plan.Used(e).Meets(sides[1-side]) && (plan.Used(e).Meets(sides[side]) || side == 0) && !waitsForJoins(e)
		})
		for _, e := range rest {
			if weaker := implied(e, sides[side]); weaker != nil {
				own = append(own, conjuncts(weaker)...)
			}
		}
		below[side] = with(below[side], own...)
		return rest
	}
	on := conjuncts(n.Condition)
	switch n.Kind {
	case plan.Inner:
		above, on = partition(sink(sink(with(on, above...), 0), 1), plan.HasSubquery)
	case plan.Semi:
		above, on = sink(above, 0), sink(sink(on, 0), 1)
	case plan.Left, plan.Anti:
		above, on = sink(above, 0), sink(on, 1)
	default:
	}
	keys, _ := plan.SplitKeys(on, sides[0], sides[1])
	below[1] = with(below[1], carried(below[0], keys, 1)...)
	if n.Kind == plan.Inner || n.Kind == plan.Semi {
		below[0] = with(below[0], carried(below[1], keys, 0)...)
	}
	n.Left, n.Right, n.Condition = push(n.Left, below[0]), push(n.Right, below[1]), plan.Joined(plan.And, on)
	return plan.Where(&n, above...)
}

// waitsForJoins reports whether a condition has a correlated subquery, which costs
// less for fewer rows. Joins mostly leave fewer.
func waitsForJoins(e plan.Expr) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		s, is := e.(*plan.Subquery)
		return is && len(plan.Correlated(s.Query)) > 0
	})
}
