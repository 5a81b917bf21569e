package delimited

import (
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/table"
)

// A Reading is a way to read CSV files into the columns of a [table.Input.Want]. As for
// any CSV, a split guesses where it starts: see the format package.
type Reading struct {
	format.Dialect
	// Lenient reads a value that does not fit its column as Hive does: rounded, or else as null.
	Lenient bool
}

// Inspect reads the start of a file, for its splits. With a row that has no columns, it takes the first line for the header.
func (o Reading) Inspect(file format.File, row *table.Type) (format.Layout, error) {
	columns, err := o.columns(row)
	if err != nil {
		return format.Layout{}, err
	}
	return columns.Inspect(file)
}

// cellType returns what the format package decodes a column's cells as. Those of other types are parsed from strings.
func (o Reading) cellType(t *table.Type) reflect.Type {
	switch {
	case o.Lenient:
	case t.Kind == table.Int:
		return reflect.TypeFor[int64]()
	case t.Kind == table.Float && t.Bits == 64:
		return reflect.TypeFor[float64]()
	case t.Kind == table.Bool:
		return reflect.TypeFor[bool]()
	case t.Kind == table.Time:
		return reflect.TypeFor[time.Time]()
	}
	return reflect.TypeFor[string]()
}

func (o Reading) columns(row *table.Type) (*format.Columns, error) {
	var fields []format.Field
	for _, column := range row.Children {
		if err := checkFlat(column); err != nil {
			return nil, err
		}
		fields = append(fields, format.Field{Name: column.Name, Column: column.Name, Type: o.cellType(column)})
	}
	return format.NewColumns(o.Dialect, fields)
}

type batch struct {
	*table.Vector
	rows, bytes int
}

type reader struct {
	Reading
	schema *table.Type
	next   func() (*batch, bool, error)
	idle   sync.Pool
}

// Open is a [table.Open].
func (o Reading) Open(in *table.Input) table.Reader {
	columns, err := o.columns(in.Want)
	if err != nil {
		table.Fail("%w", err)
	}
	in.Want.AllowNulls()
	r := &reader{Reading: o, schema: in.Want}
	r.idle.New = func() any { return &batch{Vector: table.NewVector(in.Want)} }
	r.next = table.Pull(in, func(emit func(*batch)) error {
		return format.ReadColumns(columns, in.File, in.Split, in.Progress, func() *batch { return r.idle.Get().(*batch) }, r.add, emit)
	})
	return r
}

func (r *reader) Schema() *table.Type { return r.schema }

func (r *reader) Next(empty *table.Vector) int {
	b, more, err := r.next()
	if table.Check(err); !more {
		return 0
	}
	rows := b.rows
	*empty, *b.Vector, b.rows, b.bytes = *b.Vector, *empty, 0, 0
	r.idle.Put(b)
	return rows
}

func (r *reader) add(b *batch, cells *format.Cells) (full bool) {
	for field, t := range r.schema.Children {
		if t.Wanted {
			r.addColumn(t, b.Children[field], cells, field)
		}
	}
	b.rows, b.bytes = b.rows+cells.Len(), b.bytes+cells.Bytes()
	return b.rows >= table.BatchRows || b.bytes >= table.BatchBytes
}

func (r *reader) addColumn(t *table.Type, v *table.Vector, cells *format.Cells, field int) {
	first := len(v.Nulls)
	switch kind := r.cellType(t).Kind(); {
	case kind == reflect.Int64:
		v.Ints, v.Nulls = format.AppendCells(cells, field, v.Ints, v.Nulls)
		for row, n := range v.Ints[first:] {
			if err := t.CheckInteger(n); err != nil {
				cells.Refuse(field, row, err)
			}
		}
	case kind == reflect.Float64:
		v.Floats, v.Nulls = format.AppendCells(cells, field, v.Floats, v.Nulls)
	case kind == reflect.Struct:
		v.Times, v.Nulls = format.AppendCells(cells, field, v.Times, v.Nulls)
	case kind == reflect.Bool:
		var truths []bool
		truths, v.Nulls = format.AppendCells(cells, field, truths, v.Nulls)
		for _, truth := range truths {
			v.AppendBool(truth)
		}
	case t.Kind == table.String || t.Kind == table.Bytes:
		v.Strings, v.Nulls = format.AppendCells(cells, field, v.Strings, v.Nulls)
	default:
		var texts []string
		texts, v.Nulls = format.AppendCells(cells, field, texts, v.Nulls)
		parse := table.ParseText(t, r.Lenient)
		for row, text := range texts {
			if text = strings.TrimSpace(text); text != "" {
				err := parse(v, text)
				if err == nil {
					continue
				} else if !r.Lenient {
					cells.Refuse(field, row, err)
				}
			}
			v.Nulls[first+row] = true
			v.AppendZero(t.Kind)
		}
	}
}
