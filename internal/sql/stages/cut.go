package stages

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/sql/optimize"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/render"
	"github.com/howdah-dev/howdah/internal/sql/tables"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/terminal"
)

// Options are what a plan is cut with.
type Options struct {
	Sizes *optimize.Sizes
	Input func(*plan.Table) *tables.Input
	// BroadcastBytes is the largest side of a join with keys that is copied.
	BroadcastBytes int64
	// Up to SortBytes are sorted by one task, which saves taking a sample.
	SortBytes int64
	// Writing is set if the rows go to files, of about FileBytes.
	Writing   *tables.Writing
	FileBytes int64
}

type cutter struct {
	Options
	*Plan
	shared map[*plan.Shared]*flow
}

// A flow is an operator's rows. It stands for them as the input of a node.
type flow struct {
	op      int
	columns []*plan.Column
	single  bool           // one task has them all
	hashed  []*plan.Column // or else one has all that agree in these
}

func (f *flow) Output() []*plan.Column { return f.columns }

// together reports whether rows that agree in some keys are in one task.
func (f *flow) together(keys []plan.Expr) bool {
	return f.single || len(f.hashed) > 0 && !slices.ContainsFunc(f.hashed, func(c *plan.Column) bool { return !slices.Contains(keys, plan.Expr(c)) })
}

// Up to maxFirstRows are sent to the client one by one, so that it can stop the query when it has enough.
const maxFirstRows = 10_000

// Cut makes the operators of a plan that [optimize.Distribute] has prepared.
func Cut(query plan.Node, options Options) *Plan {
	c := &cutter{options, &Plan{Files: map[int][]storage.Info{}, unsplit: map[int]string{}}, map[*plan.Shared]*flow{}}
	if limit, is := query.(*plan.Limit); is && options.Writing == nil && !plan.IsOrdered(limit) && limit.Count > 0 && rowsNeeded(limit) <= maxFirstRows {
		c.FirstRows, c.Skip = rowsNeeded(limit), limit.Offset
		c.apply(&plan.Limit{Input: c.cut(limit.Input), Count: c.FirstRows})
	} else if rows := c.cut(query); options.Writing != nil {
		c.pack(rows, plan.IsOrdered(query))
	}
	c.Graph.Writing = options.Writing
	return c.Plan
}

// gap marks the place of an input in SQL, which has no NUL of its own.
const gap = "\x00"

// add makes an operator of a node whose leaves are flows.
func (c *cutter) add(op Op, n plan.Node, label string) *flow {
	text := render.Query(n, func(n plan.Node) string {
		if input, is := n.(*flow); is {
			return gap + fmt.Sprint(input.op) + gap
		}
		return ""
	})
	for i, piece := range strings.Split(text, gap) {
		if i%2 == 0 {
			op.SQL = append(op.SQL, piece)
		} else {
			op.Inputs = append(op.Inputs, 0)
			_, _ = fmt.Sscan(piece, &op.Inputs[i/2]) // it was written just above
		}
	}
	return c.append(op, n.Output(), label)
}

func (c *cutter) append(op Op, columns []*plan.Column, label string) *flow {
	op.Fields = render.Fields(columns)
	c.Ops, c.labels = append(c.Ops, op), append(c.labels, label)
	return &flow{op: len(c.Ops) - 1, columns: columns, single: op.Kind == Gather || op.Kind == Constant}
}

// apply runs some nodes, one above another, in the tasks of the flow below them.
func (c *cutter) apply(n plan.Node) *flow { return c.applyAs(n, describe(n)) }

func (c *cutter) applyAs(n plan.Node, label string) *flow {
	below := n
	for len(plan.Inputs(below)) > 0 {
		below = plan.Inputs(below)[0]
	}
	input, output := below.(*flow), c.add(Op{Kind: Map}, n, label)
	if output.single = input.single; plan.SetOf(input.hashed).Within(plan.SetOf(output.columns)) {
		output.hashed = input.hashed
	}
	return output
}

// over returns a node with other inputs.
func over(n plan.Node, inputs ...*flow) plan.Node {
	return plan.MapInputs(n, func(plan.Node) (input plan.Node) {
		input, inputs = inputs[0], inputs[1:]
		return input
	})
}

// gather brings rows to one task. Why says what needs them there, unless they have been reduced already.
func (c *cutter) gather(rows *flow, why string) *flow {
	if rows.single {
		return rows
	}
	rows = c.add(Op{Kind: Gather}, rows, "")
	c.unsplit[rows.op] = why
	return rows
}

func hash(keys []plan.Expr) string {
	if len(keys) == 0 {
		return ""
	}
	typed := make([]string, len(keys))
	for i, key := range keys { // since equal numbers of different types hash differently
		typed[i] = render.Cast(render.Expr(key), key.ResultType())
	}
	return "CAST(hash(" + strings.Join(typed, ", ") + ") >> 1 AS BIGINT)"
}

