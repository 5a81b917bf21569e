package job_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/job"
)

type shipment struct {
	Item   string
	Weight *float64
	City   *string   `partition:"true"`
	Day    time.Time `col:"day" partition:"true"`
}

func (s shipment) String() string {
	text := func(v any) string { return strings.TrimPrefix(fmt.Sprintf("%q", v), "&") }
	weight, city := "nil", "nil"
	if s.Weight != nil {
		weight = fmt.Sprint(*s.Weight)
	}
	if s.City != nil {
		city = text(*s.City)
	}
	return fmt.Sprint(text(s.Item), " ", weight, " ", city, " ", s.Day.Day())
}

func january(day int) time.Time { return time.Date(2027, 1, day, 0, 0, 0, 0, time.UTC) }

var shipments = []shipment{
	{`5" pipe, long`, new(1.5), new("a/b=100%"), january(1)}, {"", nil, nil, january(2)}, {`"tea"`, new(-2.0), new("São Paulo"), january(2)},
}

var saveAs = job.Define(func(kind string, options ...job.FileOption) job.Dataset[shipment] {
	return job.Values(shipments...).Format(map[string]func(...job.FileOption) job.OutputFormat[shipment]{
		"text": job.Text[shipment], "csv": job.CSV[shipment], "json": job.JSON[shipment], "parquet": job.Parquet[shipment], "avro": job.Avro[shipment],
	}[kind](options...))
})

var readAs = job.Define(func(kind, path string, options ...job.FileOption) job.Dataset[shipment] {
	return map[string]func(string, ...job.FileOption) job.Dataset[shipment]{
		"text": job.ReadTSV[shipment], "csv": job.ReadCSV[shipment], "json": job.ReadJSON[shipment], "parquet": job.ReadParquet[shipment], "avro": job.ReadAvro[shipment],
	}[kind](path, options...)
})

func sorted[T any](records []T, err error) string {
	var texts []string
	for _, record := range must(records, err) {
		texts = append(texts, fmt.Sprint(record))
	}
	slices.Sort(texts)
	return strings.Join(texts, "; ")
}

func TestPartitionedFoldersInEveryFormat(t *testing.T) {
	ctx := t.Context()
	inProcess(t, settings{splitSize: "40"})
	for _, c := range []string{"text none", "text lzo", "text lz4", "csv bzip2", "csv gzip", "csv deflate", "json zstd", "json snappy", "parquet lz4", "avro zstd"} {
		kind, codec, _ := strings.Cut(c, " ")
		out := t.TempDir() + "/out"
		equal(t, c, saveAs(kind, job.Compress(job.Codec(codec))).Save(ctx, out), nil)
		equal(t, "the folders", names(out)+": "+names(out+"/City=São Paulo"), "City=São Paulo City=__HIVE_DEFAULT_PARTITION__ City=a%2Fb%3D100%25 _SUCCESS: day=2027-01-02")
		equal(t, c, sorted(readAs(kind, out).Collect(ctx)), sorted(shipments, nil))

		// A folder that cannot match is not read at all.
		equal(t, "the error", os.WriteFile(out+"/City=a%2Fb%3D100%25/day=2027-01-01/junk.gz", []byte("junk"), 0o600), nil)
		equal(t, c, sorted(readAs(kind, out, job.Where("day", ">", january(1)), job.Where("weight", "<", 0)).Collect(ctx)), shipments[2].String())
		wantError(t, count(readAs(kind, out))(ctx), "junk.gz")
	}
}

func TestFileOptionsAreChecked(t *testing.T) {
	in := writeFiles(t, "a.csv", "item,weight\ntea,1\n")
	for want, action := range map[string]func(context.Context) error{
		"no folder named City=VALUE":     count(readAs("csv", in)),
		"for which the struct has no":    count(readAs("json", in, job.Where("colour", "=", "red"))),
		"cannot be compared with":        count(readAs("avro", in, job.Where("item", "=", 3))),
		"not an operator":                count(readAs("csv", in, job.Where("item", "==", ""))),
		"option Compress does not":       count(readAs("csv", in, job.Compress(job.Gzip))),
		`cannot be compressed with "lzo`: count(saveAs("parquet", job.Compress(job.LZO))),
		`there is no codec "xz"`:         count(saveAs("csv", job.Compress("xz"))),
	} {
		wantError(t, action(t.Context()), want)
	}
}

type priced struct {
	Item  string
	Price int
}

var lenient = job.Define(func(in string) (job.Dataset[priced], job.Dataset[job.BadRow]) {
	return job.ReadCSVLeniently[priced](in, job.Columns("item", "price"), job.Separator(';'))
})

func TestBadRowsAreCountedAndKept(t *testing.T) {
	in := writeFiles(t, "a.csv", "tea;1\r\npie;1,5\r\n\"a\n;b\";2\r\nlonely\r\njam;3")
	for _, size := range []string{"1", "9", "100"} {
		inProcess(t, settings{splitSize: size})
		good, bad := lenient(in)
		before := job.BadRows.Value()
		equal(t, "the good rows", sorted(good.Collect(t.Context())), "{a\n;b 2}; {jam 3}; {tea 1}")
		var kept []string
		for _, row := range must(bad.Collect(t.Context())) {
			kept = append(kept, fmt.Sprint(row.Offset, " ", row.Text, " ", strings.Contains(row.Reason, "price")))
		}
		equal(t, "the bad rows", sorted(kept, nil), "26 lonely true; 7 pie;1,5 true")
		equal(t, "their count", job.BadRows.Value()-before, 2)
	}
}

var (
	withOffsets = job.Define(job.ReadLinesWithOffsets)
	cutLines    = job.Define(job.ReadKeyValues)
	nLines      = job.Define(job.ReadNLines)
	wholeFiles  = job.Define(job.ReadWholeFiles)
	fixed       = job.Define(job.ReadFixed)
	sequences   = job.Define(job.ReadSequenceFile[string, string])
	asSequences = job.Define(func(in string) job.Pairs[string, string] {
		return cutLines(in).Format(job.SequenceFile[string, string](job.Compress(job.LZO)))
	})
)

func TestHadoopsPlainFormats(t *testing.T) {
	const text = "a\t1\t2\r\n\rb\nc\t3"
	ctx, in := t.Context(), writeFiles(t, "f", text)
	for _, size := range []string{"1", "4", "100"} {
		inProcess(t, settings{splitSize: size})
		equal(t, "the lines", sorted(withOffsets(in).Collect(ctx)), "{0 a\t1\t2}; {10 c\t3}; {7 }; {8 b}")
		equal(t, "the whole file", string(must(wholeFiles(in).Collect(ctx))[0].Value), text)
		equal(t, "the records", strings.Join(must(fixed(in, 1).Collect(ctx)), ""), text)
		wantError(t, count(fixed(in, 5))(ctx), "ends with 3 bytes of a record of 5")

		out := t.TempDir()
		equal(t, "the error", asSequences(in).Save(ctx, out+"/pairs"), nil)
		equal(t, "the pairs", sorted(sequences(out+"/pairs").Collect(ctx)), "{ }; {a 1\t2}; {b }; {c 3}")
		equal(t, "the error", nLines(in, 3).Save(ctx, out+"/n"), nil)
		equal(t, "the last part", names(out+"/n")+": "+string(must(os.ReadFile(out+"/n/part-00001"))), "_SUCCESS part-00000 part-00001: c\t3\n")
	}
}
