// Package jsonl reads and writes JSON Lines: one object a line.
//
// Such a file has no schema, so it is read as the wanted struct says. Other keys are
// skipped, and a key that is missing is a null. Blank lines are skipped too.
package jsonl

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-faster/jx"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/table"
)

// A line is some text and its offset.
type line struct {
	text   string
	offset int64
}

type reader struct {
	in      *table.Input
	next    func() ([]line, bool)
	err     error // why there are no more lines
	lines   []line
	decoder jx.Decoder
	root    parser
	column  string // being parsed
}

type stopper func()

func (s stopper) Close() error { s(); return nil }

var errStopped = errors.New("stopped")

// Open is a [table.Open].
func Open(in *table.Input) table.Reader {
	r := &reader{in: in}
	r.root = r.parser(in.Want, "")
	next, stop := iter.Pull(r.batches)
	r.next = next
	in.Keep(stopper(stop))
	return r
}

// batches yields the split's lines that are not blank, a few at a time.
func (r *reader) batches(yield func([]line) bool) {
	const batchBytes = 1 << 20
	var lines []line
	size := 0
	r.err = format.EachLine(r.in.File, r.in.Split, func(text string, offset int64) error {
		if len(text) > 0 && text[0] == '{' || strings.TrimSpace(text) != "" {
			lines, size = append(lines, line{text, offset}), size+len(text)
		}
		if len(lines) < table.BatchRows && size < batchBytes {
			return nil
		}
		if !yield(lines) {
			return errStopped
		}
		lines, size = lines[:0], 0
		return nil
	})
	if len(lines) > 0 && !errors.Is(r.err, errStopped) {
		yield(lines)
	}
}

func (r *reader) Schema() *table.Type { return r.in.Want }

func (r *reader) Place(row int, column string, fault error) error {
	return format.FaultAt(r.in.File, r.in.Split, r.lines[row].offset, column, fault)
}

func (r *reader) Next(batch *table.Vector) int {
	var more bool
	if r.lines, more = r.next(); !more {
		table.Check(r.err)
	}
	for i, l := range r.lines {
		r.decoder.ResetBytes(unsafe.Slice(unsafe.StringData(l.text), len(l.text)))
		r.column = ""
		err := errors.New("the line is not an object; JSON Lines has one whole object on each line")
		if r.decoder.Next() == jx.Object {
			if err = r.root(batch); err == nil && r.decoder.Skip() != io.EOF { //nolint:errorlint // any other end is wrapped
				err = errors.New("text follows the object; JSON Lines has one whole object on each line")
			}
		}
		if err != nil {
			table.Check(r.Place(i, r.column, plain(err)))
		}
	}
	return len(r.lines)
}

// A mismatch is a value of another type than its field's.
type mismatch struct{ error }

// plain drops what the library wraps round our own errors, and keeps its ends from passing for a file's.
func plain(err error) error {
	if ours, ok := errors.AsType[mismatch](err); ok {
		return ours.error
	}
	return fmt.Errorf("%v", err) //nolint:errorlint // see above
}

// A parser appends the decoder's next value to a vector.
type parser func(*table.Vector) error

var expected = map[table.Kind]jx.Type{
	table.Bool: jx.Bool, table.Int: jx.Number, table.Uint: jx.Number, table.Float: jx.Number, table.String: jx.String, table.Bytes: jx.String,
	table.Time: jx.String, table.List: jx.Array, table.Map: jx.Object, table.Struct: jx.Object,
}

func (r *reader) parser(t *table.Type, path string) parser {
	d, want, present := &r.decoder, expected[t.Kind], r.present(t, path)
	t.Optional = true // whether a null is allowed is for the field to say
	return func(v *table.Vector) (err error) {
		switch got := d.Next(); {
		case got == jx.Null:
			v.AppendNull(t)
			return d.Null()
		case got == want || got == jx.String && t.Kind == table.Float:
			v.Nulls = append(v.Nulls, false)
			err = present(v)
		case got == jx.Invalid:
			err = errors.New("the line is not valid JSON")
		default:
			err = mismatch{fmt.Errorf("a JSON %s cannot fill a field for a %s", got, t)}
		}
		if err != nil && r.column == "" {
			r.column = path
		}
		return err
	}
}

