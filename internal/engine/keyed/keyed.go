// Package keyed is the typed side of a shuffle. It combines, encodes and partitions
// the pairs that one task writes, and merges, sorts, groups and joins those that another reads.
//
// Memory stays within the task's budget however many keys there are, and however
// many values one key has. Whatever is kept is copied, so a caller may reuse what
// it has emitted. The values of a key stay in the order of the input.
//
// Errors met inside a callback end the task through [executor.Task.Check].
package keyed

import (
	"bytes"
	"fmt"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/executor"
)

// Rules are the user's functions for a shuffle. Any may be nil.
type Rules[K, V any] struct {
	Combine   func(a, b V) V
	Partition func(key K, n int) int
	Sort      func(a, b K) int
	Group     func(a, b K) bool
	// BreakTies keeps distinct keys apart, in their default order, where Sort finds them equal.
	BreakTies bool
	// ByRange puts keys in buckets in their order, between the task's bounds. Spread
	// lets the records of one key fill several buckets.
	ByRange, Spread bool
	// Unordered lets a reducer see its keys in any order.
	Unordered bool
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
	task     *executor.Task
	keys     *codec.Codec[K]
	values   *codec.Codec[V]
	encoded  []byte
	keyChunk []byte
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

const keyChunkBytes = 16 << 10

func (c *coder[K, V]) roomForKey() []byte {
	if cap(c.keyChunk) < keyChunkBytes/64 {
		c.keyChunk = make([]byte, 0, keyChunkBytes)
	}
	return c.keyChunk
}

// keep takes a key that was appended to roomForKey, and sees that it is never overwritten.
func (c *coder[K, V]) keep(encoded []byte) []byte {
	c.keyChunk = encoded[len(encoded):]
	return encoded
}

// copyKey decodes a key whose bytes are about to change.
func (c *coder[K, V]) copyKey(encoded []byte) K {
	return c.key(c.keep(append(c.roomForKey(), encoded...)))
}

// Compare returns the order of encoded keys, or nil if it is that of their bytes.
// The function belongs to one goroutine, and panics on bytes that are not a key's.
func (r Rules[K, V]) Compare() func(a, b []byte) int {
	if r.Sort == nil {
		return nil
	}
	decode := decoder[K]()
	return func(a, b []byte) int {
		if order := r.Sort(decode(a), decode(b)); order != 0 || !r.BreakTies {
			return order
		}
		return bytes.Compare(a, b)
	}
}

// Describe puts an encoded key into words.
func Describe[K any](key []byte) string { return fmt.Sprintf("%.100q", fmt.Sprint(decoder[K]()(key))) }

func decoder[K any]() func([]byte) K {
	keys, err := codec.ForKey[K]()
	return func(encoded []byte) (key K) {
		if err == nil {
			key, err = keys.Decode(encoded)
		}
		if err != nil {
			panic(err)
		}
		return key
	}
}
