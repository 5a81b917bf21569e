package bind

import (
	"fmt"
	"maps"
	"slices"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

// A generator is a call of a table function: an array to unnest, and the columns made of each element.
type generator struct {
	unnest  plan.Unnest
	columns []plan.Assignment
}

var generators = map[string]func(*call) *generator{
	"explode": explode, "explode_outer": explode, "posexplode": explode, "posexplode_outer": explode,
	"inline": func(c *call) *generator {
		c.checkCount(1, 1)
		if element(c.kind(0, plan.Array).ResultType()).Kind != plan.Struct {
			c.mismatch(0, "an array of structs")
		}
		return spread(c, c.args[0])
	},
	"stack":           stack,
	"json_tuple":      tuple(jsonMember),
	"parse_url_tuple": tuple(urlMember),
}

func (b *binder) generator(written *syntax.Call, outer bool, s *scope) *generator {
	generate := generators[written.Name]
	if generate == nil {
		fail(written, "unknown table function %q%s", written.Name, syntax.Suggest(written.Name, slices.Sorted(maps.Keys(generators))))
	}
	if written.Distinct || written.Filter != nil || written.Over != nil {
		fail(written, "%s is not an aggregate or window function", written.Name)
	}
	g := generate(b.arguments(written, s))
	g.unnest.Outer = g.unnest.Outer || outer
	return g
}

// generate returns a node with a table function's columns added, and names only those.
func (b *binder) generate(node plan.Node, written *syntax.Call, outer bool, s *scope) relation {
	g := b.generator(written, outer, s)
	return relation{g.over(node), fieldsOf(plan.Assigned(g.columns))}
}

func (g *generator) over(node plan.Node) plan.Node {
	kept, unnest := plan.Pass(node.Output()), g.unnest
	lift(&node, &unnest.Array)
	unnest.Input = node
	return &plan.Project{Input: &unnest, Columns: append(kept, g.columns...)}
}

func unnestOf(array plan.Expr) plan.Unnest {
	return plan.Unnest{Array: array, Element: plan.NewColumn("element", element(array.ResultType()))}
}

// spread makes a row of each struct in an array.
func spread(c *call, array plan.Expr) *generator {
	g := &generator{unnest: unnestOf(array)}
	for _, f := range g.unnest.Element.Type.Fields {
		g.columns = append(g.columns, assign(f.Name, member(c, g.unnest.Element, f.Name)))
	}
	return g
}

func explode(c *call) *generator {
	c.checkCount(1, 1)
	var g *generator
	switch c.typeOf(0).Kind {
	case plan.Map:
		g = spread(c, c.apply("map_entries", c.args[0]))
	case plan.Array:
		g = &generator{unnest: unnestOf(c.args[0])}
		g.columns = []plan.Assignment{assign("col", g.unnest.Element)}
	default:
		c.mismatch(0, "an array or a map")
	}
	g.unnest.Outer = c.Name == "explode_outer" || c.Name == "posexplode_outer"
	if c.Name == "posexplode" || c.Name == "posexplode_outer" {
		g.unnest.Position = plan.NewColumn("pos", integer)
		g.columns = slices.Insert(g.columns, 0, assign("pos", g.unnest.Position))
	}
	return g
}

// stack deals its arguments into rows.
func stack(c *call) *generator {
	c.checkCount(2, many)
	count, values := int(fixed[int64](c, 0, integer)), c.args[1:]
	if count < 1 || count > len(values) {
		fail(c, "stack can make from 1 to %d rows of these values, not %d", len(values), count)
	}
	width := (len(values) + count - 1) / count
	for len(values) < count*width {
		values = append(values, constant(nil, null))
	}
	var rows []plan.Expr
	for row := range slices.Chunk(values, width) {
		rows = append(rows, pack(c, numbered("col", 0, width), row))
	}
	return spread(c, c.apply("array", rows...))
}

// tuple makes one row, with a column for each argument after the first.
func tuple(extract func(c *call, from, key plan.Expr) plan.Expr) func(*call) *generator {
	return func(c *call) *generator {
		c.checkCount(2, many)
		g := &generator{unnest: unnestOf(c.apply("array", c.as(0, text)))}
		for i, name := range numbered("c", 0, len(c.args)-1) {
			g.columns = append(g.columns, assign(name, extract(c, g.unnest.Element, c.as(i+1, text))))
		}
		return g
	}
}

func jsonMember(_ *call, document, key plan.Expr) plan.Expr {
	return render("hive_json_member($1, $2)", text, document, key)
}

func urlMember(_ *call, url, part plan.Expr) plan.Expr {
	return render("CASE WHEN starts_with($2, 'QUERY:') THEN hive_url_parameter($1, 'QUERY', $2[7:]) ELSE hive_url_part($1, $2) END", text, url, part)
}

func numbered(prefix string, first, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(prefix, first+i)
	}
	return names
}