// shuffle brings rows that agree in some keys to one task.
func (c *cutter) shuffle(rows *flow, keys []plan.Expr, why string) *flow {
	keys = slices.DeleteFunc(slices.Clone(keys), plan.IsVolatile) // which would differ when computed again
	switch {
	case rows.together(keys):
		return rows
	case len(plan.Used(keys...)) == 0:
		return c.gather(rows, why)
	}
	rows = c.add(Op{Kind: Hash, Keys: []string{hash(keys)}}, rows, "by "+describeAll(keys))
	for _, key := range keys {
		column, is := key.(*plan.Column)
		if rows.hashed = append(rows.hashed, column); !is {
			rows.hashed = nil
			break
		}
	}
	return rows
}

func exprs(columns []*plan.Column) []plan.Expr {
	return plan.Exprs(&plan.Project{Columns: plan.Pass(columns)})
}

func (c *cutter) cache(rows *flow, name string) *flow {
	cached := c.add(Op{Kind: Cache}, rows, name)
	cached.single, cached.hashed = rows.single, rows.hashed
	return cached
}

func (c *cutter) cut(n plan.Node) *flow {
	if slices.ContainsFunc(plan.Exprs(n), plan.HasSubquery) {
		return c.whole(n, "a subquery that cannot be made a join")
	}
	switch n := n.(type) {
	case *plan.Scan:
		return c.scan(n)
	case *plan.Values:
		return c.add(Op{Kind: Constant}, n, describe(n))
	case *plan.Ref:
		if c.shared[n.Shared] == nil {
			c.shared[n.Shared] = c.cache(c.cut(n.Shared.Query), n.Shared.Name)
		}
		return c.apply(plan.Rename(c.shared[n.Shared], n.Columns))
	case *plan.Join:
		return c.join(n)
	case *plan.Aggregate:
		return c.aggregate(n, c.cut(n.Input))
	case *plan.Window:
		return c.window(n)
	case *plan.SetOp:
		return c.setOp(n)
	case *plan.Sort:
		return c.sort(n)
	case *plan.Limit:
		return c.limit(n)
	}
	return c.apply(over(n, c.cut(plan.Inputs(n)[0])))
}

// whole runs a node and its subqueries in one task. Their parts that are not correlated are cut as usual.
func (c *cutter) whole(n plan.Node, why string) *flow {
	var part func(plan.Node) plan.Node
	part = func(child plan.Node) plan.Node {
		if len(plan.Correlated(child)) > 0 {
			return plan.MapChildren(child, part)
		}
		return c.cut(child)
	}
	rows := c.add(Op{Kind: Gather}, plan.MapChildren(n, part), describe(n))
	c.unsplit[rows.op] = why
	return rows
}

func (c *cutter) scan(n *plan.Scan) *flow {
	input := c.Input(n.Table)
	files, bytes := input.Size()
	label := fmt.Sprintf("scan %s (%s): %s, %s", n.Table.Name, describeAll(exprs(n.Columns)), terminal.Count(files, "file"), describeBytes(bytes))
	if len(n.Table.PartitionColumns) > 0 {
		label += fmt.Sprintf(", %d of %s", len(input.Partitions), terminal.Count(len(n.Table.Partitions), "partition"))
	}
	var parts []*flow
	for _, part := range input.Parts(n) {
		rows := c.append(Op{Kind: Scan, Reading: &part.Reading, RowsPerByte: c.Sizes.Rows(n) / float64(bytes+1)}, n.Columns, label)
		parts, c.Files[rows.op], label = append(parts, rows), part.Files, "scan more of its files, in another format"
	}
	return c.union(parts)
}

// union takes flows that have the same columns.
func (c *cutter) union(parts []*flow) *flow {
	if len(parts) == 1 {
		return parts[0]
	}
	op := Op{Kind: Union}
	for _, part := range parts {
		op.Inputs = append(op.Inputs, part.op)
	}
	return c.append(op, parts[0].columns, "union")
}

func distinct(rows *flow) *plan.Aggregate {
	return &plan.Aggregate{Input: rows, Keys: plan.Pass(rows.columns)}
}

func (c *cutter) setOp(n *plan.SetOp) *flow {
	var inputs []*flow
	op := Op{Kind: Hash}
	for _, input := range n.Inputs {
		rows := c.apply(plan.Rename(c.cut(input), n.Columns))
		if n.Kind != plan.Union && !n.All {
			rows = c.applyAs(distinct(rows), "distinct, partial")
		}
		inputs, op.Keys = append(inputs, rows), append(op.Keys, hash(exprs(n.Columns)))
	}
	if n.Kind != plan.Union {
		return c.add(op, over(n, inputs...), describe(n)+", by all columns")
	}
	rows := c.union(inputs)
	if n.All {
		return rows
	}
	return c.aggregate(distinct(rows), rows)
}

