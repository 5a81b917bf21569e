package job

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/jsonl"
	"github.com/howdah-dev/howdah/internal/format/orc"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
)

// ReadCSV returns the rows of CSV files, found as [ReadLines] finds them. It takes
// [Where] and [Separator], and [Columns] for files that have no header.
//
// T is a struct. Each field takes the column with its name, or the one that its
// `col:"name"` tag gives, and other columns are skipped. A field with the tag
// `partition:"true"` takes its value from a folder named column=value instead. A row
// that does not fit fails the action, with its file, line and column.
func ReadCSV[T any](path string, options ...FileOption) Dataset[T] {
	n, csv := csvSource[T]("ReadCSV", plan.CallerSite(), path, options)
	return readFiles(n, csv.Read)
}

// A BadRow is a row of a CSV file that does not fit its struct.
type BadRow struct {
	File   string
	Offset int64 // in a compressed file, from the start of its split
	Text   string
	Reason string
}

// ReadCSVLeniently is [ReadCSV], but sets aside the rows that do not fit, and counts
// them in [BadRows]. Each of its datasets reads the files for itself.
func ReadCSVLeniently[T any](path string, options ...FileOption) (good Dataset[T], bad Dataset[BadRow]) {
	n, csv := csvSource[T]("ReadCSVLeniently", plan.CallerSite(), path, options)
	good = readFiles(n, func(file format.File, split format.Split, p *format.Progress, emit func(T)) error {
		return csv.ReadLeniently(file, split, p, emit, func(format.BadRow) {})
	})
	bad = readFiles(n, func(file format.File, split format.Split, p *format.Progress, emit func(BadRow)) error {
		defer func() { p.BadRows = 0 }() // the good rows' dataset counts them
		return csv.ReadLeniently(file, split, p, func(T) {}, func(row format.BadRow) { emit(BadRow(row)) })
	})
	return good, bad
}

// ReadTSV returns the records of files that [TSV] wrote, or that are like them: no header
// or quotes, a column for each field in turn, and \N for nil. It takes [Where] and [Separator].
func ReadTSV[T any](path string, options ...FileOption) Dataset[T] {
	n, csv := csvSource[T]("ReadTSV", plan.CallerSite(), path, options)
	return readFiles(n, csv.Read)
}

func csvSource[T any](kind string, site plan.Site, path string, options []FileOption) (plan.Node, *format.CSV[T]) {
	raw, allowed := kind == "ReadTSV", []string{"Where", "Separator", "Columns"}
	if raw {
		allowed = allowed[:2]
	}
	o, errOptions := sortOptions(options, allowed...)
	o.dialect.Raw = raw
	csv, err := format.NewCSV[T](o.dialect, o.where)
	source := &plan.Source{Pattern: path, Inspect: csv.Inspect, Guesses: !raw, Whole: format.IsWhole, Wants: csv.Wants}
	return plan.Node{Kind: kind, Site: site, Source: source, Err: cmp.Or(errOptions, err)}, csv
}

// ReadJSON returns the objects of files that have one on each line. Keys meet T's
// fields as columns do in [ReadCSV]; a null or a missing key needs a pointer. It takes [Where].
func ReadJSON[T any](path string, options ...FileOption) Dataset[T] {
	return readTable[T]("ReadJSON", plan.CallerSite(), &plan.Source{Pattern: path, Inspect: format.InspectLines, Whole: format.IsWhole}, jsonl.Open, options)
}

// ReadParquet returns the rows of Parquet files. Columns meet T's fields as in [ReadCSV],
// and the others are not read. Lists, maps and groups fill slices, maps and structs. It takes [Where].
func ReadParquet[T any](path string, options ...FileOption) Dataset[T] {
	return readTable[T]("ReadParquet", plan.CallerSite(), &plan.Source{Pattern: path}, parquet.Open, options)
}

// ReadORC is [ReadParquet] for ORC files.
func ReadORC[T any](path string, options ...FileOption) Dataset[T] {
	return readTable[T]("ReadORC", plan.CallerSite(), &plan.Source{Pattern: path}, orc.Open, options)
}

// ReadAvro is [ReadParquet] for Avro's container files.
func ReadAvro[T any](path string, options ...FileOption) Dataset[T] {
	return readTable[T]("ReadAvro", plan.CallerSite(), &plan.Source{Pattern: path}, avro.Open, options)
}

