package syntax

import (
	"cmp"
	"slices"
	"strings"
)

var extractFields = map[string]string{"week": "weekofyear", "dow": "dayofweek", "doy": "dayofyear"}

func (p *parser) call() *Call {
	name := p.anyName()
	c := call(name.Pos, name.Text)
	p.expect("(")
	switch {
	case p.at(")"):
	case c.Name == "extract":
		field := p.anyName()
		p.expect("from")
		c.Name, c.Args = cmp.Or(extractFields[field.Text], field.Text), []Expr{p.expr()}
		if !intervalUnits[field.Text] && !wordSet("quarter dayofweek dayofyear")[c.Name] {
			p.failAt(field.Pos, "EXTRACT of %s is not supported", field.Text)
		}
	case c.Name == "trim":
		p.trim(c)
	case c.Name == "position":
		c.Args = []Expr{p.binary(0)}
		p.accept("in", ",")
		c.Args = append(c.Args, p.exprs()...)
	default:
		c.Distinct = !p.accept("all") && p.accept("distinct")
		c.Args = p.exprs()
		for _, word := range []string{"from", "for"} {
			if strings.HasPrefix(c.Name, "substr") && p.accept(word) {
				c.Args = append(c.Args, p.expr())
			}
		}
		c.IgnoreNulls = !p.accept("respect nulls") && p.accept("ignore nulls")
	}
	p.expect(")")
	p.refuse("", "within group")
	if p.accept("filter ( where") {
		c.Filter = p.expr()
		p.expect(")")
	}
	c.IgnoreNulls = !p.accept("respect nulls") && p.accept("ignore nulls") || c.IgnoreNulls
	if p.accept("over") {
		c.Over = p.window()
	}
	return c
}

var trimSides = map[string]string{"leading": "ltrim", "trailing": "rtrim", "both": "trim"}

// trim reads TRIM([LEADING | TRAILING | BOTH] [characters] FROM text) as a call with the text first.
func (p *parser) trim(c *Call) {
	if t := p.peek(0); t.kind == wordToken && trimSides[t.text] != "" && !p.peek(1).is(")") {
		c.Name = trimSides[p.take().text]
	}
	if !p.at("from") {
		c.Args = p.exprs()
	}
	if text := p.exprAfter("from"); text != nil {
		c.Args = slices.Insert(c.Args, 0, text)
	}
}

func (p *parser) window() *Window {
	w := &Window{Pos: p.pos()}
	if !p.accept("(") {
		w.Base = p.name().Text
		return w
	}
	if p.peek(0).isName() && !p.peek(1).is("by") && !p.at("rows") && !p.at("range") {
		w.Base = p.name().Text
	}
	if p.accept("partition by", "distribute by") {
		w.PartitionBy = p.exprs()
	}
	if p.accept("order by", "sort by") {
		w.OrderBy = commas(p, p.order)
	}
	if isRange := p.at("range"); p.accept("rows", "range") {
		between := p.accept("between")
		w.Frame = &Frame{Range: isRange, Start: p.bound(), End: Bound{Kind: CurrentRow}}
		if between {
			p.expect("and")
			w.Frame.End = p.bound()
		}
	}
	p.expect(")")
	return w
}

func (p *parser) bound() Bound {
	switch {
	case p.accept("unbounded preceding"):
		return Bound{Kind: UnboundedPreceding}
	case p.accept("unbounded following"):
		return Bound{Kind: UnboundedFollowing}
	case p.accept("current row"):
		return Bound{Kind: CurrentRow}
	}
	offset := p.binary(0)
	if p.accept("following") {
		return Bound{Following, offset}
	}
	p.expect("preceding")
	return Bound{Preceding, offset}
}
