package optimize

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/render"
	"github.com/howdah-dev/howdah/internal/sql/tables"
)

// The shares of rows that conditions are taken to keep, where nothing better is known.
const (
	equalShare  = 0.05
	likeShare   = 0.1
	rangeShare  = 0.3
	otherShare  = 0.5
	havingShare = 0.05
	leastShare  = 1e-4

	elementsInArray = 4
)

// Sizes guesses how many rows the nodes of a plan have.
type Sizes struct {
	statistics func(*plan.Table) tables.Statistics
	known      map[plan.Node]*size
}

// NewSizes returns guesses that start from the statistics of tables.
func NewSizes(statistics func(*plan.Table) tables.Statistics) *Sizes {
	return &Sizes{statistics, map[plan.Node]*size{}}
}

type size struct {
	rows    float64
	columns map[*plan.Column]domain
}

// A domain is the values that a column had where it was read, before any filter.
type domain struct {
	tables.Range
	tableRows float64
}

// Rows returns about how many rows a node has.
func (s *Sizes) Rows(n plan.Node) float64 { return s.of(n).rows }

// Bytes returns about how much a node's rows take in a shuffle.
func (s *Sizes) Bytes(n plan.Node) float64 {
	return s.Rows(n) * float64(batch.RowBytes(render.Fields(n.Output())))
}

// Groups returns about how many different values some expressions have over a node's rows.
func (s *Sizes) Groups(n plan.Node, keys []plan.Expr) float64 { return s.of(n).groups(keys) }

func (z *size) domain(e plan.Expr) domain {
	if cast := plan.CallOf(e, plan.Cast); cast != nil && cast.Type.IsNumeric() && cast.Args[0].ResultType().IsNumeric() {
		return z.domain(cast.Args[0])
	}
	if c, is := e.(*plan.Column); is && z.columns[c].tableRows > 0 {
		return z.columns[c]
	}
	return domain{tables.Unknown, z.rows}
}

// distinct takes a column that nothing is known of for a key.
func (d domain) distinct() float64 {
	if d.Distinct > 0 {
		return d.Distinct
	}
	return d.tableRows
}

func (z *size) groups(keys []plan.Expr) float64 {
	groups := 1.0
	for c := range plan.Used(keys...) {
		groups *= z.domain(c).distinct()
	}
	return max(min(groups, z.rows), 1)
}

func (s *Sizes) of(n plan.Node) *size {
	if z := s.known[n]; z != nil {
		return z
	}
	z := &size{columns: map[*plan.Column]domain{}}
	inputs := plan.Inputs(n)
	for _, input := range inputs {
		z.rows += s.Rows(input)
		maps.Copy(z.columns, s.of(input).columns)
	}
	assign := func(assignments []plan.Assignment, from *size) {
		for _, a := range assignments {
			z.columns[a.Column] = from.domain(a.Expr)
		}
	}
	switch n := n.(type) {
	case *plan.Scan:
		s.scan(z, n)
	case *plan.Values:
		z.rows = float64(len(n.Rows))
	case *plan.Ref:
		z.rows = s.Rows(n.Shared.Query)
		assign(plan.Rename(n.Shared.Query, n.Columns).Columns, s.of(n.Shared.Query))
	case *plan.Filter:
		if _, having := n.Input.(*plan.Aggregate); having {
			z.rows *= havingShare
		} else {
			z.rows *= z.share(plan.Terms(plan.And, n.Condition))
		}
	case *plan.Project:
		assign(n.Columns, s.of(n.Input))
	case *plan.Join:
		z.rows = s.join(z, n)
	case *plan.Aggregate:
		assign(n.Keys, s.of(n.Input))
		z.rows = s.Groups(n.Input, plan.Exprs(&plan.Project{Columns: n.Keys})) * math.Sqrt(float64(max(len(n.Sets), 1)))
	case *plan.SetOp:
		assign(plan.Rename(inputs[0], n.Columns).Columns, s.of(inputs[0]))
		if n.Kind != plan.Union {
			z.rows = s.Rows(inputs[0]) * otherShare
		}
	case *plan.Limit:
		if n.Count >= 0 {
			z.rows = min(z.rows, float64(n.Count))
		}
	case *plan.Unnest:
		z.rows *= elementsInArray
	}
	z.rows, s.known[n] = min(max(z.rows, 1), math.MaxInt64/2), z
	return z
}

