package format

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func writeTSV[T any](t testing.TB, records ...T) string {
	t.Helper()
	var out strings.Builder
	w, err := NewTSV[T](&out)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		err = errors.Join(err, w.Write(record))
	}
	if err = errors.Join(err, w.Flush()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTSV(t *testing.T) {
	type total struct{ orders, Revenue int64 }
	type pair struct {
		Key   string
		Value *total
		Cache map[int]int `col:"-"`
	}
	type mixed struct {
		At    time.Time
		OK    bool
		Big   uint64
		Point [2]float32
		Key   [2]byte
		Raw   []byte
	}
	at := time.Date(2026, 1, 31, 9, 30, 0, 5e8, time.UTC)
	for _, c := range []struct{ got, want string }{
		{writeTSV[int](t), ""},
		{writeTSV[int8](t, -128, 7), "-128\n7\n"},
		{writeTSV(t, 0.1, 1234567890, 1e21, 1e-7, math.NaN()), "0.1\n1234567890\n1e+21\n1e-07\nNaN\n"},
		{writeTSV(t, "", "a\tb", `C:\new "é"`), "\na\tb\n" + `C:\new "é"` + "\n"},
		{writeTSV(t, pair{"tea", &total{2, 30}, nil}, pair{}), "tea\t2\t30\n\t\\N\t\\N\n"},
		{
			writeTSV(t, mixed{at, true, math.MaxUint64, [2]float32{0.1, -2}, [2]byte{'a', 'b'}, []byte("raw")}),
			"2026-01-31T09:30:00.5Z\ttrue\t18446744073709551615\t0.1\t-2\tab\traw\n",
		},
		{writeTSV(t, make([]int, flushBytes)...), strings.Repeat("0\n", flushBytes)},
	} {
		if c.got != c.want {
			t.Errorf("got %.200q, want %.200q", c.got, c.want)
		}
	}
}

func TestTSVRefusesWhatHasNoColumns(t *testing.T) {
	type basket struct{ Items []string }
	type list struct{ Next *list }
	_, err := NewTSV[basket](io.Discard)
	checkError(t, err, "basket.Items", "[]string")
	_, err = NewTSV[list](io.Discard)
	checkError(t, err, "list.Next")
	_, err = NewTSV[struct{}](io.Discard)
	checkError(t, err, "no fields")
}

func TestTSVRefusesWhatWouldBeMisread(t *testing.T) {
	for _, bad := range []string{"\t", "\n", "\r"} {
		for at := range 20 {
			var out strings.Builder
			w, err := NewTSV[struct{ Text *string }](&out)
			if err != nil {
				t.Fatal(err)
			}
			text := strings.Repeat("x", at) + bad + strings.Repeat("é", 9-at/2)
			checkError(t, w.Write(struct{ Text *string }{&text}), fmt.Sprintf("%q", text), "tab or a line break")
			if err := w.Flush(); !errors.Is(err, ErrUnwritable) || out.Len() > 0 {
				t.Errorf("%q: flushed %q, %v", text, out.String(), err)
			}
		}
	}
	line, _ := NewTSV[string](io.Discard)
	checkError(t, line.Write("a\nb"), "holds a line break")
}

func TestTSVKeepsAWriteError(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	w, err := NewTSV[string](writer)
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{w.Write(strings.Repeat("x", flushBytes)), w.Write("x"), w.Flush()} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v, want the writer's error", err)
		}
	}
}

func TestIntegersAreWrittenAsStrconvWritesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	numbers := []uint64{0, math.MaxUint64}
	for n := uint64(1); n < 1e19; n *= 10 {
		numbers = append(numbers, n-1, n, n+1)
	}
	for n := range uint64(10_000) {
		numbers = append(numbers, n*10_001, random.Uint64()>>random.IntN(64))
	}
	for _, n := range numbers {
		if got := string(appendDecimal([]byte("x"), n)); got != "x"+strconv.FormatUint(n, 10) {
			t.Fatalf("%d is written as %q", n, got)
		}
	}
}

func TestALineBreakIsFoundAnywhere(t *testing.T) {
	for length := 1; length < 30; length++ {
		for at := range length {
			if text := strings.Repeat("é", 15)[:length]; holdsTabOrLineBreak(text) || !holdsTabOrLineBreak(text[:at]+"\r"+text[at+1:]) {
				t.Fatalf("wrong at byte %d of %d", at, length)
			}
		}
	}
}

func TestFloatsAndTimesAreSpeltAsTheLibrarySpellsThem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		digits := float64(r.Int64N(int64(powersOfTen[r.IntN(18)])))
		x := pick(r, 1.0, -1) * digits / float64(powersOfTen[r.IntN(7)])
		if got, want := string(AppendFloat(nil, x, 64)), strconv.FormatFloat(x, 'f', -1, 64); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		unit := int64(powersOfTen[r.IntN(10)])
		at := time.Unix(r.Int64N(4e11)-1e11, r.Int64N(1e9)/unit*unit).In(pick(r, time.UTC, time.FixedZone("", 0), time.FixedZone("", -3600)))
		if got, want := string(AppendTime(nil, at)), at.Format(time.RFC3339Nano); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
