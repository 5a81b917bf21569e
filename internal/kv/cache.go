package kv

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	cacheShards    = 32
	shardRingBytes = 1 << 20
	shardSlots     = 1 << 14
	slotBytes      = 8
	shardDecoded   = 1 << 8
	maxCachedBytes = 4 << 10 // of a key and its value

	// An entry is the commit since which it has stood u64, the lengths of key and
	// value u16, the key and the value.
	entryHeaderBytes = 12
	deletedLength    = 1<<16 - 1
)

// A rowCache holds the latest value of rows that were written or read lately.
// Each shard appends entries to a ring, and a key's hash picks the one slot that
// may point to it. The memory is outside Go's heap: the collector has nothing to
// scan, and it is not resident until it is used.
//
// Commits are numbered. An entry says since which one its value has stood, so a
// reader of an earlier commit knows not to use it.
//
// A few thousand rows are also kept decoded, and are found without a lock.
type rowCache struct {
	memory []byte
	seed   maphash.Seed
	latest atomic.Uint64 // the last commit that has begun
	// asked has the kinds of row that have been looked up. Others, such as events,
	// are only scanned, and would push out those that are.
	asked  [256]atomic.Bool
	shards [cacheShards]cacheShard
}

type cacheShard struct {
	sync.Mutex
	slots, ring []byte // a slot has the position of an entry, or 0
	end         uint64 // the next position; it runs on where the ring wraps

	decoded [shardDecoded]atomic.Pointer[decodedRow] // written under the lock
}

type decodedRow struct {
	key   string
	since uint64
	row   Decoded
}

// A place is where a key may be in the cache.
type place struct {
	*cacheShard
	key  []byte
	slot []byte
	kept *atomic.Pointer[decodedRow]
}

func newRowCache() (*rowCache, error) {
	const shardBytes = shardSlots*slotBytes + shardRingBytes
	memory, err := unix.Mmap(-1, 0, cacheShards*shardBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	c := &rowCache{memory: memory, seed: maphash.MakeSeed()}
	for i := range c.shards {
		s, own := &c.shards[i], memory[i*shardBytes:][:shardBytes]
		s.slots, s.ring = own[:shardSlots*slotBytes], own[shardSlots*slotBytes:]
	}
	c.clear()
	return c, nil
}

func (c *rowCache) close() error { return unix.Munmap(c.memory) }

func (c *rowCache) place(key []byte) place {
	hash := maphash.Bytes(c.seed, key)
	s, rest := &c.shards[hash%cacheShards], hash/cacheShards
	return place{s, key, s.slots[rest%shardSlots*slotBytes:], &s.decoded[rest%shardDecoded]}
}

// A source is the rows of one commit, without the cache.
type source interface {
	Get(key []byte) (value []byte, found bool)
}

// get returns a row as of a commit, whose rows are in stored. Nil is no row.
func (c *rowCache) get(p place, commit uint64, stored source) []byte {
	p.Lock()
	value, found := p.get(commit)
	p.Unlock()
	if found {
		return value
	}
	if asked := &c.asked[kindOf(p.key)]; !asked.Load() {
		asked.Store(true)
	}
	value, _ = stored.Get(p.key)
	c.ifLatest(p, commit, func() { p.put(value, commit) })
	return value
}

// load is get for [Reader.Load].
func (c *rowCache) load(p place, commit uint64, stored source, decode Decoder) Decoded {
	if kept := p.kept.Load(); kept != nil && kept.since <= commit && kept.key == string(p.key) {
		return kept.row
	}
	value := c.get(p, commit, stored)
	if value == nil {
		return nil
	}
	row, keep := decode(value)
	if keep {
		c.ifLatest(p, commit, func() { p.kept.Store(&decodedRow{string(p.key), commit, row}) })
	}
	return row
}

// ifLatest caches what a reader has found, unless a later commit has begun and may
// have changed it. If one begins after the check, its write comes after this.
func (c *rowCache) ifLatest(p place, commit uint64, cache func()) {
	p.Lock()
	defer p.Unlock()
	if c.latest.Load() == commit {
		cache()
	}
}

// begin numbers a commit, whose rows must all be set before any reader can see it.
func (c *rowCache) begin() uint64 { return c.latest.Add(1) }

func (c *rowCache) set(w *write, commit uint64) {
	if !c.asked[kindOf(w.key)].Load() {
		return
	}
	p := c.place(w.key)
	p.Lock()
	defer p.Unlock()
	p.put(w.bytes(), commit)
	if w.decoded != nil {
		p.kept.Store(&decodedRow{unchanging(w.key), commit, w.decoded})
	} else if kept := p.kept.Load(); kept != nil && kept.key == string(w.key) {
		p.kept.Store(nil)
	}
}

// drop forgets the rows of a range, and perhaps all others.
func (c *rowCache) drop(from, to []byte) {
	if kind := kindOf(from); kind != kindOf(to) || c.asked[kind].Load() {
		c.clear()
	}
}

// clear moves each ring on until all that is in it counts as overwritten.
func (c *rowCache) clear() {
	for i := range c.shards {
		s := &c.shards[i]
		s.Lock()
		s.end += 2 * shardRingBytes
		for j := range s.decoded {
			s.decoded[j].Store(nil)
		}
		s.Unlock()
	}
}

// entry returns the key's entry and what follows it in the ring, or nil.
func (p place) entry() []byte {
	position := binary.NativeEndian.Uint64(p.slot)
	if p.end-position > shardRingBytes {
		return nil
	}
	entry := p.ring[position%shardRingBytes:]
	if !bytes.Equal(entry[entryHeaderBytes:][:binary.NativeEndian.Uint16(entry[8:])], p.key) {
		return nil
	}
	return entry
}

func (p place) get(commit uint64) (value []byte, found bool) {
	entry := p.entry()
	if entry == nil || binary.NativeEndian.Uint64(entry) > commit {
		return nil, false
	}
	valueBytes := binary.NativeEndian.Uint16(entry[10:])
	if valueBytes == deletedLength {
		return nil, true
	}
	return append([]byte{}, entry[entryHeaderBytes+len(p.key):][:valueBytes]...), true
}

func (p place) put(value []byte, commit uint64) {
	if len(p.key)+len(value) > maxCachedBytes {
		binary.NativeEndian.PutUint64(p.slot, 0) // it may point to the key's last value
		return
	}
	// A row that is written often must not fill the ring with its former values.
	entry := p.entry()
	if entry == nil || len(value) > int(binary.NativeEndian.Uint16(entry[10:])%deletedLength) {
		entry = p.newEntry(uint64(entryHeaderBytes + len(p.key) + len(value)))
	}
	valueBytes := uint16(len(value))
	if value == nil {
		valueBytes = deletedLength
	}
	binary.NativeEndian.PutUint64(entry, commit)
	binary.NativeEndian.PutUint16(entry[10:], valueBytes)
	copy(entry[entryHeaderBytes+len(p.key):], value)
}

func (p place) newEntry(size uint64) []byte {
	if room := shardRingBytes - p.end%shardRingBytes; room < size {
		p.end += room
	}
	entry := p.ring[p.end%shardRingBytes:]
	binary.NativeEndian.PutUint16(entry[8:], uint16(len(p.key)))
	copy(entry[entryHeaderBytes:], p.key)
	binary.NativeEndian.PutUint64(p.slot, p.end)
	p.end += size
	return entry
}
