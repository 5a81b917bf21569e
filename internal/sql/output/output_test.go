package output

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

func printed(t *testing.T, format string, terminal bool, columns []plan.Field, rows ...[]any) string {
	var out strings.Builder
	p, err := New(&out, format, terminal)
	if err != nil || p.Begin(columns) != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if err := p.Row(row); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.End(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var text, double = plan.Of(plan.String), plan.Of(plan.Double)

func TestFormats(t *testing.T) {
	columns := []plan.Field{{Name: "name", Type: text}, {Name: "x", Type: double}, {Name: "m", Type: plan.MapOf(plan.Of(plan.Int), plan.ArrayOf(text))}}
	rows := [][]any{{"日本", 1.0, []plan.Entry{{Key: int64(1), Value: []any{"a", nil}}}}, {"a,\"b\"\tc\n", math.NaN(), nil}, {"", nil, []plan.Entry{}}}
	for format, want := range map[string]string{
		"tsv":  "日本\t1.0\t{1:[\"a\",null]}\na,\"b\"\\tc\\n\tNaN\tNULL\n\tNULL\t{}\n",
		"csv":  "name,x,m\n日本,1.0,\"{1:[\"\"a\"\",null]}\"\n\"a,\"\"b\"\"\tc\n\",NaN,\n\"\",,{}\n",
		"json": `{"name":"日本","x":1.0,"m":{"1":["a",null]}}` + "\n" + `{"name":"a,\"b\"\tc\n","x":"NaN","m":null}` + "\n" + `{"name":"","x":null,"m":{}}` + "\n",
		"table": `name           x  m
----------  ----  --------------
日本         1.0  {1:["a",null]}
a,"b"\tc\n   NaN  NULL
            NULL  {}
`,
	} {
		if got := printed(t, format, false, columns, rows...); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestValuesCannotCommandATerminal(t *testing.T) {
	const nasty = "\x1b[2J\r\a\u009b\u202e\x9b"
	for _, format := range Formats {
		got := printed(t, format, true, []plan.Field{{Name: nasty, Type: text}}, []any{nasty})
		if strings.ContainsAny(got, "\x1b\r\a\u009b\u202e") || strings.ToValidUTF8(got, "") != got {
			t.Errorf("%s printed %q", format, got)
		}
	}
}

func TestALongTableKeepsEveryRow(t *testing.T) {
	rows := make([][]any, 3*measuredRows)
	for i := range rows {
		rows[i] = []any{strings.Repeat("x", i/100)}
	}
	if got := printed(t, "table", false, []plan.Field{{Name: "a", Type: text}}, rows...); strings.Count(got, "\n") != len(rows)+2 {
		t.Errorf("%d lines", strings.Count(got, "\n"))
	}
}

func TestText(t *testing.T) {
	at := time.Date(2026, 1, 31, 9, 30, 0, 5e8, time.UTC)
	for want, value := range map[string]any{"1.0E7": 1e7, "9999999.0": 9999999.0, "1.25E-4": 0.000125, "0.1": float32(0.1), "-Infinity": math.Inf(-1), "2026-01-31 09:30:00.5": at} {
		if got := Text(value, plan.Of(plan.Timestamp)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
