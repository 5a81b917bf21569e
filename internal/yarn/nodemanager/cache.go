package nodemanager

import (
	"container/list"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"sync"
)

// A cache holds copies of the resources that containers need. Each source is
// fetched once, however many containers ask at the same time. Copies in use are
// kept; the others are dropped, least recently used first, while it is over its size.
type cache struct {
	dir      string
	maxBytes int64
	shelf    shelf
	fetches  sync.WaitGroup

	mu      sync.Mutex
	entries map[source]*cached
	unused  list.List // of *cached, oldest first
	bytes   int64
	serial  int
}

// A shelf is the disk under a cache.
type shelf interface {
	// keep makes a copy outlast a restart.
	keep(dir string, from source, written contents)
	drop(dir string)
	// lacks reports whether a copy has been deleted behind the cache's back.
	lacks(path string) bool
}

// A fetchFunc makes dir, with a copy in it under the source's own name.
type fetchFunc func(ctx context.Context, dir string) (contents, error)

// contents are what a copy consists of.
type contents struct {
	names []string // of its files and folders
	bytes int64
}

type cached struct {
	source  source
	dir     string
	done    chan struct{} // closed when the fetch has ended
	err     error
	abandon context.CancelFunc // nil once the fetch has ended
	bytes   int64
	users   int
	idle    *list.Element
}

func (c *cached) path() string { return filepath.Join(c.dir, c.source.Path.Base()) }

// overheadBytes is what a file costs beyond its content, so that empty files are bounded too.
const overheadBytes = 4 << 10

func newCache(dir string, maxBytes int64, disk shelf) *cache {
	return &cache{dir: dir, maxBytes: maxBytes, shelf: disk, entries: map[source]*cached{}}
}

// adopt takes in a copy from before a restart. Nothing else may be using the cache yet.
func (c *cache) adopt(serial int, from source, bytes int64) {
	file := &cached{source: from, dir: filepath.Join(c.dir, strconv.Itoa(serial)), done: make(chan struct{}), bytes: bytes, users: 1}
	close(file.done)
	c.serial = max(c.serial, serial)
	if c.entries[from] != nil {
		c.shelf.drop(file.dir)
		return
	}
	c.entries[from] = file
	c.bytes += bytes
	c.release(file)
}

// acquire waits for a copy. The result must be released, even after an error.
func (c *cache) acquire(ctx context.Context, from source, fetch fetchFunc) (*cached, error) {
	file, err := c.await(ctx, from, fetch)
	if from.public() && errors.Is(err, fs.ErrPermission) { // it may have been fetched for another, whose application has ended
		c.release(file)
		file, err = c.await(ctx, from, fetch)
	}
	if err != nil || !c.shelf.lacks(file.path()) {
		return file, err
	}
	c.mu.Lock()
	if c.entries[from] == file {
		delete(c.entries, from)
	}
	c.mu.Unlock()
	c.release(file)
	return c.await(ctx, from, fetch)
}

func (c *cache) await(ctx context.Context, from source, fetch fetchFunc) (*cached, error) {
	c.mu.Lock()
	file := c.entries[from]
	if file == nil {
		file = c.begin(from, fetch)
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
func (c *cache) begin(from source, fetch fetchFunc) *cached {
	c.serial++
	ctx, abandon := context.WithCancel(context.Background())
	file := &cached{source: from, dir: filepath.Join(c.dir, strconv.Itoa(c.serial)), done: make(chan struct{}), abandon: abandon}
	c.entries[from] = file
	c.fetches.Go(func() {
		defer abandon()
		written, err := fetch(ctx, file.dir)
		c.mu.Lock()
		wanted := c.entries[from] == file
		lasting := wanted && err == nil && from.Application == ""
		file.abandon, file.err = nil, err
		if wanted && err == nil {
			file.bytes = written.bytes
			c.bytes += file.bytes
		} else if wanted {
			delete(c.entries, from) // the next container tries afresh
		}
		if lasting {
			file.users++
		}
		close(file.done)
		c.mu.Unlock()
		if lasting { // containers need not wait for the disk
			c.shelf.keep(file.dir, from, written)
			c.release(file)
		} else if !wanted || err != nil {
			c.shelf.drop(file.dir)
		}
	})
	return file
}

func (c *cache) release(files ...*cached) {
	c.mu.Lock()
	for _, file := range files {
		switch file.users--; {
		case file.users > 0 || file.err != nil:
		case file.abandon != nil:
			file.abandon()
			delete(c.entries, file.source)
		case c.entries[file.source] != file: // it was found deleted
			c.discard(file)
		default:
			file.idle = c.unused.PushBack(file)
		}
	}
	for c.bytes > c.maxBytes && c.unused.Len() > 0 {
		c.evict(c.unused.Front().Value.(*cached))
	}
	c.mu.Unlock()
}

// forget drops the copies that were for one application, whose containers have all ended.
func (c *cache) forget(application string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for from, file := range c.entries {
		if from.Application == application && file.idle != nil {
			c.evict(file)
		}
	}
}

// evict needs c.mu held.
func (c *cache) evict(file *cached) {
	c.unused.Remove(file.idle)
	delete(c.entries, file.source)
	c.discard(file)
}

// discard needs c.mu held.
func (c *cache) discard(file *cached) {
	c.bytes -= file.bytes
	c.fetches.Go(func() { c.shelf.drop(file.dir) })
}

// wait returns when the cache has no more to do on disk.
func (c *cache) wait() { c.fetches.Wait() }
