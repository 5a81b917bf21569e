package store

import (
	"sync"
	"time"
)

// Filling the page cache is most of the cost of a large write, and one cached
// replica serves readers as well as three. So a worker caches only so much of
// the spare ones: enough for a job's small files, but not for a bulk load.
const (
	spareCacheBytes  = 256 << 20
	spareCachePeriod = time.Minute
)

// A cacheAllowance rations the page cache among spare replicas.
type cacheAllowance struct {
	mu    sync.Mutex
	since time.Time
	used  int64
}

func (a *cacheAllowance) take(bytes int64, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(a.since) >= spareCachePeriod {
		a.since, a.used = now, 0
	}
	a.used += bytes
	return a.used <= spareCacheBytes
}

// A caching says how much of a replica stays in the page cache as it is written.
type caching struct {
	allowance *cacheAllowance // nil if it all does
	dropping  bool
	keptBytes int64 // before dropping began
}

// grow accounts for the bytes between two lengths.
func (c *caching) grow(from, to int64, now time.Time) {
	if !c.dropping && c.allowance != nil && !c.allowance.take(to-from, now) {
		c.dropping, c.keptBytes = true, from
	}
}
