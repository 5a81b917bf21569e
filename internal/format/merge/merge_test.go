package merge

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
)

// That Spark reads what Spark's files are merged into is shown in compat/.

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func fileOf(name string, content []byte) format.File {
	return format.File{
		Name: name, Size: int64(len(content)),
		Open:   func(offset int64) (io.ReadCloser, error) { return inMemory{bytes.NewReader(content[offset:])}, nil },
		OpenAt: func() (format.ReaderAt, error) { return inMemory{bytes.NewReader(content)}, nil },
	}
}

// merged also checks that the result has the digest of its sources.
func merged(o Options, name string, contents ...[]byte) ([]byte, error) {
	var files []format.File
	for _, content := range contents {
		files = append(files, fileOf(name, content))
		if _, err := o.Inspect(files[len(files)-1]); err != nil {
			return nil, err
		}
	}
	var out bytes.Buffer
	wanted, err := o.Merge(&out, slices.Values(files))
	if err != nil {
		return nil, err
	}
	if has, err := o.Inspect(fileOf(name, out.Bytes())); err != nil || has.Digest != wanted {
		return nil, fmt.Errorf("the result has %d rows, not the %d of its sources, or others: %v", has.Rows, wanted.Rows, err) //nolint:errorlint // it must not pass for a refusal
	}
	return out.Bytes(), nil
}

func TestText(t *testing.T) {
	for _, c := range []struct {
		name        string
		headerLines int
		files       []string
		want        string // or, after a !, why not
	}{
		{"part-0", Unsaid, []string{"a\nb", "c\r", "\nd\r\n"}, "a\nb\nc\r\n\nd\r\n"},
		{"x.csv", 1, []string{"\ufeffk,v\r\n1,\"p\r\nq\"\r\n", "k,v\n2,5\" pipe", "\ufeffk,v"}, "\ufeffk,v\r\n1,\"p\r\nq\"\r\n2,5\" pipe\n"},
		{"x.csv", 0, []string{"1,2\n", "1,2\n"}, "1,2\n1,2\n"},
		{"x.csv", 2, []string{"Sales\nk,v\n1,2\n", "Sales\nk,v\n3,4\n"}, "Sales\nk,v\n1,2\n3,4\n"},
		{"x.json", 1, []string{`{"a":1}`, "\n{}\n"}, "{\"a\":1}\n\n{}\n"},
		{"x.csv", Unsaid, []string{"k,v\n1,2\n"}, "!--header-lines 1"},
		{"x.csv", 1, []string{"k,v\n1,2\n", "v,k\n2,1\n"}, "!differs"},
		{"x.csv", 1, []string{"Sales,,\nk,v\n1,2\n"}, "!more than 1 lines"},
		{"x.csv", 1, []string{"k,v\n1,\"open\n"}, "!never closed"},
		{"x.json", Unsaid, []string{"{\n}\n"}, "!not JSON Lines"},
		{"x.xml", Unsaid, []string{"<a/>"}, "!may not be rows"},
		{"x.txt", 0, []string{"\xff\xfea\x00"}, "!UTF-16"},
		{"x", 0, []string{strings.Repeat("\x00\x04", 99)}, "!binary"},
		{"000000_0", Unsaid, []string{"ORC\n\x06"}, "!ORC"},
		{"x.gz", Unsaid, []string{string(compress.Gzip.Append(nil, []byte("cut\n"))[:15])}, "!damaged"},
	} {
		var contents [][]byte
		for _, text := range c.files {
			contents = append(contents, []byte(text))
		}
		got, err := merged(Options{c.headerLines}, c.name, contents...)
		if why, refused := strings.CutPrefix(c.want, "!"); refused && (!errors.Is(err, format.ErrUnreadable) || !strings.Contains(err.Error(), why)) || !refused && string(got) != c.want {
			t.Errorf("%s %q: got %q, %v; want %q", c.name, c.files, got, err, c.want)
		}
	}
}

func TestTextKeepsItsCodec(t *testing.T) {
	for _, codec := range []*compress.Codec{compress.Gzip, compress.Deflate, compress.Snappy, compress.LZ4, compress.Zstd, compress.Bzip2, compress.Lzop} {
		got, err := merged(Options{1}, "x.csv"+codec.Extension, codec.Append(nil, []byte("k\n1")), codec.Append(nil, []byte("k\n2\n")))
		if err == nil {
			got, err = codec.Decode(nil, got)
		}
		if err != nil || string(got) != "k\n1\n2\n" {
			t.Errorf("%s: got %q, %v", codec.Name, got, err)
		}
	}
}

type (
	row struct {
		ID    int64
		Name  *string
		Ratio float64
		Even  bool
		Grid  [][]int32
	}
	pair struct {
		Key   int64
		Value string
	}
	create = func(io.Writer, *table.Type) (table.Writer, error)
)

