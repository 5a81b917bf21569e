package keyed

import (
	"bytes"
	"reflect"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/table"
)

const (
	// If its first trialKeys keys have hardly repeated, a table costs more than it
	// saves. The next bypassedPairs then go round it, before it is tried again.
	trialKeys     = 1 << 17
	trialPairs    = trialKeys + trialKeys/20
	bypassedPairs = 32 * trialKeys
)

// A combiner is a hash table that empties itself into overflow when it is full.
type combiner[K, V any] struct {
	*coder[K, V]
	table     *table.Table[V]
	addString func(key string, value V)
	overflow  func(key []byte, value V)
	drained   bool
	mayBypass bool

	flat bool // whether assigning a value copies all of it
	// pointedBytes bounds the memory that the table's values point to, by counting all that went in.
	pointedBytes int64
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
		encoded := c.keep(c.keys.Append(c.roomForKey(), key)) // the table needs bytes that are never overwritten
		if c.flat {
			c.add(encoded, value)
		} else {
			c.addEncoded(encoded, c.encode(value))
		}
	}
}

func (c *combiner[K, V]) addFrame(frame shuffle.Frame) {
	for len(frame) > 0 {
		var key, encoded []byte
		if key, encoded, frame = frame.Next(); !c.flat {
			c.addEncoded(key, encoded)
			continue
		}
		value, err := c.values.Decode(encoded)
		if err != nil {
			c.task.Check(err)
		}
		c.addString(unsafe.String(unsafe.SliceData(key), len(key)), value)
	}
}

// addEncoded decodes a value into memory of its own, which the table may keep and change.
func (c *combiner[K, V]) addEncoded(key, value []byte) {
	c.pointedBytes += decodedBytes(value)
	c.add(key, c.value(bytes.Clone(value)))
	c.makeRoom()
}

// decodedBytes bounds the memory that a value points to. That is more than its
// encoding: a small integer goes from one byte to eight.
func decodedBytes(encoded []byte) int64 { return 16 + 4*int64(len(encoded)) }

func (c *combiner[K, V]) add(key []byte, value V) {
	c.addString(unsafe.String(unsafe.SliceData(key), len(key)), value)
}

func (c *combiner[K, V]) makeRoom() {
	if c.mayBypass && c.table.Len() >= trialKeys && c.table.Added() < trialPairs {
		c.drain()
		c.table.Bypass(bypassedPairs, c.overflow)
	} else if c.table.Full(c.task.BudgetBytes() - c.pointedBytes) {
		c.drain()
	}
}

func (c *combiner[K, V]) drain() {
	for key, value := range c.table.Drain() {
		c.overflow(key, value)
	}
	c.drained, c.pointedBytes = true, 0
}
