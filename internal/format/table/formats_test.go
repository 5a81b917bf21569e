package table_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/delimited"
	"github.com/howdah-dev/howdah/internal/format/jsonl"
	"github.com/howdah-dev/howdah/internal/format/orc"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
)

type point struct {
	X    int32
	Tags []*string
}

type row struct {
	ID     int64
	Name   *string
	Small  uint8
	Ratio  float32
	At     time.Time
	OK     bool
	Raw    []byte
	Point  *point
	Grid   [][]int16
	Points map[string]point
}

type pair struct {
	Key   int64
	Value string
}

func maybe[V any](random *rand.Rand, value V) (zero V) {
	if random.IntN(3) == 0 {
		return zero
	}
	return value
}

func some[V any](random *rand.Rand, one func() V) []V {
	list := []V{}
	for range random.IntN(3) {
		list = append(list, one())
	}
	return maybe(random, list)
}

func randomRows(n int) (rows []row) {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	text := func() *string { return maybe(random, &[]string{"", "a", "é\n\"\\,", " x "}[random.IntN(4)]) }
	onePoint := func() point { return point{random.Int32() - math.MaxInt32/2, some(random, text)} }
	for i := range n {
		r := row{
			int64(i), text(), uint8(random.Uint32()), random.Float32(), time.UnixMicro(random.Int64N(4e15) - 1e15).UTC(), i%3 == 0,
			maybe(random, []byte{0, byte(i)}), maybe(random, new(onePoint())),
			some(random, func() []int16 { return some(random, func() int16 { return int16(random.Uint32()) }) }), maybe(random, map[string]point{}),
		}
		for j := 0; r.Points != nil && j < i%3; j++ {
			r.Points[fmt.Sprint("k", j)] = onePoint()
		}
		rows = append(rows, r)
	}
	return rows
}

type create = func(io.Writer, *table.Type) (table.Writer, error)

func with(f func(io.Writer, *table.Type, string) (table.Writer, error), codec string) create {
	return func(w io.Writer, schema *table.Type) (table.Writer, error) { return f(w, schema, codec) }
}

func sequence(codec *compress.Codec, eachValue bool) create {
	return func(w io.Writer, schema *table.Type) (table.Writer, error) {
		return seqfile.Create(w, schema, codec, eachValue)
	}
}

func written[T any](t testing.TB, c create, rows []T) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out, c, rows...); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func fileOf(name string, data []byte) format.File {
	type closing struct {
		io.ReaderAt
		io.Closer
	}
	return format.File{
		Name: name, Size: int64(len(data)),
		Open:   func(offset int64) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data[offset:])), nil },
		OpenAt: func() (format.ReaderAt, error) { return closing{bytes.NewReader(data), io.NopCloser(nil)}, nil },
	}
}

// read reads a file in splits, and counts those that had rows.
func read[T any](open table.Open, data []byte, splitBytes int, where ...format.Condition) (rows []T, used int, _ error) {
	source, err := table.NewSource[T](open, where)
	for start := 0; start < len(data) && err == nil; start += splitBytes {
		var p format.Progress
		split := format.Split{Start: int64(start), End: int64(min(start+splitBytes, len(data))), Layout: &format.Layout{}}
		if splitBytes >= len(data) {
			split.Layout = nil
		}
		if err = source.Read(fileOf("f", data), split, &p, func(r T) { rows = append(rows, r) }); p.Records > 0 {
			used++
		}
	}
	return rows, used, err
}

func checkSplits[T any](t *testing.T, name string, open table.Open, data []byte, want []T, sizes ...int) (mostUsed int) {
	t.Helper()
	for _, size := range sizes {
		got, used, err := read[T](open, data, size)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%s in splits of %d: %v\n%.2000s", name, size, err, diff)
		}
		mostUsed = max(mostUsed, used)
	}
	return mostUsed
}

var nested = map[string]struct {
	open   table.Open
	create create
}{
	"json": {jsonl.Open, jsonl.Create}, "parquet": {parquet.Open, with(parquet.Create, "")}, "parquet zstd": {parquet.Open, with(parquet.Create, "zstd")},
	"avro": {avro.Open, with(avro.Create, "")}, "avro plain": {avro.Open, with(avro.Create, "none")}, "avro deflate": {avro.Open, with(avro.Create, "deflate")},
}

