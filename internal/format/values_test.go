package format

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestEveryKindOfField(t *testing.T) {
	type name string
	type common struct{ OrderID uint32 }
	type row struct {
		common
		Who     name `col:"customer"`
		Kept    string
		Trimmed string `format:"trim"`
		Small   int8
		Price   float32 `format:"1.234,5"`
		Paid    bool
		Day     time.Time `format:"2/1/2006"`
		Note    *string
		Count   *int     `null:"n/a|-"`
		Skipped chan int `col:"-"`
	}
	got, err := readWhole[row](t, `Order ID;customer;kept;trimmed;small;price;paid;day;note;count
1;Ann; a ; a ;-128;1.234,5;Yes;03/04/2026;;n/a
2;;"";" b ";127;-0,25;FALSE;31/1/2026;"";7
3;Bo;c;;0;7;1;1/1/2026;x;""
`)
	day := func(m time.Month, d int) time.Time { return time.Date(2026, m, d, 0, 0, 0, 0, time.UTC) }
	want := []row{
		{common{1}, "Ann", " a ", "a", -128, 1234.5, true, day(4, 3), nil, nil, nil},
		{common{2}, "", "", " b ", 127, -0.25, false, day(1, 31), new(""), new(7), nil},
		{common{3}, "Bo", "c", "", 0, 7, true, day(1, 1), new("x"), nil, nil},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(row{})); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAnExactNameSettlesATie(t *testing.T) {
	type row struct {
		Lower int `col:"n"`
		N     int
	}
	checkRows(t, "N,n\n1,2\n", row{2, 1})
}

func refusal[T any]() error {
	_, err := NewCSV[T](Dialect{}, nil)
	return err
}

func TestUnfitTypesAreRefusedByName(t *testing.T) {
	type tagged struct{ Tags []string }
	checkError(t, refusal[tagged](), "tagged.Tags", "[]string", `col:"-"`)
	checkError(t, refusal[struct{ amount int }](), "amount is not exported")
	checkError(t, refusal[struct{ P **int }](), "field P")
	checkError(t, refusal[int](), "int has no fields")
	checkError(t, refusal[struct {
		N int `null:"-"`
	}](), "*int")
	checkError(t, refusal[struct {
		N int `format:"#,##0"`
	}](), "field N", "1,234.5")
	checkError(t, refusal[struct {
		T time.Time `format:"dd/MM/yyyy"`
	}](), "field T", "Go time layout")
}

// checkValues reads each cell into a V with the format tag. A want that starts
// with "!" is part of an error.
func checkValues[V any](t *testing.T, format string, cases map[string]string) {
	t.Helper()
	decode, err := decoderFor(reflect.TypeFor[V](), format)
	if err != nil {
		t.Fatal(err)
	}
	v := Field{Column: "v"}
	c := CSV[V]{csvFormat{wanted: []Field{v}, fields: []textField{{Field: v, decode: decode}}}, &Record[V]{Fields: []Field{v}}}
	for cell, want := range cases {
		file, got := memoryFile("v\n\""+cell+"\"\n"), ""
		err := c.Read(file, Split{End: file.Size}, new(Progress), func(v V) { got = fmt.Sprint(v) })
		if part, ok := strings.CutPrefix(want, "!"); ok {
			checkError(t, err, part, cell)
		} else if err != nil || got != want {
			t.Errorf("%q as %T: got %s, %v; want %s", cell, *new(V), got, err, want)
		}
	}
}

func TestNumbers(t *testing.T) {
	checkValues[int64](t, "", map[string]string{
		"007": "7", "+7": "7", "\u22127": "-7", "12.0": "12", "1.2E+01": "12", "-0": "0",
		"-9223372036854775808": "-9223372036854775808", "9223372036854775808": "!out of range for int64",
		"1,234": "!format:", "1.000": "!format:", "1 234": "!format:", "1.5": "!whole", "1e999": "!not a number",
		"-": "!not a number", "0x10": "!not a number", "1_0": "!not a number", "(5)": "!not a number", "": "!empty",
	})
	checkValues[int8](t, "", map[string]string{"127": "127", "128": "!range", "-129": "!range", "256": "!range"})
	checkValues[uint64](t, "", map[string]string{"18446744073709551615": "18446744073709551615", "-1": "!range"})
	checkValues[int](t, "1,234.5", map[string]string{"1,234": "1234", "-12,345,678.00": "-12345678", "12,34": "!not written like"})
	checkValues[int](t, "1.234,5", map[string]string{"1.000": "1000", "1,000": "1", "0.500": "!not written like"})
	checkValues[float64](t, "", map[string]string{
		".5": "0.5", "5.": "5", "-0.0": "-0", "1e3": "1000", "NaN": "NaN", "-inf": "-Inf",
		"12,5": "!format:", "1e999": "!range", ".": "!not a number", "0x1p3": "!not a number", "n/a": "!null:",
	})
	checkValues[float64](t, "1 234,5", map[string]string{"1\u00a0234,5": "1234.5", "1,5": "1.5", "1.5": "!not written like"})
	checkValues[bool](t, "", map[string]string{"TRUE": "true", "n": "false", "2": "!not true", "perhaps": "!not true"})
}

func TestTimes(t *testing.T) {
	const day, morning = "2026-01-31 00:00:00 +0000 UTC", "2026-01-31 09:30:00 +0000 UTC"
	checkValues[time.Time](t, "", map[string]string{
		"2026-01-31": day, "2026/01/31": day, "31 Jan 2026": day, "Jan 31, 2026": day,
		"2026-01-31T09:30:00Z": morning, "2026-01-31 09:30:00": morning, "2026-01-31 09:30": morning,
		"2026-01-31 09:30:00+00:00": morning, "2026-01-31 09:30:00.5+0530": "2026-01-31 09:30:00.5 +0530 +0530",
		"03/04/2026": `!format:"2/1/2006"`, "31.01.26": `!format:"2.1.06"`, "2026-02-30": "!not a valid time", "46053": "!not a valid time",
	})
	checkValues[time.Time](t, "1/2/2006", map[string]string{"01/31/2026": day, "31/01/2026": "!in the format"})
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	// The first few lie at or next to a tie between two floats.
	cells := [][2]string{{"0", "9007199254740993"}, {"0", "9007199254740993.01"}, {"0", "16777217"}, {"0", "16777217.000000001"}}
	for range 50_000 {
		sign := pick(r, "", "-")
		digits := pick(r, "", "0", "000") + strconv.FormatUint(r.Uint64()>>r.IntN(64), 10)
		point := r.IntN(len(digits) + 1)
		cells = append(cells, [2]string{sign + strconv.FormatInt(r.Int64()>>r.IntN(64), 10), sign + digits[:point] + "." + digits[point:]})
	}
	var content strings.Builder
	content.WriteString("n,x\n")
	for _, row := range cells {
		content.WriteString(row[0] + "," + row[1] + "\n")
	}
	got, err := readWhole[struct {
		N     int64
		X     float64
		Short float32 `col:"x"`
	}](t, content.String())
	if err != nil || len(got) != len(cells) {
		t.Fatalf("got %d rows, %v", len(got), err)
	}
	for i, row := range cells {
		n, _ := strconv.ParseInt(row[0], 10, 64)
		x, _ := strconv.ParseFloat(row[1], 64)
		short, _ := strconv.ParseFloat(row[1], 32)
		if got[i].N != n || math.Float64bits(got[i].X) != math.Float64bits(x) || got[i].Short != float32(short) {
			t.Fatalf("%v: got %v, want %v %v %v", row, got[i], n, x, float32(short))
		}
	}
}
