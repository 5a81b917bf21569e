package seqfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/internal/writable"
)

const classPrefix = "org.apache.hadoop.io."

// A class is one of Hadoop's common Writables.
type class struct {
	name string
	kind table.Kind
	bits int // 0 for a number of variable length
}

// The first that suits a Go type is the one that it is written as.
var classes = []class{
	{"Text", table.String, 0}, {"BytesWritable", table.Bytes, 0}, {"BooleanWritable", table.Bool, 0}, {"NullWritable", table.Struct, 0},
	{"ByteWritable", table.Int, 8}, {"ShortWritable", table.Int, 16}, {"IntWritable", table.Int, 32}, {"LongWritable", table.Int, 64},
	{"FloatWritable", table.Float, 32}, {"DoubleWritable", table.Float, 64}, {"VIntWritable", table.Int, 0}, {"VLongWritable", table.Int, 0},
}

func typeOf(column, className string) *table.Type {
	for _, c := range classes {
		if className == classPrefix+c.name {
			return &table.Type{Name: column, Kind: c.kind, Bits: c.bits}
		}
	}
	return &table.Type{Name: column, Spelling: fmt.Sprintf("%.200s", className)}
}

func classOf(t *table.Type) (string, error) {
	for _, c := range classes {
		if c.kind == t.Kind && c.bits == t.Bits && len(t.Children) == 0 && (!t.Optional || t.Kind == table.Bytes) {
			return classPrefix + c.name, nil
		}
	}
	return "", fmt.Errorf("a SequenceFile's %s must be a string, []byte, bool, signed integer, float or struct{}", strings.ToLower(t.Name))
}

// decode appends the value that b, which never changes, is the whole of.
func decode(t *table.Type, v *table.Vector, b []byte) {
	size := t.Bits / 8
	switch t.Kind {
	case table.String:
		n, used := writable.VLong(b)
		size, v.Strings = used+int(n), append(v.Strings, table.View(b[used:]))
	case table.Bytes:
		size, v.Strings = 4+int(binary.BigEndian.Uint32(b)), append(v.Strings, table.View(b[4:]))
	case table.Bool:
		size = 1
		v.AppendBool(b[0] != 0)
	case table.Int:
		var n int64
		if t.Bits == 0 {
			n, size = writable.VLong(b)
		} else {
			n = int64(bigEndian(b)) << (64 - t.Bits) >> (64 - t.Bits)
		}
		v.Ints = append(v.Ints, n)
	case table.Float:
		if t.Bits == 32 {
			v.Floats = append(v.Floats, float64(math.Float32frombits(uint32(bigEndian(b)))))
		} else {
			v.Floats = append(v.Floats, math.Float64frombits(bigEndian(b)))
		}
	default:
	}
	if size != len(b) || size == 0 && t.Kind != table.Struct {
		table.Fail("it is damaged: a record's %s has %d bytes where %d are due", t.Name, len(b), size)
	}
}

func bigEndian(b []byte) (n uint64) {
	switch len(b) {
	case 8:
		return binary.BigEndian.Uint64(b)
	case 4:
		return uint64(binary.BigEndian.Uint32(b))
	}
	for _, each := range b {
		n = n<<8 | uint64(each)
	}
	return n
}

func encode(b []byte, t *table.Type, v *table.Vector, i int) []byte {
	var bits uint64
	switch t.Kind {
	case table.String:
		return writable.AppendText(b, v.Strings[i])
	case table.Bytes:
		return append(binary.BigEndian.AppendUint32(b, uint32(len(v.Strings[i]))), v.Strings[i]...)
	case table.Bool:
		return append(b, byte(v.Ints[i]))
	case table.Int:
		bits = uint64(v.Ints[i])
	case table.Float:
		if bits = math.Float64bits(v.Floats[i]); t.Bits == 32 {
			bits = uint64(math.Float32bits(float32(v.Floats[i])))
		}
	default:
	}
	return binary.BigEndian.AppendUint64(b, bits<<(64-t.Bits))[:len(b)+t.Bits/8]
}

// AppendText appends value i as its Writable prints itself.
func AppendText(b []byte, t *table.Type, v *table.Vector, i int) []byte {
	switch t.Kind {
	case table.Struct:
		return append(b, "(null)"...)
	case table.Bytes:
		return fmt.Appendf(b, "% x", v.Strings[i])
	case table.Float:
		return append(b, writable.FormatFloat(v.Floats[i], t.Bits)...)
	default:
		return v.AppendText(b, t, i)
	}
}
