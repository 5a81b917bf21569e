package syntax

import "strings"

var joinPhrases = []struct {
	phrases []string
	kind    JoinKind
}{
	{[]string{"join", "inner join", "cross join"}, InnerJoin},
	{[]string{"left join", "left outer join"}, LeftJoin},
	{[]string{"right join", "right outer join"}, RightJoin},
	{[]string{"full join", "full outer join"}, FullJoin},
	{[]string{"left semi join", "semi join"}, SemiJoin},
	{[]string{"left anti join", "anti join"}, AntiJoin},
}

// from reads joins from the left. As in Hive, a comma binds no looser than JOIN.
func (p *parser) from() Table {
	defer p.restore(p.depth)
	for left := p.table(); ; p.deeper() {
		if at := p.pos(); p.accept("lateral view") {
			left = p.lateralView(at, left)
		} else if join := p.join(left); join != nil {
			left = join
		} else {
			return left
		}
	}
}

func (p *parser) join(left Table) *Join {
	join := &Join{Pos: p.pos(), Left: left}
	found := p.accept(",")
	join.Natural = !found && p.accept("natural")
	for _, kind := range joinPhrases {
		if !found && p.accept(kind.phrases...) {
			found, join.Kind = true, kind.kind
		}
	}
	if !found {
		if join.Natural {
			p.expected("JOIN")
		}
		return nil
	}
	join.Right = p.table()
	if join.Natural {
		return join
	}
	if join.On = p.exprAfter("on"); join.On == nil && p.accept("using") {
		join.Using = parenthesized(p, p.name)
	}
	return join
}

func (p *parser) lateralView(at Pos, input Table) Table {
	view := &LateralView{Pos: at, Input: input, Outer: p.accept("outer"), Call: p.call()}
	if !p.at("as") {
		view.Alias.Name = p.name()
	}
	if p.accept("as") {
		view.Alias.Columns = commas(p, p.name)
	}
	return view
}

func (p *parser) table() Table {
	defer p.restore(p.depth)
	p.deeper()
	p.refuse("; use LATERAL VIEW, or a subquery in WHERE", "lateral")
	switch t := p.peek(0); {
	case p.atSubquery():
		return &Derived{t.Pos, p.subquery(), p.alias()}
	case p.accept("("):
		joined := p.from()
		p.expect(")")
		return joined
	case p.accept("values"):
		return &Derived{t.Pos, &Query{Pos: t.Pos, Body: p.values(t.Pos)}, p.alias()}
	case t.kind == stringToken:
		return &PathRef{t.Pos, "", p.text(), p.alias()}
	case !t.isName():
		p.expected("a table")
	case p.peek(1).is("("):
		return &LateralView{Pos: t.Pos, Call: p.call(), Alias: p.alias()}
	case p.peek(1).is(".") && p.peek(2).kind == quotedToken && strings.ContainsAny(p.peek(2).text, "/."):
		path := p.peek(2).text
		p.next += 3
		return &PathRef{t.Pos, strings.ToLower(t.text), path, p.alias()}
	}
	ref := &TableRef{p.tableName(), p.alias()}
	p.refuse("; use WHERE rand() < fraction", "tablesample")
	return ref
}
