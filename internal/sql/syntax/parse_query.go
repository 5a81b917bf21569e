package syntax

import (
	"slices"
	"strings"
)

func (t token) startsQuery() bool {
	return t.is("select") || t.is("with") || t.is("from") || t.is("values")
}

// atSubquery reports whether the next parentheses hold a query. After "((SELECT ...)"
// that depends on what follows: UNION continues a query, but + or JOIN does not.
func (p *parser) atSubquery() bool {
	opened := 0
	for opened <= MaxDepth && p.peek(opened).is("(") {
		opened++
	}
	if opened == 0 || !p.peek(opened).startsQuery() {
		return false
	}
	for ahead, depth := opened, opened; opened > 1 && p.peek(ahead).kind != endToken; ahead++ {
		if p.peek(ahead).is("(") {
			depth++
		} else if p.peek(ahead).is(")") {
			if depth--; depth < opened {
				opened = depth
				if !slices.ContainsFunc(queryContinuations, p.peek(ahead+1).is) {
					return false
				}
			}
		}
	}
	return true
}

var queryContinuations = []string{")", "union", "intersect", "except", "minus", "order", "limit"}

func (p *parser) subquery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

func (p *parser) query() *Query {
	defer p.restore(p.depth)
	p.deeper()
	return p.queryAfter(p.pos(), p.with(), nil)
}

func (p *parser) with() []CTE {
	if !p.accept("with") {
		return nil
	}
	if p.at("recursive") && !p.peek(1).is("as") {
		p.failAt(p.pos(), "WITH RECURSIVE is not supported")
	}
	return commas(p, func() CTE {
		cte := CTE{Name: p.name()}
		if p.at("(") {
			cte.Columns = parenthesized(p, p.name)
		}
		p.expect("as")
		cte.Query = p.subquery()
		return cte
	})
}

// queryAfter reads the rest of a query whose WITH, and perhaps FROM, came first.
func (p *parser) queryAfter(at Pos, with []CTE, from Table) *Query {
	q := &Query{Pos: at, With: with, Body: p.setOperation(from, "union", "except", "minus")}
	if p.accept("order by") {
		q.OrderBy = commas(p, p.order)
	}
	if p.accept("cluster by") {
		q.DistributeBy = p.exprs()
		for _, e := range q.DistributeBy {
			q.SortBy = append(q.SortBy, Order{Expr: e, NullsFirst: true})
		}
	} else {
		if p.accept("distribute by") {
			q.DistributeBy = p.exprs()
		}
		if p.accept("sort by") {
			q.SortBy = commas(p, p.order)
		}
	}
	if p.accept("limit") && !p.accept("all") {
		if q.Limit = new(p.count()); p.accept(",") {
			q.Offset, *q.Limit = *q.Limit, p.count()
			return q
		}
	}
	if p.accept("offset") {
		q.Offset = p.count()
	}
	return q
}

func (p *parser) order() Order {
	o := Order{Expr: p.expr(), Descending: !p.accept("asc") && p.accept("desc")}
	o.NullsFirst = p.accept("nulls first") || !p.accept("nulls last") && !o.Descending
	return o
}

// setOperation reads queries joined by the operators. INTERSECT binds tighter than the others.
func (p *parser) setOperation(from Table, operators ...string) Body {
	defer p.restore(p.depth)
	operand := func(from Table) Body {
		if operators[0] == "intersect" {
			return p.simpleQuery(from)
		}
		return p.setOperation(from, "intersect")
	}
	left := operand(from)
	var last *SetOperation
	for slices.ContainsFunc(operators, p.at) {
		t := p.take()
		op, all := strings.Replace(t.text, "minus", "except", 1), !p.accept("distinct") && p.accept("all")
		if last == nil || last.Op != op || last.All != all {
			p.deeper()
			last = &SetOperation{t.Pos, op, all, []Body{left}}
			left = last
		}
		last.Inputs = append(last.Inputs, operand(nil))
	}
	return left
}