// window shuffles once for each set of calls that share a key.
func (c *cutter) window(n *plan.Window) *flow {
	rows := c.cut(n.Input)
	calls := slices.Clone(n.Calls)
	slices.SortStableFunc(calls, func(a, b plan.WindowCall) int { // those with none last, since they leave one task
		return int(uint8(len(a.PartitionBy)-1)) - int(uint8(len(b.PartitionBy)-1))
	})
	for len(calls) > 0 {
		keys := calls[0].PartitionBy
		rows = c.shuffle(rows, keys, "a window with no PARTITION BY")
		step := &plan.Window{Input: rows}
		calls = slices.DeleteFunc(calls, func(call plan.WindowCall) bool {
			lacks := func(key plan.Expr) bool {
				return !plan.IsVolatile(key) && !slices.ContainsFunc(call.PartitionBy, func(e plan.Expr) bool { return plan.Same(e, key) })
			}
			if slices.ContainsFunc(keys, lacks) {
				return false
			}
			step.Calls = append(step.Calls, call)
			return true
		})
		rows = c.apply(step)
	}
	return c.only(rows, n.Output())
}

func (c *cutter) only(rows *flow, columns []*plan.Column) *flow {
	if slices.Equal(rows.columns, columns) {
		return rows
	}
	return c.apply(plan.Only(rows, columns))
}

func (c *cutter) sort(n *plan.Sort) *flow {
	rows := c.cut(n.Input)
	if rows.single || c.Sizes.Bytes(n) <= float64(c.SortBytes) || slices.ContainsFunc(plan.Exprs(n), plan.IsVolatile) {
		return c.apply(over(n, c.gather(rows, "")))
	}
	var terms []string
	for _, key := range n.Keys {
		terms = append(terms, render.Expr(key.Expr), "'"+render.Direction(key)+"'")
	}
	// The last term makes it a BLOB, which a short key would not be.
	op := Op{Kind: Range, Keys: []string{"create_sort_key(" + strings.Join(terms, ", ") + ", '', 'ASC NULLS LAST')"}}
	return c.apply(over(n, c.add(op, c.cache(rows, "the rows to sort"), "by ranges of "+describeAll(plan.Exprs(n)))))
}

// rowsNeeded returns how many of its input's rows a limit reads.
func rowsNeeded(n *plan.Limit) int64 {
	if n.Count < 0 || n.Count > math.MaxInt64/4-n.Offset {
		return math.MaxInt64
	}
	return n.Count + n.Offset
}

// limit has each task keep no more rows than the limit could need.
func (c *cutter) limit(n *plan.Limit) *flow {
	var above []plan.Node
	input := n.Input
	for project, is := input.(*plan.Project); is && !slices.ContainsFunc(plan.Exprs(project), plan.HasSubquery); project, is = input.(*plan.Project) {
		above, input = append(above, project), project.Input
	}
	sort, sorted := input.(*plan.Sort)
	if sorted = sorted && !slices.ContainsFunc(plan.Exprs(sort), plan.IsVolatile); sorted {
		above, input = append(above, sort), sort.Input
	}
	rows, why := c.cut(input), "an OFFSET with no LIMIT"
	if needed := rowsNeeded(n); needed < math.MaxInt64 && !rows.single {
		partial := &plan.Limit{Input: rows, Count: needed}
		if sorted {
			partial.Input = over(sort, rows)
		}
		rows, why = c.applyAs(partial, describe(partial)+", partial"), ""
	}
	rows = c.gather(rows, why)
	for _, step := range slices.Backward(above) {
		rows = c.apply(over(step, rows))
	}
	return c.apply(over(n, rows))
}

// pack gives each task that writes enough rows for large files, with those of a partition one after another.
func (c *cutter) pack(rows *flow, ordered bool) {
	project, sort := &plan.Project{Input: rows}, new(plan.Sort)
	for i, column := range rows.columns {
		if i < len(c.Writing.Columns) {
			field := c.Writing.Columns[i]
			project.Columns = append(project.Columns, plan.Assignment{Column: plan.NewColumn(field.Name, field.Type), Expr: column})
			continue
		}
		// NULL, its name in a folder and the empty string are one partition.
		const spelled = "coalesce(nullif(CAST($1 AS VARCHAR), '" + format.NullPartition + "'), '')"
		text := plan.NewColumn(column.Name, plan.Of(plan.String))
		project.Columns = append(project.Columns, plan.Assignment{Column: text, Expr: plan.NewCall(spelled, text.Type, column)})
		sort.Keys = append(sort.Keys, plan.SortKey{Expr: text})
	}
	keys := plan.Exprs(sort)
	rows = c.add(Op{Kind: Pack, Keys: []string{hash(keys)}, TaskBytes: c.FileBytes}, c.apply(project), "into large files")
	if sort.Input = rows; len(keys) == 0 {
		return
	}
	if ordered {
		place := plan.NewColumn("place", plan.Of(plan.BigInt))
		sort.Input = &plan.Window{Input: rows, Calls: []plan.WindowCall{{AggregateCall: plan.AggregateCall{Column: place, Func: "row_number"}}}}
		sort.Keys = append(sort.Keys, plan.SortKey{Expr: place})
	}
	c.applyAs(plan.Only(sort, rows.columns), "sort by "+describeAll(keys))
}
