package format

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// batchRows is how many rows are decoded, column by column, before any is emitted.
const batchRows = 256

// A CSV reads files with a header into structs of type T. It is safe for
// concurrent use.
type CSV[T any] struct{ fields []field }

// NewCSV fails if T has a field that a column cannot fill.
func NewCSV[T any]() (*CSV[T], error) {
	t := reflect.TypeFor[T]()
	var fields []field
	if t.Kind() == reflect.Struct && !isTime(t) {
		prefix := t.Name()
		if prefix != "" {
			prefix += "."
		}
		var err error
		if fields, err = structFields(t, prefix, 0); err != nil {
			return nil, fmt.Errorf("read CSV: %w", err)
		}
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("read CSV: %s has no fields to fill; use a struct with a field for each column that you need", t)
	}
	return &CSV[T]{fields}, nil
}

// Inspect finds a file's header and separator, and checks that it has T's columns.
func (f *CSV[T]) Inspect(file File) (Layout, error) {
	c := newChunks(file, 0, 0)
	defer c.close()
	layout, err := f.inspect(c)
	return layout, withLine(file, err)
}

func (f *CSV[T]) inspect(c *chunks) (Layout, error) { return findHeader(c, f.fields) }

// Read calls emit with each row that starts in the split. If a row is at fault,
// all rows before it have been emitted. See the package comment for when the
// outcome can be trusted.
func (f *CSV[T]) Read(file File, split Split, p *Progress, emit func(T)) error {
	*p = Progress{First: Unknown, Next: Unknown}
	c, layout, err := openSplit(file, split, f.inspect)
	defer c.close()
	if err == nil {
		err = f.read(c, layout, p, emit)
	}
	if split.Exact || split.Start <= layout.DataStart {
		return withLine(file, err)
	}
	return err
}

func (f *CSV[T]) read(c *chunks, layout Layout, p *Progress, emit func(T)) error {
	columns, err := bindColumns(f.fields, layout.Columns)
	if err != nil && len(layout.Columns) > 0 {
		return unreadable(c.file, "%v", err)
	}
	r := &rowReader{
		chunks: c, progress: p, names: layout.Columns, fields: f.fields, columns: columns,
		scanner: scanner{separator: layout.Separator, padded: layout.Padded},
	}
	c.reuse = true // strings are copied out, so that unused columns make no garbage
	var records []T
	return c.each(p, func(text []byte, limit int) (int, error) {
		rows, rowErr := r.findRows(text, limit)
		if n := min(len(rows), batchRows); n > len(records) {
			records = make([]T, n)
		}
		for batch := range slices.Chunk(rows, batchRows) {
			n, err := r.decode(batch, column{unsafe.Pointer(&records[0]), unsafe.Sizeof(records[0])})
			p.Records += int64(n)
			for _, record := range records[:n] {
				emit(record)
			}
			if err != nil {
				return 0, err
			}
		}
		return r.scanner.size, rowErr
	})
}

// A rowReader is the part of reading a split that does not depend on the record type.
type rowReader struct {
	chunks   *chunks
	progress *Progress
	names    []string
	fields   []field
	columns  []int // of each field

	scanner scanner
	rows    []uint32
	cells   [batchRows]span
}

// findRows scans text and returns the index of each row's first field, leaving
// out empty rows. With an error it returns the rows before the malformed one.
func (r *rowReader) findRows(text []byte, limit int) ([]uint32, error) {
	s := &r.scanner
	err := s.scan(text, limit)
	if err == nil && s.records == 0 && r.chunks.last {
		err = errOpenQuote
	}
	if err != nil {
		field := len(s.starts) - 1
		return nil, r.chunks.fault(int(s.starts[field]), r.name(field), err)
	}
	if r.findRegularRows() {
		return r.rows, nil
	}
	r.rows = r.rows[:0]
	row := 0
	for range s.records {
		width := s.width(row)
		switch {
		case s.isEmpty(row, row+width):
			r.progress.EmptyRows++
		case width == len(r.names):
			r.rows = append(r.rows, uint32(row))
		default:
			return r.rows, r.wrongWidth(row, width)
		}
		row += width
	}
	return r.rows, nil
}

// findRegularRows succeeds if no row is empty and all have the header's width.
// As the scanner counted the line ends, finding each in its place proves that.
func (r *rowReader) findRegularRows() bool {
	s, width := &r.scanner, len(r.names)
	if s.records*width >= len(s.starts) {
		return false
	}
	r.rows = slices.Grow(r.rows[:0], s.records)[:s.records]
	text, starts, separator, rows := s.text, s.starts, s.separator, r.rows
	row, start := 0, uint32(0)
	for i := range rows {
		next := starts[row+width]
		if text[next-1] == separator {
			return false
		}
		if first := text[start]; (first <= ' ' || first == separator) && s.isEmpty(row, row+width) {
			return false
		}
		rows[i] = uint32(row)
		row, start = row+width, next
	}
	return true
}

func (r *rowReader) wrongWidth(row, width int) error {
	s := &r.scanner
	column, advice := r.name(width), "give every row a field for each column, or remove the row"
	if width > len(r.names) {
		advice = fmt.Sprintf("put quotes round any value that holds a %q", s.separator)
	}
	start, end := s.starts[row], s.starts[row+width]-1
	return r.chunks.fault(int(start), column, fmt.Errorf("the header has %d fields but the row %s has %d; %s",
		len(r.names), excerpt(strings.TrimSuffix(view(s.text[start:end]), "\r")), width, advice))
}

func (r *rowReader) name(column int) string {
	if column < len(r.names) {
		return r.names[column]
	}
	return ""
}

// decode fills a record from each row, and returns how many come before the first fault.
func (r *rowReader) decode(rows []uint32, records column) (_ int, fault error) {
	s := &r.scanner
	for i := range r.fields {
		f, cells := &r.fields[i], r.cells[:len(rows)]
		s.spans(cells, rows, r.columns[i], f.trim)
		if bad, err := f.decode(s, cells, column{unsafe.Add(records.first, f.offset), records.stride}); err != nil {
			name := r.names[r.columns[i]]
			if strings.TrimSpace(s.value(cells[bad])) == name {
				err = errRepeatedHeader
			}
			rows, fault = rows[:bad], r.chunks.fault(int(cells[bad].start), name, err)
		}
	}
	return len(rows), fault
}

var errRepeatedHeader = errors.New("the header appears again; remove it, or keep the files that were joined here apart in one folder")
