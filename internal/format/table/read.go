package table

import (
	"errors"
	"fmt"
	"io"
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
	if err != nil || !wanted || file.Size == 0 {
		return err
	}
	in := &Input{File: file, Split: split, Progress: p}
	defer in.close()
	in.Want, _, _ = describeFields(fields, 0) // NewSource has checked them
	var b binder
	var reader Reader
	var fill filler
	var batch *Vector
	in.MayMatch = func(column *Type, least, greatest any) bool {
		return !slices.ContainsFunc(b.bound[column], func(f format.Field) bool { return !s.record.MayMatch(f, least, greatest) })
	}
	err = in.guard(func() {
		reader = s.open(in)
		if fill, err = b.fields(reader.Schema(), fields, ""); err != nil {
			Fail("%w", err)
		}
		batch = NewVector(reader.Schema())
	})
	emit = s.record.Filter(emit)
	var records []T
	for rows, before := 1, int64(0); err == nil && rows > 0; before += int64(rows) {
		if rows, err = in.next(reader, batch); err != nil || rows == 0 {
			break
		}
		for len(records) < rows {
			records = append(records, template)
		}
		if bad := fill(batch, 0, rows, slots{unsafe.Pointer(&records[0]), unsafe.Sizeof(template)}); bad != nil {
			if placer, ok := reader.(Placer); ok {
				return placer.Place(bad.index, bad.column, bad.err)
			}
			return &format.RecordError{File: file.Name, Offset: format.Unknown, Column: bad.column,
				Err: fmt.Errorf("in row %d of the part from byte %d, %w", before+int64(bad.index)+1, split.Start, bad.err)}
		}
		p.Records += int64(rows)
		for _, record := range records[:rows] {
			emit(record)
		}
	}
	return err
}

// Each passes on every batch of a whole file, with all its columns.
func Each(open Open, file format.File, use func(schema *Type, batch *Vector, rows int) error) error {
	in := &Input{File: file, Split: format.Split{End: file.Size}, Progress: new(format.Progress), MayMatch: func(*Type, any, any) bool { return true }}
	defer in.close()
	if file.Size == 0 {
		return nil
	}
	var reader Reader
	err := in.guard(func() {
		reader = open(in)
		reader.Schema().WantAll()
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
		if err := use(reader.Schema(), batch, rows); err != nil {
			return err
		}
	}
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

func checkSupported(t *Type) {
	if t.Kind == Unsupported {
		Fail("column %q has the type %s, which Howdah cannot read", t.Name, t)
	}
	for _, child := range t.Children {
		checkSupported(child)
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

// A Sink writes structs of type T, as rows, to a [Writer]. It belongs to one goroutine.
type Sink[T any] struct {
	writer Writer
	gather gatherer
	batch  *Vector
	rows   int
	bytes  int
	record T // a gatherer needs an address, and this one costs no allocation
}

// NewSink fails if T has a field that no column could hold, or if create does.
func NewSink[T any](w io.Writer, create func(io.Writer, *Type) (Writer, error)) (*Sink[T], error) {
	record, err := format.NewRecord[T](nil)
	if err != nil {
		return nil, err
	}
	schema, gather, err := describeFields(record.Fields, 0)
	if err != nil {
		return nil, err
	}
	schema.WantAll()
	writer, err := create(w, schema)
	s := &Sink[T]{writer: writer, gather: gather, batch: NewVector(schema)}
	s.batch.countIn(&s.bytes)
	return s, err
}

// Write adds a row.
func (s *Sink[T]) Write(record T) error {
	const batchBytes = 1 << 20
	s.record = record
	s.gather(s.batch, unsafe.Pointer(&s.record))
	if s.rows++; s.rows < BatchRows && s.bytes < batchBytes {
		return nil
	}
	return s.flush()
}

func (s *Sink[T]) flush() error {
	defer func() { s.batch.Reset(); s.rows, s.bytes = 0, 0 }()
	if s.rows == 0 {
		return nil
	}
	return s.writer.Write(s.batch, s.rows)
}

// Close ends the file.
func (s *Sink[T]) Close() error {
	if err := s.flush(); err != nil {
		return err
	}
	return s.writer.Close()
}
