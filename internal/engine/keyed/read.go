package keyed

import (
	"bytes"
	"errors"
	"iter"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

// ReadCombined emits each key of the task's input once, with all its values
// combined. It sorts only if the keys of a bucket do not fit in memory.
func (r Rules[K, V]) ReadCombined(t *executor.Task, emit func(K, V)) error {
	c, sorter := newCoder[K, V](t), t.NewSorter(t.BudgetBytes()/2, nil)
	combined := r.combinerInto(sorter, c)
	for in := t.Input(0); in.More(); combined.drained = false {
		if in.ReadBucket(combined.addFrame); !combined.drained {
			for key, value := range combined.table.Drain() {
				emit(c.copyKey(key), value)
			}
			combined.pointedBytes = 0
			continue
		}
		combined.drain()
		groups := newGrouper(c, sorter, bytes.Equal)
		for groups.next() {
			key, total := c.key(groups.nextKey), c.value(groups.nextValue)
			for groups.advance(); groups.inGroup; groups.advance() {
				total = r.Combine(total, c.value(bytes.Clone(groups.nextValue)))
			}
			emit(key, total)
		}
		sorter.Reset()
	}
	return nil
}

// combinerInto returns a table that overflows into sorter.
func (r Rules[K, V]) combinerInto(sorter *shuffle.Sorter, c *coder[K, V]) *combiner[K, V] {
	return newCombiner(c, r.Combine, func(key []byte, value V) { c.task.Check(sorter.Add(key, c.encode(value))) })
}

// readSorted calls use with a sorter that holds the task's input. Where buckets are
// in order, or order does not matter, it does so for each bucket, which keeps a
// sort within the CPU's cache.
func (r Rules[K, V]) readSorted(c *coder[K, V], use func(*shuffle.Sorter) error) error {
	t := c.task
	// Combining would reorder the values of distinct keys that sort as equal.
	combines, budgetBytes := r.Combine != nil && r.Sort == nil, t.BudgetBytes()
	if combines {
		budgetBytes /= 2
	}
	sorter := t.NewSorter(budgetBytes, r.Compare())
	add, finishBucket := func(frame shuffle.Frame) { t.Check(sorter.AddFrame(frame)) }, func() {}
	if combines {
		combined := r.combinerInto(sorter, c)
		add, finishBucket = combined.addFrame, combined.drain
	}
	for in := t.Input(0); in.More(); {
		in.ReadBucket(add)
		if finishBucket(); r.ByRange || r.Unordered || !in.More() {
			if err := use(sorter); err != nil {
				return err
			}
			sorter.Reset()
		}
	}
	return nil
}

// ReadPairs emits the pairs of the task's input, in order.
func (r Rules[K, V]) ReadPairs(t *executor.Task, emit func(K, V)) error {
	c := newCoder[K, V](t)
	return r.readRecords(c, func(key, value []byte) { emit(c.key(key), c.value(value)) })
}

// ReadValues is ReadPairs without the keys.
func (r Rules[K, V]) ReadValues(t *executor.Task, emit func(V)) error {
	c := newCoder[K, V](t)
	return r.readRecords(c, func(_, value []byte) { emit(c.value(value)) })
}

func (r Rules[K, V]) readRecords(c *coder[K, V], visit func(key, value []byte)) error {
	return r.readSorted(c, func(sorter *shuffle.Sorter) error {
		records, err := sorter.Sorted()
		for seen := 1; err == nil; seen++ {
			key, value, ok := records.Next()
			if !ok {
				return records.Err()
			}
			if visit(key, value); seen%pulseRecords == 0 {
				err = c.task.Pulse()
			}
		}
		return err
	})
}

// ReadGroups calls reduce for each group of keys in the task's input, in order.
func (r Rules[K, V]) ReadGroups(t *executor.Task, reduce func(K, iter.Seq2[K, V]) error) error {
	c, together := newCoder[K, V](t), bytes.Equal
	switch {
	case r.Group != nil:
		together = func(a, b []byte) bool { return r.Group(c.key(a), c.key(b)) }
	case r.Sort != nil && !r.BreakTies:
		together = func(a, b []byte) bool { return r.Sort(c.key(a), c.key(b)) == 0 }
	}
	return r.readSorted(c, func(sorter *shuffle.Sorter) error {
		groups := newGrouper(c, sorter, together)
		for pairs := groups.pairs; groups.next(); {
			if err := reduce(c.key(groups.nextKey), pairs); err != nil {
				return err
			}
		}
		return nil
	})
}

// GroupValues calls use for each key of the task's input, in no particular order.
func GroupValues[K, V any](t *executor.Task, use func(K, iter.Seq[V])) error {
	c := newCoder[K, V](t)
	return Rules[K, V]{Unordered: true}.readSorted(c, func(sorter *shuffle.Sorter) error {
		groups := newGrouper(c, sorter, bytes.Equal)
		for values := groups.values; groups.next(); {
			use(c.key(groups.nextKey), values)
		}
		return nil
	})
}

// A long run of records that no input or output interrupts looks up every pulseRecords.
const pulseRecords = 4096

// A grouper finds where groups end in sorted records.
type grouper[K, V any] struct {
	*coder[K, V]
	records  shuffle.Cursor
	together func(a, b []byte) bool

	nextKey, nextValue []byte
	more               bool // there is a next record
	inGroup            bool // and it belongs to the current group
	ranged             bool
	seen               int
}

func newGrouper[K, V any](c *coder[K, V], sorter *shuffle.Sorter, together func(a, b []byte) bool) *grouper[K, V] {
	records, err := sorter.Sorted()
	c.task.Check(err)
	g := &grouper[K, V]{coder: c, records: records, together: together}
	g.read()
	return g
}

// next moves to the start of the next group, and reports whether there is one.
func (g *grouper[K, V]) next() bool {
	g.finishGroup()
	g.inGroup = g.more
	return g.more
}

func (g *grouper[K, V]) finishGroup() {
	for g.inGroup {
		g.advance()
	}
	g.ranged = false
}

var errRangedTwice = errors.New("the values of a key were ranged over twice; they are streamed, so keep those that are needed again")

func (g *grouper[K, V]) startRange() {
	if g.ranged {
		g.task.Check(executor.Final(errRangedTwice))
	}
	g.ranged = true
}

func (g *grouper[K, V]) pairs(yield func(K, V) bool) {
	for g.startRange(); g.inGroup && yield(g.key(g.nextKey), g.value(g.nextValue)); {
		g.advance()
	}
}

func (g *grouper[K, V]) values(yield func(V) bool) {
	for g.startRange(); g.inGroup && yield(g.value(g.nextValue)); {
		g.advance()
	}
}

func (g *grouper[K, V]) advance() {
	previous := g.nextKey
	g.read()
	g.inGroup = g.more && g.together(previous, g.nextKey)
}

func (g *grouper[K, V]) read() {
	if g.nextKey, g.nextValue, g.more = g.records.Next(); !g.more {
		g.task.Check(g.records.Err())
	}
	g.task.Alive() // the user's code may spend long on each record
	if g.seen++; g.seen%pulseRecords == 0 {
		g.task.Check(g.task.Pulse())
	}
}

// ReadUnsorted emits the values of the task's input, as they come.
func ReadUnsorted[V any](t *executor.Task, emit func(V)) {
	c := newCoder[struct{}, V](t)
	t.Input(0).ReadAll(func(frame shuffle.Frame) {
		for len(frame) > 0 {
			var value []byte
			_, value, frame = frame.Next()
			emit(c.value(value))
		}
	})
}
