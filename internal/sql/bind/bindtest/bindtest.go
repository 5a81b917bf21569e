// Package bindtest holds the cases by which Howdah's SQL is compared with Hive's and
// Spark's, and what those answered. The binder's tests hold Howdah to the answers, and
// the compatibility tests hold the answers to the real Hive and Spark.
package bindtest

import (
	"cmp"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/scalar"
)

var (
	//go:embed edge.txt
	edge string
	//go:embed expressions.txt
	expressions string
	//go:embed answers.jsonl
	answers string
	//go:embed statements.sql
	statements string
)

func lines(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "--") })
}

// A Column is one of the table "edge", with an expression for each of its values.
type Column struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// Columns returns the table "edge".
func Columns() (columns []Column) {
	for _, line := range lines(edge) {
		parts := strings.Split(line, " | ")
		column := Column{parts[0], parts[2:]}
		for i, value := range column.Values {
			if !strings.Contains(parts[1], "<") { // Hive cannot cast to a nested type
				column.Values[i] = fmt.Sprintf("CAST(%s AS %s)", value, parts[1])
			}
		}
		columns = append(columns, column)
	}
	return columns
}

// A Case is an expression over the table.
type Case struct {
	SQL     string
	Follows string // "hive" or "spark", if the two differ
}

// Cases returns the expressions.
func Cases() (cases []Case) {
	for _, line := range lines(expressions) {
		c := Case{SQL: line}
		if who, sql, _ := strings.Cut(line, ": "); who == "hive" || who == "spark" {
			c = Case{sql, who}
		}
		cases = append(cases, c)
	}
	return cases
}

// An Answer is a type, and a value for each row or one for all. That of a failure has neither.
type Answer struct {
	Type   string `json:"type,omitempty"`
	Values []any  `json:"values,omitempty"`
}

// Brief returns the answer with one value if all are alike.
func (a Answer) Brief() Answer {
	if len(a.Values) > 1 && !slices.ContainsFunc(a.Values, func(v any) bool { return fmt.Sprintf("%#v", v) != fmt.Sprintf("%#v", a.Values[0]) }) {
		a.Values = a.Values[:1]
	}
	return a
}

// A Record is what the two answered for an expression.
type Record struct {
	SQL   string  `json:"sql"`
	Spark Answer  `json:"spark"`
	Hive  *Answer `json:"hive,omitempty"` // nil if it is Spark's
}

// HiveAnswer returns what Hive answered.
func (r Record) HiveAnswer() Answer { return *cmp.Or(r.Hive, &r.Spark) }

// Records returns a record for each case.
func Records() (records []Record, err error) {
	err = json.Unmarshal([]byte("["+strings.Join(lines(answers), ",")+"]"), &records)
	return records, err
}

// Plain spells one of Howdah's values as an [Answer] does: a finite float as a
// number, what is nested as a list, and the rest as text.
func Plain(value any, t plan.Type) any {
	switch value := value.(type) {
	case nil:
		return nil
	case float32:
		return Plain(float64(value), t)
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return scalar.FloatText(value, 64)
		}
		return value
	case []byte:
		return hex.EncodeToString(value)
	case time.Time:
		if t.Kind == plan.Date {
			return value.Format(time.DateOnly)
		}
		return value.Format("2006-01-02 15:04:05.000000")
	case []plan.Entry:
		entries := []any{}
		for _, entry := range value {
			entries = append(entries, Plain([]any{entry.Key, entry.Value}, t))
		}
		return entries
	case []any:
		parts := []any{}
		for i, part := range value {
			parts = append(parts, Plain(part, t.Fields[min(i, len(t.Fields)-1)].Type))
		}
		return parts
	}
	return fmt.Sprint(value)
}

// Same compares plain values. Floats may differ in their last digits, as libraries and orders of addition do.
func Same(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Same)
	case float64:
		b, ok := b.(float64)
		return ok && math.Abs(a-b) <= 1e-14*math.Abs(a)
	}
	return a == b
}

// Statements returns a script that makes tables, queries them and changes them.
func Statements() string { return statements }
