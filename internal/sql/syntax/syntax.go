// Package syntax reads HiveQL: it cuts a script into statements and parses each
// into a tree. It knows no tables, types or functions.
//
// Every error is an [*Error] with a line and column. Names come out in lower
// case, as Hive keeps them. A variable becomes one value or one name and is
// never read as SQL. No tree is deeper than [MaxDepth], so that whoever walks
// one may recurse.
package syntax

import "fmt"

// MaxDepth limits the nesting of expressions, queries and types. A chain such as
// a + b + c is one level for each operator; chains of AND and OR are flat.
const MaxDepth = 500

// MaxStatementBytes limits the text of a statement, and what variables add to it.
const MaxStatementBytes = 16 << 20

// A Pos is a place in a script. Lines and columns count from 1, in characters.
type Pos struct{ Line, Column int }

// Position makes a node of every struct that embeds a Pos.
func (p Pos) Position() Pos { return p }

// Errorf returns an [*Error] at p. It wraps what %w names.
func (p Pos) Errorf(format string, args ...any) error {
	return &Error{Pos: p, Err: fmt.Errorf(format, args...)}
}

// An Error is a fault at a place in a script.
type Error struct {
	Pos
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A Node is any part of a tree.
type Node interface{ Position() Pos }

// A Name is an identifier, in lower case.
type Name struct {
	Pos
	Text string
}

// A TableName names a table or view. An empty Database means the current one.
type TableName struct {
	Pos
	Database, Name string
}

func (n TableName) String() string {
	if n.Database == "" {
		return n.Name
	}
	return n.Database + "." + n.Name
}

// A Type is a type as written.
type Type struct {
	Pos
	Name   string   // in lower case, with synonyms resolved: "int" for INTEGER, "decimal" for NUMERIC
	Sizes  []int    // of decimal, char and varchar, as far as given
	Parts  []*Type  // an array's element, a map's key and value, a struct's fields
	Fields []string // a struct's names, beside Parts
}
