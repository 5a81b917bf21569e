package bind_test

import (
	"regexp"
	"testing"

	"github.com/howdah-dev/howdah/internal/sql/bind"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/render"
)

// Each query must bind, and DuckDB must accept what it becomes. The planner's tests check the answers.
func TestTPCQueriesBind(t *testing.T) {
	for _, suite := range []struct {
		name, generator string
		queries         int
	}{{"tpch", "dbgen", 22}, {"tpcds", "dsdgen", 99}} {
		db, tables := openDuck(t), catalog{}
		s := db.Begin(t.Context())
		defer s.End()
		check(t, s.Exec("CALL "+suite.generator+"(sf=0)"))
		list := func(sql string) (texts []string) {
			_, rows, err := fetch(db, []plan.Field{{Name: "text", Type: plan.Of(plan.String)}}, sql)
			check(t, err)
			for _, row := range rows {
				texts = append(texts, row.([]any)[0].(string))
			}
			return texts
		}
		for _, name := range list("SELECT table_name FROM duckdb_tables()") {
			fields, err := s.Fields("FROM " + name)
			check(t, err)
			tables[name] = bind.Relation{Table: &plan.Table{Name: name, Columns: fields}}
		}
		queries := list("SELECT query FROM " + suite.name + "_queries()")
		if len(queries) != suite.queries {
			t.Fatalf("%s has %d queries", suite.name, len(queries))
		}
		for i, query := range queries {
			node, err := tables.bind(regexp.MustCompile(`"([^"]*)"`).ReplaceAllString(query, "`$1`"))
			if err == nil {
				_, err = s.Fields(render.Query(node, scanOfTable))
			}
			if err != nil {
				t.Errorf("%s %d: %v", suite.name, i+1, err)
			}
		}
	}
}
