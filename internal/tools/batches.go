package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/job"
)

// roundTasks bounds the tasks of one action, which the driver holds in memory.
const roundTasks = 100_000

// Batches are the work of many tasks. They wait on disk, so that memory does not
// bound the number of files. Batches belong to one goroutine at a time.
type Batches[T any] struct {
	file   *os.File // nil until there is one
	places []Place
	size   int64
}

// A Place is where a batch lies in its file.
type Place struct{ Offset, Length int64 }

// A Round is some batches, as an argument of a plan function.
type Round struct {
	File   job.SideFile
	Places []Place
}

// Add adds the work of one task.
func (b *Batches[T]) Add(batch T) error {
	encoder, err := codec.ForValue[T]()
	if err == nil && b.file == nil {
		b.file, err = os.CreateTemp("", "howdah-batches-")
	}
	if err != nil {
		return err
	}
	n, err := b.file.Write(encoder.Append(nil, batch))
	b.places, b.size = append(b.places, Place{b.size, int64(n)}), b.size+int64(n)
	return err
}

// Len returns how many have been added.
func (b *Batches[T]) Len() int { return len(b.places) }

// Close deletes them.
func (b *Batches[T]) Close() error {
	if b.file == nil {
		return nil
	}
	return errors.Join(b.file.Close(), os.Remove(b.file.Name()))
}

// Do runs the datasets that plan makes with [Each], and returns their records. With no batch it starts nothing.
func Do[T, R any](ctx context.Context, b *Batches[T], plan func(Round) job.Dataset[R]) (all []R, _ error) {
	if b.file == nil {
		return nil, nil
	}
	name, err := filepath.Abs(b.file.Name())
	if err != nil {
		return nil, err
	}
	side, err := job.AddFile(ctx, "file://"+filepath.ToSlash(name))
	if err != nil {
		return nil, err
	}
	for places := range slices.Chunk(b.places, roundTasks) {
		records, err := plan(Round{side, places}).Collect(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, records...)
	}
	return all, nil
}

// Each has a task call do with each batch of a round.
func Each[T, R any](round Round, do func(t *job.Task, batch T) ([]R, error)) job.Dataset[R] {
	return job.Generate(len(round.Places), func(t *job.Task, partition int, emit func(R)) error {
		batch, err := load[T](t, round.File, round.Places[partition])
		if err != nil {
			return err
		}
		records, err := do(t, batch)
		for _, record := range records {
			emit(record)
		}
		return err
	})
}

func load[T any](t *job.Task, side job.SideFile, place Place) (batch T, _ error) {
	decoder, err := codec.ForValue[T]()
	if err != nil {
		return batch, err
	}
	encoded := make([]byte, place.Length)
	if _, err := side.ReadAt(t, encoded, place.Offset); err != nil {
		return batch, err
	}
	return decoder.Decode(encoded)
}
