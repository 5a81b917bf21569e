package bind_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/bind"
	"github.com/howdah-dev/howdah/internal/sql/bind/bindtest"
	"github.com/howdah-dev/howdah/internal/sql/duck"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/render"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

// A catalog resolves names in any database.
type catalog map[string]bind.Relation

func (c catalog) Table(_, name string) (bind.Relation, error) {
	if found, ok := c[name]; ok {
		return found, nil
	}
	return bind.Relation{}, fmt.Errorf("no table %q", name)
}

func (c catalog) Path(format, path string) (*plan.Table, error) {
	found, err := c.Table("", format+":"+path)
	return found.Table, err
}

func (c catalog) bind(sql string) (plan.Node, error) {
	q, err := syntax.ParseQuery(sql)
	if err != nil {
		return nil, err
	}
	return bind.Query(bind.Env{Resolver: c, Database: "shop", User: "asha", Now: time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)}, q)
}

// edgeCatalog has the table "edge", and views of it.
var edgeCatalog = sync.OnceValues(func() (catalog, plan.Node) {
	columns := bindtest.Columns()
	var names []string
	rows := make([]string, len(columns[0].Values))
	for _, column := range columns {
		names = append(names, column.Name)
		for i, value := range column.Values {
			rows[i] += ", " + value
		}
	}
	values, err := catalog{}.bind("VALUES (" + strings.ReplaceAll(strings.Join(rows, "), (")[2:], "(, ", "(") + ")")
	if err != nil {
		panic(err)
	}
	table := &plan.Table{Name: "edge"}
	for i, c := range values.Output() {
		table.Columns = append(table.Columns, plan.Field{Name: names[i], Type: c.Type})
	}
	return catalog{
		"edge": {Table: table}, "parquet:/Edge": {Table: table},
		"chars":  {Table: table, Padded: []string{"s"}},
		"small":  {View: &bind.View{Text: "SELECT n, s FROM edge WHERE n BETWEEN 0 AND 1", Columns: []string{"id", "label"}}},
		"loop":   {View: &bind.View{Text: "SELECT * FROM loop", Database: "shop"}},
		"broken": {View: &bind.View{Text: "SELECT gone FROM edge"}},
	}, values
})

// An engine runs queries over the table "edge" in one DuckDB.
type engine struct {
	catalog
	db *duck.DB
}

func openDuck(t testing.TB) *duck.DB {
	db, err := duck.Open(duck.Options{TempDir: t.TempDir()})
	if errors.Is(err, duck.ErrNotBuiltIn) {
		t.Skip(err)
	}
	check(t, err)
	t.Cleanup(db.Close)
	return db
}

func newEngine(t testing.TB) engine {
	tables, values := edgeCatalog()
	e := engine{tables, openDuck(t)}
	s := e.db.Begin(t.Context())
	defer s.End()
	check(t, s.Exec("CREATE TABLE edge AS "+render.Query(values, scanOfTable)))
	return e
}

// query returns a query's types, and its rows as plain values.
func (e engine) query(sql string) (types plan.Type, rows []any, err error) {
	node, err := e.bind(sql)
	if err != nil {
		return types, nil, err
	}
	return e.run(node)
}

func (e engine) run(node plan.Node) (types plan.Type, rows []any, err error) {
	return fetch(e.db, render.Fields(node.Output()), render.Query(node, scanOfTable))
}

func scanOfTable(n plan.Node) string {
	scan, ok := n.(*plan.Scan)
	if !ok {
		return ""
	}
	var names []string
	for _, c := range scan.Columns {
		names = append(names, render.Name(c))
	}
	return "SELECT * FROM " + scan.Table.Name + " t(" + strings.Join(names, ", ") + ")"
}

func fetch(db *duck.DB, fields []plan.Field, sql string) (types plan.Type, rows []any, err error) {
	s, result := db.Begin(context.Background()), batch.New(fields)
	defer s.End()
	err = s.Query(sql, result, func() error { return nil })
	for i := range result.Len {
		rows = append(rows, bindtest.Plain(result.Value(i), result.Type))
	}
	return result.Type, rows, err
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
