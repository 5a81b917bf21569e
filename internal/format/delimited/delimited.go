// Package delimited writes CSV files, which the format package reads.
package delimited

import (
	"fmt"
	"io"
	"strings"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/table"
)

type writer struct {
	out       io.Writer
	columns   []*table.Type
	separator byte
	special   [256]bool // bytes that need quotes
	text      []byte
}

// Create starts a file with a header. A null is an empty cell, and a string is in
// quotes wherever it could be read as anything else.
func Create(out io.Writer, schema *table.Type, separator byte) (table.Writer, error) {
	w := &writer{out: out, columns: schema.Children, separator: separator}
	w.special[separator], w.special['"'], w.special['\n'], w.special['\r'] = true, true, true, true
	for _, column := range w.columns {
		if column.Kind >= table.List {
			return nil, fmt.Errorf("column %q is a %s, which CSV cannot hold; write JSON or Parquet", column.Name, column)
		}
		w.text = append(w.appendString(w.text, column.Name), separator)
	}
	w.text[len(w.text)-1] = '\n'
	return w, nil
}

func (w *writer) appendString(b []byte, s string) []byte {
	plain := s != "" && s[0] > ' ' && s[len(s)-1] > ' '
	for i := 0; i < len(s) && plain; i++ {
		plain = !w.special[s[i]]
	}
	if plain {
		return append(b, s...)
	}
	return append(append(append(b, '"'), strings.ReplaceAll(s, `"`, `""`)...), '"')
}

func (w *writer) Write(batch *table.Vector, rows int) error {
	b := w.text
	for i := range rows {
		start := len(b)
		for c, column := range w.columns {
			switch v := batch.Children[c]; {
			case v.IsNull(i):
			case column.Kind == table.String || column.Kind == table.Bytes:
				b = w.appendString(b, v.Strings[i])
			default:
				b = v.AppendText(b, column, i)
			}
			b = append(b, w.separator)
		}
		if len(b)-start == len(w.columns) {
			return fmt.Errorf("%w a row of nothing but nulls as CSV, where it would be skipped as empty; filter it out", format.ErrUnwritable)
		}
		b[len(b)-1] = '\n'
	}
	w.text = b
	return w.Close()
}

func (w *writer) Close() error {
	_, err := w.out.Write(w.text)
	w.text = w.text[:0]
	return err
}
