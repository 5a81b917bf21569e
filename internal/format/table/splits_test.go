package table_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/avro"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/jsonl"
	"github.com/howdah-dev/howdah/internal/format/orc"
	"github.com/howdah-dev/howdah/internal/format/parquet"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/internal/format/table"
	pb "github.com/howdah-dev/howdah/internal/proto/orcpb"
)

// Real blocks are far too large to try every split size on, so these make a file with a block for each group of rows.

func inBlocks(t *testing.T, c create, groups [][]pair) []byte {
	var out bytes.Buffer
	sink, err := table.NewSink[pair](&out, c)
	for _, group := range groups {
		for i := 0; i < len(group) && err == nil; i++ {
			err = sink.Write(group[i])
		}
		if err != nil || sink.Close() != nil { // which only ends a block, in these formats
			t.Fatal(err)
		}
	}
	return out.Bytes()
}

func withSyncs(t *testing.T, c create, groups [][]pair) []byte {
	header := written[pair](t, c, nil)
	data := header
	for i, group := range groups {
		if i > 0 {
			data = append(append(data, "\xff\xff\xff\xff"...), header[len(header)-16:]...)
		}
		data = append(data, written(t, c, group)[len(header):]...)
	}
	return data
}

func inRowGroups(t *testing.T, groups [][]pair) []byte {
	var out bytes.Buffer
	w := library.NewGenericWriter[pair](&out)
	for _, group := range groups {
		if _, err := w.Write(group); err != nil || w.Flush() != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func inStripes(groups [][]pair) []byte {
	message := func(m proto.Message) []byte { b, _ := proto.Marshal(m); return b } // these have no required field
	size := func(b []byte) *uint64 { return new(uint64(len(b))) }
	footer := &pb.Footer{Types: []*pb.Type{
		{Kind: new(uint32(pb.Type_STRUCT)), Children: []uint32{1, 2}, Names: []string{"key", "value"}},
		{Kind: new(uint32(pb.Type_LONG))}, {Kind: new(uint32(pb.Type_STRING))},
	}}
	data := []byte(orc.Magic)
	for _, group := range groups {
		keys, lengths, text := []byte{byte(-len(group))}, []byte{byte(-len(group))}, []byte{} // each a run of literals
		for _, p := range group {
			keys, lengths, text = binary.AppendVarint(keys, p.Key), append(lengths, byte(len(p.Value))), append(text, p.Value...)
		}
		stream := func(column uint32, kind pb.Stream_Kind, b []byte) *pb.Stream {
			return &pb.Stream{Column: &column, Kind: new(uint32(kind)), Bytes: size(b)}
		}
		streams, end := slices.Concat(keys, lengths, text), message(&pb.StripeFooter{
			Streams:   []*pb.Stream{stream(1, pb.Stream_DATA, keys), stream(2, pb.Stream_LENGTH, lengths), stream(2, pb.Stream_DATA, text)},
			Encodings: []*pb.Encoding{{}, {}, {}},
		})
		footer.Stripes = append(footer.Stripes, &pb.Stripe{Offset: size(data), DataBytes: size(streams), FooterBytes: size(end), Rows: new(uint64(len(group)))})
		data = slices.Concat(data, streams, end)
	}
	script := append(message(&pb.PostScript{FooterBytes: size(message(footer))}), "\x82\xf4\x03\x03"+orc.Magic...)
	return slices.Concat(data, message(footer), script, []byte{byte(len(script))})
}

// inMembers compresses every few bytes of a text by themselves.
func inMembers(codec *compress.Codec, text []byte, each int) format.File {
	var data []byte
	var index bytes.Buffer
	for member := range slices.Chunk(text, each) {
		data = codec.Append(data, member)
	}
	_ = compress.WriteIndex(&index, bytes.NewReader(data)) // only LZO's is used
	file := fileOf("f"+codec.Extension, data)
	file.Beside = func(string) ([]byte, error) { return index.Bytes(), nil }
	return file
}

type splitReader struct {
	inspect func(format.File) (format.Layout, error)
	read    func(format.File, format.Split, *format.Progress, func(pair)) error
	guesses bool
}

func tableReader(open table.Open) splitReader {
	source, _ := table.NewSource[pair](open, nil)
	return splitReader{inspect: func(format.File) (format.Layout, error) { return format.Layout{}, nil }, read: source.Read}
}

// checkEverySize plays the driver, at each split size from the file's own down to one byte.
func (r splitReader) checkEverySize(t *testing.T, name string, file format.File, want []pair) {
	t.Helper()
	layout, err := r.inspect(file)
	mostUsed := 0
	for size := file.Size; size > 0; size-- {
		var got []pair
		var p format.Progress
		used := 0
		for start := int64(0); start < file.Size && err == nil; start += size {
			before, next, emit := len(got), p.Next, func(row pair) { got = append(got, row) }
			split := format.Split{Start: start, End: min(start+size, file.Size), Exact: start == 0, Layout: &layout}
			if err = r.read(file, split, &p, emit); r.guesses && start > 0 && (err != nil || p.First != next) {
				split.StartAt(next)
				got = got[:before]
				err = r.read(file, split, &p, emit)
			}
			used += min(len(got)-before, 1)
		}
		if mostUsed = max(mostUsed, used); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s in splits of %d: %v\n got %v\nwant %v", name, size, err, got, want)
		}
	}
	if mostUsed < 2 {
		t.Errorf("%s was never split", name)
	}
}

func randomGroups(seed uint64, pieces ...string) (groups [][]pair) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range 3 {
		group := make([]pair, 1+random.IntN(3))
		for i := range group {
			group[i].Key = random.Int64N(2000) - 1000
			for range random.IntN(4) {
				group[i].Value += pieces[random.IntN(len(pieces))]
			}
		}
		groups = append(groups, group)
	}
	return groups
}

