package keyed

import (
	"bytes"
	"iter"
	"slices"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

// CoGroup calls use for each key of either of the task's two inputs, with its values in each.
func CoGroup[K, A, B any](t *executor.Task, use func(K, iter.Seq[A], iter.Seq[B])) {
	a, b := newCoder[K, A](t), newCoder[K, B](t)
	inputs := [2]*executor.Input{t.Input(0), t.Input(1)}
	sorters := [2]*shuffle.Sorter{t.NewSorter(t.BudgetBytes()/2, nil), t.NewSorter(t.BudgetBytes()/2, nil)}
	for inputs[0].More() {
		for side, sorter := range sorters {
			sorter.Reset()
			inputs[side].ReadBucket(func(frame shuffle.Frame) { t.Check(sorter.AddFrame(frame)) })
		}
		left, right := newGrouper(a, sorters[0], bytes.Equal), newGrouper(b, sorters[1], bytes.Equal)
		lefts, rights := left.values, right.values
		pairUp(left, right, func(key []byte) { use(a.key(key), lefts, rights) })
	}
}

// pairUp calls visit for each key, with those of the groupers that have it at the start of its group.
func pairUp[K, A, B any](a *grouper[K, A], b *grouper[K, B], visit func(key []byte)) {
	for a.more || b.more {
		key := a.nextKey
		if !a.more || b.more && bytes.Compare(b.nextKey, key) < 0 {
			key = b.nextKey
		}
		a.inGroup, b.inGroup = a.more && bytes.Equal(a.nextKey, key), b.more && bytes.Equal(b.nextKey, key)
		visit(key)
		a.finishGroup()
		b.finishGroup()
	}
}

// A Joiner matches the values of one input, which is streamed, with those of
// another, which is held in memory where it fits.
type Joiner[K, S, H any] struct {
	// KeepStreamed and KeepHeld say whether a value with no match is emitted too.
	KeepStreamed, KeepHeld bool
	// Emit is given a zero value for the side that has none.
	Emit func(key K, streamed S, held H, hasStreamed, hasHeld bool)
}

// Probe returns the function that matches a pair with a broadcast input.
func (j Joiner[K, S, H]) Probe(t *executor.Task, index *shuffle.Index) func(K, S) {
	streamed, held := newCoder[K, S](t), newCoder[K, H](t)
	return streamed.encodingKeys(func(key []byte, value S) {
		record := index.Find(key)
		if record == 0 {
			if j.KeepStreamed {
				j.Emit(streamed.copyKey(key), value, *new(H), true, false)
			}
			return
		}
		heldKey, match, next := index.Record(record)
		if next == 0 {
			j.Emit(held.key(heldKey), value, held.value(match), true, true)
			return
		}
		// Each match gets a copy of its own, as it does after a shuffle.
		for encoded := streamed.keep(append(streamed.roomForKey(), streamed.encode(value)...)); record != 0; record = next {
			_, match, next = index.Record(record)
			j.Emit(held.key(heldKey), streamed.value(encoded), held.value(match), true, true)
		}
	})
}

// Shuffled joins two of the task's inputs, a bucket at a time.
func (j Joiner[K, S, H]) Shuffled(t *executor.Task, streamedSide int) {
	run := &join[K, S, H]{Joiner: j, streamed: newCoder[K, S](t), held: newCoder[K, H](t), index: shuffle.NewIndex()}
	streamed, held := t.Input(streamedSide), t.Input(1-streamedSide)
	half := t.BudgetBytes() / 2
	sortedStreamed, sortedHeld, spool := t.NewSorter(half, nil), t.NewSorter(half, nil), t.NewSpool(half/2)
	for held.More() {
		fits := true
		held.ReadBucket(func(frame shuffle.Frame) {
			if fits {
				run.index.Add(frame)
				fits = run.index.Bytes() <= half
			} else {
				t.Check(sortedHeld.AddFrame(frame))
			}
			if !fits && run.index.Len() > 0 {
				for _, frame := range run.index.Frames() {
					t.Check(sortedHeld.AddFrame(frame))
				}
				run.index = shuffle.NewIndex()
			}
		})
		if fits {
			run.hash(streamed)
			continue
		}
		streamed.ReadBucket(func(frame shuffle.Frame) { t.Check(sortedStreamed.AddFrame(frame)) })
		run.merge(newGrouper(run.streamed, sortedStreamed, bytes.Equal), newGrouper(run.held, sortedHeld, bytes.Equal), spool)
		sortedStreamed.Reset()
		sortedHeld.Reset()
	}
}

type join[K, S, H any] struct {
	Joiner[K, S, H]
	streamed *coder[K, S]
	held     *coder[K, H]
	index    *shuffle.Index
	matched  []bool // by record of the index
	emitted  int
}

// hash joins the next bucket of an input with the index, and empties that.
func (j *join[K, S, H]) hash(in *executor.Input) {
	index := j.index
	index.Build()
	j.matched = slices.Grow(j.matched[:0], index.Len()+1)[:index.Len()+1]
	clear(j.matched)
	in.ReadBucket(func(frame shuffle.Frame) {
		for len(frame) > 0 {
			var key, value, match []byte
			key, value, frame = frame.Next()
			record := index.Find(key)
			if record == 0 {
				j.onlyStreamed(key, value)
			}
			for record != 0 {
				j.matched[record] = true
				_, match, record = index.Record(record)
				j.both(key, value, match)
			}
		}
	})
	for record := 1; j.KeepHeld && record <= index.Len(); record++ {
		if key, value, _ := index.Record(record); !j.matched[record] {
			j.onlyHeld(key, value)
		}
	}
	index.Reset()
}

// merge joins sorted records. A key's held values go to the spool, so they too may be any number.
func (j *join[K, S, H]) merge(streamed *grouper[K, S], held *grouper[K, H], spool *shuffle.Spool) {
	t := j.held.task
	pairUp(streamed, held, func(key []byte) {
		for ; !held.inGroup && streamed.inGroup; streamed.advance() {
			j.onlyStreamed(key, streamed.nextValue)
		}
		for ; !streamed.inGroup && held.inGroup; held.advance() {
			j.onlyHeld(key, held.nextValue)
		}
		for spool.Reset(); held.inGroup; held.advance() {
			t.Check(spool.Add(held.nextValue))
		}
		for ; streamed.inGroup; streamed.advance() {
			t.Check(spool.Each(func(match []byte) { j.both(key, streamed.nextValue, match) }))
		}
	})
}

func (j *join[K, S, H]) both(key, streamed, held []byte) {
	j.Emit(j.held.key(key), j.streamed.value(streamed), j.held.value(held), true, true)
	if j.emitted++; j.emitted%pulseRecords == 0 {
		j.held.task.Check(j.held.task.Pulse())
	}
}

func (j *join[K, S, H]) onlyStreamed(key, value []byte) {
	if j.KeepStreamed {
		j.Emit(j.held.key(key), j.streamed.value(value), *new(H), true, false)
	}
}

func (j *join[K, S, H]) onlyHeld(key, value []byte) {
	if j.KeepHeld {
		j.Emit(j.held.key(key), *new(S), j.held.value(value), false, true)
	}
}
