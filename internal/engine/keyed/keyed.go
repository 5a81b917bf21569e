// Package keyed is the typed side of a shuffle. It combines, encodes and partitions
// the pairs that one task writes, and merges, sorts and groups those that another reads.
//
// Memory stays within the task's budget however many keys there are, and however
// many values one key has. Whatever is kept is copied, so a caller may reuse what
// it has emitted. The values of a key stay in the order of the input.
//
// Errors met inside a callback end the task through [executor.Task.Check].
package keyed

import (
	"fmt"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

// Rules are the user's functions for a shuffle. Any may be nil.
type Rules[K, V any] struct {
	Combine   func(a, b V) V
	Partition func(key K, n int) int
	Sort      func(a, b K) int
	Group     func(a, b K) bool
	// BreakTies keeps distinct keys apart, in their default order, where Sort finds them equal.
	BreakTies bool
}

// Check refuses types that cannot be shuffled.
func Check[K, V any]() error {
	if _, err := codec.ForKey[K](); err != nil {
		return err
	}
	_, err := codec.ForValue[V]()
	return err
}

// A coder encodes and decodes one task's pairs.
type coder[K, V any] struct {
	task    *executor.Task
	keys    *codec.Codec[K]
	values  *codec.Codec[V]
	encoded []byte
}

func newCoder[K, V any](t *executor.Task) *coder[K, V] {
	keys, err := codec.ForKey[K]()
	t.Check(err)
	values, err := codec.ForValue[V]()
	t.Check(err)
	return &coder[K, V]{task: t, keys: keys, values: values}
}

func (c *coder[K, V]) key(encoded []byte) K {
	key, err := c.keys.Decode(encoded)
	c.task.Check(err)
	return key
}

func (c *coder[K, V]) value(encoded []byte) V {
	value, err := c.values.Decode(encoded)
	c.task.Check(err)
	return value
}

// encode returns bytes that are valid until it is called again.
func (c *coder[K, V]) encode(value V) []byte {
	c.encoded = c.values.Append(c.encoded[:0], value)
	return c.encoded
}

// Write shuffles the pairs that produce emits.
func (r Rules[K, V]) Write(t *executor.Task, w *shuffle.Writer, produce func(emit func(K, V)) error) error {
	c, buckets := newCoder[K, V](t), w.Buckets()
	write := func(key []byte, value V) {
		if r.Partition == nil {
			t.Check(w.Add(shuffle.Bucket(key, buckets), key, c.encode(value)))
			return
		}
		bucket := r.Partition(c.key(append([]byte(nil), key...)), buckets)
		if bucket < 0 || bucket >= buckets {
			t.Check(executor.Final(fmt.Errorf("the shuffle's Partition gave %d for key %v, but partitions go from 0 to %d", bucket, c.key(key), buckets-1)))
		}
		t.Check(w.Add(bucket, key, c.encode(value)))
	}
	if r.Combine == nil {
		var encoded []byte
		return produce(func(key K, value V) {
			encoded = c.keys.Append(encoded[:0], key)
			write(encoded, value)
		})
	}
	combined := newCombiner(c, r.Combine, write)
	if err := produce(combined.emitter()); err != nil {
		return err
	}
	combined.drain()
	return nil
}
