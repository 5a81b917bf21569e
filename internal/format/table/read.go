package table

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/compress"
)

// A Source reads files of one format into structs of type T. It is safe for concurrent use.
type Source[T any] struct {
	open   Open
	record *format.Record[T]
}

// NewSource fails if T has a field that no column could fill.
func NewSource[T any](open Open, where []format.Condition) (*Source[T], error) {
	record, err := format.NewRecord[T](where)
	if err == nil {
		_, _, err = describeFields(record.Fields, 0)
	}
	return &Source[T]{open, record}, err
}

// Wants is [format.Record.Wants].
func (s *Source[T]) Wants(path string) bool { return s.record.Wants(path) }

// Read calls emit with each row that belongs to the split and meets the conditions.
func (s *Source[T]) Read(file format.File, split format.Split, p *format.Progress, emit func(T)) error {
	*p = format.Progress{First: split.Start, Next: split.End}
	template, fields, wanted, err := s.record.For(file)
	if err != nil || !wanted {
		return err
	}
	var b binder
	var fill filler
	scan := Scan{Open: s.open}
	scan.Want, _, _ = describeFields(fields, 0) // NewSource has checked them
	scan.Choose = func(schema *Type) (err error) { fill, err = b.fields(schema, fields, ""); return err }
	scan.MayMatch = func(column *Type, least, greatest any) bool {
		return !slices.ContainsFunc(b.bound[column], func(f format.Field) bool { return !s.record.MayMatch(f, least, greatest) })
	}
	emit = s.record.Filter(emit)
	var records []T
	return scan.batches(file, split, p, func(reader Reader, batch *Vector, rows int) error {
		for len(records) < rows {
			records = append(records, template)
		}
		if bad := fill(batch, 0, rows, slots{unsafe.Pointer(&records[0]), unsafe.Sizeof(template)}); bad != nil {
			if placer, ok := reader.(Placer); ok {
				return placer.Place(bad.index, bad.column, bad.err)
			}
			return (&Input{File: file, Split: split}).FaultInRow(p.Records+int64(bad.index)+1, bad.column, bad.err)
		}
		p.Records += int64(rows)
		for _, record := range records[:rows] {
			emit(record)
		}
		return nil
	})
}

// A Scan reads files whose columns are known only when the program runs. It is
// safe for concurrent use if its functions are.
type Scan struct {
	Open Open
	// Want is the Struct of the rows, for a format whose files have no schema.
	Want *Type
	// Choose marks what is wanted in one file's schema, which belongs to that read. Nil wants it all.
	Choose func(schema *Type) error
	// MayMatch is [Input.MayMatch]. Nil wants every row.
	MayMatch func(column *Type, least, greatest any) bool
}

// Read passes on every batch of a split. All but its strings are valid only during the call.
func (s Scan) Read(file format.File, split format.Split, p *format.Progress, use func(schema *Type, batch *Vector, rows int) error) error {
	*p = format.Progress{First: split.Start, Next: split.End}
	return s.batches(file, split, p, func(reader Reader, batch *Vector, rows int) error {
		p.Records += int64(rows)
		return use(reader.Schema(), batch, rows)
	})
}

func (s Scan) batches(file format.File, split format.Split, p *format.Progress, use func(Reader, *Vector, int) error) error {
	if file.Size == 0 {
		return nil
	}
	in := &Input{File: file, Split: split, Progress: p, MayMatch: s.MayMatch}
	defer in.close()
	if s.Want != nil {
		in.Want = s.Want.clone()
	}
	if s.MayMatch == nil {
		in.MayMatch = func(*Type, any, any) bool { return true }
	}
	var reader Reader
	err := in.guard(func() {
		if reader = s.Open(in); s.Choose == nil {
			reader.Schema().WantAll()
		} else if err := s.Choose(reader.Schema()); err != nil {
			Fail("%w", err)
		}
		checkSupported(reader.Schema())
	})
	if err != nil {
		return err
	}
	for batch := NewVector(reader.Schema()); ; {
		rows, err := in.next(reader, batch)
		if err != nil || rows == 0 {
			return err
		}
		if err := use(reader, batch, rows); err != nil {
			return err
		}
	}
}

// Each passes on every batch of a whole file, with all its columns.
func Each(open Open, file format.File, use func(schema *Type, batch *Vector, rows int) error) error {
	return Scan{Open: open}.Read(file, format.Split{End: file.Size}, new(format.Progress), use)
}

// next refills a batch, and returns how many rows it has.
func (in *Input) next(reader Reader, batch *Vector) (rows int, err error) {
	err = in.guard(func() {
		batch.Reset()
		rows = reader.Next(batch)
		checkShape(reader.Schema(), batch, rows)
	})
	return rows, err
}

// FaultInRow places a fault in a format that has no lines, by the row's number in the split.
func (in *Input) FaultInRow(row int64, column string, fault error) error {
	return &format.RecordError{File: in.Name, Offset: format.Unknown, Column: column,
		Err: fmt.Errorf("in row %d of the part from byte %d, %w", row, in.Split.Start, fault)}
}

func checkSupported(t *Type) {
	if t.Kind == Unsupported {
		Fail("column %q has the type %s, which Howdah cannot read", t.Name, t)
	}
	for _, child := range t.Children {
		if child.Wanted {
			checkSupported(child)
		}
	}
}

func (in *Input) close() {
	for _, c := range in.closers {
		c.Close()
	}
}

// guard turns a reader's failure into an error. Damage can send a decoder, ours
// or a library's, past the end of a slice or into a panic of its own, so those count too.
func (in *Input) guard(read func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			if err = cause.err; cause.content || errors.Is(err, compress.ErrCorrupt) {
				err = fmt.Errorf("%w %s: %w", format.ErrUnreadable, in.Name, err)
			}
		case error, string:
			err = fmt.Errorf("%w %s: it is damaged (%v)", format.ErrUnreadable, in.Name, cause)
		default:
			panic(cause)
		}
	}()
	read()
	return nil
}
