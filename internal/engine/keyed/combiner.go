package keyed

import (
	"bytes"
	"reflect"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/table"
)

const keyChunkBytes = 16 << 10

// A combiner is a hash table that empties itself into overflow when it is full.
type combiner[K, V any] struct {
	*coder[K, V]
	table     *table.Table[V]
	addString func(key string, value V)
	overflow  func(key []byte, value V)
	drained   bool

	flat bool // whether assigning a value copies all of it
	// pointedBytes bounds the memory that the table's values point to, by counting all that went in.
	pointedBytes int64
	keyChunk     []byte
}

func newCombiner[K, V any](c *coder[K, V], combine func(a, b V) V, overflow func([]byte, V)) *combiner[K, V] {
	result := &combiner[K, V]{coder: c, table: table.New(combine), overflow: overflow, flat: codec.Flat(reflect.TypeFor[V]())}
	result.addString = result.table.Adder(result.makeRoom)
	return result
}

// emitter returns the function that takes a mapper's pairs.
func (c *combiner[K, V]) emitter() func(K, V) {
	if add, ok := any(c.addString).(func(K, V)); ok && c.flat {
		return add // a string is its own encoding, so there is nothing to do on the way
	}
	return func(key K, value V) {
		if c.flat {
			c.add(c.encodeKey(key), value)
		} else {
			c.addEncoded(c.encodeKey(key), c.encode(value))
		}
	}
}

// encodeKey returns bytes that are never overwritten, as the table needs.
func (c *combiner[K, V]) encodeKey(key K) []byte {
	if cap(c.keyChunk) < keyChunkBytes/64 {
		c.keyChunk = make([]byte, 0, keyChunkBytes)
	}
	encoded := c.keys.Append(c.keyChunk, key)
	c.keyChunk = encoded[len(encoded):]
	return encoded
}

// addEncoded decodes a value into memory of its own, which the table may keep and change.
func (c *combiner[K, V]) addEncoded(key, value []byte) {
	if c.flat {
		c.add(key, c.value(value))
		return
	}
	c.add(key, c.value(bytes.Clone(value)))
	// A decoded value is larger than its encoding: a small integer goes from one byte to eight.
	c.pointedBytes += 16 + 4*int64(len(value))
	c.makeRoom()
}

func (c *combiner[K, V]) add(key []byte, value V) {
	c.addString(unsafe.String(unsafe.SliceData(key), len(key)), value)
}

func (c *combiner[K, V]) makeRoom() {
	if c.table.Full(c.task.BudgetBytes() - c.pointedBytes) {
		c.drain()
	}
}

func (c *combiner[K, V]) drain() {
	for key, value := range c.table.Drain() {
		c.overflow(key, value)
	}
	c.drained, c.pointedBytes = true, 0
}
