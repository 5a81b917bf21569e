package kv

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
)

const (
	cacheShards          = 16
	cacheGenerationBytes = 4 << 20 / cacheShards
	cacheEntryBytes      = 80 // what a map spends on one
)

// A rowCache holds the latest value of rows that were used lately, such as the
// folders on busy paths.
//
// Commits are numbered. An entry says since which one its value has stood, so a
// reader of an earlier commit knows not to use it.
type rowCache struct {
	seed   maphash.Seed
	latest atomic.Uint64 // the last commit that has begun
	shards [cacheShards]cacheShard
}

// When a shard's young generation is full, its old one is forgotten.
type cacheShard struct {
	sync.Mutex
	young, old map[string]cached
	youngBytes int
}

type cached struct {
	value []byte // nil is a row that does not exist
	since uint64
}

func newRowCache() *rowCache {
	c := &rowCache{seed: maphash.MakeSeed()}
	for i := range c.shards {
		c.shards[i].young, c.shards[i].old = map[string]cached{}, map[string]cached{}
	}
	return c
}

// get returns a row as of a commit, whose rows are in stored.
func (c *rowCache) get(key []byte, commit uint64, stored Reader) []byte {
	s := &c.shards[maphash.Bytes(c.seed, key)%cacheShards]
	s.Lock()
	entry, found := s.young[string(key)]
	if !found {
		if entry, found = s.old[string(key)]; found {
			s.put(string(key), entry)
		}
	}
	s.Unlock()
	if found && entry.since <= commit {
		return entry.value
	}
	value, _ := stored.Get(key)
	// If a later commit has begun, this may not be the latest value. If one begins
	// after the check, its write comes after ours.
	s.Lock()
	defer s.Unlock()
	if value != nil && c.latest.Load() == commit {
		s.put(string(key), cached{value, commit})
	}
	return value
}

// begin numbers a commit, whose rows must all be set before any reader can see it.
func (c *rowCache) begin() uint64 { return c.latest.Add(1) }

func (c *rowCache) set(key string, value []byte, commit uint64) {
	s := &c.shards[maphash.String(c.seed, key)%cacheShards]
	s.Lock()
	defer s.Unlock()
	s.put(key, cached{value, commit})
}

func (s *cacheShard) put(key string, entry cached) {
	if s.youngBytes >= cacheGenerationBytes {
		clear(s.old)
		s.young, s.old, s.youngBytes = s.old, s.young, 0
	}
	s.young[key] = entry
	s.youngBytes += cacheEntryBytes + len(key) + len(entry.value)
}

func (c *rowCache) clear() {
	for i := range c.shards {
		s := &c.shards[i]
		s.Lock()
		clear(s.young)
		clear(s.old)
		s.Unlock()
	}
}
