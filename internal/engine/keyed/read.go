package keyed

import (
	"bytes"
	"errors"
	"iter"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

// ReadCombined emits each key of the task's input once, with all its values
// combined. It sorts only if the keys do not fit in memory.
func (r Rules[K, V]) ReadCombined(t *executor.Task, emit func(K, V)) error {
	c, sorter := newCoder[K, V](t), t.NewSorter(nil)
	defer sorter.Close()
	combined, err := r.combineInto(sorter, c)
	if err != nil {
		return err
	}
	if !combined.drained {
		for key, value := range combined.table.Drain() {
			emit(c.key(bytes.Clone(key)), value)
		}
		return nil
	}
	combined.drain()
	return r.group(c, sorter, func(key K, values iter.Seq2[K, V]) error {
		var total V
		first := true
		for _, value := range values {
			if first {
				total, first = value, false
			} else {
				total = r.Combine(total, value)
			}
		}
		emit(key, total)
		return nil
	})
}

// ReadGroups calls reduce for each group of keys in the task's input, in order.
func (r Rules[K, V]) ReadGroups(t *executor.Task, reduce func(K, iter.Seq2[K, V]) error) error {
	c := newCoder[K, V](t)
	var compare func(a, b []byte) int
	if r.Sort != nil {
		compare = func(a, b []byte) int {
			if order := r.Sort(c.key(a), c.key(b)); order != 0 || !r.BreakTies {
				return order
			}
			return bytes.Compare(a, b)
		}
	}
	sorter := t.NewSorter(compare)
	defer sorter.Close()
	// Combining would reorder the values of distinct keys that sort as equal.
	if r.Combine != nil && r.Sort == nil {
		combined, err := r.combineInto(sorter, c)
		if err != nil {
			return err
		}
		combined.drain()
	} else if err := t.ReadShuffle(func(key, value []byte) { t.Check(sorter.Add(key, value)) }); err != nil {
		return err
	}
	return r.group(c, sorter, reduce)
}

// combineInto reads the task's input into a table that overflows into sorter.
func (r Rules[K, V]) combineInto(sorter *shuffle.Sorter, c *coder[K, V]) (*combiner[K, V], error) {
	combined := newCombiner(c, r.Combine, func(key []byte, value V) { c.task.Check(sorter.Add(key, c.encode(value))) })
	return combined, c.task.ReadShuffle(combined.addEncoded)
}

func (r Rules[K, V]) group(c *coder[K, V], sorter *shuffle.Sorter, reduce func(K, iter.Seq2[K, V]) error) error {
	records, err := sorter.Sorted()
	if err != nil {
		return err
	}
	g := &grouper[K, V]{coder: c, records: records, together: bytes.Equal}
	switch {
	case r.Group != nil:
		g.together = func(a, b []byte) bool { return r.Group(c.key(a), c.key(b)) }
	case r.Sort != nil && !r.BreakTies:
		g.together = func(a, b []byte) bool { return r.Sort(c.key(a), c.key(b)) == 0 }
	}
	values := g.pairs
	for g.nextKey, g.nextValue, g.more = records.Next(); g.more; {
		g.inGroup, g.ranged = true, false
		if err := reduce(c.key(g.nextKey), values); err != nil {
			return err
		}
		for g.inGroup { // past whatever the reducer did not read
			g.advance()
		}
	}
	return records.Err()
}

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

var errRangedTwice = errors.New("a reducer ranged over its values twice; they are streamed, so keep those that are needed again")

func (g *grouper[K, V]) pairs(yield func(K, V) bool) {
	if g.ranged {
		g.task.Check(executor.Final(errRangedTwice))
	}
	g.ranged = true
	for g.inGroup && yield(g.key(g.nextKey), g.value(g.nextValue)) {
		g.advance()
	}
}

func (g *grouper[K, V]) advance() {
	previous := g.nextKey
	g.nextKey, g.nextValue, g.more = g.records.Next()
	g.inGroup = g.more && g.together(previous, g.nextKey)
	if g.seen++; g.seen%4096 == 0 {
		g.task.Check(g.task.Context().Err())
	}
}
