package syntax

// A Query is a whole SELECT, with what may stand before and after it.
type Query struct {
	Pos
	With         []CTE
	Body         Body
	OrderBy      []Order
	SortBy       []Order // CLUSTER BY fills this and DistributeBy
	DistributeBy []Expr
	Limit        *int64
	Offset       int64
}

// A CTE is one item of WITH.
type CTE struct {
	Name    Name
	Columns []Name
	Query   *Query
}

// An Order is one key of ORDER BY. NullsFirst holds Hive's default where the text is silent.
type Order struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// A Body is a [*Select], [*SetOperation], [*Values] or a [*Query] in parentheses.
type Body interface {
	Node
	body()
}

// Select is SELECT up to its WINDOW and QUALIFY clauses.
type Select struct {
	Pos
	Distinct               bool
	Items                  []Item
	From                   Table // nil without FROM
	Where, Having, Qualify Expr
	GroupBy                []Grouping // nil without GROUP BY
	Windows                []NamedWindow
}

// An Item is one expression of the select list. Only a table function has more than one alias.
type Item struct {
	Expr    Expr
	Aliases []Name
}

// A GroupingKind says how a [Grouping] makes sets of its lists.
type GroupingKind int

// The kinds of grouping. A plain key is Sets with one list of one expression.
const (
	Sets   GroupingKind = iota // each list is a set
	Rollup                     // each prefix of the lists is one
	Cube                       // each subset of the lists is one
	Keys                       // no sets: the keys before GROUPING SETS, which fix the order of GROUPING__ID's bits
)

// A Grouping is one item of GROUP BY. The clause means the product of its items' sets.
type Grouping struct {
	Kind  GroupingKind
	Lists [][]Expr
}

// A NamedWindow is one item of the WINDOW clause.
type NamedWindow struct {
	Name   Name
	Window *Window
}

// SetOperation is a chain of queries joined by one operator.
type SetOperation struct {
	Pos
	Op     string // "union", "intersect" or "except"
	All    bool
	Inputs []Body
}

// Values is VALUES.
type Values struct {
	Pos
	Rows [][]Expr
}

// A Table is a [*TableRef], [*PathRef], [*Derived], [*Join] or [*LateralView].
type Table interface {
	Node
	table()
}

// An Alias renames a table and perhaps its columns. Its Text is empty if there is none.
type Alias struct {
	Name
	Columns []Name
}

// TableRef names a table, view or CTE. Spark's parquet.`/path` arrives as a [PathRef].
type TableRef struct {
	TableName
	Alias Alias
}

// PathRef is FROM '/path', with an empty Format, or FROM format.`/path`.
type PathRef struct {
	Pos
	Format, Path string
	Alias        Alias
}

// Derived is a query in FROM.
type Derived struct {
	Pos
	Query *Query
	Alias Alias
}

// A JoinKind says which rows a join keeps.
type JoinKind int

// The kinds of join. A comma and CROSS JOIN are InnerJoin with no condition.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	SemiJoin
	AntiJoin
)

// Join is a join.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right Table
	On          Expr
	Using       []Name
	Natural     bool
}

// LateralView is LATERAL VIEW. A table function alone in FROM has no Input.
type LateralView struct {
	Pos
	Input Table
	Outer bool
	Call  *Call
	Alias Alias
}

func (*Query) body()        {}
func (*Select) body()       {}
func (*SetOperation) body() {}
func (*Values) body()       {}

func (*TableRef) table()    {}
func (*PathRef) table()     {}
func (*Derived) table()     {}
func (*Join) table()        {}
func (*LateralView) table() {}
