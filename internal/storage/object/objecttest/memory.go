// Package objecttest is an object store in memory, for tests of what is built on one. Its paths are memory://NAME/….
package objecttest

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
)

const (
	// PartBytes is the size of an upload's first parts.
	PartBytes = 1 << 10
	pageKeys  = 3
)

var buckets sync.Map // by name

func init() {
	storage.Register("memory", func(_ *storage.Store, root storage.Path) (storage.FileSystem, error) {
		bucket, found := buckets.Load(root.Authority)
		if !found {
			return nil, fs.ErrNotExist
		}
		return object.New(object.Config{Bucket: bucket.(*Bucket), Client: &object.Client{Root: root}, PartBytes: PartBytes}), nil
	})
}

// A Bucket gives short pages, and an empty one before each.
type Bucket struct {
	Root string
	// Before, if set, is called ahead of each change, and can refuse it. It may use the bucket.
	Before func(call, key string) error

	mu      sync.Mutex
	objects map[string]stored
	uploads int
}

type stored struct {
	object.Object
	data []byte
}

// New returns an empty bucket.
func New() *Bucket {
	name := rand.Text()
	b := &Bucket{Root: "memory://" + name, objects: map[string]stored{}}
	buckets.Store(name, b)
	return b
}

// Contents returns every object but the markers of directories.
func (b *Bucket) Contents() map[string]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	contents := map[string]string{}
	for key, o := range b.objects {
		if !strings.HasSuffix(key, "/") {
			contents[key] = string(o.data)
		}
	}
	return contents
}

// Uploads counts those that are neither finished nor aborted.
func (b *Bucket) Uploads() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.uploads
}

func (b *Bucket) change(ctx context.Context, call, key string, do func() error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if b.Before != nil {
		if err := b.Before(call, key); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return do()
}

func (b *Bucket) find(o object.Object) (stored, error) {
	found, there := b.objects[o.Key]
	switch {
	case !there:
		return found, fs.ErrNotExist
	case o.Version != "" && o.Version != found.Version:
		return found, storage.ErrChanged
	}
	return found, nil
}

func (b *Bucket) store(to object.Target, data []byte) error {
	if _, there := b.objects[to.Key]; there && !to.Overwrite {
		return fs.ErrExist
	}
	b.objects[to.Key] = stored{object.Object{Key: to.Key, Version: rand.Text(), Size: int64(len(data)), ModTime: time.Now(), Metadata: to.Metadata}, bytes.Clone(data)}
	return nil
}

// Head implements [object.Bucket], as do the methods below.
func (b *Bucket) Head(_ context.Context, key string) (object.Object, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	found, err := b.find(object.Object{Key: key})
	return found.Object, err
}

// Get reads a range.
func (b *Bucket) Get(_ context.Context, o object.Object, offset, length int64) (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	found, err := b.find(o)
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(found.data), offset, length)), err
}

// List's tokens are the last key given, after "+" if the empty page has been.
func (b *Bucket) List(_ context.Context, q object.Query) (page object.Page, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	last, due := strings.CutPrefix(q.Token, "+")
	if !due {
		return object.Page{Next: "+" + strings.TrimPrefix(q.Token, "-")}, nil
	}
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		rest, below := strings.CutPrefix(key, q.Prefix)
		first, _, deep := strings.Cut(rest, "/")
		if deep = deep && q.Shallow; deep {
			key = q.Prefix + first + "/"
		}
		switch {
		case !below || key <= last:
			continue
		case len(page.Objects)+len(page.Prefixes) == min(q.Limit, pageKeys):
			page.Next = "-" + last
			return page, nil
		case deep:
			page.Prefixes = append(page.Prefixes, key)
		default:
			page.Objects = append(page.Objects, b.objects[key].Object)
		}
		last = key
	}
	return page, nil
}

// Put takes any key, even one that no path names.
func (b *Bucket) Put(ctx context.Context, to object.Target, data []byte) error {
	return b.change(ctx, "put", to.Key, func() error { return b.store(to, data) })
}

// Mark writes a key that ends with a slash.
func (b *Bucket) Mark(ctx context.Context, key string) error {
	return b.Put(ctx, object.Target{Key: key + "/", Overwrite: true}, nil)
}

// Copy copies one version.
func (b *Bucket) Copy(ctx context.Context, from object.Object, to object.Target) error {
	return b.change(ctx, "copy", to.Key, func() error {
		found, err := b.find(from)
		if err != nil {
			return err
		}
		to.Metadata = found.Metadata
		return b.store(to, found.data)
	})
}

// Delete removes an object.
func (b *Bucket) Delete(ctx context.Context, o object.Object) error {
	return b.change(ctx, "delete", o.Key, func() error {
		_, err := b.find(o)
		if err == nil {
			delete(b.objects, o.Key)
		}
		return err
	})
}

type upload struct {
	*Bucket
	to   object.Target
	data []byte
}

// Upload starts one.
func (b *Bucket) Upload(ctx context.Context, to object.Target) (object.Upload, error) {
	return &upload{Bucket: b, to: to}, b.change(ctx, "upload", to.Key, func() error { b.uploads++; return nil })
}

func (u *upload) Send(ctx context.Context, part object.Part) error {
	return u.change(ctx, "send", u.to.Key, func() error {
		u.data = append(u.data, make([]byte, max(int(part.Offset)+len(part.Data)-len(u.data), 0))...)
		copy(u.data[part.Offset:], part.Data)
		return nil
	})
}

func (u *upload) Finish(ctx context.Context, last object.Part) error {
	if err := u.Send(ctx, last); err != nil {
		return err
	}
	return u.change(ctx, "finish", u.to.Key, func() error {
		err := u.store(u.to, u.data)
		if err == nil {
			u.uploads--
		}
		return err
	})
}

func (u *upload) Abort(ctx context.Context) error {
	return u.change(ctx, "abort", u.to.Key, func() error { u.uploads--; return nil })
}
