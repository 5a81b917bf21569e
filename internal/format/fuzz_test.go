package format

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func FuzzLines(f *testing.F) {
	f.Add("\ufeffa\r\nb\rc\n\nd", uint8(2), uint8(1))
	f.Fuzz(func(t *testing.T, content string, splitBytes, chunkBytes uint8) {
		file := memoryFile(content)
		file.chunkBytes = int(chunkBytes)
		if layout, err := InspectLines(file); err == nil && !layout.UTF16 {
			checkLines(t, file, content, int64(splitBytes)+1)
		}
	})
}

// FuzzSplits checks that rows and errors do not depend on how a file is cut.
func FuzzSplits(f *testing.F) {
	f.Add("Title\na;b;c\r\n\"x\n\"\"\";5\" pipe;\r;;\n1;2", uint8(2), uint8(1))
	f.Add("a, b, c\n1, \"2, \n\" , 3\n\"x\"y", uint8(0), uint8(0))
	c := mustCSV[triple](f)
	f.Fuzz(func(t *testing.T, content string, splitBytes, chunkBytes uint8) {
		want, wantErr := readWhole[triple](t, content)
		file := memoryFile(content)
		file.chunkBytes = int(chunkBytes)
		got, _, err := readSplits(file, int64(splitBytes)+1, c.Inspect, c.Read)
		if !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("in splits: %q, %v\n    whole: %q, %v", got, err, want, wantErr)
		}
	})
}

// Where the two differ by design: a lone CR ends a line, and empty rows are skipped.
var notStandard = regexp.MustCompile(`\r([^\n]|$)|(^|\n)[ \t,]+(\r|\n|$)`)

func FuzzAgainstEncodingCSV(f *testing.F) {
	f.Add("1,\"p\r\nq\",\n\n\"r\"\",s\",,x")
	f.Fuzz(func(t *testing.T, rows string) {
		content := "a,b,c\n" + rows
		if notStandard.MatchString(rows) || isBinary(content[:min(len(content), sniffBytes)]) {
			return
		}
		got, err := readWhole[triple](t, content)
		if _, strictErr := csv.NewReader(strings.NewReader(content)).ReadAll(); err != nil && strictErr != nil {
			return
		}
		if want := standardRows(t, content, ","); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

// FuzzValues checks that a number, if accepted, has the value that strconv gives.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"12345678", "-0.1234567890123456", "1.2E+01", "1.234,5", "2026-01-31 09:30:00", "yes"} {
		f.Add(seed)
	}
	type others struct {
		Grouped *int32     `col:"v" format:"1.234,5"`
		Time    *time.Time `col:"v"`
		Bool    *bool      `col:"v"`
	}
	f.Fuzz(func(t *testing.T, cell string) {
		content := "v\n\"" + strings.ReplaceAll(cell, `"`, `""`) + `"`
		want, wantErr := strconv.ParseFloat(strings.Replace(strings.TrimSpace(cell), "\u2212", "-", 1), 64)
		if got, err := readWhole[struct{ V float64 }](t, content); err == nil && (wantErr != nil || got[0].V != want && !math.IsNaN(want)) {
			t.Errorf("got %v, want %v, %v", got, want, wantErr)
		}
		if got, err := readWhole[struct{ V int64 }](t, content); err == nil && (wantErr != nil || float64(got[0].V) != want) {
			t.Errorf("got %v, want %v, %v", got, want, wantErr)
		}
		if got, err := readWhole[others](t, content); (err == nil) != (len(got) == 1) {
			t.Errorf("got %v, %v; want one row or an error", got, err)
		}
	})
}

func FuzzTSV(f *testing.F) {
	f.Add("a long clean start\t\\n\r\n", "12345678\\")
	f.Add("a long clean start \\n", "12345678\\")
	f.Fuzz(func(t *testing.T, a, b string) {
		var out strings.Builder
		w, _ := NewTSV[[2]string](&out)
		err := errors.Join(w.Write([2]string{a, b}), w.Flush())
		want, ambiguous := a+"\t"+b+"\n", strings.ContainsAny(a+b, "\t\r\n")
		if ambiguous {
			want = ""
		}
		if out.String() != want || errors.Is(err, ErrUnwritable) != ambiguous {
			t.Errorf("wrote %q, %v", out.String(), err)
		}
	})
}

func FuzzPlainValues(f *testing.F) {
	for _, seed := range []string{
		"2024-02-29", "2023-02-29", "0000-01-01 00:00:00", "2026-04-31T09:30:00Z", "2026-01-31 23:59:59.123456789Z", "2026-01-31T24:00:00",
		"2026-01-31T09:30:00.", "2026-01-31T09:30:00.1234567891", "2026-00-10", "-0.0", "1.", "123456789.12345", "-999999999999999999", "-",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := parsePlainTime(text); ok {
			standard := (text + "T00:00:00")[:max(len(text), len(time.DateTime))]
			want, err := time.Parse(time.RFC3339, strings.TrimSuffix(strings.Replace(standard, " ", "T", 1), "Z")+"Z")
			if err != nil || !got.Equal(want) || string(AppendDate(nil, got)) != text[:len(time.DateOnly)] {
				t.Errorf("%q: got %v, want %v, %v", text, got, want, err)
			}
		}
		if got, ok := ParseFloat(text, 64); ok && !strings.HasPrefix(text, "\u2212") {
			if want, err := strconv.ParseFloat(text, 64); err != nil || math.Float64bits(got) != math.Float64bits(want) {
				t.Errorf("%q: got %v, want %v, %v", text, got, want, err)
			}
		}
		if got, ok := ShortInteger(text); ok {
			if want, err := strconv.ParseInt(text, 10, 64); err != nil || got != want {
				t.Errorf("%q: got %v, want %v, %v", text, got, want, err)
			}
		}
	})
}
