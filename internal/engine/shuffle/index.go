package shuffle

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
)

// IndexBytesPerRecord is what an [Index] takes for a record, beyond the record itself.
const IndexBytesPerRecord = 48

// An Index finds the records of some frames by key, for a join. Records are
// numbered from 1 in the order added. Once built, it is safe for concurrent use.
type Index struct {
	seed      maphash.Seed
	frames    []Frame
	records   []indexed
	slots     []slot // open addressing, linear probing, at most half full
	heldBytes int64
}

type indexed struct {
	frame, offset uint32
	next          uint32 // the next record with the same key, or 0
}

// A slot holds the first record of a key.
type slot struct{ hash, record uint32 }

// NewIndex returns an empty index.
func NewIndex() *Index { return &Index{seed: maphash.MakeSeed()} }

// Add takes a sealed frame, without copying it.
func (x *Index) Add(frame Frame) {
	before := len(x.records)
	for rest := frame; len(rest) > 0; _, _, rest = rest.Next() {
		x.records = append(x.records, indexed{frame: uint32(len(x.frames)), offset: uint32(len(frame) - len(rest))})
	}
	x.frames = append(x.frames, frame)
	x.heldBytes += int64(cap(frame)) + int64(len(x.records)-before)*IndexBytesPerRecord
}

// Bytes returns about how much memory the index takes once built.
func (x *Index) Bytes() int64 { return x.heldBytes }

// Len returns the number of records.
func (x *Index) Len() int { return len(x.records) }

// Frames returns the frames that were added.
func (x *Index) Frames() []Frame { return x.frames }

// Reset empties the index.
func (x *Index) Reset() { x.frames, x.records, x.heldBytes = nil, x.records[:0], 0 }

// Build makes the records ready to be found.
func (x *Index) Build() {
	size := 2 << bits.Len(uint(len(x.records)))
	x.slots = slices.Grow(x.slots[:0], size)[:size]
	clear(x.slots)
	for record := len(x.records); record > 0; record-- { // backwards, so that each chain is in order
		key, _, _ := x.Record(record)
		s, hash := x.slot(key)
		x.records[record-1].next, *s = s.record, slot{hash, uint32(record)}
	}
}

// slot returns the slot that holds key, or the empty one that would.
func (x *Index) slot(key []byte) (*slot, uint32) {
	hash, mask := uint32(maphash.Bytes(x.seed, key)), uint32(len(x.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		s := &x.slots[i]
		if s.record == 0 {
			return s, hash
		}
		if s.hash == hash {
			r := x.records[s.record-1]
			if held, _ := x.frames[r.frame][r.offset:].field(); bytes.Equal(held, key) {
				return s, hash
			}
		}
	}
}

// Find returns the first record with a key, or 0.
func (x *Index) Find(key []byte) int {
	s, _ := x.slot(key)
	return int(s.record)
}

// Record returns a record, and the next with the same key, or 0.
func (x *Index) Record(record int) (key, value []byte, next int) {
	r := x.records[record-1]
	key, value, _ = x.frames[r.frame][r.offset:].Next()
	return key, value, int(r.next)
}