func (s *Sizes) scan(z *size, n *plan.Scan) {
	stats := s.statistics(n.Table)
	z.rows = max(stats.Rows, 1)
	for i, c := range n.Columns {
		d := domain{stats.Ranges[n.Fields[i]], z.rows}
		if span := d.Greatest - d.Least + 1; span >= 1 && (c.Type.IsInteger() || c.Type.Kind == plan.Date) {
			d.Distinct = min(span, z.rows)
		}
		z.columns[c] = d
	}
}

func (s *Sizes) join(z *size, n *plan.Join) float64 {
	left, right := s.of(n.Left), s.of(n.Right)
	keys, rest := n.Keys()
	// Keys are taken to be those of the smaller table, and the side with fewer values to have a subset of the other's.
	values, mostValues, leftValues := 1.0, 1.0, 1.0
	for _, key := range keys {
		l, r := left.domain(key.Sides[0]), right.domain(key.Sides[1])
		values *= min(max(min(l.distinct(), left.rows), min(r.distinct(), right.rows)), l.tableRows, r.tableRows)
		mostValues, leftValues = max(mostValues, min(l.tableRows, r.tableRows)), leftValues*min(l.distinct(), r.tableRows)
	}
	matches := left.rows * right.rows / min(values, mostValues) * z.share(rest)
	switch n.Kind {
	case plan.Inner:
		return matches
	case plan.Semi:
		return min(matches, left.rows, left.rows*right.rows/min(leftValues, mostValues))
	case plan.Anti:
		return left.rows * otherShare
	case plan.Full:
		return max(matches, left.rows, right.rows)
	default:
		return max(matches, left.rows)
	}
}

// share returns how many of the rows meet all of some conditions.
func (z *size) share(conditions []plan.Expr) float64 {
	share := 1.0
	// Bounds on one column cut its range from both ends.
	type cuts struct{ below, above float64 }
	bounded := map[*plan.Column]cuts{}
	for _, condition := range conditions {
		call := plan.CallOf(condition, plan.Less, plan.LessOrEqual, plan.Greater, plan.GreaterOrEqual)
		if call == nil {
			share *= z.shareOf(condition)
			continue
		}
		d, upper := z.domain(call.Args[0]), call.Func[0] == '<'
		at := (valueOf(call.Args[1]) - d.Least) / (d.Greatest - d.Least)
		if math.IsNaN(at) {
			share *= rangeShare
			continue
		}
		for c := range plan.Used(call.Args[0]) {
			if at = min(max(at, 0), 1); upper {
				bounded[c] = cuts{bounded[c].below, max(bounded[c].above, 1-at)}
			} else {
				bounded[c] = cuts{max(bounded[c].below, at), bounded[c].above}
			}
		}
	}
	for _, cut := range bounded {
		share *= max(1-cut.below-cut.above, leastShare)
	}
	return share
}

func (z *size) shareOf(condition plan.Expr) float64 {
	call, is := condition.(*plan.Call)
	if !is {
		return otherShare
	}
	switch call.Func {
	case plan.Equal, plan.NotDistinct, plan.In:
		each := equalShare
		if d := z.domain(call.Args[0]); d.Distinct > 0 {
			each = 1 / d.Distinct
		}
		return min(each*float64(len(call.Args)-1), 1)
	case plan.Or:
		dropped := 1.0
		for _, arg := range call.Args {
			dropped *= 1 - z.share(plan.Terms(plan.And, arg))
		}
		return 1 - dropped
	case plan.Not:
		return max(1-z.share(plan.Terms(plan.And, call.Args[0])), leastShare)
	case plan.IsNull:
		return equalShare
	case plan.NotEqual, plan.IsNotNull:
		return 1 - equalShare
	case plan.Like:
		return likeShare
	}
	return rangeShare
}

// valueOf returns a constant number or date as a [tables.Range] would have it, or else NaN.
func valueOf(e plan.Expr) float64 {
	if cast := plan.CallOf(e, plan.Cast, plan.TryCast); cast != nil {
		return valueOf(cast.Args[0])
	}
	literal, is := e.(*plan.Literal)
	if !is {
		return math.NaN()
	}
	text := fmt.Sprint(literal.Value)
	if day, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))]); err == nil {
		return float64(day.Unix() / table.SecondsPerDay)
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x
	}
	return math.NaN()
}
