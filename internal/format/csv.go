package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"
)

// batchRows is how many rows are decoded, column by column, before any is emitted.
const batchRows = 256

// A Dialect is what a CSV file cannot say of itself. The zero value is the usual file, with a header.
type Dialect struct {
	Separator byte     // 0 takes the header's, or else a comma
	Columns   []string // of a file that has no header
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

// A CSV reads files into structs of type T. It is safe for concurrent use.
type CSV[T any] struct {
	record  *Record[T]
	fields  []textField
	dialect Dialect
}

// NewCSV fails if T has a field that a column cannot fill.
func NewCSV[T any](dialect Dialect, where []Condition) (_ *CSV[T], err error) {
	f := &CSV[T]{dialect: dialect}
	if f.record, err = newRecord[T](where, dialect.Raw); err == nil {
		f.fields, err = compileText(f.record.Fields, dialect.Raw)
	}
	if err == nil && dialect.Columns != nil {
		_, err = Bind(f.record.Fields, dialect.Columns)
	}
	if err != nil {
		return nil, fmt.Errorf("read CSV: %w", err)
	}
	if dialect.Raw {
		f.dialect.Separator = cmp.Or(dialect.Separator, '\t')
		for _, field := range f.fields {
			f.dialect.Columns = append(f.dialect.Columns, field.Column)
		}
	}
	return f, nil
}

// Wants is [Record.Wants].
func (f *CSV[T]) Wants(path string) bool { return f.record.Wants(path) }

// Inspect finds a file's header and separator, and checks that it has T's columns.
func (f *CSV[T]) Inspect(file File) (Layout, error) {
	c := newChunks(file, 0, 0)
	defer c.close()
	layout, err := f.inspect(c)
	return layout, withLine(file, Split{}, err)
}

func (f *CSV[T]) inspect(c *chunks) (Layout, error) {
	switch d := f.dialect; {
	case d.Columns != nil:
		layout, err := sniff(c)
		layout.Separator, layout.Columns = cmp.Or(d.Separator, ','), d.Columns
		return layout, err
	case d.Separator != 0:
		return findHeader(c, f.record.Fields, string(d.Separator))
	}
	return findHeader(c, f.record.Fields, usualSeparators)
}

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
	*p = Progress{First: Unknown, Next: Unknown}
	c, layout, err := openSplit(file, split, f.inspect)
	defer c.close()
	if err == nil {
		r := &rowReader{chunks: c, progress: p, names: layout.Columns, fields: f.fields, onBad: onBad}
		r.scanner = scanner{separator: layout.Separator, padded: layout.Padded, raw: f.dialect.Raw}
		err = f.read(r, template, f.record.Filter(emit))
	}
	if split.Exact || f.dialect.Raw || split.Start <= layout.DataStart {
		return withLine(file, split, err)
	}
	return err
}

func (f *CSV[T]) read(r *rowReader, template T, emit func(T)) (err error) {
	c, p := r.chunks, r.progress
	if f.dialect.Raw {
		for i := range f.fields {
			r.columns = append(r.columns, i)
		}
	} else if r.columns, err = Bind(f.record.Fields, r.names); err != nil && len(r.names) > 0 {
		return unreadable(c.file, "%v", err)
	}
	c.reuse = true // strings are copied out, so that unused columns make no garbage
	var records []T
	return c.each(p, func(text []byte, limit int) (int, error) {
		rows, rowErr := r.findRows(text, limit)
		for len(records) < min(len(rows), batchRows) {
			records = append(records, template)
		}
		for len(rows) > 0 {
			n, err := r.decode(rows[:min(len(rows), batchRows)], column{unsafe.Pointer(&records[0]), unsafe.Sizeof(template)})
			p.Records += int64(n)
			for _, record := range records[:n] {
				emit(record)
			}
			if rows = rows[n:]; err != nil {
				if !r.setAside(int(rows[0]), err) {
					return 0, err
				}
				rows = rows[1:]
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
	fields   []textField
	columns  []int // of each field
	onBad    func(BadRow)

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
		case s.isEmpty(row, row+width) && (!s.raw || len(r.names) > 1):
			r.progress.EmptyRows++
		case width == len(r.names):
			r.rows = append(r.rows, uint32(row))
		default:
			if err := r.wrongWidth(row, width); !r.setAside(row, err) {
				return r.rows, err
			}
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

// rowText returns a row without its line end.
func (s *scanner) rowText(row int) string {
	return strings.TrimSuffix(view(s.text[s.starts[row]:s.starts[row+s.width(row)]-1]), "\r")
}

// setAside reports whether reading goes on after a bad row.
func (r *rowReader) setAside(row int, fault error) bool {
	if r.onBad == nil {
		return false
	}
	place, _ := errors.AsType[*RecordError](fault)
	r.progress.BadRows++
	reason := place.Err.Error()
	if place.Column != "" {
		reason = "column " + excerpt(place.Column) + ": " + reason
	}
	r.onBad(BadRow{place.File, r.chunks.offset + int64(r.scanner.starts[row]), strings.Clone(r.scanner.rowText(row)), reason})
	return true
}

func (r *rowReader) wrongWidth(row, width int) error {
	s := &r.scanner
	column, advice := r.name(width), "give every row a field for each column, or remove the row"
	if width > len(r.names) {
		advice = fmt.Sprintf("put quotes round any value that holds a %q", s.separator)
	}
	return r.chunks.fault(int(s.starts[row]), column, fmt.Errorf("the header has %d fields but the row %s has %d; %s",
		len(r.names), excerpt(s.rowText(row)), width, advice))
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
		if r.columns[i] < 0 {
			continue
		}
		s.spans(cells, rows, r.columns[i], f.trim)
		if bad, err := f.decode(s, cells, column{unsafe.Add(records.first, f.Offset), records.stride}); err != nil {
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
