package bind

import (
	"slices"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

// windows collects the window calls of one SELECT.
type windows struct {
	named []syntax.NamedWindow
	calls []plan.WindowCall
}

// window binds what follows OVER. It returns the scope of the call's arguments, and a function that adds calls over the window.
func (b *binder) window(written *syntax.Call, s *scope, a *aggregation) (*scope, func(plan.AggregateCall) *plan.Column) {
	if s.windows == nil {
		fail(written, "a window function cannot stand in %s; select it in a subquery", s.clause)
	}
	inner := *s
	inner.clause, inner.windows, inner.outputs = "a window function", nil, nil
	w := s.windows.resolve(*written.Over)
	over := plan.WindowCall{PartitionBy: b.exprs(w.PartitionBy, &inner)}
	order := each(w.OrderBy, func(o syntax.Order) plan.SortKey { return sortKey(o, rank(o.Expr, b.expr(o.Expr, &inner))) })
	if w.Frame != nil {
		over.Frame = b.frame(w, order)
	}
	return &inner, func(call plan.AggregateCall) *plan.Column {
		over.AggregateCall = call
		over.OrderBy, over.IgnoreNulls = order, a.IgnoreNulls
		for _, earlier := range s.windows.calls {
			if over.Column = earlier.Column; same(earlier, over) {
				return earlier.Column
			}
		}
		over.Column = call.Column
		s.windows.calls = append(s.windows.calls, over)
		return call.Column
	}
}

// resolve fills in what a window takes from those that it names.
func (ws *windows) resolve(w syntax.Window) syntax.Window {
	for range ws.named {
		i := slices.IndexFunc(ws.named, func(named syntax.NamedWindow) bool { return named.Name.Text == w.Base })
		if i < 0 {
			break
		}
		base := ws.named[i].Window
		if w.Base = base.Base; w.PartitionBy == nil {
			w.PartitionBy = base.PartitionBy
		}
		if w.OrderBy == nil {
			w.OrderBy = base.OrderBy
		}
		if w.Frame == nil {
			w.Frame = base.Frame
		}
	}
	if w.Base != "" {
		fail(w, "the window %q is not defined, or is defined by itself", w.Base)
	}
	return w
}

var boundKinds = map[syntax.BoundKind]plan.BoundKind{
	syntax.UnboundedPreceding: plan.UnboundedPreceding, syntax.Preceding: plan.Preceding, syntax.CurrentRow: plan.CurrentRow,
	syntax.Following: plan.Following, syntax.UnboundedFollowing: plan.UnboundedFollowing,
}

func (b *binder) frame(w syntax.Window, order []plan.SortKey) *plan.Frame {
	f := w.Frame
	if f.Start.Kind > f.End.Kind || f.Start.Kind == syntax.UnboundedFollowing || f.End.Kind == syntax.UnboundedPreceding {
		fail(w, "the window's frame starts after it ends")
	}
	bound := func(written syntax.Bound) plan.Bound {
		if written.Offset == nil {
			return plan.Bound{Kind: boundKinds[written.Kind]}
		}
		if f.Range && (len(order) != 1 || !order[0].Expr.ResultType().IsNumeric() && !isTemporal(order[0].Expr.ResultType())) {
			fail(written.Offset, "RANGE with a distance needs ORDER BY one number, date or timestamp")
		}
		return plan.Bound{Kind: boundKinds[written.Kind], Offset: b.frameOffset(written.Offset, f.Range, order)}
	}
	return &plan.Frame{Range: f.Range, Start: bound(f.Start), End: bound(f.End)}
}

// frameOffset counts days for a date and seconds for a timestamp, unless it is an interval.
func (b *binder) frameOffset(written syntax.Expr, isRange bool, order []plan.SortKey) plan.Expr {
	none := &scope{clause: "a window's frame"}
	if interval, ok := written.(*syntax.Interval); ok && isRange && isTemporal(order[0].Expr.ResultType()) {
		span, _ := b.interval(interval, none)
		return span
	}
	e := b.expr(written, none)
	n, ok := valueOf[int64](e)
	switch {
	case !ok || n < 0:
		fail(written, "a frame's distance must be a constant whole number that is not negative")
	case isRange && order[0].Expr.ResultType().Kind == plan.Timestamp:
		return render("to_seconds($1)", plan.Of(plan.Interval), e)
	}
	return e
}

func (ws *windows) over(node plan.Node) plan.Node {
	if len(ws.calls) == 0 {
		return node
	}
	for i := range ws.calls {
		call := &ws.calls[i]
		node = inheritOrder(node, call)
		liftCall(&node, &call.AggregateCall)
		call.PartitionBy = slices.Clone(call.PartitionBy)
		for j := range call.PartitionBy {
			lift(&node, &call.PartitionBy[j])
		}
	}
	return &plan.Window{Input: node, Calls: ws.calls}
}

var windowFunctions = map[string]aggregate{
	"row_number": ranking(integer), "rank": ranking(integer), "dense_rank": ranking(integer),
	"percent_rank": ranking(double), "cume_dist": ranking(double),
	"ntile": {1, 1, func(a *aggregation) plan.Expr { return a.positional("ntile", integer, a.positive(0)) }},
	"nth_value": {2, 2, func(a *aggregation) plan.Expr {
		return a.positional("nth_value", a.typeOf(0), a.args[0], a.positive(1))
	}},
	"lead": {1, 3, neighbor}, "lag": {1, 3, neighbor},
	"first_value": edge("first_value"), "first": edge("first_value"), "last_value": edge("last_value"), "last": edge("last_value"),
}

// positional adds a call of a function that looks at rows by their places.
func (a *aggregation) positional(name string, t plan.Type, args ...plan.Expr) plan.Expr {
	if a.Distinct || a.filter != nil {
		fail(a, "%s takes neither DISTINCT nor FILTER", a.Name)
	}
	return a.of(name, t, args...)
}

func (a *aggregation) positive(i int) plan.Expr {
	if fixed[int64](a.call, i, integer) < 1 {
		fail(a, "argument %d of %s must be at least 1", i+1, a.Name)
	}
	return a.as(i, integer)
}

func ranking(t plan.Type) aggregate {
	return aggregate{0, 0, func(a *aggregation) plan.Expr { return a.positional(a.Name, t) }}
}

func neighbor(a *aggregation) plan.Expr {
	if len(a.args) > 1 {
		a.args[1] = constant(fixed[int64](a.call, 1, integer), integer)
	}
	if len(a.args) > 2 {
		a.args[2] = cast(a, a.args[2], a.typeOf(0))
	}
	return a.positional(a.Name, a.typeOf(0), a.args...)
}

func edge(name string) aggregate {
	return aggregate{1, 2, func(a *aggregation) plan.Expr {
		a.IgnoreNulls = a.ignoresNulls()
		return a.positional(name, a.typeOf(0), a.args[0])
	}}
}
