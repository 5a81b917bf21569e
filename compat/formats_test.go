//go:build compat

package compat

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/job"
)

// python/use_formats.py has the same rows.
type (
	FlatRow struct {
		ID    int64     `col:"id"`
		Name  *string   `col:"name"`
		Text  string    `col:"text"`
		Spiky int32     `col:"spiky"`
		Tiny  int8      `col:"tiny"`
		Ratio float64   `col:"ratio"`
		Even  bool      `col:"even"`
		At    time.Time `col:"at"`
	}
	rowPoint struct {
		X    int64             `col:"x"`
		Tags map[string]string `col:"tags"`
	}
	NestedRow struct {
		FlatRow
		Single float32   `col:"single"`
		Raw    []byte    `col:"raw"`
		List   []*int64  `col:"list"`
		Point  *rowPoint `col:"point"`
	}
	sparkRow struct {
		NestedRow
		Price, Huge string
		Day         time.Time
	}
)

func sampleRows[T any](part func(sparkRow) T) (rows []T) {
	for id := range int64(3000) {
		flat := FlatRow{id, nil, fmt.Sprint("unique ", id), int32(id*id%91 - 40), int8(float64(id)/40 - 30), float64(id) / 8, id%3 == 0, time.UnixMicro(id*1234567890123 - 1e15).UTC()}
		r := sparkRow{NestedRow{flat, float32(id) / 4, fmt.Append(nil, id), nil, nil}, fmt.Sprintf("%.2f", float64(id-9)/100), fmt.Sprint(id*1000, ".0000"), time.Unix((id-5)*86400, 0).UTC()}
		if id%7 != 0 {
			r.Name = new(fmt.Sprint(`é, "`, id%50))
		}
		if id%200 == 0 {
			r.Spiky = 2000000000 - 40
		}
		if id%5 != 0 {
			r.List = []*int64{&id, nil, new(2 * id)}[:id%4]
		}
		if id%4 != 0 {
			r.Point = &rowPoint{-id, map[string]string{"k": fmt.Sprint(id)}}
		}
		rows = append(rows, part(r))
	}
	return rows
}

func wholeRow(r sparkRow) sparkRow   { return r }
func nestedRow(r sparkRow) NestedRow { return r.NestedRow }
func flatRow(r sparkRow) FlatRow     { return r.FlatRow }
func pairRow(r sparkRow) job.Pair[int64, string] {
	return job.Pair[int64, string]{Key: r.ID + 1<<40, Value: r.Text}
}

var (
	saveFlat = job.Define(func(kind string, o job.FileOption) job.Dataset[FlatRow] {
		formats := map[string]func(...job.FileOption) job.OutputFormat[FlatRow]{"csv": job.CSV[FlatRow], "text": job.Text[FlatRow]}
		return job.Values(sampleRows(flatRow)...).Format(formats[kind](o))
	})
	savePairs = job.Define(func(o ...job.FileOption) job.Pairs[int64, string] {
		return job.Values(sampleRows(pairRow)...).Format(job.SequenceFile[int64, string](o...))
	})
	saveNested = job.Define(func(kind string, o job.FileOption) job.Dataset[NestedRow] {
		formats := map[string]func(...job.FileOption) job.OutputFormat[NestedRow]{"json": job.JSON[NestedRow], "parquet": job.Parquet[NestedRow], "avro": job.Avro[NestedRow]}
		return job.Values(sampleRows(nestedRow)...).Format(formats[kind](o))
	})
	readWhole = map[string]func(string, ...job.FileOption) job.Dataset[sparkRow]{
		"parquet": job.Define(job.ReadParquet[sparkRow]), "orc": job.Define(job.ReadORC[sparkRow]), "avro": job.Define(job.ReadAvro[sparkRow]),
	}
	readNested = job.Define(job.ReadJSON[NestedRow])
	readFlat   = job.Define(job.ReadCSV[FlatRow])
	readText   = job.Define(job.ReadTSV[FlatRow])
	readPairs  = job.Define(job.ReadSequenceFile[int64, string])
)

func checkRows[T any](t *testing.T, name string, rows job.Dataset[T], part func(sparkRow) T) {
	t.Helper()
	got, err := rows.Collect(t.Context())
	if diff := cmp.Diff(sampleRows(part), got); err != nil || diff != "" {
		t.Errorf("%s: %v\n%.1500s", name, err, diff)
	}
}

