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
type rowCache struct {
	memory []byte
	seed   maphash.Seed
	latest atomic.Uint64 // the last commit that has begun
	shards [cacheShards]cacheShard
}

type cacheShard struct {
	sync.Mutex
	slots, ring []byte // a slot has the position of an entry, or 0
	end         uint64 // the next position; it runs on where the ring wraps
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

// lock returns a key's shard, locked, and its slot.
func (c *rowCache) lock(key []byte) (*cacheShard, []byte) {
	hash := maphash.Bytes(c.seed, key)
	s := &c.shards[hash%cacheShards]
	s.Lock()
	return s, s.slots[hash/cacheShards%shardSlots*slotBytes:]
}

// get returns a row as of a commit, whose rows are in stored. Nil is no row.
func (c *rowCache) get(key []byte, commit uint64, stored Reader) []byte {
	s, slot := c.lock(key)
	value, found := s.get(slot, key, commit)
	s.Unlock()
	if found {
		return value
	}
	value, _ = stored.Get(key)
	// If a later commit has begun, this may not be the latest value. If one
	// begins after the check, its write comes after ours.
	s.Lock()
	defer s.Unlock()
	if c.latest.Load() == commit {
		s.put(slot, key, value, commit)
	}
	return value
}

// begin numbers a commit, whose rows must all be set before any reader can see it.
func (c *rowCache) begin() uint64 { return c.latest.Add(1) }

func (c *rowCache) set(key, value []byte, commit uint64) {
	s, slot := c.lock(key)
	defer s.Unlock()
	s.put(slot, key, value, commit)
}

// clear moves each ring on until all that is in it counts as overwritten.
func (c *rowCache) clear() {
	for i := range c.shards {
		s := &c.shards[i]
		s.Lock()
		s.end += 2 * shardRingBytes
		s.Unlock()
	}
}

func (s *cacheShard) get(slot, key []byte, commit uint64) (value []byte, found bool) {
	position := binary.NativeEndian.Uint64(slot)
	if s.end-position > shardRingBytes {
		return nil, false
	}
	entry := s.ring[position%shardRingBytes:]
	since, keyBytes, valueBytes := binary.NativeEndian.Uint64(entry), binary.NativeEndian.Uint16(entry[8:]), binary.NativeEndian.Uint16(entry[10:])
	if entry = entry[entryHeaderBytes:]; since > commit || !bytes.Equal(entry[:keyBytes], key) {
		return nil, false
	}
	if valueBytes == deletedLength {
		return nil, true
	}
	return append([]byte{}, entry[keyBytes:][:valueBytes]...), true
}

func (s *cacheShard) put(slot, key, value []byte, commit uint64) {
	if len(key)+len(value) > maxCachedBytes {
		binary.NativeEndian.PutUint64(slot, 0) // it may point to the key's last value
		return
	}
	size, valueBytes := uint64(entryHeaderBytes+len(key)+len(value)), uint16(len(value))
	if value == nil {
		valueBytes = deletedLength
	}
	if room := shardRingBytes - s.end%shardRingBytes; room < size {
		s.end += room
	}
	entry := s.ring[s.end%shardRingBytes:]
	binary.NativeEndian.PutUint64(entry, commit)
	binary.NativeEndian.PutUint16(entry[8:], uint16(len(key)))
	binary.NativeEndian.PutUint16(entry[10:], valueBytes)
	copy(entry[entryHeaderBytes:], key)
	copy(entry[entryHeaderBytes+len(key):], value)
	binary.NativeEndian.PutUint64(slot, s.end)
	s.end += size
}
