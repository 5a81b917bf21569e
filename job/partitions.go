package job

import (
	"fmt"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/keyed"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

// Cache returns the same records, which executors keep from the first action that
// needs them until [Dataset.Uncache] or the end of the job: in memory while it
// lasts, and then on disk. A partition that is lost is computed again.
//
// Return the dataset from its plan function, and pass it to others. Each call of a
// plan function makes a cache of its own.
func (d Dataset[T]) Cache() Dataset[T] {
	n := d.after("Cache", plan.CallerSite())
	n.Cached, n.Err = true, storable[T]()
	return newDataset(n, d.stored())
}

// Uncache frees a dataset that [Dataset.Cache] returned, and does nothing to any
// other. Using it again computes and caches it again. Only the driver may call it.
func (d Dataset[T]) Uncache() {
	_ = withSession(func(s *session) error { // which has no error of its own
		s.driver.Uncache(d.node)
		return nil
	})
}

// Coalesce returns the same records in the same order, in at most n partitions.
// What comes before it still runs in as many tasks as it would have.
func (d Dataset[T]) Coalesce(n int) Dataset[T] {
	return newDataset(d.moved("Coalesce", plan.CallerSite(), plan.InOrder, n), d.stored())
}

// Repartition deals the records evenly to n partitions.
func (d Dataset[T]) Repartition(n int) Dataset[T] {
	return newDataset(d.moved("Repartition", plan.CallerSite(), plan.ByPartition, n), &operator[T]{
		exchange: func(t *executor.Task, _ int, to executor.Exchange) error {
			next := t.Spec().Partition * n / t.Spec().Partitions // so that the tasks' remainders do not pile up
			return d.operator().Collect(t, func(encoded []byte) {
				t.Check(to.Writer.Add(next, nil, encoded))
				next = (next + 1) % n
			})
		},
		push: func(t *executor.Task, emit func(T)) error {
			keyed.ReadUnsorted(t, emit)
			return nil
		},
	})
}

func (d Dataset[T]) moved(kind string, site plan.Site, layout plan.Layout, partitions int) plan.Node {
	n := d.after(kind, site)
	n.Shuffle, n.Err = &plan.Shuffle{Layout: layout, Reducers: partitions}, storable[T]()
	if partitions < 1 || partitions > plan.MaxReducers {
		n.Err = fmt.Errorf("%d partitions; there must be from 1 to %d", partitions, plan.MaxReducers)
	}
	return n
}

// stored returns the operator that keeps d's partitions as they are, in batches.
func (d Dataset[T]) stored() *operator[T] {
	return &operator[T]{
		exchange: func(t *executor.Task, _ int, to executor.Exchange) error {
			batch, err := codec.ForBatch[T]()
			if err != nil {
				return err
			}
			flush := func() {
				if rows, encoded := batch.Take(); rows > 0 {
					t.Check(to.Writer.Add(0, nil, encoded))
				}
			}
			if err := d.push(t, batch.Adder(flush)); err != nil {
				return err
			}
			flush()
			return nil
		},
		push: func(t *executor.Task, emit func(T)) error {
			batch, err := codec.ForBatch[T]()
			if err != nil {
				return err
			}
			t.Input(0).ReadAll(func(frame shuffle.Frame) {
				for len(frame) > 0 {
					var encoded []byte
					_, encoded, frame = frame.Next()
					records, err := batch.Decode(encoded)
					t.Check(err)
					for _, record := range records {
						emit(record)
					}
				}
			})
			return nil
		},
	}
}