func TestEverySplitSizeOfEachBinaryFormat(t *testing.T) {
	for seed := range uint64(2) {
		groups := randomGroups(seed, "a", "é", "\n", "\xff\xff\xff\xff", "ORC", "PAR1")
		check := func(name string, open table.Open, data []byte) {
			tableReader(open).checkEverySize(t, name, fileOf("f", data), slices.Concat(groups...))
		}
		check("Avro", avro.Open, inBlocks(t, with(avro.Create, "snappy"), groups))
		check("a SequenceFile", seqfile.Open, withSyncs(t, sequence(nil, false), groups))
		check("a SequenceFile of compressed values", seqfile.Open, withSyncs(t, sequence(compress.Snappy, true), groups))
		check("a SequenceFile of blocks", seqfile.Open, inBlocks(t, sequence(compress.LZ4, false), groups))
		check("Parquet", parquet.Open, inRowGroups(t, groups))
		check("ORC", orc.Open, inStripes(groups))
	}
}

func TestEverySplitSizeOfEachTextFormat(t *testing.T) {
	csv, _ := format.NewCSV[pair](format.Dialect{}, nil)
	tsv, _ := format.NewCSV[pair](format.Dialect{Raw: true}, nil)
	json := tableReader(jsonl.Open)
	json.inspect = format.InspectLines
	fromLine := func(line string) (p pair) { _, _ = fmt.Sscanf(line, "%d %q", &p.Key, &p.Value); return p } // a failure gives other rows
	lines := splitReader{inspect: format.InspectLines, read: func(file format.File, split format.Split, p *format.Progress, emit func(pair)) error {
		return format.ReadLines(file, split, p, func(line string) { emit(fromLine(line)) })
	}}
	fixed := splitReader{inspect: format.InspectLines, read: func(file format.File, split format.Split, p *format.Progress, emit func(pair)) error {
		return format.ReadFixed(file, split, 30, p, func(record string) { emit(fromLine(record)) })
	}}
	spelt := func(spelling string, rows []pair) (text []byte) {
		for _, row := range rows {
			text = fmt.Appendf(text, spelling, row.Key, row.Value)
		}
		return text
	}
	for seed := range uint64(3) {
		rows, plain := slices.Concat(randomGroups(seed, "a", "\n1,b", `"`, ",")...), slices.Concat(randomGroups(seed, "a", "é", `"`, " ")...)
		lineEnd := []string{"\n", "\r\n", "\r"}[seed]
		fixed.checkEverySize(t, "fixed records", fileOf("f", spelt("%5d %-24q", rows)), rows)
		for name, f := range map[string]struct {
			splitReader
			text []byte
			want []pair
		}{
			"lines": {lines, spelt("%d %q"+lineEnd, rows), rows},
			"TSV":   {splitReader{tsv.Inspect, tsv.Read, false}, spelt("%d\t%s"+lineEnd, plain), plain},
			"JSON":  {json, spelt(`{"key":%d,"value":%q}`+lineEnd, rows), rows},
			"CSV":   {splitReader{csv.Inspect, csv.Read, true}, written(t, separatedBy(','), rows), rows},
		} {
			f.checkEverySize(t, name, fileOf("f", f.text), f.want)
			if seed == 1 {
				f.checkEverySize(t, name+" in LZO", inMembers(compress.Lzop, f.text, len(f.text)/3+1), f.want)
			}
			if seed == 1 && name == "lines" { // each read of bzip2 takes much memory
				f.checkEverySize(t, name+" in bzip2", inMembers(compress.Bzip2, f.text, len(f.text)/2+1), f.want)
			}
		}
	}
}
