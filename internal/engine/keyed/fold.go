package keyed

import (
	"bytes"
	"reflect"
	"slices"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

// Owner returns a function that copies a value, so that it may be kept and changed.
// The function also bounds the memory that the copy points to.
func Owner[V any](t *executor.Task) func(V) (_ V, pointedBytes int64) {
	if codec.Flat(reflect.TypeFor[V]()) {
		return func(value V) (V, int64) { return value, 0 }
	}
	c := newCoder[struct{}, V](t)
	return func(value V) (V, int64) {
		encoded := c.encode(value)
		return c.value(bytes.Clone(encoded)), decodedBytes(encoded)
	}
}

// Fold shuffles, for each key that produce emits, what add makes of its values,
// starting from zero. A key comes more than once if memory runs short.
func Fold[K, V, A any](t *executor.Task, w *shuffle.Writer, zero func() A, add func(A, V) A, produce func(emit func(K, V)) error) error {
	const bytesPerKey = 96 // in the map and the slice
	type entry struct {
		key   string
		total A
	}
	c, own, flat := newCoder[K, A](t), Owner[V](t), codec.Flat(reflect.TypeFor[A]())
	write := Rules[K, A]{}.writer(c, w)
	places, entries, heldBytes := map[string]int{}, []entry{}, int64(0)
	drain := func() {
		for _, e := range entries {
			write([]byte(e.key), e.total)
		}
		clear(places)
		clear(entries)
		entries, heldBytes = entries[:0], 0
	}
	err := produce(newCoder[K, V](t).encodingKeys(func(key []byte, value V) {
		place, known := places[string(key)]
		if !known {
			place, entries = len(entries), append(entries, entry{string(key), zero()})
			places[entries[place].key] = place
			heldBytes += bytesPerKey + int64(len(key)) + 2*int64(unsafe.Sizeof(entry{}))
		}
		if !flat { // a total that points to memory may keep the value, and grow by it
			var pointedBytes int64
			value, pointedBytes = own(value)
			heldBytes += pointedBytes + int64(unsafe.Sizeof(value))
		}
		total := add(entries[place].total, value)
		if entries[place].total = total; !known && !flat {
			heldBytes += decodedBytes(c.encode(total))
		}
		if heldBytes > t.BudgetBytes() {
			drain()
		}
	}))
	if err == nil {
		drain()
	}
	return err
}

// WriteLeast writes to the only bucket those pairs from produce that may be among
// the n with the least keys. Of equal keys the earlier comes first.
func WriteLeast[K, V any](t *executor.Task, w *shuffle.Writer, n int, produce func(emit func(K, V)) error) error {
	const bytesPerRecord = 128
	type record struct{ key, value []byte }
	c := newCoder[K, V](t)
	var kept []record
	var bound []byte // n keys so far are at or below it
	var bounded bool
	var heldBytes int64
	prune := func() {
		slices.SortStableFunc(kept, func(a, b record) int { return bytes.Compare(a.key, b.key) })
		if len(kept) >= n {
			for _, r := range kept[n:] {
				heldBytes -= int64(len(r.key)+len(r.value)) + bytesPerRecord
			}
			clear(kept[n:])
			kept, bound, bounded = kept[:n], kept[n-1].key, true
		}
	}
	flush := func() {
		prune()
		for _, r := range kept {
			t.Check(w.Add(0, r.key, r.value))
		}
		kept, heldBytes = nil, 0
	}
	err := produce(c.encodingKeys(func(key []byte, value V) {
		if bounded && bytes.Compare(key, bound) >= 0 {
			return
		}
		r := record{bytes.Clone(key), bytes.Clone(c.encode(value))}
		kept, heldBytes = append(kept, r), heldBytes+int64(len(r.key)+len(r.value))+bytesPerRecord
		if heldBytes > t.BudgetBytes() {
			flush()
		} else if len(kept)/2 > n {
			prune()
		}
	}))
	if err == nil {
		flush()
	}
	return err
}
