//go:build compat

package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/hivetext"
	"github.com/howdah-dev/howdah/internal/format/jsonl"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/job"
)

// This file is the half of TestFormatsAreSparks that python/hadoop_formats.py serves.

// A writableCase has the value that the Python program has for a class, and the text that Java gives it.
type writableCase struct {
	text  string
	save  func(context.Context, string) error // nil for a class that is only read
	check func(t *testing.T, path string)
}

func writableOf[V any](value V, text string) writableCase {
	record := job.Pair[V, V]{Key: value, Value: value}
	saved := job.Define(func() job.Pairs[V, V] { return job.Values(record).Format(job.SequenceFile[V, V]()) })
	read := job.Define(job.ReadSequenceFile[V, V])
	c := writableCase{text: text, check: func(t *testing.T, path string) {
		if got, err := read(path).Collect(t.Context()); err != nil || !cmp.Equal(got, []job.Pair[V, V]{record}) {
			t.Errorf("%s: got %v, %v; want %v", path, got, err, record)
		}
	}}
	if text != "" {
		c.save = func(ctx context.Context, out string) error { return saved().Save(ctx, out) }
	}
	return c
}

var (
	writables = map[string]writableCase{
		"Text": writableOf("é\t", "é\t"), "BytesWritable": writableOf([]byte{0, 255}, "00 ff"), "BooleanWritable": writableOf(true, "true"),
		"NullWritable": writableOf(struct{}{}, "(null)"), "ByteWritable": writableOf(int8(-128), "-128"), "ShortWritable": writableOf(int16(-300), "-300"),
		"IntWritable": writableOf(int32(-70000), "-70000"), "LongWritable": writableOf(int64(-1<<40), "-1099511627776"),
		"FloatWritable": writableOf(float32(0.1), "0.1"), "DoubleWritable": writableOf(1e10, "1.0E10"),
		"VIntWritable": writableOf(int32(-113), ""), "VLongWritable": writableOf(int64(1<<40), ""),
	}
	saveText = job.Define(func() job.Dataset[string] { return job.Values("kéy\ta\tb", "\tcc", "k\t") })
	readings = job.Define(func(path string) (offsets, pairs, twos, fixed, whole job.Dataset[string]) {
		return job.Map(job.ReadLinesWithOffsets(path), func(p job.Pair[int64, string]) string { return fmt.Sprint(p.Key, " ", p.Value) }),
			job.Map(job.ReadKeyValues(path), func(p job.Pair[string, string]) string { return p.Key + "=" + p.Value }),
			job.MapPartitions(job.ReadNLines(path, 2), func(_ *job.Task, lines iter.Seq[string], emit func(string)) error {
				emit(strings.Join(slices.Collect(lines), "\n") + "\n")
				return nil
			}),
			job.Map(job.ReadFixed(path, 4), func(record string) string { return fmt.Sprintf("%x", record) }),
			job.Map(job.ReadWholeFiles(path), func(p job.Pair[string, []byte]) string { return fmt.Sprintf("%x", p.Value) })
	})
)

func typed(name string, kind table.Kind, children ...*table.Type) *table.Type {
	return &table.Type{Name: name, Kind: kind, Bits: 64, Precision: 9, Scale: 2, Children: children}
}

func inMemory(content string) format.File {
	return format.File{Size: int64(len(content)), Open: func(offset int64) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content[offset:])), nil
	}}
}

func fromSequenceFile(t *testing.T, content string) (text string) {
	check(t, table.Each(seqfile.Open, inMemory(content), func(_ *table.Type, batch *table.Vector, _ int) error {
		text += fmt.Sprintf("%q %q", batch.Children[0].Strings, batch.Children[1].Strings)
		return nil
	}))
	return text
}

// fromJSON writes rows whose columns have no Go struct, as a query does.
func fromJSON(t *testing.T, lines string, create func(io.Writer, *table.Type) (table.Writer, error), columns ...*table.Type) []byte {
	row := typed("", table.Struct, columns...)
	row.AllowNulls()
	var out bytes.Buffer
	w, err := create(&out, row)
	check(t, err)
	file := inMemory(lines)
	check(t, table.Scan{Open: jsonl.Open, Want: row}.Read(file, format.Split{End: file.Size}, new(format.Progress),
		func(_ *table.Type, batch *table.Vector, rows int) error { return w.Write(batch, rows) }))
	check(t, w.Close())
	return out.Bytes()
}

var hiveRows = []string{
	`{"n":-1,"s":"é, \\N","d":"1969-12-31","p":-1234567.89,"t":"2026-01-31 09:30:00.25","m":{"k,":{"a":0.5,"z":[true,null]},"":null}}`,
	`{"n":null,"s":"","d":null,"p":null,"t":null,"m":{}}`,
}

func writePlainFormats(t *testing.T, dir string) {
	check(t, saveText().Save(t.Context(), filepath.Join(dir, "howdah-text")))
	check(t, os.WriteFile(filepath.Join(dir, "line-ends"), []byte("a\t1\r\nb\rc\t\t\n\n\r\nno end"), 0o600))
	for name, c := range writables {
		if c.save != nil {
			check(t, c.save(t.Context(), filepath.Join(dir, "howdah-"+name)))
		}
	}
	inner := typed("", table.Struct, typed("a", table.Float), typed("z", table.List, typed("", table.Bool)))
	check(t, os.WriteFile(filepath.Join(dir, "hive"), fromJSON(t, strings.Join(hiveRows, "\n"), hivetext.Options{Separators: [3]byte{','}, Escape: '\\'}.Create,
		typed("n", table.Int), typed("s", table.String), typed("d", table.Date), typed("p", table.Decimal), typed("t", table.Time),
		typed("m", table.Map, typed("", table.String), inner)), 0o600))
}

func checkPlainFormats(t *testing.T, dir string) {
	text, err := os.ReadFile(filepath.Join(dir, "report.json"))
	check(t, err)
	var hadoops map[string]map[string][]string
	check(t, json.Unmarshal(text, &hadoops))

	hive, err := os.ReadFile(filepath.Join(dir, "hive"))
	check(t, err)
	ours := map[string]map[string][]string{"writables": {}, "hive": {"rows": hiveRows, "lines": slices.Collect(strings.Lines(string(hive)))}}
	for _, name := range []string{"hadoop-text", "howdah-text", "line-ends"} {
		offsets, pairs, twos, fixed, whole := readings(filepath.Join(dir, name))
		ours[name] = map[string][]string{}
		for kind, records := range map[string]job.Dataset[string]{"offsets": offsets, "pairs": pairs, "twos": twos, "fixed": fixed, "whole": whole} {
			ours[name][kind], err = records.Collect(t.Context())
			check(t, err)
		}
	}
	for name, c := range writables {
		if c.check(t, filepath.Join(dir, "hadoop-"+name)); c.save != nil {
			ours["writables"][name] = []string{"True", c.text}
		}
	}
	if diff := cmp.Diff(hadoops, ours); diff != "" {
		t.Errorf("(-Hadoop's +ours):\n%s", diff)
	}
	if diff := cmp.Diff(hadoops["hadoop-text"], hadoops["howdah-text"]); diff != "" {
		t.Errorf("the same pairs as text (-Hadoop's +ours):\n%s", diff)
	}
}
