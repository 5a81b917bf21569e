package bind

import (
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

// A field is a column with the names by which a query can reach it.
type field struct {
	database, table, name string
	column                *plan.Column
	merged                bool // by USING, so that only its qualified name finds it
}

func (f field) under(qualifier []string) bool {
	switch len(qualifier) {
	case 0:
		return !f.merged
	case 1:
		return qualifier[0] == f.table
	}
	return len(qualifier) == 2 && qualifier[0] == f.database && qualifier[1] == f.table
}

// A relation is a plan whose columns have names.
type relation struct {
	node   plan.Node
	fields []field
}

func relationOf(node plan.Node) relation { return relation{node, fieldsOf(node.Output())} }

func fieldsOf(columns []*plan.Column) []field {
	return each(columns, func(c *plan.Column) field { return field{name: strings.ToLower(c.Name), column: c} })
}

// named gives a relation a table's name, and its columns theirs if there are any.
func (r relation) named(at syntax.Node, table string, columns []string) relation {
	if len(columns) > 0 && len(columns) != len(r.fields) {
		fail(at, "%s has %d columns, but %d names are given for them", table, len(r.fields), len(columns))
	}
	fields := make([]field, len(r.fields))
	for i, f := range r.fields {
		if fields[i] = (field{table: table, name: f.name, column: f.column}); len(columns) > 0 {
			fields[i].name = columns[i]
		}
	}
	return relation{r.node, fields}
}

func (r relation) aliased(alias syntax.Alias) relation {
	if alias.Text == "" && len(alias.Columns) == 0 {
		return r
	}
	return r.named(alias, alias.Text, texts(alias.Columns))
}

// A scope is what one clause may refer to.
type scope struct {
	clause string // for errors
	outer  *scope // around a subquery
	fields []field
	// outputs are the select list's columns, which ORDER BY finds before fields.
	outputs []field
	// items are the select list's expressions, whose aliases stand in where no field will do.
	items    []syntax.Item
	grouping *grouping // above an aggregation
	windows  *windows  // where window functions may stand
}

// rows returns the scope of the rows before they are grouped.
func (s *scope) rows(clause string) *scope {
	return &scope{clause: clause, outer: s.outer, fields: s.fields}
}

// find returns the column that a dotted name starts with, and the names of struct fields after it.
func find(at syntax.Node, fields []field, parts []string) (*plan.Column, []string) {
	for n := min(2, len(parts)-1); n >= 0; n-- {
		var found *field
		for i, f := range fields {
			if f.name != parts[n] || !f.under(parts[:n]) {
				continue
			}
			if found != nil && found.column != f.column {
				hint := "give the columns different names"
				if found.table != f.table && found.table != "" && f.table != "" {
					hint = "write " + found.table + "." + f.name + " or " + f.table + "." + f.name
				}
				fail(at, "the column %q is ambiguous; %s", strings.Join(parts[:n+1], "."), hint)
			}
			found = &fields[i]
		}
		if found != nil {
			return found.column, parts[n+1:]
		}
	}
	return nil, nil
}

func (b *binder) column(name *syntax.Column, from *scope) plan.Expr {
	for s := from; s != nil; s = s.outer {
		if output, _ := find(name, s.outputs, name.Parts[:1]); output != nil && len(name.Parts) == 1 {
			return output
		}
		column, members := find(name, s.fields, name.Parts)
		if column != nil {
			if e := s.grouped(name, column, members); e != nil {
				return e
			}
		}
		if e := b.alias(name, s); e != nil {
			return e
		}
		if column != nil {
			fail(name, "%q is neither in GROUP BY nor inside an aggregate function", strings.Join(name.Parts, "."))
		}
	}
	written := strings.Join(name.Parts, ".")
	fail(name, "unknown column %q%s", written, syntax.Suggest(written, from.names(len(name.Parts) > 1)))
	return nil
}

// grouped returns a column, or a field within it, as this scope sees it, or nil if grouping has hidden it.
func (s *scope) grouped(at syntax.Node, column *plan.Column, members []string) plan.Expr {
	var e plan.Expr = column
	visible := s.grouping == nil
	for i := 0; ; i++ {
		if key := s.grouping.keyFor(e); !visible && key != nil {
			e, visible = key, true
		}
		if i == len(members) {
			break
		}
		e = member(at, e, members[i])
	}
	if !visible {
		return nil
	}
	return e
}

// alias binds the item of the select list that has a name, if there is one.
func (b *binder) alias(name *syntax.Column, s *scope) plan.Expr {
	i := slices.IndexFunc(s.items, func(item syntax.Item) bool {
		return len(item.Aliases) == 1 && item.Aliases[0].Text == name.Parts[0]
	})
	if i < 0 {
		return nil
	}
	inner := *s
	inner.items, inner.outputs = nil, nil
	e := b.expr(s.items[i].Expr, &inner)
	if plan.IsVolatile(e) {
		fail(name, "%q is random, so %s cannot use it here; select it in a subquery", name.Parts[0], s.clause)
	}
	for _, part := range name.Parts[1:] {
		e = member(name, e, part)
	}
	return e
}

func (s *scope) names(qualified bool) []string {
	var names []string
	for ; s != nil; s = s.outer {
		for _, f := range slices.Concat(s.outputs, s.fields) {
			if qualified && f.table != "" {
				names = append(names, f.table+"."+f.name)
			} else {
				names = append(names, f.name)
			}
		}
	}
	return names
}

func (s *scope) expand(star *syntax.Star) []field {
	fields := slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool { return !f.under(star.Qualifier) })
	if len(fields) > 0 {
		return fields
	}
	if len(star.Qualifier) == 0 {
		fail(star, "* needs a table in FROM")
	}
	table := strings.Join(star.Qualifier, ".")
	fail(star, "unknown table %q%s", table, syntax.Suggest(table, each(s.fields, func(f field) string { return f.table })))
	return nil
}
