package table

import (
	"io"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/format"
)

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
	s.record = record
	s.gather(s.batch, unsafe.Pointer(&s.record))
	if s.rows++; s.rows < BatchRows && s.bytes < BatchBytes {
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
