package distcp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools"
	"github.com/howdah-dev/howdah/job"
)

const (
	filesCopied  job.Counter = "distcp.files.copied"
	filesSkipped job.Counter = "distcp.files.skipped"
	bytesCopied  job.Counter = "distcp.bytes.copied"
)

// rules are what every task needs to know.
type rules struct {
	Target                        string     // the root of its file system
	Run                           string     // is in the names of its drafts
	Keep                          tools.Keep // of what that can hold
	BytesPerSecond                float64
	IgnoreFailures, SkipChecksums bool
}

func (r rules) keepFrom(source storage.FileSystem) tools.Keep { return holdable(r.Keep, source) }

// An action is what a task does with a file.
type action uint8

const (
	copyWhole action = iota
	copyIfDifferent
	keepOnly // its attributes
	copyChunk
	joinChunks
)

// An item is a piece of a task's work.
type item struct {
	Do     action
	Source storage.Info
	Name   string        // in the target
	Target *storage.Info // what has that name now

	Chunk, ChunkBytes int64
}

func (i *item) chunks() int64 { return (i.Source.Size + i.ChunkBytes - 1) / i.ChunkBytes }

func (i *item) extent() (offset, length int64) {
	offset = i.Chunk * i.ChunkBytes
	return offset, min(i.ChunkBytes, i.Source.Size-offset)
}

// beside returns a name in the file's folder by which a later run knows whom it was for.
func (i *item) beside(suffix string) string {
	return path.Join(path.Dir(i.Name), ownPrefix+tag(path.Base(i.Name))+"."+suffix)
}

// chunkName is the same in a later run only if the chunk would be.
func (i *item) chunkName(chunk int64) string {
	return i.beside(fmt.Sprint(tag(i.Source.Path, i.Source.ID, i.Source.Size, i.Source.ModTime.UnixNano(), i.ChunkBytes), ".", chunk))
}

// A failure is a file that -i has passed over.
type failure struct{ Path, Reason string }

// A readError is the source's fault.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func ofSource(err error) error {
	if err == nil {
		return nil
	}
	return readError{err}
}

var copyBatches = job.Define(func(round tools.Round, r rules, failed map[string]bool) job.Dataset[failure] {
	return tools.Each(round, func(t *job.Task, items []item) (failures []failure, err error) {
		c := &copier{rules: r, store: tools.Files(t), alive: t.Alive}
		if c.target, _, err = c.store.Resolve(r.Target); err != nil {
			return nil, err
		}
		if r.BytesPerSecond > 0 {
			c.limiter = rate.NewLimiter(rate.Limit(r.BytesPerSecond), int(min(max(r.BytesPerSecond/100, 1), bufferBytes)))
		}
		var mu sync.Mutex
		err = tools.InParallel(t.Context(), items, func(ctx context.Context, i *item) error {
			if failed[i.Source.Path.String()] {
				return nil
			}
			err := c.do(ctx, i)
			t.Alive()
			if _, unread := errors.AsType[readError](err); !unread || !r.IgnoreFailures || ctx.Err() != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			failures = append(failures, failure{i.Source.Path.String(), err.Error()})
			return nil
		})
		filesCopied.Add(t, c.copied.Load())
		filesSkipped.Add(t, c.skipped.Load())
		bytesCopied.Add(t, c.bytes.Load())
		return failures, tools.Judge(err)
	})
})

// A copier does a task's items, several at once.
type copier struct {
	rules
	store   *storage.Store
	target  storage.FileSystem
	limiter *rate.Limiter // nil if there is no limit
	alive   func()

	copied, skipped, bytes atomic.Int64
}

func (c *copier) do(ctx context.Context, i *item) error {
	source, _, err := c.store.Resolve(i.Source.Path.String())
	if err != nil {
		return err
	}
	switch i.Do {
	case copyChunk:
		return c.copyChunk(ctx, source, i)
	case joinChunks:
		return c.joinChunks(ctx, source, i)
	case copyIfDifferent:
		if same, err := c.compare(ctx, source, i); err != nil {
			return err
		} else if !same {
			return c.copyWhole(ctx, source, i)
		}
	case copyWhole:
		return c.copyWhole(ctx, source, i)
	case keepOnly:
	}
	c.skipped.Add(1)
	keep := c.keepFrom(source)
	return keepAttributes(ctx, source, i.Source, c.target, *i.Target, keep, keep)
}

func (c *copier) compare(ctx context.Context, source storage.FileSystem, i *item) (same bool, _ error) {
	// HDFS notes a read of a file that has long had none, and may do so after its times have been set.
	if client, now := storage.HDFS(c.target), time.Now(); client != nil && c.keepFrom(source).Has(tools.KeepTimes) {
		if err := client.Chtimes(ctx, i.Name, now, time.Time{}); err != nil && !errors.Is(err, fs.ErrPermission) {
			return false, err
		}
		i.Target.AccessTime = now
	}
	has, _, err := c.sum(ctx, c.target, *i.Target)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, hdfs.ErrBlockMissing) {
		return false, nil // a new copy mends it
	} else if err != nil {
		return false, err
	}
	wanted, _, err := c.sum(ctx, source, i.Source)
	return has == wanted, ofSource(err)
}

// keepAttributes gives a copy those of its source. Of the copy's own, only some need be looked up.
func keepAttributes(ctx context.Context, source storage.FileSystem, from storage.Info, target storage.FileSystem, to storage.Info, keep, lookUp tools.Keep) error {
	if keep == "" {
		return nil
	}
	wanted, err := tools.ReadAttributes(ctx, source, from, keep)
	if err != nil {
		return ofSource(err)
	}
	delete(wanted.XAttrs, diffMark)
	has, err := tools.ReadAttributes(ctx, target, to, lookUp)
	if err != nil {
		return err
	}
	return wanted.Apply(ctx, target, has, keep)
}

// firstMode is what a copy is made with: never more open than it will be, but for its maker.
func firstMode(source storage.Info, keep tools.Keep) fs.FileMode {
	usual, own := fs.FileMode(0o666), fs.FileMode(0o600)
	if source.IsDir() {
		usual, own = 0o777, 0o700
	}
	switch {
	case !keep.Has(tools.KeepMode + tools.KeepACL):
		return usual
	case source.HasACL: // the bits of its group are a mask
		return own
	}
	return source.Mode.Perm() | own
}
