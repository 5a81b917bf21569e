package table_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/hivetext"
	"github.com/howdah-dev/howdah/internal/format/jsonl"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
)

func write[T any](out io.Writer, c create, rows ...T) error {
	sink, err := table.NewSink[T](out, c)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = sink.Write(rows[i])
	}
	if err != nil {
		return err
	}
	return sink.Close()
}

func TestTheLongestRecordIsReadBackAndALongerOneIsNotWritten(t *testing.T) {
	csv, _ := format.NewCSV[pair](format.Dialect{}, nil)
	tsv, _ := format.NewCSV[pair](format.Dialect{Raw: true}, nil)
	type readFunc = func(format.File, format.Split, *format.Progress, func(pair)) error
	source := func(open table.Open) readFunc { s, _ := table.NewSource[pair](open, nil); return s.Read }
	sink := func(c create) func(io.Writer, ...pair) error {
		return func(out io.Writer, rows ...pair) error { return write(out, c, rows...) }
	}
	long, out := strings.Repeat("x", format.MaxRecordBytes+1), new(bytes.Buffer)
	for name, f := range map[string]struct {
		overhead int
		write    func(io.Writer, ...pair) error
		read     readFunc
	}{
		"csv":      {len("2,\n"), sink(separatedBy(',')), csv.Read},
		"json":     {len(`{"Key":2,"Value":""}` + "\n"), sink(jsonl.Create), source(jsonl.Open)},
		"hive":     {len("2,\n"), sink(hivetext.Options{}.Create), source(hivetext.Options{}.Open)},
		"sequence": {8 + 5, sink(sequence(nil, false)), source(seqfile.Open)},
		"tsv": {len("2\t\n"), func(out io.Writer, rows ...pair) error {
			w, _ := format.NewTSV[pair](out)
			for _, row := range rows {
				_ = w.Write(row) // Flush reports it
			}
			return w.Flush()
		}, tsv.Read},
	} {
		out.Reset()
		most, rows := format.MaxRecordBytes-f.overhead, 0
		err := f.write(out, pair{1, "a"}, pair{2, long[:most]}, pair{3, "c"})
		if err == nil {
			err = f.read(fileOf("f", out.Bytes()), format.Split{End: int64(out.Len())}, new(format.Progress), func(pair) { rows++ })
		}
		if err != nil || rows != 3 {
			t.Errorf("%s at the limit: %d rows, %v", name, rows, err)
		}
		if err := f.write(io.Discard, pair{1, "a"}, pair{2, long[:most+1]}); !errors.Is(err, format.ErrUnwritable) {
			t.Errorf("%s past the limit: got %v", name, err)
		}
	}
}

func TestABlockThatWouldBeRefusedIsNotWritten(t *testing.T) {
	row := pair{1, table.View(make([]byte, compress.MaxBlockBytes))}
	for name, c := range map[string]create{"avro": with(avro.Create, ""), "blocks": sequence(compress.Snappy, false), "values": sequence(compress.Snappy, true)} {
		if err := write(io.Discard, c, row); !errors.Is(err, format.ErrUnwritable) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestListsThatWouldBeRefusedAreNotWritten(t *testing.T) {
	list := &table.Vector{Ends: []int{table.MaxBatchValues + 1}, Children: []*table.Vector{{}}}
	for _, c := range []create{with(avro.Create, ""), with(parquet.Create, "")} {
		w, err := c(io.Discard, rowOf(column("l", table.List, column("", table.Bool))))
		if err == nil {
			err = w.Write(&table.Vector{Children: []*table.Vector{list}}, 1)
		}
		if !errors.Is(err, format.ErrUnwritable) {
			t.Errorf("got %v", err)
		}
	}
}

func TestATimeThatWouldNotReadBackIsNotWritten(t *testing.T) {
	type row struct{ At time.Time }
	inYear := func(year int) row { return row{time.Date(year, 12, 31, 23, 59, 59, 0, time.UTC)} }
	for name, f := range map[string]struct {
		open       table.Open
		create     create
		last, next int
	}{
		"json": {jsonl.Open, jsonl.Create, 9999, 10_000}, "hive": {hivetext.Options{}.Open, hivetext.Options{}.Create, 0, -1},
		"avro": {avro.Open, with(avro.Create, ""), 290_000, 300_000}, "parquet": {parquet.Open, with(parquet.Create, ""), -290_000, -300_000},
	} {
		checkSplits(t, name, f.open, written(t, f.create, []row{inYear(f.last)}), []row{inYear(f.last)}, 1<<20)
		if err := write(io.Discard, f.create, inYear(f.next)); !errors.Is(err, format.ErrUnwritable) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	tsv, _ := format.NewTSV[row](io.Discard)
	for _, err := range []error{write(io.Discard, separatedBy(','), inYear(10_000)), tsv.Write(inYear(10_000))} {
		if !errors.Is(err, format.ErrUnwritable) {
			t.Errorf("got %v", err)
		}
	}
}
