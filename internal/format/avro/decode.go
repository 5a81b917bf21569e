package avro

import (
	"encoding/binary"
	"math"

	"github.com/howdah-dev/howdah/internal/format/table"
)

// A decoder reads values from a block, whose bytes never change.
type decoder struct {
	data []byte
	free int64 // elements so far that took no bytes, which the file's size does not bound
}

func damaged() { table.Fail("a block's rows do not match its schema") }

func (d *decoder) long() int64 {
	if len(d.data) > 0 && d.data[0] < 0x80 {
		b := int64(d.data[0])
		d.data = d.data[1:]
		return b>>1 ^ -(b & 1)
	}
	n, size := binary.Varint(d.data)
	if size <= 0 {
		damaged()
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) take(n int64) []byte {
	if n < 0 || n > int64(len(d.data)) {
		damaged()
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func pick[V any](d *decoder, choices []V) V {
	i := d.long()
	if i < 0 || i >= int64(len(choices)) {
		damaged()
	}
	return choices[i]
}

// elements calls each for every element of an array or a map, and counts them.
func (d *decoder) elements(each func()) (count int) {
	for n := d.long(); n != 0; n = d.long() {
		if n < 0 {
			n, _ = -n, d.long() // their size in bytes
		}
		if n < 0 || n > table.MaxBatchValues-int64(count) {
			damaged()
		}
		before := len(d.data)
		for range n {
			each()
		}
		if len(d.data) == before {
			if d.free += n; d.free > table.MaxBatchValues {
				table.Fail("its lists have over %d elements that hold nothing", table.MaxBatchValues)
			}
		}
		count += int(n)
	}
	return count
}

func (d *decoder) read(n *node, t *table.Type, v *table.Vector) {
	if n.wire == wireUnion {
		n = pick(d, n.children)
	}
	if n.wire == wireNull {
		v.AppendNull(t)
		return
	}
	if t.Optional {
		v.Nulls = append(v.Nulls, false)
	}
	switch n.wire {
	case wireBoolean:
		v.AppendBool(d.take(1)[0] != 0)
	case wireLong:
		if value := d.long(); n.unit == 0 {
			v.Ints = append(v.Ints, value)
		} else {
			v.Times = append(v.Times, table.TimeOf(value, n.unit))
		}
	case wireFloat:
		v.Floats = append(v.Floats, float64(math.Float32frombits(binary.LittleEndian.Uint32(d.take(4)))))
	case wireDouble:
		v.Floats = append(v.Floats, math.Float64frombits(binary.LittleEndian.Uint64(d.take(8))))
	case wireBytes, wireFixed:
		if value := d.bytes(n); t.Kind == table.Decimal {
			v.Strings = append(v.Strings, table.FormatDecimal(table.SignedInteger(value), t.Scale))
		} else {
			v.Strings = append(v.Strings, table.View(value))
		}
	case wireEnum:
		v.Strings = append(v.Strings, pick(d, n.Symbols))
	case wireArray:
		v.AppendEnd(d.elements(func() { d.read(n.children[0], t.Children[0], v.Children[0]) }))
	case wireMap:
		v.AppendEnd(d.elements(func() {
			v.Children[0].Strings = append(v.Children[0].Strings, table.View(d.take(d.long())))
			d.read(n.children[0], t.Children[1], v.Children[1])
		}))
	default:
		for i, field := range n.children {
			if t.Children[i].Wanted {
				d.read(field, t.Children[i], v.Children[i])
			} else {
				d.skip(field, 0)
			}
		}
	}
}

func (d *decoder) bytes(n *node) []byte {
	if n.wire == wireFixed {
		return d.take(int64(n.Size))
	}
	return d.take(d.long())
}

// maxSkipDepth bounds the stack that a record which holds itself can take.
const maxSkipDepth = 10_000

func (d *decoder) skip(n *node, depth int) {
	if depth++; depth > maxSkipDepth {
		table.Fail("a value is nested over %d deep", maxSkipDepth)
	}
	switch n.wire {
	case wireNull:
	case wireBoolean:
		d.take(1)
	case wireLong, wireEnum:
		d.long()
	case wireFloat:
		d.take(4)
	case wireDouble:
		d.take(8)
	case wireBytes, wireFixed:
		d.bytes(n)
	case wireArray, wireMap:
		d.elements(func() {
			if n.wire == wireMap {
				d.take(d.long())
			}
			d.skip(n.children[0], depth)
		})
	case wireRecord:
		for _, field := range n.children {
			d.skip(field, depth)
		}
	case wireUnion:
		d.skip(pick(d, n.children), depth)
	}
}