// writeDecimals writes the columns that only queries do, and returns the files' names.
func writeDecimals(t *testing.T, dir string) (names []string) {
	var lines strings.Builder
	for _, r := range sampleRows(wholeRow) {
		fmt.Fprintf(&lines, `{"price":%s,"huge":%s,"day":%q}`+"\n", r.Price, r.Huge, r.Day.Format(time.DateOnly))
	}
	huge := &table.Type{Name: "huge", Kind: table.Decimal, Precision: 30, Scale: 4}
	for name, create := range map[string]func(io.Writer, *table.Type, string) (table.Writer, error){"parquet-decimals.parquet": parquet.Create, "avro-decimals.avro": avro.Create} {
		withDefaults := func(w io.Writer, row *table.Type) (table.Writer, error) { return create(w, row, "") }
		check(t, os.WriteFile(filepath.Join(dir, name), fromJSON(t, lines.String(), withDefaults, typed("price", table.Decimal), huge, typed("day", table.Date)), 0o600))
		names = append(names, name)
	}
	return names
}

func TestFormatsAreSparks(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	ours := strings.Fields(`csv-none csv-gzip csv-deflate csv-snappy csv-lz4 csv-bzip2 csv-zstd csv-lzo csv-lzo_deflate
		text-none json-none json-gzip parquet-none parquet-snappy parquet-gzip parquet-zstd parquet-lz4
		avro-none avro-snappy avro-deflate avro-zstd avro-bzip2 sequence-none sequence-deflate-each sequence-snappy sequence-gzip sequence-bzip2 sequence-lz4-each`)
	for _, name := range ours {
		words, out := strings.Split(name, "-"), filepath.Join(dir, "howdah", name)
		switch codec := job.Compress(job.Codec(words[1])); {
		case words[0] == "csv" || words[0] == "text":
			check(t, saveFlat(words[0], codec).Save(ctx, out))
		case len(words) > 2:
			check(t, savePairs(codec, job.EachValue()).Save(ctx, out))
		case words[0] == "sequence":
			check(t, savePairs(codec).Save(ctx, out))
		default:
			check(t, saveNested(words[0], codec).Save(ctx, out))
		}
	}
	ours = append(ours, writeDecimals(t, filepath.Join(dir, "howdah"))...)
	writePlainFormats(t, dir)
	if checked := strings.Fields(output(t, python(t, "use_formats.py", dir))); len(checked) != len(ours) {
		t.Errorf("Spark checked only %v", checked)
	}
	checkPlainFormats(t, dir)
	theirs, err := filepath.Glob(dir + "/spark/*")
	if check(t, err); len(theirs) != 37 {
		t.Errorf("Spark wrote only %v", theirs)
	}
	for _, path := range theirs {
		name := filepath.Base(path)
		switch kind, _, _ := strings.Cut(name, "-"); kind {
		case "csv":
			checkRows(t, name, readFlat(path), flatRow)
		case "text":
			checkRows(t, name, readText(path), flatRow)
		case "json":
			checkRows(t, name, readNested(path), nestedRow)
		case "sequence":
			checkRows(t, name, readPairs(path), pairRow)
		default:
			checkRows(t, name, readWhole[kind](path), wholeRow)
		}
	}
}

// Hadoop's classes for these two need native libraries, so each codec's own tool stands in.
// The lz4 tool has another framing than Hadoop's, which is only read.
func TestCodecsAreTheirTools(t *testing.T) {
	program, err := os.ReadFile(string(howdah(t)))
	check(t, err)
	data := program[len(program)/2:][:3<<20]
	for tool, codec := range map[string]*compress.Codec{"lzop": compress.Lzop, "zstd": compress.Zstd, "lz4": compress.LZ4} {
		run := func(input []byte, flags ...string) []byte {
			command := exec.CommandContext(t.Context(), tool, flags...)
			command.Stdin = bytes.NewReader(input)
			return []byte(output(t, command))
		}
		if codec != compress.LZ4 && !bytes.Equal(run(codec.Append(nil, data), "-dc"), data) {
			t.Errorf("%s reads other bytes than we wrote", tool)
		}
		for _, level := range []string{"-1", "-8"} {
			if got, err := io.ReadAll(codec.NewReader(bytes.NewReader(run(data, "-c", level)))); err != nil || !bytes.Equal(got, data) {
				t.Errorf("we read other bytes than %s %s wrote: %v", tool, level, err)
			}
		}
	}
}