func rowAt(i int) row {
	r := row{ID: int64(i), Ratio: float64(i) / 4, Even: i%2 == 0, Grid: slices.Repeat([][]int32{{int32(i)}, {}}, i%3)}
	if i%3 != 0 {
		r.Name = new(fmt.Sprint("name ", i))
	}
	if i == 5 {
		r.Ratio = math.NaN()
	}
	return r
}

func pairAt(i int) pair { return pair{int64(i), strings.Repeat("v", i%200)} }

func written[T any](t testing.TB, create create, rows []T) []byte {
	var out bytes.Buffer
	sink, err := table.NewSink[T](&out, create)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = sink.Write(rows[i])
	}
	if err != nil || sink.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// checkRows reads the merged file in several splits, as a job would.
func checkRows[T any](t *testing.T, name string, open table.Open, create create, at func(int) T) {
	var want, got []T
	var contents [][]byte
	for _, size := range []int{3, 1, 4000, 7, 2000} {
		start := len(want)
		for range size {
			want = append(want, at(len(want)))
		}
		contents = append(contents, written(t, create, want[start:]))
	}
	all, err := merged(Options{Unsaid}, "part", contents...)
	source, _ := table.NewSource[T](open, nil)
	for start, step := 0, len(all)/5+1; start < len(all) && err == nil; start += step {
		split := format.Split{Start: int64(start), End: int64(min(start+step, len(all)))}
		err = source.Read(fileOf("part", all), split, new(format.Progress), func(r T) { got = append(got, r) })
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Errorf("%s: %v\n%.600s", name, err, diff)
	}
	if _, err := merged(Options{Unsaid}, "part", contents[0], contents[2][:len(contents[2])-3]); !errors.Is(err, format.ErrUnreadable) {
		t.Errorf("%s: a file that was cut short gave %v", name, err)
	}
}

func withCodec(create func(io.Writer, *table.Type, string) (table.Writer, error), codec string) create {
	return func(w io.Writer, schema *table.Type) (table.Writer, error) { return create(w, schema, codec) }
}

func sequence(codec *compress.Codec, eachValue bool) create {
	return func(w io.Writer, schema *table.Type) (table.Writer, error) {
		return seqfile.Create(w, schema, codec, eachValue)
	}
}

func TestRowsAreKept(t *testing.T) {
	for _, codec := range []string{"none", "snappy", "zstd"} {
		checkRows(t, "Parquet "+codec, parquet.Open, withCodec(parquet.Create, codec), rowAt)
		checkRows(t, "Avro "+codec, avro.Open, withCodec(avro.Create, codec), rowAt)
	}
	checkRows(t, "records", seqfile.Open, sequence(nil, false), pairAt)
	checkRows(t, "compressed values", seqfile.Open, sequence(compress.Snappy, true), pairAt)
	checkRows(t, "blocks", seqfile.Open, sequence(compress.Deflate, false), pairAt)
}

func TestSchemasAndCodecsDoNotMix(t *testing.T) {
	for _, create := range []func(io.Writer, *table.Type, string) (table.Writer, error){parquet.Create, avro.Create} {
		first := written(t, withCodec(create, "snappy"), []row{{}})
		for _, other := range [][]byte{written(t, withCodec(create, "zstd"), []row{{}}), written(t, withCodec(create, "snappy"), []pair{{}})} {
			if _, err := merged(Options{Unsaid}, "part", first, other); !errors.Is(err, format.ErrUnreadable) {
				t.Errorf("got %v", err)
			}
		}
	}
}

func TestExtension(t *testing.T) {
	for name, want := range map[string]string{
		"a.b.csv.gz": ".csv.gz", "p-c000.snappy.parquet": ".snappy.parquet", "x.v2.csv": ".csv", "events.20260301": "", "p.c000.bz2": ".bz2", "x.": "", "000000_0": "",
	} {
		if got := Extension(name); got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

// FuzzMerge shows that whatever passes inspection merges into its own rows twice.
func FuzzMerge(f *testing.F) {
	f.Add([]byte("k,v\r\n1,\"a\"\"\"\r"))
	for _, create := range []create{withCodec(parquet.Create, "none"), withCodec(avro.Create, "none"), sequence(nil, false), sequence(compress.Snappy, false)} {
		f.Add(written(f, create, []pair{pairAt(1), pairAt(2)}))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if len(content) == 0 {
			return
		}
		once, err := Options{1}.Inspect(fileOf("x.csv", content))
		if err != nil {
			return
		}
		if total, err := (Options{1}).Merge(io.Discard, slices.Values(slices.Repeat([]format.File{fileOf("x.csv", content)}, 2))); err == nil && total.Rows != 2*once.Rows {
			t.Errorf("%d rows twice are %d", once.Rows, total.Rows)
		}
	})
}
