package format

import (
	"slices"
	"strings"
	"unsafe"
)

// Columns reads CSV files whose fields are known only when the program runs, a
// column at a time. Any cell may be null. It is safe for concurrent use.
type Columns struct{ csvFormat }

// NewColumns is [NewCSV] for such fields. None is a pointer, and their offsets are not used.
func NewColumns(dialect Dialect, fields []Field) (*Columns, error) {
	f, err := newCSVFormat(dialect, fields)
	return &Columns{f}, err
}

// Cells are some rows that are yet to be decoded.
type Cells struct {
	reader *rowReader
	rows   []uint32
	bad    int // the row of the earliest fault
	fault  error
}

// Len returns the number of rows.
func (c *Cells) Len() int { return len(c.rows) }

// Bytes returns about how much text the rows take.
func (c *Cells) Bytes() int {
	starts := c.reader.scanner.starts
	return int(starts[int(c.rows[len(c.rows)-1])+len(c.reader.names)] - starts[c.rows[0]])
}

// Refuse fails the read at a row's cell of the field that was last appended, unless an earlier row is at fault.
func (c *Cells) Refuse(field, row int, fault error) {
	if row < c.bad {
		c.bad, c.fault = row, c.reader.misfit(field, c.reader.cells[row], fault)
	}
}

// ReadColumns has add put the split's rows into batches, on any goroutine, and calls emit with each in turn.
// Add returns whether the batch is full. Splits meet as those of [CSV.Read] do. Records are not counted.
func ReadColumns[B any](f *Columns, file File, split Split, p *Progress, newBatch func() B, add func(B, *Cells) bool, emit func(B)) error {
	return readRows(&f.csvFormat, file, split, p, nil, emit, func(r *rowReader, emit func(B)) error {
		batch, empty := newBatch(), true
		err := r.eachBatch(func(rows []uint32) (int, error) {
			cells := Cells{reader: r, rows: rows, bad: len(rows)}
			if empty = add(batch, &cells) && cells.fault == nil; empty {
				emit(batch)
				batch = newBatch()
			}
			return cells.bad, cells.fault
		})
		if err == nil && !empty {
			emit(batch)
		}
		return err
	})
}

// AppendCells appends each row's value of a field, whose type is V, and whether it is null.
func AppendCells[V any](c *Cells, field int, values []V, nulls []bool) ([]V, []bool) {
	r, s, n := c.reader, &c.reader.scanner, len(c.rows)
	values, nulls = append(values, make([]V, n)...), append(nulls, make([]bool, n)...)
	out, isNull, cells := values[len(values)-n:], nulls[len(nulls)-n:], r.cells[:n]
	if r.columns[field] < 0 {
		for i := range isNull {
			isNull[i] = true
		}
		return values, nulls
	}
	f := &r.fields[field]
	s.spans(cells, c.rows, r.columns[field], f.trim)
	present := s.present[:0]
	for i, cell := range cells {
		if isNull[i] = f.nulls.holds(s, cell); !isNull[i] {
			present = append(present, cell)
		}
	}
	s.present = present
	if bad, err := f.decode(s, present, column{unsafe.Pointer(&out[0]), unsafe.Sizeof(out[0])}); err != nil {
		c.Refuse(field, slices.Index(cells, present[bad]), err)
	}
	return Spread(values[:len(values)-n+len(present)], len(values)-n, isNull), nulls
}

// Spread moves the values from some index on apart, so that there is a zero for each of the nulls from there on.
func Spread[V any](values []V, from int, nulls []bool) []V {
	var zero V
	last := len(values) - 1
	values = append(values, make([]V, from+len(nulls)-len(values))...)
	for i := len(values) - 1; i > last && i >= from; i-- {
		if values[i] = zero; !nulls[i-from] {
			values[i], last = values[last], last-1
		}
	}
	return values
}

// A nullRule says which cells stand for no value. For a string, "" in quotes is a value.
type nullRule struct {
	texts    []string // besides the empty one
	isString bool
}

func (n *nullRule) holds(s *scanner, cell span) bool {
	value := view(s.text[cell.start:cell.end])
	if n.isString {
		return (value == "" && !s.raw || slices.Contains(n.texts, value)) && !s.isQuoted(cell)
	}
	value = strings.TrimSpace(value)
	return value == "" || slices.Contains(n.texts, value)
}
