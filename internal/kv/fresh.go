package kv

import (
	"bytes"
	"hash/maphash"

	"github.com/cockroachdb/pebble/v2"
)

const (
	filterWords   = 1 << 18
	maxFreshKeys  = 4 * filterWords // at which one absent key in 200 is searched for
	filterKeyBits = 4
)

// freshKeys spares the writer most searches for rows that are not there, which
// is what making a file begins with.
//
// Keys begin with ids that rise, so new rows tend to lie past all older ones of
// their kind. It notes where a kind ends when it is first asked for one, and
// keeps a Bloom filter of the keys that are committed past there.
type freshKeys struct {
	stored reader
	ends   [256][]byte // by kind: its last key, or a lower one if it had none
	seed   maphash.Seed
	filter []uint64
	count  int
}

// Get implements [source].
func (f *freshKeys) Get(key []byte) ([]byte, bool) {
	if f.filter == nil {
		f.seed, f.filter = maphash.MakeSeed(), make([]uint64, filterWords)
	}
	if kind := kindOf(key); f.ends[kind] == nil {
		f.ends[kind] = f.stored.lastKey(kind)
	}
	if f.covers(key) {
		if word, bits := f.bits(key); *word&bits != bits {
			return nil, false
		}
	}
	return f.stored.Get(key)
}

func (f *freshKeys) covers(key []byte) bool {
	end := f.ends[kindOf(key)]
	return end != nil && bytes.Compare(key, end) > 0
}

// bits returns a key's part of the filter, which is one word so that it is one read of memory.
func (f *freshKeys) bits(key []byte) (word *uint64, bits uint64) {
	hash := maphash.Bytes(f.seed, key)
	for i := range filterKeyBits {
		bits |= 1 << (hash >> (58 - 6*i) % 64)
	}
	return &f.filter[hash%filterWords], bits
}

// add must be told of each key that is committed. A full filter starts again.
func (f *freshKeys) add(key []byte) {
	if !f.covers(key) {
		return
	}
	word, bits := f.bits(key)
	if *word&bits != bits {
		*word |= bits
		f.count++
	}
	if f.count == maxFreshKeys {
		clear(f.filter)
		f.ends, f.count = [256][]byte{}, 0
	}
}

// lastKey returns the last of a kind, or an empty one.
func (r reader) lastKey(kind byte) []byte {
	rows, err := r.NewIter(&pebble.IterOptions{LowerBound: []byte{kind}, UpperBound: []byte{kind + 1}})
	must(err)
	defer rows.Close()
	if rows.Last() {
		return bytes.Clone(rows.Key())
	}
	must(rows.Error())
	return []byte{}
}
