package jsonl

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/table"
)

// An encoder appends value i of a vector.
type encoder func(b []byte, v *table.Vector, i int) []byte

type writer struct {
	out    io.Writer
	schema *table.Type
	row    encoder
	text   []byte
	err    error
}

// Create starts a file.
func Create(out io.Writer, schema *table.Type) (table.Writer, error) {
	w := &writer{out: out, schema: schema}
	w.row = w.value(schema)
	return w, nil
}

func (w *writer) Write(batch *table.Vector, rows int) error {
	b := w.text[:0]
	w.err = cmp.Or(w.err, table.CheckTextTimes(w.schema, batch))
	for i := 0; i < rows && w.err == nil; i++ {
		start := len(b)
		b = append(w.row(b, batch, i), '\n')
		if err := format.CheckRecord(b[start:]); err != nil {
			w.err = err
		}
	}
	if w.text = b; w.err == nil {
		_, w.err = w.out.Write(b)
	}
	return w.err
}

func appendString(b []byte, s string) []byte {
	out := jx.Writer{Buf: b}
	out.Str(s)
	return out.Buf
}

func (w *writer) value(t *table.Type) encoder {
	present := w.present(t)
	return func(b []byte, v *table.Vector, i int) []byte {
		if v.IsNull(i) {
			return append(b, "null"...)
		}
		return present(b, v, i)
	}
}

func (w *writer) present(t *table.Type) encoder {
	quoted := func(b []byte, v *table.Vector, i int) []byte { return append(v.AppendText(append(b, '"'), t, i), '"') }
	switch t.Kind {
	case table.String:
		return func(b []byte, v *table.Vector, i int) []byte {
			if !utf8.ValidString(v.Strings[i]) {
				w.err = fmt.Errorf("%w %.100q as JSON: it is not UTF-8; make its field a []byte", format.ErrUnwritable, v.Strings[i])
			}
			return appendString(b, v.Strings[i])
		}
	case table.Bytes:
		return func(b []byte, v *table.Vector, i int) []byte {
			return append(base64.StdEncoding.AppendEncode(append(b, '"'), []byte(v.Strings[i])), '"')
		}
	case table.Time, table.Date:
		return quoted
	case table.Float:
		return func(b []byte, v *table.Vector, i int) []byte {
			if math.IsNaN(v.Floats[i]) || math.IsInf(v.Floats[i], 0) {
				return quoted(b, v, i)
			}
			return format.AppendFloat(b, v.Floats[i], t.Bits)
		}
	case table.List:
		element := w.value(t.Children[0])
		return enclosed('[', ']', func(b []byte, v *table.Vector, i int) []byte { return element(b, v.Children[0], i) })
	case table.Map:
		key, value := w.value(t.Children[0]), w.value(t.Children[1])
		return enclosed('{', '}', func(b []byte, v *table.Vector, i int) []byte {
			start := len(b)
			if b = key(b, v.Children[0], i); b[start] != '"' { // a key must be a string
				b = appendString(b[:start], string(b[start:]))
			}
			return value(append(b, ':'), v.Children[1], i)
		})
	case table.Struct:
		return w.object(t)
	default:
		return func(b []byte, v *table.Vector, i int) []byte { return v.AppendText(b, t, i) }
	}
}

func (w *writer) object(t *table.Type) encoder {
	keys, fields := make([][]byte, len(t.Children)), make([]encoder, len(t.Children))
	for c, child := range t.Children {
		keys[c], fields[c] = append(appendString([]byte(",")[:min(c, 1)], child.Name), ':'), w.present(child)
	}
	return func(b []byte, v *table.Vector, i int) []byte {
		b = append(b, '{')
		for c, field := range fields {
			if b = append(b, keys[c]...); v.Children[c].IsNull(i) {
				b = append(b, "null"...)
			} else {
				b = field(b, v.Children[c], i)
			}
		}
		return append(b, '}')
	}
}

func enclosed(open, end byte, element encoder) encoder {
	return func(b []byte, v *table.Vector, i int) []byte {
		b = append(b, open)
		for j := v.Start(i); j < v.Ends[i]; j++ {
			if j > v.Start(i) {
				b = append(b, ',')
			}
			b = element(b, v, j)
		}
		return append(b, end)
	}
}

func (w *writer) Close() error { return w.err }
