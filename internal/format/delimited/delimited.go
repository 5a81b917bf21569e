// Package delimited writes CSV files, and reads them into vectors through the format package.
package delimited

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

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
// quotes wherever it could be read as anything else. Floats and times follow their `format` tags.
func Create(out io.Writer, schema *table.Type, separator byte) (table.Writer, error) {
	w := &writer{out: out, columns: schema.Children, separator: separator}
	w.special[separator], w.special['"'], w.special['\n'], w.special['\r'] = true, true, true, true
	for _, column := range w.columns {
		if err := checkFlat(column); err != nil {
			return nil, err
		}
		w.text = append(w.appendString(w.text, column.Name, nil), separator)
	}
	if len(w.columns) == 0 || len(w.columns) > format.MaxColumns || len(w.text) >= format.MaxHeaderBytes {
		return nil, fmt.Errorf("a CSV file has from 1 to %d columns, whose names take under %d MiB", format.MaxColumns, format.MaxHeaderBytes>>20)
	}
	w.text[len(w.text)-1] = '\n'
	return w, nil
}

func checkFlat(column *table.Type) error {
	if column.Kind >= table.List {
		return fmt.Errorf("column %q is a %s, which CSV cannot hold; use JSON or Parquet", column.Name, column)
	}
	return nil
}

func (w *writer) appendString(b []byte, s string, nulls []string) []byte {
	plain := s != "" && s[0] > ' ' && s[len(s)-1] > ' ' && !slices.Contains(nulls, s)
	for i := 0; i < len(s) && plain; i++ {
		plain = !w.special[s[i]]
	}
	if plain {
		return append(b, s...)
	}
	return append(append(append(b, '"'), strings.ReplaceAll(s, `"`, `""`)...), '"')
}

// appendValue appends a number, a bool or a time.
func (w *writer) appendValue(b []byte, column *table.Type, v *table.Vector, i int) ([]byte, error) {
	start, style := len(b), &column.Style
	if column.Kind == table.Time && style.Format == time.DateOnly && v.Times[i].Unix()%table.SecondsPerDay == 0 && v.Times[i].Nanosecond() == 0 {
		b = format.AppendDate(b, v.Times[i].UTC())
	} else if column.Kind == table.Time && style.Format != "" {
		b = v.Times[i].UTC().AppendFormat(b, style.Format)
		if read, err := time.Parse(style.Format, string(b[start:])); err != nil || !read.Equal(v.Times[i]) {
			return nil, fmt.Errorf("%w %v as CSV: the format %q of column %q cannot hold it; round the time, or change the tag",
				format.ErrUnwritable, v.Times[i], style.Format, column.Name)
		}
	} else if b = v.AppendText(b, column, i); column.Kind == table.Float {
		style.Punctuate(b[start:])
	}
	text := b[start:]
	if slices.Contains(style.Nulls, table.View(text)) {
		return nil, fmt.Errorf("%w %s as CSV: the `null` tag of column %q makes it nil; change the tag", format.ErrUnwritable, text, column.Name)
	}
	if (column.Kind == table.Time || style.Format != "") && bytes.IndexByte(text, w.separator) >= 0 {
		return w.appendString(b[:start], string(text), nil), nil
	}
	return b, nil
}

func (w *writer) Write(batch *table.Vector, rows int) (err error) {
	if err := table.CheckTextTimes(&table.Type{Children: w.columns}, batch); err != nil {
		return err
	}
	b := w.text
	for i := range rows {
		start := len(b)
		for c, column := range w.columns {
			switch v := batch.Children[c]; {
			case v.IsNull(i):
			case column.Kind == table.String || column.Kind == table.Bytes:
				b = w.appendString(b, v.Strings[i], column.Style.Nulls)
			default:
				if b, err = w.appendValue(b, column, v, i); err != nil {
					return err
				}
			}
			b = append(b, w.separator)
		}
		if len(b)-start == len(w.columns) {
			return fmt.Errorf("%w a row of nothing but nulls as CSV, where it would be skipped as empty; filter it out", format.ErrUnwritable)
		}
		b[len(b)-1] = '\n'
		if err := format.CheckRecord(b[start:]); err != nil {
			return err
		}
	}
	w.text = b
	return w.Close()
}

func (w *writer) Close() error {
	_, err := w.out.Write(w.text)
	w.text = w.text[:0]
	return err
}
