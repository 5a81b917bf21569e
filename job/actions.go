package job

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
)

// Count returns the number of records.
func (d Dataset[T]) Count(ctx context.Context) (int64, error) {
	result, err := runAction(ctx, driver.Action{Node: d.node, Sink: wire.ToCount})
	return result.Records, err
}

// Collect returns the records, in the order that [Dataset.Write] would write them.
// It fails if they take more than the setting howdah.job.collect.max.
func (d Dataset[T]) Collect(ctx context.Context) ([]T, error) {
	decoder, err := codec.ForValue[T]()
	if err != nil {
		return nil, fmt.Errorf("collect: %w", err)
	}
	result, err := runAction(ctx, driver.Action{Node: d.node, Sink: wire.ToDriver})
	if err != nil {
		return nil, err
	}
	records := make([]T, 0, result.Records)
	for _, frame := range result.Collected {
		for len(frame) > 0 {
			var encoded []byte
			_, encoded, frame = frame.Next()
			record, err := decoder.Decode(encoded)
			if err != nil {
				return nil, err
			}
			records = append(records, record)
		}
	}
	return records, nil
}

// An Output is a directory and the format of the files in it.
type Output struct {
	dir  string
	sink wire.Sink
}

// TSV is a directory of text files with a record on each line and tabs between its
// fields. Pairs and other nested structs are flattened.
func TSV(dir string) Output { return Output{dir, wire.ToTSV} }

// Write saves the records as part-00000, part-00001 and so on, beside an empty
// _SUCCESS. The directory must not exist, and appears whole or not at all.
func (d Dataset[T]) Write(ctx context.Context, out Output) error {
	if out.sink != wire.ToTSV {
		return errors.New("the output is a zero value; make one with job.TSV")
	}
	if _, err := format.NewTSV[T](io.Discard); err != nil {
		return fmt.Errorf("write %s: %w", out.dir, err)
	}
	_, err := runAction(ctx, driver.Action{Node: d.node, Sink: out.sink, Output: out.dir})
	return err
}

// WriteFile lets the driver save one file of its own, such as a model or a report,
// wherever a dataset could be written. The file must not exist, and appears only
// if write returns nil. Small writes should go through a [bufio.Writer].
func WriteFile(ctx context.Context, path string, write func(io.Writer) error) error {
	return withSession(func(s *session) error {
		output, err := commit.Begin(ctx, s.files, path)
		if err != nil {
			return err
		}
		defer s.driver.Janitor.Watch(output)()
		return output.PublishFile(ctx, write)
	})
}

// An operator is the typed side of a plan node. The operators of a stage are fused:
// each pushes its records, one at a time, into the function that the next gave it.
type operator[T any] struct {
	push         func(t *executor.Task, emit func(T)) error
	writeShuffle func(*executor.Task, *shuffle.Writer) error // if its input is shuffled
}

func (o *operator[T]) WriteShuffle(t *executor.Task, w *shuffle.Writer) error {
	return o.writeShuffle(t, w)
}

func (o *operator[T]) Count(t *executor.Task) (records int64, err error) {
	err = o.push(t, func(T) { records++ })
	return records, err
}

func (o *operator[T]) Collect(t *executor.Task, add func([]byte)) error {
	encoder, err := codec.ForValue[T]()
	if err != nil {
		return err
	}
	var encoded []byte
	return o.push(t, func(record T) {
		encoded = encoder.Append(encoded[:0], record)
		add(encoded)
	})
}

func (o *operator[T]) WriteTSV(t *executor.Task, w io.Writer) (records int64, err error) {
	tsv, err := format.NewTSV[T](w)
	if err != nil {
		return 0, err
	}
	err = o.push(t, func(record T) {
		t.Check(tsv.Write(record))
		records++
	})
	if err != nil {
		return 0, err
	}
	return records, tsv.Flush()
}
