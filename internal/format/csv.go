package format

import (
	"cmp"
	"fmt"
	"unsafe"
)

// batchRows is how many rows are decoded, column by column, before any is emitted.
const batchRows = 256

// A Dialect is what a CSV file cannot say of itself. The zero value is the usual file, with a header.
type Dialect struct {
	Separator byte     // 0 takes the header's, or else a comma
	Columns   []string // of a file that has no header
	Header    Header   // what comes before the rows, if Columns names them
	// Raw is the text that [TSV] writes: no header or quotes, and a column for each field in turn.
	Raw bool
}

// A BadRow is one that does not fit its struct.
type BadRow struct {
	File   string
	Offset int64 // in a compressed file, from the start of its split
	Text   string
	Reason string
}

// A csvFormat is the part of reading CSV that does not depend on where values go.
type csvFormat struct {
	wanted  []Field
	fields  []textField
	dialect Dialect
}

func newCSVFormat(dialect Dialect, wanted []Field) (f csvFormat, err error) {
	f = csvFormat{wanted: wanted, dialect: dialect}
	if f.fields, err = compileText(wanted, dialect.Raw); err == nil && dialect.Columns != nil {
		_, err = Bind(wanted, dialect.Columns)
	}
	if err != nil {
		return f, fmt.Errorf("read CSV: %w", err)
	}
	if dialect.Raw {
		f.dialect.Separator = cmp.Or(dialect.Separator, '\t')
		for _, field := range f.fields {
			f.dialect.Columns = append(f.dialect.Columns, field.Column)
		}
	}
	return f, nil
}

// Inspect finds a file's header and separator, and checks that it has the fields' columns.
func (f *csvFormat) Inspect(file File) (Layout, error) {
	c := newChunks(file, 0, 0)
	defer c.close()
	layout, err := f.inspect(c)
	return layout, withLine(file, Split{}, err)
}

func (f *csvFormat) inspect(c *chunks) (Layout, error) {
	switch d := f.dialect; {
	case d.Columns != nil:
		layout, err := d.Header.skip(c)
		layout.Separator, layout.Columns = cmp.Or(d.Separator, ','), d.Columns
		return layout, err
	case d.Separator != 0:
		return findHeader(c, f.wanted, string(d.Separator))
	}
	return findHeader(c, f.wanted, usualSeparators)
}

// bind returns the index of each field's column.
func (f *csvFormat) bind(file File, names []string) (columns []int, err error) {
	if f.dialect.Raw {
		for i := range f.fields {
			columns = append(columns, i)
		}
	} else if columns, err = Bind(f.wanted, names); err != nil && len(names) > 0 {
		return nil, unreadable(file, "%v", err)
	}
	return columns, nil
}

// readRows has parse read a split, on all cores if it needs them.
func readRows[X any](f *csvFormat, file File, split Split, p *Progress, onBad func(BadRow), emit func(X), parse rowParser[X]) error {
	*p = Progress{First: Unknown, Next: Unknown}
	c, layout, err := openSplit(file, split, f.inspect)
	defer c.close()
	r := &rowReader{chunks: c, progress: p, names: layout.Columns, fields: f.fields, onBad: onBad}
	r.scanner = scanner{separator: layout.Separator, padded: layout.Padded, raw: f.dialect.Raw}
	if err == nil {
		r.columns, err = f.bind(file, r.names)
	}
	switch {
	case err != nil:
	case NeedsAllCores(file, split) && !c.last:
		err = parseInPieces(r, parse, emit)
	default:
		c.reuse = true // strings are copied out, so that unused columns make no garbage
		err = parse(r, emit)
	}
	if split.Exact || f.dialect.Raw || split.Start <= layout.DataStart {
		return withLine(file, split, err)
	}
	return err
}

// A CSV reads files into structs of type T. It is safe for concurrent use.
type CSV[T any] struct {
	csvFormat
	record *Record[T]
}

// NewCSV fails if T has a field that a column cannot fill.
func NewCSV[T any](dialect Dialect, where []Condition) (*CSV[T], error) {
	record, err := newRecord[T](where, dialect.Raw)
	if err != nil {
		return new(CSV[T]), fmt.Errorf("read CSV: %w", err)
	}
	f, err := newCSVFormat(dialect, record.Fields)
	return &CSV[T]{f, record}, err
}

// Wants is [Record.Wants].
func (f *CSV[T]) Wants(path string) bool { return f.record.Wants(path) }

// Read calls emit with each row that starts in the split. If a row is at fault,
// all rows before it have been emitted. See the package comment for when the
// outcome can be trusted.
func (f *CSV[T]) Read(file File, split Split, p *Progress, emit func(T)) error {
	return f.ReadLeniently(file, split, p, emit, nil)
}

// ReadLeniently is Read, but unless onBad is nil it takes the rows that do not fit.
// A misplaced quote is a fault all the same, since it hides where its row ends.
func (f *CSV[T]) ReadLeniently(file File, split Split, p *Progress, emit func(T), onBad func(BadRow)) error {
	*p = Progress{First: split.Start, Next: split.End}
	template, _, wanted, err := f.record.For(file)
	if err != nil || !wanted {
		return err
	}
	return readRows(&f.csvFormat, file, split, p, onBad, f.record.Filter(emit), func(r *rowReader, emit func(T)) error {
		var records []T
		return r.eachBatch(func(rows []uint32) (int, error) {
			for len(records) < len(rows) {
				records = append(records, template)
			}
			n, err := r.decode(rows, column{unsafe.Pointer(&records[0]), unsafe.Sizeof(template)})
			r.progress.Records += int64(n)
			for _, record := range records[:n] {
				emit(record)
			}
			return n, err
		})
	})
}
