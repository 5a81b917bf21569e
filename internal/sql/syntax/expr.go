package syntax

import "slices"

// An Expr is a pointer to one of the structs of this file that embed a Pos, but for [Window].
type Expr interface {
	Node
	expr()
}

// A LiteralKind says how a literal was written.
type LiteralKind int

// The kinds of literal.
const (
	NullLiteral      LiteralKind = iota
	BooleanLiteral               // Text is "true" or "false"
	NumberLiteral                // Text may have a sign, a point and an exponent
	StringLiteral                // Text has its escapes resolved
	BinaryLiteral                // X'...'; Text holds the bytes
	DateLiteral                  // DATE '...'
	TimestampLiteral             // TIMESTAMP '...'
)

// Literal is a constant.
type Literal struct {
	Pos
	Kind   LiteralKind
	Text   string
	Suffix string // of a number, in upper case: Y, S, L, F, D, BD or none
}

// Interval is INTERVAL '3' DAY and its kin. Unit is singular and in lower case, or a range such as "day to second".
type Interval struct {
	Pos
	Value Expr
	Unit  string
}

// Column is a dotted name: a column, perhaps after its table and database and before fields of a struct.
type Column struct {
	Pos
	Parts []string
}

// Star is * or table.*.
type Star struct {
	Pos
	Qualifier []string
}

// Call is a function or an operator. Operators have these names:
//
//   - - * / % div & | ^ || = <> < <= > >= <=> and or not ~ negative positive
//     like ilike rlike between in isnull isnotnull istrue isfalse []
//
// "and" and "or" take two or more arguments; "in" takes the value, then the list.
// NOT LIKE and its kin are "not" around the operator; (a, b) is "struct".
// EXTRACT(YEAR FROM x) is year(x). COUNT(*) has a [*Star] for its argument.
type Call struct {
	Pos
	Name        string
	Args        []Expr
	Distinct    bool
	IgnoreNulls bool
	Filter      Expr
	Over        *Window
}

// Field is a struct's field of something other than a column.
type Field struct {
	Pos
	Of   Expr
	Name string
}

// Cast is CAST or TRY_CAST, which mean the same.
type Cast struct {
	Pos
	Expr Expr
	Type *Type
}

// Case is CASE. Operand and Else may be nil.
type Case struct {
	Pos
	Operand, Else Expr
	When, Then    []Expr
}

// Subquery is a query as a value, EXISTS (query), or In IN (query).
type Subquery struct {
	Pos
	Query  *Query
	Exists bool
	In     Expr
}

// A Window is what follows OVER.
type Window struct {
	Pos
	Base        string // the named window that it builds on
	PartitionBy []Expr
	OrderBy     []Order
	Frame       *Frame
}

// A Frame is ROWS or RANGE with its bounds.
type Frame struct {
	Range      bool
	Start, End Bound
}

// A BoundKind places one end of a frame.
type BoundKind int

// The kinds of bound, in order.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// A Bound is one end of a frame. Only Preceding and Following have an Offset.
type Bound struct {
	Kind   BoundKind
	Offset Expr
}

func (*Literal) expr()  {}
func (*Interval) expr() {}
func (*Column) expr()   {}
func (*Star) expr()     {}
func (*Call) expr()     {}
func (*Field) expr()    {}
func (*Cast) expr()     {}
func (*Case) expr()     {}
func (*Subquery) expr() {}

// Contains reports whether test holds for an expression or any within it. It does not enter subqueries.
func Contains(e Expr, test func(Expr) bool) bool {
	var parts []Expr
	switch e := e.(type) {
	case nil:
		return false
	case *Interval:
		parts = []Expr{e.Value}
	case *Field:
		parts = []Expr{e.Of}
	case *Cast:
		parts = []Expr{e.Expr}
	case *Subquery:
		parts = []Expr{e.In}
	case *Case:
		parts = slices.Concat(e.When, e.Then, []Expr{e.Operand, e.Else})
	case *Call:
		if parts = append(slices.Clip(e.Args), e.Filter); e.Over != nil {
			parts = append(parts, e.Over.PartitionBy...)
			for _, order := range e.Over.OrderBy {
				parts = append(parts, order.Expr)
			}
		}
	}
	return test(e) || slices.ContainsFunc(parts, func(part Expr) bool { return Contains(part, test) })
}