func (p *parser) simpleQuery(from Table) Body {
	switch at := p.pos(); {
	case from != nil:
	case p.at("("):
		return p.subquery()
	case p.accept("values"):
		return p.values(at)
	case p.accept("from"):
		from = p.from()
	}
	return p.selectBody(from)
}

func (p *parser) values(at Pos) *Values {
	return &Values{at, commas(p, func() []Expr {
		if p.at("(") {
			return parenthesized(p, p.expr)
		}
		return []Expr{p.expr()}
	})}
}

func (p *parser) selectBody(from Table) *Select {
	s := &Select{Pos: p.pos(), From: from}
	p.expect("select")
	p.refuse("; run the script with \"howdah streaming\"", "transform (")
	s.Distinct = !p.accept("all") && p.accept("distinct")
	s.Items = commas(p, p.item)
	if from == nil && p.accept("from") {
		s.From = p.from()
	}
	s.Where = p.exprAfter("where")
	if p.accept("group") {
		p.expect("by")
		s.GroupBy = p.groupBy()
	}
	s.Having = p.exprAfter("having")
	if p.accept("window") {
		s.Windows = commas(p, func() NamedWindow {
			name := p.name()
			p.expect("as")
			return NamedWindow{name, p.window()}
		})
	}
	s.Qualify = p.exprAfter("qualify")
	return s
}

func (p *parser) item() Item {
	item := Item{Expr: p.expr()}
	if p.at("as (") {
		p.next++
		item.Aliases = parenthesized(p, p.name)
	} else if alias := p.aliasName(); alias.Text != "" {
		item.Aliases = []Name{alias}
	}
	return item
}

func (p *parser) aliasName() Name {
	if p.accept("as") {
		if p.peek(0).kind == stringToken {
			p.expected("a name (quotes make a string; a name takes `backticks`)")
		}
		return p.name()
	}
	if t := p.peek(0); t.isName() && (t.kind != wordToken || !clauseWords[t.text]) {
		return p.name()
	}
	return Name{}
}

func (p *parser) alias() Alias {
	alias := Alias{Name: p.aliasName()}
	if alias.Text != "" && p.at("(") {
		alias.Columns = parenthesized(p, p.name)
	}
	return alias
}

func (p *parser) groupBy() []Grouping {
	items := commas(p, p.grouping)
	whole := Grouping{Kind: Keys}
	switch at := p.pos(); {
	case p.accept("with rollup"):
		whole.Kind = Rollup
	case p.accept("with cube"):
		whole.Kind = Cube
	case !p.at("grouping sets"):
		return items
	case slices.ContainsFunc(items, func(g Grouping) bool { return g.Kind != Sets || len(g.Lists) != 1 }):
		p.failAt(at, "only plain keys may stand before GROUPING SETS")
	}
	for _, item := range items {
		if item.Kind != Sets || len(item.Lists) != 1 {
			p.failAt(p.pos(), "only plain keys may stand before WITH ROLLUP and WITH CUBE")
		}
		whole.Lists = append(whole.Lists, item.Lists...)
	}
	if whole.Kind == Keys {
		return []Grouping{whole, p.grouping()}
	}
	return []Grouping{whole}
}

func (p *parser) grouping() Grouping {
	kind := Sets
	switch {
	case p.accept("rollup ("):
		kind = Rollup
	case p.accept("cube ("):
		kind = Cube
	case !p.accept("grouping sets ("):
		return Grouping{Sets, [][]Expr{p.groupingList()}}
	}
	lists := commas(p, p.groupingList)
	p.expect(")")
	return Grouping{kind, lists}
}

func (p *parser) groupingList() []Expr {
	if p.accept("( )") {
		return nil
	}
	bracketed := p.at("(")
	e := p.expr()
	if list, ok := e.(*Call); ok && bracketed && list.Name == "struct" {
		return list.Args
	}
	return []Expr{e}
}
