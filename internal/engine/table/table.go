// Package table combines values by key in a hash table built for aggregation.
//
// Keys are bytes, which the table copies. Entries come back in the order their
// keys first arrived, and each key's values are combined in the order they
// arrived, so results never depend on the table's random seed.
//
// A Table belongs to one goroutine.
package table

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/engine/prefetch"
)

const (
	// A slot holds an entry's number, from 1, under 8 bits of its hash. Those
	// bits settle most collisions without a visit to the entry.
	numberBits = 24
	numberMask = 1<<numberBits - 1
	maxEntries = numberMask - 2*queueSize

	initialSlots = 1 << 10
	// Entries are held in pages, so that growing never copies them.
	pageSize = 1 << 10
	// Past cachedEntries the table outgrows the CPU's nearest cache. Keys then wait
	// in a queue, and go through it a batch at a time while their memory is fetched.
	cachedEntries = 1 << 9
	batchSize     = 16
	queueSize     = 4 * batchSize
)

type entry[V any] struct {
	key   packedKey
	value V
}

// A Table maps keys to combined values.
type Table[V any] struct {
	combine func(a, b V) V
	slots   []uint32 // open addressing, linear probing, at most half full
	pages   []*[pageSize]entry[V]
	count   int

	longKeys []byte // each key over maxInline bytes, after its length
	seed     packedKey
	longSeed maphash.Seed

	bypassed int // how many more values go to bypass
	bypass   func(key []byte, value V)

	queue           [queueSize]queued[V]
	queuedLong      [queueSize]string
	added, finished uint // how many keys have entered and left the queue
}

type queued[V any] struct {
	entry[V]
	hash uint64
	home uint32 // the entry in its first slot
}

// New returns an empty table that merges a key's values with combine.
func New[V any](combine func(a, b V) V) *Table[V] {
	return &Table[V]{
		combine:  combine,
		slots:    make([]uint32, initialSlots),
		seed:     packedKey{rand.Uint64(), rand.Uint64()},
		longSeed: maphash.MakeSeed(),
	}
}

// Adder returns the function that combines a value into a key's entry. The work may
// be put off, so the memory behind both must not change. It calls grew whenever
// [Table.Full] is worth asking, and grew may drain the table.
//
// It is a closure so that it can be a mapper's emit, with no call in between.
//
//go:noinline
func (t *Table[V]) Adder(grew func()) func(key string, value V) {
	return func(key string, value V) {
		var packed packedKey
		switch {
		case len(key) > maxInline:
			packed = packedKey{maphash.String(t.longSeed, key), longMark}
			t.queuedLong[t.added%queueSize] = key
		case t.canLoad16(key):
			packed = t.load16(key)
		default:
			packed = pack(key)
		}
		hash := t.hash(packed)
		if t.count >= cachedEntries {
			q := &t.queue[t.added%queueSize]
			q.key, q.value, q.hash, q.home = packed, value, hash, 0
			if t.added++; t.added%batchSize == 0 && t.advance() {
				grew()
			}
		} else if e := t.atHome(hash); e != nil && e.key == packed {
			e.value = t.combine(e.value, value)
		} else if t.bypassed > 0 {
			t.bypassed--
			t.bypass(unsafe.Slice(unsafe.StringData(key), len(key)), value)
		} else {
			t.upsert(packed, hash, key, value)
			grew()
		}
	}
}

// atHome returns the entry in hash's first slot, which is usually the one sought.
// A long key never equals an entry's, since only the entry's holds an offset.
func (t *Table[V]) atHome(hash uint64) *entry[V] {
	slot := t.slots[hash&uint64(len(t.slots)-1)]
	if slot == 0 {
		return nil
	}
	return t.entry(slot&numberMask - 1)
}

func (t *Table[V]) entry(i uint32) *entry[V] { return &t.pages[i/pageSize][i%pageSize] }

func (t *Table[V]) hash(k packedKey) uint64 {
	high, low := bits.Mul64(k.low^t.seed.low, k.high^t.seed.high)
	high, low = bits.Mul64(high^low, 0x9e3779b97f4a7c15)
	return high ^ low
}

func tagOf(hash uint64) uint32 { return uint32(hash>>32) &^ numberMask }

