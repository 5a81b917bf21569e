package bind

import (
	"cmp"
	"slices"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

const maxViewDepth = 64

// A cte is a list of the common table expressions in sight, the innermost first.
type cte struct {
	shared  *plan.Shared
	columns []string
	next    *cte
}

func (b *binder) table(t syntax.Table, outer *scope) relation {
	if t == nil {
		return relation{node: &plan.Values{Rows: [][]plan.Expr{nil}}}
	}
	b.step(t)
	switch t := t.(type) {
	case *syntax.TableRef:
		return b.namedTable(t.TableName).aliased(t.Alias)
	case *syntax.PathRef:
		table, err := b.env.Resolver.Path(t.Format, t.Path)
		if err != nil {
			fail(t, "%w", err)
		}
		return relationOf(plan.NewScan(table)).aliased(t.Alias)
	case *syntax.Derived:
		return b.query(t.Query, outer).aliased(t.Alias)
	case *syntax.LateralView:
		input := b.table(t.Input, outer)
		made := b.generate(input.node, t.Call, t.Outer, &scope{clause: "LATERAL VIEW", outer: outer, fields: input.fields})
		return relation{made.node, slices.Concat(input.fields, made.aliased(t.Alias).fields)}
	}
	return b.join(t.(*syntax.Join), outer)
}

func (b *binder) namedTable(name syntax.TableName) relation {
	var ctes []string
	for c := b.ctes; c != nil && name.Database == ""; c = c.next {
		if ctes = append(ctes, c.shared.Name); c.shared.Name == name.Name {
			ref := plan.NewRef(c.shared)
			for i, column := range c.shared.Query.Output() {
				b.chars[ref.Columns[i]] = b.chars[column]
			}
			return relationOf(ref).named(name, name.Name, c.columns)
		}
	}
	name.Database = cmp.Or(name.Database, b.env.Database)
	found, err := b.env.Resolver.Table(name.Database, name.Name)
	var r relation
	switch {
	case err != nil:
		fail(name, "%w%s", err, syntax.Suggest(name.Name, ctes))
	case found.View != nil:
		r = b.view(name, found.View).named(name, name.Name, found.View.Columns)
	default:
		r = relationOf(b.unpadded(plan.NewScan(found.Table), found.Padded)).named(name, name.Name, nil)
	}
	for i := range r.fields {
		r.fields[i].database = name.Database
	}
	return r
}

func (b *binder) view(name syntax.TableName, view *View) relation {
	if slices.Contains(b.views, name.String()) {
		fail(name, "the view %s is defined by itself", name)
	}
	if len(b.views) == maxViewDepth {
		fail(name, "views are nested more than %d deep", maxViewDepth)
	}
	inner := binder{env: b.env, views: append(slices.Clip(b.views), name.String()), steps: b.steps, chars: b.chars}
	inner.env.Database = view.Database
	var r relation
	q, err := syntax.ParseQuery(view.Text)
	if err == nil {
		r, err = catch(func() relation { return inner.query(q, nil) })
	}
	if err != nil {
		fail(name, "in the view %s: %w", name, err)
	}
	b.steps = inner.steps
	return r
}

var joinKinds = map[syntax.JoinKind]plan.JoinKind{
	syntax.InnerJoin: plan.Inner, syntax.LeftJoin: plan.Left, syntax.RightJoin: plan.Right,
	syntax.FullJoin: plan.Full, syntax.SemiJoin: plan.Semi, syntax.AntiJoin: plan.Anti,
}

func (b *binder) join(j *syntax.Join, outer *scope) relation {
	left, right := b.table(j.Left, outer), b.table(j.Right, outer)
	join := &plan.Join{Kind: joinKinds[j.Kind], Left: left.node, Right: right.node}
	joined := relation{join, slices.Concat(left.fields, right.fields)}
	using := j.Using
	for _, f := range left.fields {
		if j.Natural && !f.merged && slices.ContainsFunc(right.fields, func(g field) bool { return g.name == f.name }) {
			using = append(using, syntax.Name{Pos: j.Pos, Text: f.name})
		}
	}
	if j.On != nil {
		join.Condition = b.condition(j.On, &scope{clause: "ON", outer: outer, fields: joined.fields})
	} else if len(using) > 0 {
		joined = b.joinUsing(join, left, right, using)
	}
	if join.Kind == plan.Semi || join.Kind == plan.Anti {
		return relation{join, left.fields}
	}
	return joined
}

// joinUsing sets a join's condition, and puts one column for each pair of keys before the others.
func (b *binder) joinUsing(join *plan.Join, left, right relation, using []syntax.Name) relation {
	var keys []field
	var equalities []plan.Expr
	var node plan.Node = join
	others := slices.Concat(left.fields, right.fields)
	for _, name := range using {
		reference := &syntax.Column{Pos: name.Pos, Parts: []string{name.Text}}
		l, r := b.column(reference, &scope{fields: left.fields}), b.column(reference, &scope{fields: right.fields})
		equalities = append(equalities, compare(name, plan.Equal, l, r))
		for i, f := range others {
			others[i].merged = f.merged || f.column == l || f.column == r
		}
		key := l
		switch join.Kind {
		case plan.Right:
			key = r
		case plan.Full:
			key = coalesce(name, l, r)
		}
		keys = append(keys, field{name: name.Text, column: materialize(&node, key)})
	}
	join.Condition = plan.Joined(plan.And, equalities)
	return relation{node, slices.Concat(keys, others)}
}
