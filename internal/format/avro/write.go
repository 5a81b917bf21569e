package avro

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"

	"github.com/twmb/avro"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/table"
)

const blockBytes = 64 << 10

type writer struct {
	out    io.Writer
	schema *table.Type
	codec  codec
	marker []byte
	header []byte // until it is written

	rows          int64
	elements      int // at most, in one column of the block
	empty         int // elements in the file that take no bytes
	block, stored []byte
	err           error
}

// Create starts a file. The codec is none, snappy (the default), deflate, zstd or bzip2.
func Create(out io.Writer, schema *table.Type, codecName string) (table.Writer, error) {
	name := cmp.Or(map[string]string{"": "snappy", "none": "null", "zstd": "zstandard"}[codecName], codecName)
	w := &writer{out: out, schema: schema, codec: codecs[name]}
	if w.codec.encode == nil {
		return nil, fmt.Errorf("an Avro file cannot be compressed with %q; use snappy, deflate, zstd, bzip2 or none", codecName)
	}
	text, err := json.Marshal(spell(schema, "Row"))
	if err == nil {
		_, err = avro.Parse(string(text))
	}
	if err != nil {
		return nil, fmt.Errorf("write Avro, whose names are letters, digits and _, and whose maps have strings as keys: %w", err)
	}
	w.marker = table.NewMarker(markerBytes)
	w.header = binary.AppendVarint([]byte(Magic), 2)
	for _, s := range []string{schemaKey, string(text), codecKey, name} {
		w.header = appendString(w.header, s)
	}
	w.header = append(append(w.header, 0), w.marker...)
	return w, nil
}

type object = map[string]any

func spell(t *table.Type, name string) (spelling any) {
	switch t.Kind {
	case table.Bool:
		spelling = "boolean"
	case table.Int, table.Uint:
		if spelling = "long"; t.Bits < 32 || t.Bits == 32 && t.Kind == table.Int {
			spelling = "int"
		}
	case table.Float:
		spelling = map[int]string{32: "float", 64: "double"}[t.Bits]
	case table.String:
		spelling = "string"
	case table.Bytes:
		spelling = "bytes"
	case table.Time:
		spelling = object{"type": "long", "logicalType": "timestamp-micros"}
	case table.Date:
		spelling = object{"type": "int", "logicalType": "date"}
	case table.Decimal:
		spelling = object{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	case table.List:
		spelling = object{"type": "array", "items": spell(t.Children[0], name)}
	case table.Map:
		if spelling = (object{"type": "map", "values": spell(t.Children[1], name)}); t.Children[0].Kind != table.String {
			spelling = "a map with other keys"
		}
	default:
		fields := []object{}
		for i, child := range t.Children {
			fields = append(fields, object{"name": child.Name, "type": spell(child, fmt.Sprint(name, "_", i))})
			if child.Optional {
				fields[i]["default"] = nil
			}
		}
		spelling = object{"type": "record", "name": name, "fields": fields}
	}
	if t.Optional {
		return []any{"null", spelling}
	}
	return spelling
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendVarint(b, int64(len(s))), s...)
}

func (w *writer) Write(batch *table.Vector, rows int) error {
	elements, err := table.CheckElements(w.schema, batch)
	if w.err = cmp.Or(w.err, err, table.CheckMicroseconds(w.schema, batch)); w.elements+elements > table.MaxBatchValues {
		w.flush()
	}
	defer func() { w.elements += elements }()
	for i := 0; i < rows && w.err == nil; i++ {
		w.block = w.appendValue(w.block, w.schema, batch, i)
		if w.rows++; len(w.block) >= blockBytes || w.rows >= blockBytes {
			w.flush()
		}
	}
	return w.err
}

func (w *writer) appendValue(b []byte, t *table.Type, v *table.Vector, i int) []byte {
	if t.Optional {
		if v.IsNull(i) {
			return append(b, 0)
		}
		b = binary.AppendVarint(b, 1)
	}
	switch t.Kind {
	case table.Bool:
		return append(b, byte(v.Ints[i]))
	case table.Decimal:
		n, err := table.Unscaled(t, v.Strings[i])
		if err != nil {
			w.err = err
			return b
		}
		size := n.BitLen()/8 + 1
		return table.AppendSigned(binary.AppendVarint(b, int64(size)), n, size)
	case table.Int, table.Uint, table.Date:
		if t.Kind == table.Uint && v.Ints[i] < 0 {
			w.err = fmt.Errorf("%w %d as Avro, whose integers are signed", format.ErrUnwritable, uint64(v.Ints[i]))
		}
		return binary.AppendVarint(b, v.Ints[i])
	case table.Float:
		if t.Bits == 32 {
			return binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(v.Floats[i])))
		}
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(v.Floats[i]))
	case table.String, table.Bytes:
		return appendString(b, v.Strings[i])
	case table.Time:
		return binary.AppendVarint(b, v.Times[i].UnixMicro())
	case table.List, table.Map:
		if n := v.Ends[i] - v.Start(i); n > 0 {
			b = binary.AppendVarint(b, int64(n))
		}
		before := len(b)
		for j := v.Start(i); j < v.Ends[i]; j++ {
			b = w.appendChildren(b, t, v, j)
		}
		if len(b) == before {
			if w.empty += v.Ends[i] - v.Start(i); w.empty > table.MaxBatchValues {
				w.err = fmt.Errorf("%w over %d elements that hold nothing as Avro; give their struct a field", format.ErrUnwritable, table.MaxBatchValues)
			}
		}
		return append(b, 0)
	default:
		return w.appendChildren(b, t, v, i)
	}
}

func (w *writer) appendChildren(b []byte, t *table.Type, v *table.Vector, i int) []byte {
	for c, child := range t.Children {
		b = w.appendValue(b, child, v.Children[c], i)
	}
	return b
}

func (w *writer) flush() {
	out := w.header
	if w.err = cmp.Or(w.err, table.CheckBlock(w.block)); w.rows > 0 && w.err == nil {
		w.stored = w.codec.encode(w.stored[:0], w.block)
		w.err = table.CheckBlock(w.stored)
		out = binary.AppendVarint(binary.AppendVarint(append(w.block[:0], w.header...), w.rows), int64(len(w.stored)))
		out = append(append(out, w.stored...), w.marker...)
	}
	if w.err == nil {
		_, w.err = w.out.Write(out)
	}
	w.header, w.block, w.rows, w.elements = nil, out[:0], 0, 0
}

func (w *writer) Close() error {
	w.flush()
	return w.err
}