func TestRowsAreTheSameAtEverySplitSize(t *testing.T) {
	few, many := randomRows(3), randomRows(1500)
	for name, f := range nested {
		if !strings.Contains(name, " ") {
			checkSplits(t, name, f.open, written(t, f.create, few), few, 1)
		}
		checkSplits[row](t, name, f.open, written[row](t, f.create, nil), nil, 100)
		if used := checkSplits(t, name, f.open, written(t, f.create, many), many, 20_011); used < 2 && !strings.HasPrefix(name, "parquet") {
			t.Errorf("%s was not split", name)
		}
	}
}

func TestSequenceFilesAreTheSameAtEverySplitSize(t *testing.T) {
	var pairs []pair
	for i := range 24 {
		pairs = append(pairs, pair{int64(i - 3), strings.Repeat(fmt.Sprint(i), i*i*i*10)})
	}
	for name, c := range map[string]create{"plain": sequence(nil, false), "values": sequence(compress.Deflate, true), "blocks": sequence(compress.Snappy, false)} {
		checkSplits(t, name, seqfile.Open, written(t, c, pairs[:3]), pairs[:3], 1)
		if used := checkSplits(t, name, seqfile.Open, written(t, c, pairs), pairs, 10_007); used < 2 && name != "values" {
			t.Errorf("%s was not split", name)
		}
	}
}

// A marker may be cut anywhere by a split's edge.
func TestEveryEdgeNearAMarker(t *testing.T) {
	pairs := []pair{{1, strings.Repeat("a", 110_000)}, {2, "b"}}
	for name, f := range map[string]struct {
		open table.Open
		data []byte
	}{"sequence": {seqfile.Open, written(t, sequence(nil, false), pairs)}, "avro": {avro.Open, written(t, with(avro.Create, "none"), pairs)}} {
		for edge := len(f.data) - 60; edge < len(f.data); edge++ {
			checkSplits(t, name, f.open, f.data, pairs, edge)
		}
	}
}

func TestAFileThatIsCutShortIsAnError(t *testing.T) {
	pairs := []pair{{1, "one"}, {2, "two"}}
	for name, f := range map[string]struct {
		open   table.Open
		create create
	}{"avro": nested["avro"], "parquet": nested["parquet"], "blocks": {seqfile.Open, sequence(compress.Deflate, false)}} {
		data, header := written(t, f.create, pairs), len(written[pair](t, f.create, nil))
		for cut := 1; cut < len(data); cut++ {
			// Nothing marks the end of these two, so a cut between blocks cannot show.
			betweenBlocks := name != "parquet" && cut == header || name == "blocks" && cut == header+20
			if got, _, err := read[pair](f.open, data[:cut], len(data)); !errors.Is(err, format.ErrUnreadable) && !betweenBlocks {
				t.Fatalf("%s cut at %d of %d: got %v, %v", name, cut, len(data), got, err)
			}
		}
	}
}

func failure[T any](open table.Open, data []byte) error {
	_, _, err := read[T](open, data, len(data))
	return err
}

func TestNothingIsRetypedOrZeroed(t *testing.T) {
	type stored struct {
		N    *int64
		Text string
	}
	for name, f := range nested {
		data := written(t, f.create, []stored{{new(int64(1)), "a"}, {new(int64(300)), "b"}, {nil, "c"}})
		for want, err := range map[string]error{
			"300 does not fit|uint8": failure[struct{ N *uint8 }](f.open, data),
			"null or missing|\"N\"":  failure[struct{ N int64 }](f.open, data),
			"cannot fill|Text":       failure[struct{ Text int }](f.open, data),
			"Txet":                   failure[struct{ Txet string }](f.open, data),
		} {
			for part := range strings.SplitSeq(want, "|") {
				if err == nil || !strings.Contains(err.Error(), part) {
					t.Errorf("%s: got %v, want %q", name, err, part)
				}
			}
		}
		type evolved struct {
			TEXT  string
			Later *int `optional:"true"`
		}
		checkSplits(t, name, f.open, data, []evolved{{"a", nil}, {"b", nil}, {"c", nil}}, len(data))
	}
}

func TestJSONFaultsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		`{"key":1,"value":"a"} x`: "text follows", `[{"key":1}]`: "not an object", `{"key":1.5,"value":""}`: `column "Key": "1.5" is not`,
		`{"key":1,"KEY":2}`: "two keys", `{"key":1,"value":"a`: `column "Value"`, `{"value":"a"}`: `column "Key": the value is null`,
	} {
		err := failure[pair](jsonl.Open, []byte("\xef\xbb\xbf"+`{"value":"v","other":[{}],"key":0}`+"\r\n\r\n"+text))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "line 3") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestStatisticsSpareARowGroup(t *testing.T) {
	data := written(t, nested["parquet"].create, []pair{{10, "b"}, {20, "d"}})
	for _, c := range []struct {
		format.Condition
		rows, skipped int
	}{
		{format.Condition{Column: "key", Operator: ">", Value: 20}, 0, 2}, {format.Condition{Column: "key", Operator: ">=", Value: 20}, 1, 0},
		{format.Condition{Column: "key", Operator: "=", Value: 15}, 0, 0}, {format.Condition{Column: "value", Operator: "<", Value: "b"}, 0, 2},
		{format.Condition{Column: "value", Operator: "!=", Value: "b"}, 1, 0},
	} {
		source, err := table.NewSource[pair](parquet.Open, []format.Condition{c.Condition})
		var p format.Progress
		rows := 0
		if err == nil {
			err = source.Read(fileOf("f", data), format.Split{End: int64(len(data))}, &p, func(pair) { rows++ })
		}
		if err != nil || rows != c.rows || p.Skipped != int64(c.skipped) {
			t.Errorf("%v: %d rows, %d skipped, %v", c.Condition, rows, p.Skipped, err)
		}
	}
}

// Compressed text is split at blocks, and a CSV split that begins inside quotes is read again.
func TestCompressedCSVIsTheSameAtEverySplitSize(t *testing.T) {
	pairs := []pair{{1, "a\nb\n3,c"}, {2, ""}, {3, ` "q", `}, {4, "plain"}}
	text := written(t, func(w io.Writer, schema *table.Type) (table.Writer, error) { return delimited.Create(w, schema, ',') }, pairs)
	text = append([]byte("A title\r\n\r\n"), text...)
	csv, _ := format.NewCSV[pair](format.Dialect{}, nil)
	for _, codec := range []*compress.Codec{compress.Lzop, compress.Bzip2, compress.Gzip} {
		for _, blockBytes := range map[bool][]int{true: {1, 2, 3, 5, 9}, false: {11}}[codec == compress.Lzop] {
			var data []byte
			var index bytes.Buffer
			for start := 0; start < len(text); start += blockBytes {
				data = codec.Append(data, text[start:min(start+blockBytes, len(text))])
			}
			_ = compress.WriteIndex(&index, bytes.NewReader(data)) // only LZO's is used
			file := fileOf("f"+codec.Extension, data)
			file.Beside = func(string) ([]byte, error) { return index.Bytes(), nil }
			layout, err := csv.Inspect(file)
			for _, size := range []int64{int64(max(1, len(data)/blockBytes/blockBytes/8)), 200} {
				var got []pair
				for start, next := int64(0), int64(0); start < file.Size && err == nil; start += size {
					var p format.Progress
					var rows []pair
					split := format.Split{Start: start, End: min(start+size, file.Size), Exact: start == 0, Layout: &layout}
					if err = csv.Read(file, split, &p, func(r pair) { rows = append(rows, r) }); start > 0 && (err != nil || p.First != next) {
						split.StartAt(next)
						rows = nil
						err = csv.Read(file, split, &p, func(r pair) { rows = append(rows, r) })
					}
					got, next = append(got, rows...), p.Next
				}
				if diff := cmp.Diff(pairs, got); err != nil || diff != "" {
					t.Fatalf("%s, blocks of %d, splits of %d: %v\n%s", codec.Name, blockBytes, size, err, diff)
				}
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	opens := []table.Open{avro.Open, parquet.Open, seqfile.Open, orc.Open}
	f.Add(uint8(0), written(f, nested["avro plain"].create, randomRows(3)))
	f.Add(uint8(1), written(f, with(parquet.Create, "none"), randomRows(3)))
	f.Add(uint8(2), written(f, sequence(nil, false), []pair{{1, "a"}}))
	f.Add(uint8(2), written(f, sequence(compress.LZ4, false), []pair{{1, "a"}}))
	f.Add(uint8(3), []byte("ORC\x22\x02\x08\x0c\x08\x04\x82\xf4\x03\x03ORC\x09"))
	f.Add(uint8(0), written(f, jsonl.Create, randomRows(3)))
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		enough := errors.New("enough")
		err := table.Each(opens[int(which)%len(opens)], fileOf("f", data), func(schema *table.Type, batch *table.Vector, rows int) error {
			w, _ := jsonl.Create(io.Discard, schema)
			_ = w.Write(batch, rows) // every row must be there, but need not be UTF-8
			return enough
		})
		if err != nil && !errors.Is(err, enough) && !errors.Is(err, format.ErrUnreadable) {
			t.Errorf("damage was reported as %v", err)
		}
		_ = failure[row](jsonl.Open, data)
	})
}
