package runner

import (
	"context"
	"fmt"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/optimize"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/render"
	"github.com/howdah-dev/howdah/internal/sql/stages"
	"github.com/howdah-dev/howdah/internal/sql/tables"
)

const (
	// maxNodes bounds a plan, whose rewriting takes more than linear time.
	maxNodes = 20_000
	// A broadcast side takes several times its size as a hash table.
	broadcastShare = 8
)

// A query is a plan whose files have been listed.
type query struct {
	*Runner
	plan   plan.Node
	inputs map[*plan.Table]*tables.Input // each scan has a table of its own
	small  bool
}

func (r *Runner) prepare(ctx context.Context, root plan.Node) (_ *query, err error) {
	if err := r.open(); err != nil {
		return nil, err
	}
	nodes := 0
	if plan.Walk(root, func(plan.Node) { nodes++ }); nodes > maxNodes {
		return nil, fmt.Errorf("the query has %d operators, over the limit of %d; store a part of it in a table first", nodes, maxNodes)
	}
	q := &query{Runner: r, inputs: map[*plan.Table]*tables.Input{}}
	q.plan = plan.Transform(optimize.Simplify(root), func(n plan.Node) plan.Node {
		if scan, is := n.(*plan.Scan); is {
			return &plan.Scan{Table: new(*scan.Table), Columns: scan.Columns, Fields: scan.Fields}
		}
		return n
	})
	var weight int64
	listing := tables.Listing{}
	plan.Walk(q.plan, func(n plan.Node) {
		var conditions []plan.Expr
		if filter, is := n.(*plan.Filter); is {
			n, conditions = filter.Input, plan.Terms(plan.And, filter.Condition)
		}
		if scan, is := n.(*plan.Scan); is && q.inputs[scan.Table] == nil && err == nil {
			if q.inputs[scan.Table], err = listing.List(ctx, r.db, r.config.Files, scan, conditions); err == nil {
				files, bytes := q.inputs[scan.Table].Size()
				weight += bytes + int64(files)*driver.OpenCostBytes
			}
		}
	})
	for table := range q.inputs { // only now, so that two scans of a table see the same writes
		if err == nil && table.Unchanged != nil {
			err = table.Unchanged(ctx)
		}
	}
	q.small = weight <= conf.SQLLocalMax.Get(r.config.Conf)
	return q, err
}

// runHere gives DuckDB the whole plan.
func (q *query) runHere(ctx context.Context, emit func(*batch.Column) error) (err error) {
	var releases []func()
	s := q.db.Begin(ctx)
	defer func() {
		s.End()
		for _, release := range releases {
			release()
		}
	}()
	sql := render.Query(q.plan, func(n plan.Node) (union string) {
		scan, is := n.(*plan.Scan)
		if !is {
			return ""
		}
		for i, part := range q.inputs[scan.Table].Parts(scan) {
			text, release, failure := part.Query(s, tables.Whole(ctx, q.config.Files, part.Files...), part.GuessRows())
			if releases = append(releases, release); failure != nil {
				err = failure
			}
			if i > 0 {
				union += " UNION ALL "
			}
			union += "(" + text + ")"
		}
		return union
	})
	if err != nil {
		return err
	}
	fields := render.Fields(q.plan.Output())
	rows := batch.New(fields)
	return s.Query(typed(sql, fields), rows, func() error {
		defer rows.Reset()
		return emit(rows)
	})
}

// typed returns a query whose columns have exactly their types, followed by some more.
func typed(sql string, fields []plan.Field, more ...string) string {
	var columns []string
	for _, field := range fields {
		columns = append(columns, render.Cast(field.Name, field.Type))
	}
	return render.Select(append(columns, more...)...) + " FROM (" + sql + ")"
}

func (q *query) cut(ctx context.Context, writing *tables.Writing) (*stages.Plan, error) {
	statistics := map[*plan.Table]tables.Statistics{}
	for table, input := range q.inputs {
		var err error
		if statistics[table], err = input.Statistics(ctx, q.config.Files, table); err != nil {
			return nil, err
		}
	}
	c, sizes := q.config.Conf, optimize.NewSizes(func(table *plan.Table) tables.Statistics { return statistics[table] })
	slotBytes, _ := c.SlotMemory()
	return stages.Cut(optimize.Distribute(q.plan, sizes), stages.Options{
		Sizes: sizes, Input: func(table *plan.Table) *tables.Input { return q.inputs[table] },
		BroadcastBytes: min(conf.SQLBroadcastMax.Get(c), slotBytes/broadcastShare), SortBytes: conf.JobSplitMax.Get(c) / 4,
		Writing: writing, FileBytes: max(conf.SQLFileSize.Get(c), 1),
	}), nil
}

// run has the engine run an action on a plan's last operator.
func (q *query) run(ctx context.Context, cut *stages.Plan, action driver.Action) (driver.Result, error) {
	d, err := q.engine(q.small)
	if err != nil {
		return driver.Result{}, err
	}
	if q.small {
		defer d.Close(nil)
	}
	nodes := build(&cut.Graph)
	for i, node := range nodes {
		node.Kind = cut.Label(i) // for the job's record
	}
	for i, files := range cut.Files {
		if nodes[i].Source.Files = files; len(files) == 0 {
			nodes[i].Source.Partitions = 1 // since even no rows may aggregate to one
		}
	}
	defer func() {
		for _, node := range nodes {
			if node.Cached {
				d.Uncache(node)
			}
		}
	}()
	action.Node = nodes[len(nodes)-1]
	return d.Run(ctx, action)
}
