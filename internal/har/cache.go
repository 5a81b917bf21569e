package har

import (
	"bufio"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	cachedArchives = 10
	// trustedFor is how long an index is used before it is checked to be the archive's still.
	trustedFor = time.Second
)

// An archive is its index, and its files as they were when that was read.
type archive struct {
	dir     storage.Info
	parts   map[string]storage.Info // with the indexes
	entries map[string]*Entry
	located sync.Map // a part's blocks, by its name
}

// A cache holds the archives used last.
type cache struct {
	mu    sync.Mutex
	slots []*slot // the latest last
}

type slot struct {
	name string

	mu      sync.Mutex // held while it is loaded, so that many readers load it once
	archive *archive
	checked time.Time
}

func (c *cache) slot(name string) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &slot{name: name}
	if i := slices.IndexFunc(c.slots, func(s *slot) bool { return s.name == name }); i >= 0 {
		s = c.slots[i]
		c.slots = slices.Delete(c.slots, i, i+1)
	} else if len(c.slots) == cachedArchives {
		c.slots = slices.Delete(c.slots, 0, 1)
	}
	c.slots = append(c.slots, s)
	return s
}

func (c *cache) get(ctx context.Context, base storage.FileSystem, name string) (_ *archive, err error) {
	s := c.slot(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.archive != nil && time.Since(s.checked) < trustedFor {
		return s.archive, nil
	}
	if s.archive != nil {
		if index, err := base.Stat(ctx, path.Join(name, IndexName)); err != nil || index.ID != s.archive.parts[IndexName].ID {
			s.archive = nil
		}
	}
	if s.archive == nil {
		s.archive, err = load(ctx, base, name)
	}
	s.checked = time.Now()
	return s.archive, err
}

func load(ctx context.Context, base storage.FileSystem, name string) (_ *archive, err error) {
	a := &archive{parts: map[string]storage.Info{}}
	if a.dir, err = base.Stat(ctx, name); err != nil {
		return nil, err
	}
	files, err := base.List(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		a.parts[file.Path.Base()] = file
	}
	var indexes [2]*bufio.Reader
	for i, index := range []string{IndexName, MasterIndexName} {
		if _, found := a.parts[index]; !found {
			return nil, fmt.Errorf("%s is not a whole archive: it has no %s", name, index)
		}
		file, err := base.Open(ctx, path.Join(name, index))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		indexes[i] = bufio.NewReaderSize(file, 64<<10)
	}
	if a.entries, err = readIndexes(indexes[0], indexes[1]); err != nil {
		return nil, fmt.Errorf("archive %s: %w", name, err)
	}
	for _, e := range a.entries {
		if part, found := a.parts[e.Part]; !e.Mode.IsDir() && (!found || e.Length > part.Size-e.Offset) {
			return nil, fmt.Errorf("archive %s: %s, which holds %s, is missing or cut short", name, e.Part, e.Name)
		}
	}
	return a, nil
}

func (a *archive) blocks(ctx context.Context, base storage.FileSystem, part string) ([]storage.Block, error) {
	if blocks, found := a.located.Load(part); found {
		return blocks.([]storage.Block), nil
	}
	blocks, err := base.Blocks(ctx, a.parts[part].Path.Name)
	if err == nil {
		a.located.Store(part, blocks)
	}
	return blocks, err
}
