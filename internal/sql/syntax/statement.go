package syntax

// A Statement is a [*Query] or a pointer to one of the structs of this file that embed a Pos and name a statement.
type Statement interface {
	Node
	statement()
}

// A Property is one pair of TBLPROPERTIES, SERDEPROPERTIES or DBPROPERTIES.
type Property struct{ Key, Value string }

// A ColumnDef declares a column. Type is nil in a view's list, and in PARTITIONED BY (a, b) of CREATE TABLE AS.
type ColumnDef struct {
	Name
	Type    *Type
	Comment string
}

// A PartitionValue is one item of PARTITION (a = 1, b). Value is nil for a dynamic column.
// DATE '2024-01-31' arrives as a literal of kind [DateLiteral], and -1 as the number "-1".
type PartitionValue struct {
	Column Name
	Op     string // "=", but in DROP PARTITION also "<", "<=", ">", ">=" and "<>"
	Value  *Literal
}

// A PartitionSpec is the clause PARTITION (...).
type PartitionSpec []PartitionValue

// A RowFormat is ROW FORMAT DELIMITED ... or ROW FORMAT SERDE .... A nil string was not given.
type RowFormat struct {
	Pos
	SerDe                                         string // empty for DELIMITED
	SerDeProperties                               []Property
	Fields, Escape, Items, MapKeys, Lines, NullAs *string
}

// Storage says how files are written.
type Storage struct {
	RowFormat                 *RowFormat
	StoredAs                  Name // of STORED AS x or USING x; its Text is empty if neither was given
	InputFormat, OutputFormat string
}

// CreateDatabase is CREATE DATABASE or CREATE SCHEMA.
type CreateDatabase struct {
	Pos
	Name              Name
	IfNotExists       bool
	Comment, Location string
	Properties        []Property
}

// DropDatabase is DROP DATABASE.
type DropDatabase struct {
	Pos
	Name              Name
	IfExists, Cascade bool
}

// Use is USE.
type Use struct {
	Pos
	Database Name
}

// CreateTable is CREATE TABLE, with columns, with LIKE or with AS.
type CreateTable struct {
	Pos
	Table                                           TableName
	External, Temporary, Transactional, IfNotExists bool
	Columns, PartitionedBy                          []ColumnDef
	ClusteredBy                                     []Name
	Buckets                                         int
	Storage
	Comment, Location string
	Properties        []Property
	Like              *TableName
	As                *Query
}

// CreateView is CREATE VIEW, and ALTER VIEW ... AS with OrReplace and MustExist.
type CreateView struct {
	Pos
	View                                         TableName
	OrReplace, MustExist, IfNotExists, Temporary bool
	Columns                                      []ColumnDef
	Comment                                      string
	Properties                                   []Property
	As                                           *Query
	Text                                         string // of As, with variables written out; [ParseQuery] reads it
}

// Drop is DROP TABLE or DROP VIEW.
type Drop struct {
	Pos
	Table                 TableName
	View, IfExists, Purge bool
}

// Truncate is TRUNCATE TABLE.
type Truncate struct {
	Pos
	Table     TableName
	Partition PartitionSpec
}

// Insert is INSERT INTO or INSERT OVERWRITE. A leading WITH or FROM has been moved into Query.
type Insert struct {
	Pos
	Overwrite   bool
	Table       TableName // empty if Directory is set
	Partition   PartitionSpec
	IfNotExists bool
	Columns     []Name
	Directory   string // of INSERT OVERWRITE [LOCAL] DIRECTORY
	Local       bool
	Storage     // of the directory
	Query       *Query
}

// MultiInsert is FROM ... followed by two or more INSERTs.
type MultiInsert struct {
	Pos
	Inserts []*Insert
}

// Load is LOAD DATA.
type Load struct {
	Pos
	Path             string
	Local, Overwrite bool
	Table            TableName
	Partition        PartitionSpec
}

// Alter is ALTER TABLE or ALTER VIEW.
type Alter struct {
	Pos
	Table     TableName
	View      bool
	Partition PartitionSpec // of ALTER TABLE t PARTITION (...) action
	Action    AlterAction
}

// An AlterAction is a pointer to one of the structs below.
type AlterAction interface{ alterAction() }

