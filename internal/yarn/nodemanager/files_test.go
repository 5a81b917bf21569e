package nodemanager

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
)

// A fakeDisk takes a second to fetch each file, of a megabyte, and fails for /bad.
type fakeDisk struct {
	mu               sync.Mutex
	fetched, removed []string
}

func (d *fakeDisk) fetch(ctx context.Context, from source) (contents, error) {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return contents{}, ctx.Err()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fetched = append(d.fetched, from.Path.Name); from.Path.Name == "/bad" {
		return contents{}, errors.New("unreadable")
	}
	return contents{bytes: 1 << 20}, nil
}

func (d *fakeDisk) keep(string, source, contents) {}

func (d *fakeDisk) lacks(string) bool { return false }

func (d *fakeDisk) drop(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.removed = append(d.removed, filepath.Base(path))
}

func (d *fakeDisk) expect(t *testing.T, fetched, removed []string) {
	t.Helper()
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.fetched, fetched) || !slices.Equal(d.removed, removed) {
		t.Errorf("fetched %v and removed %v, want %v and %v", d.fetched, d.removed, fetched, removed)
	}
}

func hold(ctx context.Context, c *cache, name string) (*cached, error) {
	from := source{Path: storage.Path{Name: name}}
	return c.acquire(ctx, from, func(ctx context.Context, _ string) (contents, error) { return c.shelf.(*fakeDisk).fetch(ctx, from) })
}

func use(ctx context.Context, c *cache, name string) error {
	file, err := hold(ctx, c, name)
	c.release(file)
	return err
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var disk fakeDisk
		c := newCache("", 3<<20, &disk)
		if _, err := hold(t.Context(), c, "/held"); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"/a", "/b", "/a", "/c", "/a", "/held"} {
			if err := use(t.Context(), c, name); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		disk.expect(t, []string{"/held", "/a", "/b", "/c"}, []string{"3"})
	})
}

func TestCacheFetchLastsWhileAnyoneWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var disk fakeDisk
		c := newCache("", 3<<20, &disk)
		brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() { _ = use(brief, c, "/shared") }()
		synctest.Wait()
		if err := use(t.Context(), c, "/shared"); err != nil {
			t.Errorf("one container's end spoilt another's fetch: %v", err)
		}
		if use(brief, c, "/abandoned") == nil {
			t.Error("a fetch took no time")
		}
		for range 2 {
			if use(t.Context(), c, "/bad") == nil {
				t.Error("a failed fetch gave no error")
			}
		}
		disk.expect(t, []string{"/shared", "/bad", "/bad"}, []string{"2", "3", "4"})
	})
}

func TestLogsExpire(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		for name, age := range map[string]time.Duration{"old": 2 * time.Hour, "recent": 30 * time.Minute, "resumed": 5 * time.Hour} {
			path := filepath.Join(dir, name)
			if err := errors.Join(os.Mkdir(path, private), os.Chtimes(path, time.Time{}, time.Now().Add(-age))); err != nil {
				t.Fatal(err)
			}
		}
		var disk fakeDisk
		r, err := retain(dir, time.Hour, 10, disk.drop)
		if err != nil {
			t.Fatal(err)
		}
		defer r.close()
		disk.expect(t, nil, nil)
		r.keep("resumed")
		r.release("new")
		disk.expect(t, nil, []string{"old"})
		time.Sleep(45 * time.Minute)
		disk.expect(t, nil, []string{"old", "recent"})
		time.Sleep(24 * time.Hour)
		disk.expect(t, nil, []string{"old", "recent", "new"})
	})
}
