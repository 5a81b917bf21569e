package format

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func memoryFile(content string) File {
	return File{Name: "in.csv", Size: int64(len(content)), Open: func(offset int64) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content[offset:])), nil
	}}
}

// readSplits plays the driver: it follows the protocol of the package comment,
// and also returns how many splits it had to read again.
func readSplits[T any](file File, size int64, inspect func(File) (Layout, error),
	read func(File, Split, *Progress, func(T)) error,
) (all []T, reruns int, err error) {
	inspected, err := inspect(file)
	if err != nil {
		return nil, 0, err
	}
	var layout Layout
	wire, _ := json.Marshal(inspected)
	if err := json.Unmarshal(wire, &layout); err != nil {
		return nil, 0, err
	}
	var p Progress
	for start := int64(0); start < file.Size && err == nil; start += size {
		accepted, next := len(all), p.Next
		emit := func(record T) { all = append(all, record) }
		split := Split{Start: start, End: min(start+size, file.Size), Layout: &layout}
		if err = read(file, split, &p, emit); start > 0 && (err != nil || p.First != next) {
			all, split.Start, split.Exact = all[:accepted], next, true
			err = read(file, split, &p, emit)
			reruns++
		}
	}
	return all, reruns, err
}

func mustCSV[T any](t testing.TB) *CSV[T] {
	t.Helper()
	c, err := NewCSV[T](Dialect{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// readWhole reads content as one split that finds its own layout.
func readWhole[T any](t testing.TB, content string) (all []T, err error) {
	t.Helper()
	file := memoryFile(content)
	err = mustCSV[T](t).Read(file, Split{End: file.Size}, new(Progress), func(r T) { all = append(all, r) })
	return all, err
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomText(r *rand.Rand, maxPieces int, pieces ...string) string {
	var b strings.Builder
	for range r.IntN(maxPieces + 1) {
		b.WriteString(pick(r, pieces...))
	}
	return b.String()
}

type triple struct{ A, B, C string }

// randomCSV returns a well-formed file, but for stray quotes, with no empty row.
func randomCSV(r *rand.Rand, separator string, rows int) string {
	lineEnd := pick(r, "\n", "\r\n")
	text := strings.Join([]string{"a", "b", "c"}, separator)
	for range r.IntN(rows) {
		fields := make([]string, 3)
		for i := range fields {
			switch size := pick(r, 2, 6, 6, 40); r.IntN(3) {
			case 0:
				fields[i] = `"` + randomText(r, size, "x", "é", " ", `""`, separator, "\n", "\r\n", "\r") + `"`
			case 1:
				fields[i] = "5" + randomText(r, size, "x", " ", `"`)
			}
		}
		if strings.Join(fields, "") == "" {
			fields[1] = "y"
		}
		text += lineEnd + strings.Join(fields, separator)
	}
	return text + pick(r, "", lineEnd, lineEnd+lineEnd)
}

func standardRows(t *testing.T, content, separator string) (rows []triple) {
	reader := csv.NewReader(strings.NewReader(content))
	reader.Comma, reader.LazyQuotes = rune(separator[0]), true
	records, err := reader.ReadAll()
	if err != nil {
		t.Fatalf("encoding/csv on %q: %v", content, err)
	}
	for _, r := range records[1:] {
		rows = append(rows, triple{r[0], r[1], r[2]})
	}
	return rows
}

func TestEverySplitSizeAgreesWithEncodingCSV(t *testing.T) {
	c, allReruns := mustCSV[triple](t), 0
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		separator := pick(r, ",", ",", ";", "\t", "|")
		content := randomCSV(r, separator, 10)
		want, file := standardRows(t, content, separator), memoryFile(content)
		for size := int64(1); size <= file.Size; size++ {
			file.chunkBytes = pick(r, 1, 7, 64, 100, 0)
			got, reruns, err := readSplits(file, size, c.Inspect, c.Read)
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, splits of %d of %q:\n got %q, %v\nwant %q", seed, size, content, got, err, want)
			}
			allReruns += reruns
		}
	}
	if allReruns == 0 {
		t.Error("no split ever guessed wrong, so reruns went untested")
	}
}

func TestFilesOfManyChunksAgreeWithEncodingCSV(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	content := "a,b,c\n"
	for len(content) < 3*chunkBytes {
		content += randomCSV(r, ",", 300)[len("a,b,c"):] + "\n"
	}
	content += `long,"` + strings.Repeat("x\n", chunkBytes) + "\",z\n1,2,3"
	c, want := mustCSV[triple](t), standardRows(t, content, ",")
	for _, size := range []int64{1 << 30, 300_001, 50_000} {
		if got, _, err := readSplits(memoryFile(content), size, c.Inspect, c.Read); err != nil || !slices.Equal(got, want) {
			t.Errorf("splits of %d: got %d rows, %v; want the %d of encoding/csv", size, len(got), err, len(want))
		}
	}
}

func TestSplitsMeetUnlessAQuotedValueHoldsALineEnd(t *testing.T) {
	c := mustCSV[triple](t)
	file := memoryFile("title\r\na,b,c\r\n" + strings.Repeat("5\" pipe,\"x,\"\"y\",\r\n\r\n", 5))
	for size := int64(1); size <= file.Size; size++ {
		if got, reruns, err := readSplits(file, size, c.Inspect, c.Read); err != nil || len(got) != 5 || reruns != 0 {
			t.Fatalf("splits of %d: %d rows, %d reruns, %v; want 5 rows and no rerun", size, len(got), reruns, err)
		}
	}
}

func TestFirstIsReportedThroughAPanic(t *testing.T) {
	c, file := mustCSV[triple](t), memoryFile("a,b,c\n1,2,3\n4,5,6\n")
	layout, err := c.Inspect(file)
	if err != nil {
		t.Fatal(err)
	}
	var p Progress
	defer func() {
		if recover() == nil || p.First != 12 || p.Next != Unknown {
			t.Errorf("got %+v, want a panic with First 12 and Next unknown", p)
		}
	}()
	t.Error(c.Read(file, Split{Start: 8, End: file.Size, Layout: &layout}, &p, func(triple) { panic("oops") }))
}

var anyLineEnd = regexp.MustCompile("\r\n|\r|\n")

func checkLines(t *testing.T, file File, content string, size int64) {
	t.Helper()
	want := anyLineEnd.Split(strings.TrimPrefix(content, "\ufeff"), -1)
	if n := len(want); n > 0 && want[n-1] == "" {
		want = want[:n-1]
	}
	got, reruns, err := readSplits(file, size, InspectLines, ReadLines)
	if err != nil || reruns != 0 || !slices.Equal(got, want) {
		t.Fatalf("splits of %d of %q: %d reruns\n got %q, %v\nwant %q", size, content, reruns, got, err, want)
	}
}

func TestEverySplitSizeGivesTheSameLines(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		content := pick(r, "", "\ufeff") + randomText(r, pick(r, 2, 60), "a", "word ", `"`, "\n", "\r", "\r\n")
		file := memoryFile(content)
		for size := int64(1); size <= file.Size; size++ {
			file.chunkBytes = pick(r, 1, 7, 64, 0)
			checkLines(t, file, content, size)
		}
	}
}

func TestClassifyMatchesByteByByteReading(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		separator := pick[byte](r, ',', '\t', 0)
		text := make([]byte, 3*blockBytes+1)
		for i := range text {
			text[i] = pick(r, separator, '"', '\r', '\n', byte(r.Uint32()))
		}
		var want, fast, portable [3]masks
		for i, b := range text[:3*blockBytes] {
			m := &want[i/blockBytes]
			for mask, set := range map[*uint64]bool{
				&m.separator: b == separator, &m.quote: b == '"', &m.cr: b == '\r',
				&m.lineEnd: b == '\n' || b == '\r' && !bytes.HasPrefix(text[i:], []byte("\r\n")),
			} {
				if set {
					*mask |= 1 << (i % blockBytes)
				}
			}
		}
		classify(fast[:], text, separator)
		classifyPortable(portable[:], text, separator)
		if fast != want || portable != want {
			t.Fatalf("%q:\n    fast %x\nportable %x\n    want %x", text, fast, portable, want)
		}
	}
}
