// Package parquet reads and writes Parquet files.
//
// The library handles footers, pages and their encodings. This package turns
// its columns into vectors and back. Only wanted columns are read, and a row group
// only if its statistics allow a match. A row group belongs to the split in which it starts.
package parquet

import (
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	footer "github.com/parquet-go/parquet-go/format"

	"github.com/howdah-dev/howdah/internal/format/table"
)

// Magic starts and ends every file.
const Magic = "PAR1"

type reader struct {
	in      *table.Input
	source  *source
	file    *parquet.File
	schema  *table.Type
	leaves  []*leaf
	group   int   // the next to look at
	left    int64 // rows in the present one
	columns []*column
}

// A source remembers its failure, which the library reports as it does damage.
type source struct {
	io.ReaderAt
	err error
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.ReaderAt.ReadAt(p, offset)
	if err != nil && err != io.EOF && offset >= 0 {
		s.err = err
	}
	return n, err
}

func (s *source) check(err error) {
	if table.Check(s.err); err != nil {
		table.Fail("it is not Parquet, or is damaged, encrypted or cut short (%v)", err)
	}
}

// Open is a [table.Open].
func Open(in *table.Input) table.Reader {
	r := &reader{in: in, source: &source{ReaderAt: in.ReaderAt()}}
	var err error
	r.file, err = parquet.OpenFile(r.source, in.Size, &parquet.FileConfig{
		SkipPageIndex: true, SkipBloomFilters: true, OptimisticRead: true, ReadBufferSize: int(min(in.Size, 512<<10)),
	})
	r.source.check(err)
	r.schema, r.leaves = describe(r.file.Metadata().Schema)
	for _, l := range r.leaves {
		l.julian = (l.Kind == table.Date || l.Kind == table.Time) && table.WrittenInJulian(r.file.Lookup, l.int96)
	}
	return r
}

func (r *reader) Schema() *table.Type { return r.schema }

func (r *reader) Next(batch *table.Vector) int {
	for ; r.left == 0; r.group++ {
		if r.group == len(r.file.RowGroups()) {
			return 0
		}
		if group := r.file.RowGroups()[r.group]; r.owns(r.group) && r.mayMatch(group) {
			r.openGroup(group)
		}
	}
	rows := int(min(r.left, table.BatchRows))
	r.left -= int64(rows)
	for _, c := range r.columns {
		if c.read(batch, rows); r.left == 0 && (c.left != 0 || c.unread != 0) {
			table.Fail("it is damaged: the values of column %q do not end with its rows", c.Name)
		}
	}
	return rows
}

func (r *reader) owns(group int) bool {
	start := int64(math.MaxInt64)
	for _, chunk := range r.file.Metadata().RowGroups[group].Columns {
		start = min(start, chunk.MetaData.DataPageOffset)
	}
	return r.in.Owns(min(max(start, 0), r.in.Size-1))
}

func (r *reader) mayMatch(group parquet.RowGroup) bool {
	for i, l := range r.leaves {
		if len(l.path) != 1 || !l.Wanted {
			continue
		}
		least, greatest, known := group.ColumnChunks()[i].(*parquet.FileColumnChunk).Bounds()
		if known && !r.in.MayMatch(l.Type, l.bound(least), l.bound(greatest)) {
			r.in.Progress.Skipped += group.NumRows()
			return false
		}
	}
	return true
}

// checkCodec refuses the codecs that the library lacks, and takes from no one else.
func checkCodec(codec footer.CompressionCodec) {
	if codec == footer.LZO || codec == footer.Lz4 {
		table.Fail("it is Parquet compressed with %v, which Howdah cannot read; write it with snappy, zstd, gzip or lz4_raw", codec)
	}
}

func hasValues(chunk parquet.ColumnChunk) bool { return chunk.NumValues() != 0 }

func (r *reader) openGroup(group parquet.RowGroup) {
	if r.columns, r.left = nil, group.NumRows(); r.left < 0 || r.left == 0 && slices.ContainsFunc(group.ColumnChunks(), hasValues) {
		table.Fail("its footer is damaged")
	}
	// Every leaf below a list or a struct says where that is null or ends. The first that is read is believed.
	told := map[*table.Type]bool{}
	for i, l := range r.leaves {
		if !l.Wanted {
			continue
		}
		checkCodec(r.file.Metadata().RowGroups[r.group].Columns[i].MetaData.Codec)
		c := &column{leaf: l, source: r.source, pages: group.ColumnChunks()[i].Pages(), unread: group.ColumnChunks()[i].NumValues()}
		c.firstOwn = slices.IndexFunc(l.path, func(s step) bool { return !told[s.Type] })
		for _, s := range l.path {
			told[s.Type] = true
		}
		r.columns = append(r.columns, c)
	}
	var check func(*table.Type)
	check = func(t *table.Type) {
		for _, child := range t.Children {
			if child.Wanted && !told[child] {
				table.Fail("column %q is read into a struct that has none of its fields", child.Name)
			}
			check(child)
		}
	}
	check(r.schema)
}
