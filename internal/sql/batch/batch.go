// Package batch holds rows of a query by column, laid out as DuckDB lays them out,
// so that they pass to it, from it and through a shuffle by plain copies.
//
// A batch of rows is a [Column] of a struct type. The encoding is for one job's
// shuffle, between copies of one binary, and is never stored.
package batch

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// MaxRows is the most rows that DuckDB takes or gives at a time.
const MaxRows = 2048

// A Column holds values of one type. A NULL takes a place like any value, also in a struct's fields.
type Column struct {
	Type  plan.Type
	Width int // of each value in Data; 0 for strings and nested types
	Len   int
	Nulls []bool // for each value up to the last NULL at least
	Data  []byte
	Ends  []uint32 // where each string ends in Data, or each array or map in the children
	// Children holds an array's elements, a map's keys and its values, or a struct's fields.
	Children []*Column
}

// New returns an empty batch of rows.
func New(fields []plan.Field) *Column { return NewColumn(plan.StructOf(fields...)) }

// NewColumn returns an empty column.
func NewColumn(t plan.Type) *Column {
	c := &Column{Type: t, Width: Width(t), Children: make([]*Column, len(t.Fields))}
	for i, field := range t.Fields {
		c.Children[i] = NewColumn(field.Type)
	}
	return c
}

// Width returns the bytes that each value of a type takes, or 0 if they vary.
func Width(t plan.Type) int {
	switch kind, decimal := t.Kind, t.Kind == plan.Decimal; {
	case kind == plan.Boolean || kind == plan.TinyInt:
		return 1
	case kind == plan.SmallInt || decimal && t.Precision <= 4:
		return 2
	case kind == plan.Null || kind == plan.Int || kind == plan.Float || kind == plan.Date || decimal && t.Precision <= 9:
		return 4
	case kind == plan.BigInt || kind == plan.Double || kind == plan.Timestamp || decimal && t.Precision <= 18:
		return 8
	case kind == plan.Interval || decimal:
		return 16
	}
	return 0
}

// RowBytes returns about how much a row takes.
func RowBytes(fields []plan.Field) (bytes int) {
	const variableBytes = 20
	for _, field := range fields {
		bytes += cmp.Or(Width(field.Type), variableBytes)
	}
	return max(bytes, 1)
}

// View returns memory as values of another type.
func View[To, From any](items []From) []To {
	size := len(items) * int(unsafe.Sizeof(*new(From))) / int(unsafe.Sizeof(*new(To)))
	if size == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(items))), size)
}

// Grow lengthens a slice by n items, which may hold anything, and returns them.
func Grow[T any](items *[]T, n int) []T {
	start := len(*items)
	*items = slices.Grow(*items, n)[:start+n]
	return (*items)[start:]
}

// Reset empties the column and keeps its memory.
func (c *Column) Reset() {
	c.Len, c.Nulls, c.Data, c.Ends = 0, c.Nulls[:0], c.Data[:0], c.Ends[:0]
	for _, child := range c.Children {
		child.Reset()
	}
}

// Size returns the bytes that the values take.
func (c *Column) Size() int {
	size := len(c.Nulls) + len(c.Data) + 4*len(c.Ends)
	for _, child := range c.Children {
		size += child.Size()
	}
	return size
}

// Leading returns a view of a batch's first columns.
func (c *Column) Leading(n int) *Column {
	return &Column{Type: plan.StructOf(c.Type.Fields[:n]...), Len: c.Len, Children: c.Children[:n]}
}

// IsNull reports whether value i is NULL.
func (c *Column) IsNull(i int) bool { return i < len(c.Nulls) && c.Nulls[i] }

// SetNull marks value i as NULL.
func (c *Column) SetNull(i int) {
	if missing := i + 1 - len(c.Nulls); missing > 0 {
		clear(Grow(&c.Nulls, missing))
	}
	c.Nulls[i] = true
}

// Start returns where string, array or map i starts.
func (c *Column) Start(i int) int {
	if i == 0 {
		return 0
	}
	return int(c.Ends[i-1])
}

// Bytes returns string i, which changes when the column is reused.
func (c *Column) Bytes(i int) []byte { return c.Data[c.Start(i):c.Ends[i]] }

// AppendString adds a string or a binary value.
func (c *Column) AppendString(s string) {
	c.Data = append(c.Data, s...)
	c.Ends = append(c.Ends, uint32(len(c.Data)))
	c.Len++
}

// End adds the array, map or struct whose parts have just been added to the children.
func (c *Column) End() {
	if c.Type.Kind != plan.Struct {
		c.Ends = append(c.Ends, uint32(c.Children[0].Len))
	}
	c.Len++
}

// AppendNull adds a NULL.
func (c *Column) AppendNull() {
	c.SetNull(c.Len)
	switch {
	case c.Width > 0:
		clear(Grow(&c.Data, c.Width))
		c.Len++
	case !c.Type.IsNested():
		c.AppendString("")
	case c.Type.Kind == plan.Struct:
		for _, field := range c.Children {
			field.AppendNull()
		}
		fallthrough
	default:
		c.End()
	}
}

// Gather adds some values of a column of the same type.
func (c *Column) Gather(from *Column, rows []uint32) {
	if len(from.Nulls) > 0 {
		for i, row := range rows {
			if from.IsNull(int(row)) {
				c.SetNull(c.Len + i)
			}
		}
	}
	switch {
	case c.Width > 0:
		gatherers[c.Width](Grow(&c.Data, len(rows)*c.Width), from.Data, rows)
	case !c.Type.IsNested():
		ends := Grow(&c.Ends, len(rows))
		for i, row := range rows {
			c.Data = append(c.Data, from.Bytes(int(row))...)
			ends[i] = uint32(len(c.Data))
		}
	}
	if c.Len += len(rows); c.Type.Kind == plan.Array || c.Type.Kind == plan.Map {
		var elements []uint32
		for _, row := range rows {
			for element := uint32(from.Start(int(row))); element < from.Ends[row]; element++ {
				elements = append(elements, element)
			}
			c.Ends = append(c.Ends, uint32(c.Children[0].Len+len(elements)))
		}
		rows = elements
	}
	for i, child := range c.Children {
		child.Gather(from.Children[i], rows)
	}
}

var gatherers = [...]func(to, from []byte, rows []uint32){
	1: gather[uint8], 2: gather[uint16], 4: gather[uint32], 8: gather[uint64], 16: gather[[2]uint64],
}

func gather[T any](toBytes, fromBytes []byte, rows []uint32) {
	to, from := View[T](toBytes), View[T](fromBytes)
	for i, row := range rows {
		to[i] = from[row]
	}
}

// Span returns the rows from first up to, but not including, end.
func Span(first, end int) []uint32 {
	rows := make([]uint32, end-first)
	for i := range rows {
		rows[i] = uint32(first + i)
	}
	return rows
}