type (
	// Rename is RENAME TO.
	Rename struct{ To TableName }
	// RenamePartition is PARTITION (...) RENAME TO PARTITION (...).
	RenamePartition struct{ To PartitionSpec }
	// AddPartitions is ADD PARTITION (...) [LOCATION '...'] ....
	AddPartitions struct {
		IfNotExists bool
		Partitions  []NewPartition
	}
	// DropPartitions is DROP PARTITION (...), ....
	DropPartitions struct {
		IfExists, Purge bool
		Partitions      []PartitionSpec
	}
	// AddColumns is ADD COLUMNS or REPLACE COLUMNS.
	AddColumns struct {
		Replace, Cascade bool
		Columns          []ColumnDef
	}
	// ChangeColumn is CHANGE COLUMN, and RENAME COLUMN with a nil To.Type.
	ChangeColumn struct {
		From           Name
		To             ColumnDef
		First, Cascade bool
		After          *Name
	}
	// SetProperties is SET TBLPROPERTIES or SET SERDEPROPERTIES.
	SetProperties struct {
		SerDe      bool
		Properties []Property
	}
	// UnsetProperties is UNSET TBLPROPERTIES.
	UnsetProperties struct {
		IfExists bool
		Keys     []string
	}
	// SetLocation is SET LOCATION.
	SetLocation struct{ Location string }
)

// A NewPartition is one item of ADD PARTITION.
type NewPartition struct {
	Spec     PartitionSpec
	Location string
}

// Repair is MSCK REPAIR TABLE or ALTER TABLE ... RECOVER PARTITIONS. SYNC sets both Add and Drop;
// MSCK TABLE, which only reports, sets neither.
type Repair struct {
	Pos
	Table     TableName
	Add, Drop bool
}

// A ShowKind says what SHOW lists.
type ShowKind int

// The kinds of SHOW.
const (
	ShowDatabases ShowKind = iota
	ShowTables
	ShowViews
	ShowFunctions
	ShowColumns
	ShowPartitions
	ShowCreateTable
	ShowProperties
)

// Show is SHOW.
type Show struct {
	Pos
	Kind      ShowKind
	Database  Name      // of TABLES and VIEWS; its Text may be empty
	Table     TableName // of COLUMNS, PARTITIONS, CREATE TABLE and TBLPROPERTIES
	Partition PartitionSpec
	Pattern   *string // of LIKE, or the key of TBLPROPERTIES
}

// Describe is DESCRIBE of a table or view. EXTENDED and FORMATTED both set Detailed.
type Describe struct {
	Pos
	Table     TableName
	Partition PartitionSpec
	Column    *Name
	Detailed  bool
}

// DescribeDatabase is DESCRIBE DATABASE.
type DescribeDatabase struct {
	Pos
	Name     Name
	Detailed bool
}

// Set is SET. With no Key it lists everything, and with no Value it shows one key.
// Key keeps its case and any prefix such as "hivevar:". Value is the rest of the statement, trimmed, with variables replaced.
type Set struct {
	Pos
	Key   string
	Value *string
}

// Reset is RESET, of the keys given or else of all.
type Reset struct {
	Pos
	Keys []string
}

// Explain is EXPLAIN.
type Explain struct {
	Pos
	Extended  bool
	Statement Statement
}

func (*Query) statement()            {}
func (*CreateDatabase) statement()   {}
func (*DropDatabase) statement()     {}
func (*Use) statement()              {}
func (*CreateTable) statement()      {}
func (*CreateView) statement()       {}
func (*Drop) statement()             {}
func (*Truncate) statement()         {}
func (*Insert) statement()           {}
func (*MultiInsert) statement()      {}
func (*Load) statement()             {}
func (*Alter) statement()            {}
func (*Repair) statement()           {}
func (*Show) statement()             {}
func (*Describe) statement()         {}
func (*DescribeDatabase) statement() {}
func (*Set) statement()              {}
func (*Reset) statement()            {}
func (*Explain) statement()          {}

func (*Rename) alterAction()          {}
func (*RenamePartition) alterAction() {}
func (*AddPartitions) alterAction()   {}
func (*DropPartitions) alterAction()  {}
func (*AddColumns) alterAction()      {}
func (*ChangeColumn) alterAction()    {}
func (*SetProperties) alterAction()   {}
func (*UnsetProperties) alterAction() {}
func (*SetLocation) alterAction()     {}
