package bind

import (
	"slices"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

// An aggregate is one of Hive's aggregate or window functions.
type aggregate struct {
	least, most int // arguments
	bind        func(*aggregation) plan.Expr
}

// An aggregation is a call of an aggregate, over a group or a window.
type aggregation struct {
	*call
	filter plan.Expr
	group  *grouping // nil over a window
	order  []plan.SortKey
	add    func(plan.AggregateCall) *plan.Column
}

// of adds a call of one of DuckDB's functions, and returns its column.
func (a *aggregation) of(name string, t plan.Type, args ...plan.Expr) plan.Expr {
	return a.add(plan.AggregateCall{Column: plan.NewColumn(name, t), Func: name, Args: args, Distinct: a.Distinct, Filter: a.filter, OrderBy: a.order})
}

// keepOrder has the calls see their rows in the order of a sorted subquery.
func (a *aggregation) keepOrder() {
	if a.group != nil {
		a.order = a.group.inputOrder()
	}
}

func (a *aggregation) checkRepeatable(e plan.Expr) {
	if needsProjection(e) {
		fail(a, "%s cannot take a subquery or a random value here; select that in a subquery", a.Name)
	}
}

// skipNulls leaves out the rows in which any of the values is NULL.
func (a *aggregation) skipNulls(values ...plan.Expr) {
	conditions := each(values, func(e plan.Expr) plan.Expr {
		a.checkRepeatable(e)
		return plan.Test(plan.IsNotNull, e)
	})
	if a.filter != nil {
		conditions = append(conditions, a.filter)
	}
	a.filter = plan.Joined(plan.And, conditions)
}

func (b *binder) aggregate(written *syntax.Call, s *scope) plan.Expr {
	f, a := aggregates[written.Name], &aggregation{}
	inner := s.rows("an aggregate's argument")
	switch {
	case written.Over != nil:
		if inner, a.add = b.window(written, s, a); windowFunctions[written.Name].bind != nil {
			f = windowFunctions[written.Name]
		}
	case f.bind == nil:
		fail(written, "%s needs OVER", written.Name)
	case s.grouping == nil:
		fail(written, "the aggregate function %s cannot stand in %s", written.Name, s.clause)
	default:
		a.group, a.add = s.grouping, s.grouping.add
	}
	if written.IgnoreNulls && !slices.Contains([]string{"first", "last", "first_value", "last_value", "nth_value", "lead", "lag"}, written.Name) {
		fail(written, "%s does not take IGNORE NULLS", written.Name)
	}
	if written.Name == "count" && len(written.Args) == 1 && !written.Distinct && same(written.Args[0], syntax.Expr(&syntax.Star{Pos: written.Args[0].Position()})) {
		a.call = &call{Call: *written}
	} else {
		a.call = b.arguments(written, inner)
		a.checkCount(f.least, f.most)
	}
	if written.Filter != nil {
		a.filter = b.condition(written.Filter, inner)
	}
	if written.Over == nil && inner.onlyOuter(a.args) {
		fail(written, "%s aggregates only columns of an outer query, which is not supported", written.Name)
	}
	return f.bind(a)
}

// onlyOuter reports whether expressions use columns, but none of this scope's.
func (s *scope) onlyOuter(exprs []plan.Expr) bool {
	used := plan.Used(exprs...)
	return s.outer != nil && len(used) > 0 && !used.Meets(plan.SetOf(each(s.fields, func(f field) *plan.Column { return f.column })))
}

var aggregates = map[string]aggregate{
	"count": {1, many, count}, "sum": {1, 1, sum}, "avg": {1, 1, average}, "mean": {1, 1, average},
	"min": {1, 1, extremum}, "max": {1, 1, extremum},
	"count_if": {1, 1, func(a *aggregation) plan.Expr {
		return a.of("count", bigint, render("nullif($1, false)", boolean, a.as(0, boolean)))
	}},
	"approx_count_distinct": {1, 1, func(a *aggregation) plan.Expr { // exact, which is within any bound
		a.Distinct = true
		return count(a)
	}},
	"bool_and": {1, 1, folding("bool_and")}, "bool_or": {1, 1, folding("bool_or")},
	"max_by": {2, 2, byKey("arg_max_null")}, "min_by": {2, 2, byKey("arg_min_null")},
	"first": {1, 2, either("first")}, "last": {1, 2, either("last")}, "any_value": {1, 2, either("first")},

	// In Hive, unlike Spark and the standard, the short names mean the population's.
	"variance": statistic("var_pop", 1), "var_pop": statistic("var_pop", 1), "var_samp": statistic("var_samp", 1),
	"std": statistic("stddev_pop", 1), "stddev": statistic("stddev_pop", 1), "stddev_pop": statistic("stddev_pop", 1), "stddev_samp": statistic("stddev_samp", 1),
	"covar_pop": statistic("covar_pop", 2), "covar_samp": statistic("covar_samp", 2),
	"corr": {2, 2, func(a *aggregation) plan.Expr {
		return render("CASE WHEN NOT isnan($1) THEN $1 END", double, statistic("corr", 2).bind(a))
	}},
	"median":            statistic("median", 1),
	"percentile":        {2, 2, percentile},
	"percentile_approx": {2, 3, percentile},

	"collect_list": {1, 1, collect}, "array_agg": {1, 1, collect},
	"collect_set": {1, 1, func(a *aggregation) plan.Expr {
		a.Distinct = true
		return collect(a)
	}},
}

func count(a *aggregation) plan.Expr {
	switch {
	case len(a.args) == 1 && isLiteral(a.args[0]) && !isNull(a.args[0]) && !a.Distinct:
		return a.of("count", bigint)
	case len(a.args) > 1:
		a.skipNulls(a.args...)
		return a.of("count", bigint, a.apply("struct", a.args...))
	}
	return a.of("count", bigint, a.args...)
}

func sum(a *aggregation) plan.Expr {
	switch t := a.number(0).ResultType(); {
	case t.IsInteger():
		return a.of("sum", bigint, a.args[0])
	case t.Kind == plan.Decimal:
		return a.of("sum", plan.DecimalOf(min(t.Precision+10, plan.MaxPrecision), t.Scale), a.args[0])
	}
	return a.of("sum", double, a.as(0, double))
}

func average(a *aggregation) plan.Expr {
	switch t := a.number(0).ResultType(); {
	case t.IsInteger():
		return a.of("avg", double, a.args[0])
	case t.Kind == plan.Decimal:
		scale := min(t.Scale+4, plan.MaxPrecision-wholeDigits(t))
		return decimalQuotient(sum(a), cast(a, count(a), asDecimal(bigint)), plan.DecimalOf(wholeDigits(t)+scale, scale))
	}
	return a.of("avg", double, a.as(0, double))
}

func extremum(a *aggregation) plan.Expr {
	t := a.typeOf(0)
	if !t.IsNested() {
		return a.of(a.Name, t, a.args[0])
	}
	a.checkRepeatable(a.args[0])
	return a.of("arg_"+a.Name, t, a.args[0], rank(a, a.args[0]))
}

func folding(name string) func(*aggregation) plan.Expr {
	return func(a *aggregation) plan.Expr { return a.of(name, boolean, a.as(0, boolean)) }
}

func byKey(name string) func(*aggregation) plan.Expr {
	return func(a *aggregation) plan.Expr {
		return a.of(name, a.typeOf(0), a.args[0], rank(a, a.args[1]))
	}
}

// ignoresNulls reads IGNORE NULLS, or Hive's older second argument.
func (a *aggregation) ignoresNulls() bool {
	return a.IgnoreNulls || len(a.args) == 2 && fixed[bool](a.call, 1, boolean)
}

func either(name string) func(*aggregation) plan.Expr {
	return func(a *aggregation) plan.Expr {
		if a.keepOrder(); a.ignoresNulls() {
			a.skipNulls(a.args[0])
		}
		return a.of(name, a.typeOf(0), a.args[0])
	}
}

func statistic(name string, arguments int) aggregate {
	return aggregate{arguments, arguments, func(a *aggregation) plan.Expr {
		for i := range a.args {
			a.args[i] = a.as(i, double)
		}
		return a.of(name, double, a.args...)
	}}
}

// percentile interpolates. percentile_approx gives one of the values, as Spark's does when it is exact.
func percentile(a *aggregation) plan.Expr {
	name := "quantile_cont"
	if a.Name == "percentile_approx" {
		name = "quantile_disc"
	}
	t, fractions := double, []plan.Expr{a.args[1]}
	if list, ok := a.args[1].(*plan.Call); ok && list.Func == arrayConstructor {
		t, fractions = plan.ArrayOf(double), list.Args
	}
	fractions = castAll(a, fractions, double)
	for _, e := range fractions {
		if fraction, ok := valueOf[float64](e); !ok || fraction < 0 || fraction > 1 {
			fail(a, "argument 2 of %s must be a constant from 0 to 1, or an array of them", a.Name)
		}
	}
	if t.IsNested() {
		return a.of(name, t, a.as(0, double), a.apply("array", fractions...))
	}
	return a.of(name, t, a.as(0, double), fractions[0])
}

// collect leaves out NULL, and gives an empty array for no rows.
func collect(a *aggregation) plan.Expr {
	t := plan.ArrayOf(a.typeOf(0))
	if a.keepOrder(); a.Distinct && a.order != nil {
		a.Distinct = false
		return render(distinctSQL, t, collect(a))
	}
	return render("coalesce(list_filter($1, lambda e: e IS NOT NULL), [])", t, a.of("list", t, a.args[0]))
}