func (r *reader) present(t *table.Type, path string) parser {
	d := &r.decoder
	switch t.Kind {
	case table.Bool:
		return func(v *table.Vector) error { b, err := d.Bool(); v.AppendBool(b); return err }
	case table.Bytes:
		return func(v *table.Vector) error {
			b, err := d.Base64()
			v.Strings = append(v.Strings, table.View(b))
			return err
		}
	case table.List:
		element := r.parser(t.Children[0], path+"[]")
		return func(v *table.Vector) error {
			n := 0
			defer func() { v.AppendEnd(n) }()
			return d.Arr(func(*jx.Decoder) error { n++; return element(v.Children[0]) })
		}
	case table.Map:
		key, value := fromText(t.Children[0]), r.parser(t.Children[1], path+".value")
		return func(v *table.Vector) error {
			n := 0
			defer func() { v.AppendEnd(n) }()
			return d.Obj(func(_ *jx.Decoder, name string) error {
				n++
				return errors.Join(key(v.Children[0], name), value(v.Children[1]))
			})
		}
	case table.Struct:
		return r.object(t, path)
	default:
		store := fromText(t)
		return func(v *table.Vector) (err error) {
			var text []byte
			if d.Next() == jx.String {
				text, err = d.StrBytes() // a part of the line, or else new
			} else {
				text, err = d.Raw()
			}
			if err != nil {
				return err
			}
			return store(v, table.View(text))
		}
	}
}

// fromText returns what appends a number, a time or a string that is given as text.
func fromText(t *table.Type) func(*table.Vector, string) error {
	misread := func(text string, err error) error {
		if err == nil {
			return nil
		}
		return mismatch{fmt.Errorf("%.100q is not a %s that fits its field", text, t)}
	}
	switch t.Kind {
	case table.Int:
		return func(v *table.Vector, text string) error {
			n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
			v.Ints = append(v.Ints, n)
			return misread(text, err)
		}
	case table.Uint:
		return func(v *table.Vector, text string) error {
			n, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 64)
			v.Ints = append(v.Ints, int64(n))
			return misread(text, err)
		}
	case table.Float: // JSON has no NaN or Infinity, so those come as strings
		return func(v *table.Vector, text string) error {
			x, err := strconv.ParseFloat(text, t.Bits)
			v.Floats = append(v.Floats, x)
			return misread(text, err)
		}
	case table.Time:
		parse := format.TimeParser()
		return func(v *table.Vector, text string) error {
			at, err := parse(text)
			v.Times = append(v.Times, at)
			return misread(text, err)
		}
	default:
		return func(v *table.Vector, text string) error { v.Strings = append(v.Strings, text); return nil }
	}
}

func (r *reader) object(t *table.Type, path string) parser {
	const maxKnownKeys = 10_000
	fields, byName, known := make([]parser, len(t.Children)), map[string]int{}, map[string]int{}
	for i, child := range t.Children {
		fields[i], byName[format.LooseName(child.Name)] = r.parser(child, strings.TrimPrefix(path+"."+child.Name, ".")), i+1
		known[child.Name] = i + 1 // among fields that match loosely, one that is spelt the same wins
	}
	// The keys of one line tend to be those of the last, in the same order.
	type key struct {
		name  string
		field int // from 1, or 0 for none
	}
	var last []key
	var v *table.Vector
	var position int
	seen := make([]bool, len(fields))
	member := func(d *jx.Decoder, name []byte) error {
		if position >= len(last) || last[position].name != string(name) {
			field, ok := known[string(name)]
			if !ok {
				if field = byName[format.LooseName(string(name))]; len(known) < maxKnownKeys {
					known[string(name)] = field
				}
			}
			last = append(last[:min(position, len(last))], key{string(name), field})
		}
		i := last[position].field - 1
		if position++; i < 0 {
			return d.Skip()
		}
		if seen[i] {
			return mismatch{fmt.Errorf("two keys of an object match %q", t.Children[i].Name)}
		}
		seen[i] = true
		return fields[i](v.Children[i])
	}
	return func(vector *table.Vector) error {
		v, position = vector, 0
		err := r.decoder.ObjBytes(member)
		for i, child := range t.Children {
			if !seen[i] {
				v.Children[i].AppendNull(child)
			}
			seen[i] = false
		}
		return err
	}
}
