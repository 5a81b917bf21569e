//go:build cgo && !nosql

package duck

import (
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// A text is duckdb_string_t: a length, then a short string padded with zeros, or
// else the first four bytes of a long one and its address.
type text struct {
	length uint32
	inline [12]byte
}

func (t *text) address() *uintptr { return (*uintptr)(unsafe.Pointer(&t.inline[4])) }

func (t *text) bytes() []byte {
	if int(t.length) <= len(t.inline) {
		return t.inline[:t.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&t.inline[4])), t.length)
}

// A span is duckdb_list_entry.
type span struct{ offset, length uint64 }

func data[T any](v api.Vector, first, n int) []T {
	return unsafe.Slice((*T)(api.VectorGetData(v)), first+n)[first:]
}

func validity(v api.Vector, rows int) []uint64 {
	if words := (*uint64)(api.VectorGetValidity(v)); words != nil {
		return unsafe.Slice(words, (rows+63)/64)
	}
	return nil
}

// parts returns the vectors that hold a nested column's children.
func parts(c *batch.Column, v api.Vector) (vectors []api.Vector) {
	if c.Type.Kind != plan.Struct {
		v = api.ListVectorGetChild(v)
	}
	if c.Type.Kind == plan.Array {
		return []api.Vector{v}
	}
	for i := range c.Children {
		vectors = append(vectors, api.StructVectorGetChild(v, api.IdxT(i)))
	}
	return vectors
}

// read appends n values of a vector to a column.
func read(c *batch.Column, v api.Vector, first, n int) {
	if n == 0 {
		return
	}
	base := c.Len
	if c.Len += n; c.Width > 0 {
		c.Data = append(c.Data, data[byte](v, first*c.Width, n*c.Width)...)
	}
	if valid := validity(v, first+n); valid != nil {
		for i := range n {
			if row := first + i; valid[row/64]>>(row%64)&1 == 0 {
				if c.SetNull(base + i); c.Width > 0 { // what lay there would make a rerun's output differ
					clear(c.Data[(base+i)*c.Width:][:c.Width])
				}
			}
		}
	}
	switch {
	case c.Width > 0:
	case c.Type.Kind == plan.Struct:
		readFields(c, parts(c, v), base, first, n)
	case c.Type.IsNested():
		readLists(c, parts(c, v), base, data[span](v, first, n))
	default:
		texts, ends := data[text](v, first, n), batch.Grow(&c.Ends, n)
		for i := range texts {
			if !c.IsNull(base + i) {
				c.Data = append(c.Data, texts[i].bytes()...)
			}
			ends[i] = uint32(len(c.Data))
		}
	}
}

// readFields leaves alone the fields of a NULL struct, which may hold anything.
func readFields(c *batch.Column, vectors []api.Vector, base, first, n int) {
	for start := 0; start < n; {
		end := start
		for end < n && !c.IsNull(base+end) {
			end++
		}
		for i, field := range c.Children {
			if read(field, vectors[i], first+start, end-start); end < n {
				field.AppendNull()
			}
		}
		start = end + 1
	}
}

// readLists reads the elements of lists that lie one after another together.
func readLists(c *batch.Column, vectors []api.Vector, base int, spans []span) {
	var run span
	flush := func() {
		for i, child := range c.Children {
			read(child, vectors[i], int(run.offset), int(run.length))
		}
	}
	for i, s := range spans {
		switch {
		case c.IsNull(base + i):
		case s.offset == run.offset+run.length:
			run.length += s.length
		default:
			flush()
			run = s
		}
		c.Ends = append(c.Ends, uint32(c.Children[0].Len+int(run.length)))
	}
	flush()
}

// write copies a column into a vector, from some row on.
func write(v api.Vector, first int, c *batch.Column) {
	if c.Len == 0 {
		return
	}
	switch {
	case c.Width > 0:
		copy(data[byte](v, first*c.Width, len(c.Data)), c.Data)
	case c.Type.Kind == plan.Struct:
		for i, part := range parts(c, v) {
			write(part, first, c.Children[i])
		}
	case c.Type.IsNested():
		before := int(api.ListVectorGetSize(v))
		api.ListVectorReserve(v, api.IdxT(before+c.Children[0].Len))
		api.ListVectorSetSize(v, api.IdxT(before+c.Children[0].Len))
		for i, spans := 0, data[span](v, first, c.Len); i < c.Len; i++ {
			spans[i] = span{uint64(before + c.Start(i)), uint64(int(c.Ends[i]) - c.Start(i))}
		}
		for i, part := range parts(c, v) {
			write(part, before, c.Children[i])
		}
	default:
		writeStrings(v, first, c)
	}
	if len(c.Nulls) > 0 {
		api.VectorEnsureValidityWritable(v)
		valid := validity(v, first+c.Len)
		for i, null := range c.Nulls {
			if row := first + i; null {
				valid[row/64] &^= 1 << (row % 64)
			}
		}
	}
}

// writeStrings hands DuckDB all the bytes as one string, and then points into its copy.
func writeStrings(v api.Vector, first int, c *batch.Column) {
	texts := data[text](v, first, c.Len)
	api.UnsafeVectorAssignStringElementLen(v, api.IdxT(first), c.Data)
	copied, start := *texts[0].address(), uint32(0) // which is used only if they are long enough to have one
	for i, end := range c.Ends {
		t := &texts[i]
		*t = text{length: end - start}
		if copy(t.inline[:], c.Data[start:end]); int(t.length) > len(t.inline) {
			*t.address() = copied + uintptr(start)
		}
		start = end
	}
}
