package plan

import "slices"

// Inputs returns the nodes that n reads, leaving out subqueries and what is shared.
func Inputs(n Node) (inputs []Node) {
	MapInputs(n, func(input Node) Node {
		inputs = append(inputs, input)
		return input
	})
	return inputs
}

func mapped[T any](items []T, f func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = f(items[i])
	}
	return items
}

// MapInputs returns n with each input replaced by what f makes of it.
func MapInputs(n Node, f func(Node) Node) Node {
	switch n := n.(type) {
	case *Filter:
		return &Filter{f(n.Input), n.Condition}
	case *Project:
		return &Project{f(n.Input), n.Columns}
	case *Join:
		return &Join{n.Kind, f(n.Left), f(n.Right), n.Condition, n.Optional}
	case *Aggregate:
		return &Aggregate{f(n.Input), n.Keys, n.Calls, n.Sets, n.Groupings}
	case *Window:
		return &Window{f(n.Input), n.Calls}
	case *SetOp:
		return &SetOp{n.Kind, n.All, mapped(n.Inputs, f), n.Columns}
	case *Sort:
		return &Sort{f(n.Input), n.Keys}
	case *Limit:
		return &Limit{f(n.Input), n.Count, n.Offset}
	case *Unnest:
		return &Unnest{f(n.Input), n.Array, n.Element, n.Position, n.Outer}
	}
	return n
}

// MapExprs returns n with each of its own expressions replaced by what f makes of it.
func MapExprs(n Node, f func(Expr) Expr) Node {
	return rewrite(n, f, func(c *Column) *Column { return c })
}

// rewrite replaces a node's expressions, and the columns that it assigns to or makes.
func rewrite(n Node, f func(Expr) Expr, column func(*Column) *Column) Node {
	optional := func(e Expr) Expr {
		if e == nil {
			return nil
		}
		return f(e)
	}
	assignment := func(a Assignment) Assignment { return Assignment{column(a.Column), f(a.Expr)} }
	key := func(k SortKey) SortKey { return SortKey{f(k.Expr), k.Descending, k.NullsFirst} }
	call := func(c AggregateCall) AggregateCall {
		return AggregateCall{column(c.Column), c.Func, mapped(c.Args, f), c.Distinct, optional(c.Filter), mapped(c.OrderBy, key)}
	}
	switch n := n.(type) {
	case *Scan:
		return &Scan{n.Table, mapped(n.Columns, column), n.Fields}
	case *Ref:
		return &Ref{n.Shared, mapped(n.Columns, column)}
	case *Values:
		return &Values{mapped(n.Columns, column), mapped(n.Rows, func(row []Expr) []Expr { return mapped(row, f) })}
	case *Filter:
		return &Filter{n.Input, f(n.Condition)}
	case *Project:
		return &Project{n.Input, mapped(n.Columns, assignment)}
	case *Join:
		return &Join{n.Kind, n.Left, n.Right, optional(n.Condition), n.Optional}
	case *Aggregate:
		groupings := mapped(n.Groupings, func(g Grouping) Grouping { return Grouping{column(g.Column), g.Keys} })
		return &Aggregate{n.Input, mapped(n.Keys, assignment), mapped(n.Calls, call), n.Sets, groupings}
	case *Window:
		return &Window{n.Input, mapped(n.Calls, func(c WindowCall) WindowCall {
			return WindowCall{call(c.AggregateCall), c.IgnoreNulls, mapped(c.PartitionBy, f), c.Frame}
		})}
	case *SetOp:
		return &SetOp{n.Kind, n.All, n.Inputs, mapped(n.Columns, column)}
	case *Sort:
		return &Sort{n.Input, mapped(n.Keys, key)}
	case *Unnest:
		position := n.Position
		if position != nil {
			position = column(position)
		}
		return &Unnest{n.Input, f(n.Array), column(n.Element), position, n.Outer}
	}
	return n
}

// Exprs returns a node's own expressions.
func Exprs(n Node) (exprs []Expr) {
	MapExprs(n, func(e Expr) Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// Args returns the expressions directly within e, leaving out those of a subquery's own plan.
func Args(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *Subquery:
		return e.Operands
	}
	return nil
}

// MapArgs returns e with each of its [Args] replaced by what f makes of it.
func MapArgs(e Expr, f func(Expr) Expr) Expr {
	switch e := e.(type) {
	case *Call:
		return &Call{e.Func, mapped(e.Args, f), e.Type, e.Volatile}
	case *Subquery:
		return &Subquery{e.Kind, e.Query, mapped(e.Operands, f)}
	}
	return e
}

// Contains reports whether e or any expression within it matches.
func Contains(e Expr, match func(Expr) bool) bool {
	return match(e) || slices.ContainsFunc(Args(e), func(arg Expr) bool { return Contains(arg, match) })
}

// MapSubqueries returns n with the plan of each subquery in its expressions replaced by what f makes of it.
func MapSubqueries(n Node, f func(Node) Node) Node {
	if !slices.ContainsFunc(Exprs(n), HasSubquery) {
		return n
	}
	var visit func(Expr) Expr
	visit = func(e Expr) Expr {
		e = MapArgs(e, visit)
		if s, ok := e.(*Subquery); ok {
			s.Query = f(s.Query)
		}
		return e
	}
	return MapExprs(n, visit)
}

// MapChildren is [MapInputs] and [MapSubqueries] together.
func MapChildren(n Node, f func(Node) Node) Node { return MapSubqueries(MapInputs(n, f), f) }

// Walk visits n and every node that it reads, in subqueries too, and what is shared once.
func Walk(n Node, visit func(Node)) {
	seen := map[*Shared]bool{}
	var walk func(Node) Node
	walk = func(n Node) Node {
		visit(n)
		if ref, ok := n.(*Ref); ok && !seen[ref.Shared] {
			seen[ref.Shared] = true
			walk(ref.Shared.Query)
		}
		MapChildren(n, walk)
		return n
	}
	walk(n)
}

// Transform replaces every node that [Walk] visits, inputs first, by what f makes of it.
func Transform(n Node, f func(Node) Node) Node {
	done := map[*Shared]*Shared{}
	var visit func(Node) Node
	visit = func(n Node) Node {
		if ref, ok := n.(*Ref); ok {
			if done[ref.Shared] == nil {
				done[ref.Shared] = &Shared{ref.Shared.Name, visit(ref.Shared.Query)}
			}
			return f(&Ref{done[ref.Shared], ref.Columns})
		}
		return f(MapChildren(n, visit))
	}
	return visit(n)
}

// Clone returns a copy of a plan that is not correlated, with columns of its own.
func Clone(n Node) Node {
	copies := map[*Column]*Column{}
	column := func(c *Column) *Column {
		if copies[c] == nil {
			copies[c] = NewColumn(c.Name, c.Type)
		}
		return copies[c]
	}
	var expr func(Expr) Expr
	expr = func(e Expr) Expr {
		if c, ok := e.(*Column); ok {
			return column(c)
		}
		return MapArgs(e, expr)
	}
	var node func(Node) Node
	node = func(n Node) Node { return rewrite(MapChildren(n, node), expr, column) }
	return node(n)
}
