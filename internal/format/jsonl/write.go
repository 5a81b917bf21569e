package jsonl

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/table"
)

type writer struct {
	out    io.Writer
	schema *table.Type
	text   jx.Writer
	err    error
}

// Create starts a file.
func Create(out io.Writer, schema *table.Type) (table.Writer, error) {
	return &writer{out: out, schema: schema}, nil
}

func (w *writer) Write(batch *table.Vector, rows int) error {
	w.text.Reset()
	w.err = cmp.Or(w.err, table.CheckTextTimes(w.schema, batch))
	for i := 0; i < rows && w.err == nil; i++ {
		start := len(w.text.Buf)
		w.value(w.schema, batch, i)
		w.text.RawStr("\n")
		w.err = cmp.Or(w.err, format.CheckRecord(w.text.Buf[start:]))
	}
	if w.err == nil {
		_, w.err = w.out.Write(w.text.Buf)
	}
	return w.err
}

func (w *writer) value(t *table.Type, v *table.Vector, i int) {
	out := &w.text
	switch {
	case v.IsNull(i):
		out.Null()
	case t.Kind == table.String:
		if out.Str(v.Strings[i]); !utf8.ValidString(v.Strings[i]) {
			w.err = fmt.Errorf("%w %.100q as JSON: it is not UTF-8; make its field a []byte", format.ErrUnwritable, v.Strings[i])
		}
	case t.Kind == table.Bytes:
		out.Base64([]byte(v.Strings[i]))
	case t.Kind == table.Time || t.Kind == table.Date || t.Kind == table.Float && (math.IsNaN(v.Floats[i]) || math.IsInf(v.Floats[i], 0)):
		out.Buf = append(v.AppendText(append(out.Buf, '"'), t, i), '"')
	case t.Kind == table.List:
		w.enclosed('[', ']', v.Start(i), v.Ends[i], func(j int) { w.value(t.Children[0], v.Children[0], j) })
	case t.Kind == table.Map:
		w.enclosed('{', '}', v.Start(i), v.Ends[i], func(j int) {
			start := len(out.Buf)
			if w.value(t.Children[0], v.Children[0], j); out.Buf[start] != '"' { // a key must be a string
				key := string(out.Buf[start:])
				out.Buf = out.Buf[:start]
				out.Str(key)
			}
			out.RawStr(":")
			w.value(t.Children[1], v.Children[1], j)
		})
	case t.Kind == table.Struct:
		w.enclosed('{', '}', 0, len(t.Children), func(c int) {
			out.FieldStart(t.Children[c].Name)
			w.value(t.Children[c], v.Children[c], i)
		})
	default:
		out.Buf = v.AppendText(out.Buf, t, i)
	}
}

func (w *writer) enclosed(open, end byte, from, to int, each func(int)) {
	w.text.Buf = append(w.text.Buf, open)
	for i := from; i < to; i++ {
		if i > from {
			w.text.Comma()
		}
		each(i)
	}
	w.text.Buf = append(w.text.Buf, end)
}

func (w *writer) Close() error { return w.err }