// advance moves three batches on a step: it asks for the newest one's slots, reads
// the slots of the one before and asks for their entries, and applies the oldest.
// The cache misses thus pass while the caller is producing the next batch.
func (t *Table[V]) advance() (grew bool) {
	var wanted [2 * batchSize]uintptr
	slots := t.slots
	mask := uint64(len(slots) - 1)
	newest := t.queue[(t.added-batchSize)%queueSize:][:batchSize]
	before := t.queue[(t.added-2*batchSize)%queueSize:][:batchSize]
	for i := range batchSize {
		wanted[i] = uintptr(unsafe.Pointer(&slots[newest[i].hash&mask]))
		home := max(slots[before[i].hash&mask]&numberMask, 1) - 1
		before[i].home = home
		wanted[batchSize+i] = uintptr(unsafe.Pointer(t.entry(home)))
	}
	prefetch.Each(wanted[:])
	count := t.count
	if t.added > 2*batchSize {
		t.finish(t.added - 2*batchSize)
	}
	return t.count > count
}

// finish applies queued keys until end of them have left the queue.
func (t *Table[V]) finish(end uint) {
	for i := t.finished; i < end; i++ {
		q := &t.queue[i%queueSize]
		if e := t.entry(q.home); e.key == q.key {
			e.value = t.combine(e.value, q.value)
		} else {
			t.upsert(q.key, q.hash, t.queuedLong[i%queueSize], q.value)
		}
	}
	t.finished = end
}

// upsert looks at long only if packed is marked as a long key.
func (t *Table[V]) upsert(packed packedKey, hash uint64, long string, value V) {
	mask, tag := uint64(len(t.slots)-1), tagOf(hash)
	i := hash & mask
	for ; t.slots[i] != 0; i = (i + 1) & mask {
		if t.slots[i]&^numberMask != tag {
			continue
		}
		e := t.entry(t.slots[i]&numberMask - 1)
		if e.key == packed || e.key.low == packed.low && e.key.long() && packed.long() && string(t.longKey(e.key)) == long {
			e.value = t.combine(e.value, value)
			return
		}
	}
	if packed.long() {
		t.longKeys = binary.LittleEndian.AppendUint32(t.longKeys, uint32(len(long)))
		packed.high |= uint64(len(t.longKeys))
		t.longKeys = append(t.longKeys, long...)
	}
	if t.count == len(t.pages)*pageSize {
		t.pages = append(t.pages, new([pageSize]entry[V]))
	}
	*t.entry(uint32(t.count)) = entry[V]{packed, value}
	t.count++
	t.slots[i] = tag | uint32(t.count)
	if 2*t.count > len(t.slots) {
		t.grow()
	}
}

func (t *Table[V]) longKey(k packedKey) []byte {
	offset := k.high &^ longMark
	return t.longKeys[offset:][:binary.LittleEndian.Uint32(t.longKeys[offset-4:])]
}

// grow places the oldest keys first. They tend to be the most frequent, and so
// keep their first slots.
func (t *Table[V]) grow() {
	t.slots = make([]uint32, 2*len(t.slots))
	mask := uint64(len(t.slots) - 1)
	for n := range uint32(t.count) {
		key := t.entry(n).key
		if key.long() {
			key.high = longMark
		}
		hash := t.hash(key)
		i := hash & mask
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = tagOf(hash) | (n + 1)
	}
}

// Bypass has the next n values added to an empty table go to another function instead.
func (t *Table[V]) Bypass(n int, to func(key []byte, value V)) {
	t.bypassed, t.bypass, t.slots = n, to, t.slots[:initialSlots]
}

// Len returns the number of keys, but for the last few added.
func (t *Table[V]) Len() int { return t.count }

// Added returns about how many values have been added since the table was last empty.
func (t *Table[V]) Added() int { return int(t.added) }

// Full reports whether the table must be drained to stay near limitBytes. It
// does not count memory that values point to.
func (t *Table[V]) Full(limitBytes int64) bool {
	const slotBytesPerEntry = 4 * 4 // just after growing
	size := int64(t.count)*int64(unsafe.Sizeof(entry[V]{})+slotBytesPerEntry) + 2*int64(len(t.longKeys))
	return size >= limitBytes || t.count >= maxEntries
}

// Drain yields every entry and leaves the table empty. A key is valid only
// until the next is yielded.
func (t *Table[V]) Drain() iter.Seq2[[]byte, V] {
	return func(yield func([]byte, V) bool) {
		t.finish(t.added)
		var inline [16]byte
		for n := range uint32(t.count) {
			e := t.entry(n)
			var key []byte
			if e.key.long() {
				key = t.longKey(e.key)
			} else {
				key = e.key.unpack(&inline)
			}
			if !yield(key, e.value) {
				break
			}
			*e = entry[V]{}
		}
		clear(t.slots)
		t.count, t.longKeys, t.added, t.finished = 0, t.longKeys[:0], 0, 0
	}
}
