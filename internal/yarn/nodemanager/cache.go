package nodemanager

import (
	"container/list"
	"context"
	"path/filepath"
	"strconv"
	"sync"
)

// A cache holds copies of the files that containers need. Each source is fetched
// once, however many containers ask at the same time. Files in use are kept;
// the others are dropped, least recently used first, while it is over its size.
type cache struct {
	dir      string
	maxBytes int64
	fetch    fetchFunc
	remove   func(path string)
	fetches  sync.WaitGroup

	mu      sync.Mutex
	entries map[source]*cached
	unused  list.List // of *cached, oldest first
	bytes   int64
	serial  int
}

type fetchFunc func(ctx context.Context, from source, reader *account, to string) (size int64, err error)

type cached struct {
	source  source
	path    string
	done    chan struct{} // closed when the fetch has ended
	err     error
	abandon context.CancelFunc // nil once the fetch has ended
	bytes   int64
	users   int
	idle    *list.Element
}

// overheadBytes is what an entry costs beyond its content, so that empty files are bounded too.
const overheadBytes = 8 << 10

func newCache(dir string, maxBytes int64, fetch fetchFunc, remove func(string)) *cache {
	return &cache{dir: dir, maxBytes: maxBytes, fetch: fetch, remove: remove, entries: map[source]*cached{}}
}

// acquire waits for a copy of a file. The result must be released, even after an error.
func (c *cache) acquire(ctx context.Context, from source, reader *account) (*cached, error) {
	c.mu.Lock()
	file := c.entries[from]
	if file == nil {
		file = c.begin(from, reader)
	}
	if file.users++; file.idle != nil {
		c.unused.Remove(file.idle)
		file.idle = nil
	}
	c.mu.Unlock()
	select {
	case <-file.done:
		return file, file.err
	case <-ctx.Done():
		return file, ctx.Err()
	}
}

// begin starts a fetch, which lasts for as long as any container waits for it.
func (c *cache) begin(from source, reader *account) *cached {
	c.serial++
	ctx, abandon := context.WithCancel(context.Background())
	dir := filepath.Join(c.dir, strconv.Itoa(c.serial))
	file := &cached{source: from, path: filepath.Join(dir, from.path.Base()), done: make(chan struct{}), abandon: abandon}
	c.entries[from] = file
	c.fetches.Go(func() {
		defer abandon()
		size, err := c.fetch(ctx, from, reader, file.path)
		c.mu.Lock()
		wanted := c.entries[from] == file
		file.abandon, file.err = nil, err
		if wanted && err == nil {
			file.bytes = size + overheadBytes
			c.bytes += file.bytes
		} else if wanted {
			delete(c.entries, from) // the next container tries afresh
		}
		close(file.done)
		c.mu.Unlock()
		if !wanted || err != nil {
			c.remove(dir)
		}
	})
	return file
}

func (c *cache) release(files []*cached) {
	c.mu.Lock()
	for _, file := range files {
		switch file.users--; {
		case file.users > 0 || file.err != nil:
		case file.abandon != nil:
			file.abandon()
			delete(c.entries, file.source)
		default:
			file.idle = c.unused.PushBack(file)
		}
	}
	var evicted []*cached
	for c.bytes > c.maxBytes && c.unused.Len() > 0 {
		file := c.unused.Remove(c.unused.Front()).(*cached)
		delete(c.entries, file.source)
		c.bytes -= file.bytes
		evicted = append(evicted, file)
	}
	c.mu.Unlock()
	for _, file := range evicted {
		c.remove(filepath.Dir(file.path))
	}
}

// wait returns when abandoned fetches have wound up.
func (c *cache) wait() { c.fetches.Wait() }
