package keyed

import (
	"bytes"
	"fmt"
	"sort"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

// Write shuffles the pairs that produce emits.
func (r Rules[K, V]) Write(t *executor.Task, to executor.Exchange, produce func(emit func(K, V)) error) error {
	c := newCoder[K, V](t)
	if to.Sampler != nil {
		return produce(c.encodingKeys(func(key []byte, _ V) { to.Sampler.Add(key) }))
	}
	write := r.writer(c, to.Writer)
	if r.Combine == nil {
		return produce(c.encodingKeys(write))
	}
	combined := newCombiner(c, r.Combine, write)
	combined.mayBypass = true
	if err := produce(combined.emitter()); err != nil {
		return err
	}
	combined.drain()
	return nil
}

// encodingKeys passes pairs on with their keys encoded, in bytes that must not be kept or changed.
func (c *coder[K, V]) encodingKeys(next func(key []byte, value V)) func(K, V) {
	// A string is its own encoding.
	direct := func(key string, value V) { next(unsafe.Slice(unsafe.StringData(key), len(key)), value) }
	if emit, ok := any(direct).(func(K, V)); ok {
		return emit
	}
	var encoded []byte
	return func(key K, value V) {
		encoded = c.keys.Append(encoded[:0], key)
		next(encoded, value)
	}
}

func (r Rules[K, V]) writer(c *coder[K, V], w *shuffle.Writer) func(key []byte, value V) {
	t, buckets := c.task, w.Buckets()
	var bucketOf func(key []byte) int
	switch {
	case r.ByRange:
		bucketOf = r.byRange(c)
	case r.Partition != nil:
		bucketOf = func(key []byte) int {
			bucket := r.Partition(c.copyKey(key), buckets)
			if bucket < 0 || bucket >= buckets {
				t.Check(executor.Final(fmt.Errorf("the shuffle's Partition gave %d for key %v, but partitions go from 0 to %d", bucket, c.key(key), buckets-1)))
			}
			return bucket
		}
	}
	return func(key []byte, value V) {
		var bucket int
		if bucketOf == nil {
			bucket = shuffle.Bucket(key, buckets)
		} else {
			bucket = bucketOf(key)
		}
		c.encoded = c.values.Append(c.encoded[:0], value)
		if err := w.Add(bucket, key, c.encoded); err != nil {
			t.Check(err)
		}
	}
}

// byRange returns the function that counts the bounds at or below a key.
func (r Rules[K, V]) byRange(c *coder[K, V]) func(key []byte) int {
	spec := c.task.Spec()
	bounds := spec.Bounds
	if r.Sort != nil || r.Group != nil {
		decoded := make([]K, len(bounds))
		for i, bound := range bounds {
			decoded[i] = c.key(bound)
		}
		return func(encoded []byte) int {
			key := c.copyKey(encoded)
			return sort.Search(len(bounds), func(i int) bool {
				above := r.Sort == nil && bytes.Compare(bounds[i], encoded) > 0 || r.Sort != nil && r.Sort(decoded[i], key) > 0
				return above && (r.Group == nil || !r.Group(key, decoded[i])) // a group stays together
			})
		}
	}
	ranges := shuffle.NewRanges(bounds)
	// A key that is several bounds has the buckets between them to itself. Tasks
	// share those out in their own order, which keeps the sort stable.
	hot, repeats := make([]int, len(bounds)+1), 0
	var found bool
	for i := 1; i < len(bounds) && r.Spread; i++ {
		if repeats++; !bytes.Equal(bounds[i], bounds[i-1]) {
			repeats = 0
			continue
		}
		hot[i+1], found = i+1-repeats+spec.Partition*repeats/spec.Partitions, true
	}
	if !found {
		return ranges.Bucket
	}
	return func(key []byte) int {
		bucket := ranges.Bucket(key)
		if hot[bucket] != 0 && bytes.Equal(key, bounds[bucket-1]) {
			return hot[bucket]
		}
		return bucket
	}
}