// ReadSequenceFile returns the records of SequenceFiles. Text fills a string,
// BytesWritable a []byte, NullWritable a struct{}, and the Writables of numbers and
// booleans their like. It takes [Where], on the columns key and value.
func ReadSequenceFile[K, V any](path string, options ...FileOption) Pairs[K, V] {
	return readTable[Pair[K, V]]("ReadSequenceFile", plan.CallerSite(), &plan.Source{Pattern: path}, seqfile.Open, options)
}

func readTable[T any](kind string, site plan.Site, source *plan.Source, open table.Open, options []FileOption) Dataset[T] {
	o, errOptions := sortOptions(options, "Where")
	rows, err := table.NewSource[T](open, o.where)
	source.Wants = rows.Wants
	return readFiles(plan.Node{Kind: kind, Site: site, Source: source, Err: cmp.Or(errOptions, err)}, rows.Read)
}

// ReadLinesWithOffsets is [ReadLines] with each line's offset in its file, as
// Hadoop's TextInputFormat gives it. In a compressed file, offsets count its text.
func ReadLinesWithOffsets(path string) Pairs[int64, string] {
	source := &plan.Source{Pattern: path, Inspect: format.InspectLines, Whole: compress.IsCompressed}
	return readFiles(plan.Node{Kind: "ReadLinesWithOffsets", Site: plan.CallerSite(), Source: source},
		func(file format.File, split format.Split, p *format.Progress, emit func(Pair[int64, string])) error {
			return format.EachLine(file, split, func(line string, offset int64) error {
				p.Records++
				emit(Pair[int64, string]{offset, line})
				return nil
			})
		})
}

// ReadKeyValues is [ReadLines] with each line cut at its first tab, or [Separator].
// A line without one is a key with an empty value.
func ReadKeyValues(path string, options ...FileOption) Pairs[string, string] {
	o, err := sortOptions(options, "Separator")
	separator, source := string(cmp.Or(o.dialect.Separator, '\t')), &plan.Source{Pattern: path, Inspect: format.InspectLines, Whole: format.IsWhole}
	return readFiles(plan.Node{Kind: "ReadKeyValues", Site: plan.CallerSite(), Source: source, Err: err},
		func(file format.File, split format.Split, p *format.Progress, emit func(Pair[string, string])) error {
			return format.ReadLines(file, split, p, func(line string) {
				key, value, _ := strings.Cut(line, separator)
				emit(Pair[string, string]{key, value})
			})
		})
}

// ReadNLines is [ReadLines] with a partition for every n lines of a file, for when
// each line is much work. The driver reads the files through to find them.
func ReadNLines(path string, n int) Dataset[string] {
	source := &plan.Source{Pattern: path, Inspect: format.InspectLines, Cut: func(file format.File) ([]int64, error) { return format.EveryNthLine(file, n) }}
	node := plan.Node{Kind: "ReadNLines", Site: plan.CallerSite(), Source: source}
	if n < 1 {
		node.Err = fmt.Errorf("a partition cannot have %d lines", n)
	}
	return readFiles(node, format.ReadLines)
}

// ReadWholeFiles returns each file's path and its bytes, decompressed. A file may have 64 MiB.
func ReadWholeFiles(path string) Pairs[string, []byte] {
	source := &plan.Source{Pattern: path, Whole: func(string) bool { return true }, ReadsEmpty: true}
	return readFiles(plan.Node{Kind: "ReadWholeFiles", Site: plan.CallerSite(), Source: source},
		func(file format.File, _ format.Split, p *format.Progress, emit func(Pair[string, []byte])) error {
			content, err := format.ReadWhole(file)
			if err == nil {
				p.Records++
				emit(Pair[string, []byte]{file.Name, content})
			}
			return err
		})
}

// ReadFixed returns the records of files in which each has the same number of bytes.
func ReadFixed(path string, recordBytes int) Dataset[string] {
	n := plan.Node{Kind: "ReadFixed", Site: plan.CallerSite(), Source: &plan.Source{Pattern: path, Whole: compress.IsCompressed}}
	if recordBytes < 1 || recordBytes > format.MaxRecordBytes {
		n.Err = fmt.Errorf("a record cannot have %d bytes; it may have from 1 to %d", recordBytes, format.MaxRecordBytes)
	}
	return readFiles(n, func(file format.File, split format.Split, p *format.Progress, emit func(string)) error {
		return format.ReadFixed(file, split, recordBytes, p, emit)
	})
}
