package object

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	pageKeys  = 1000
	blockSize = 32 << 20 // what Hadoop reports
)

// Config describes a bucket to [New].
type Config struct {
	Bucket Bucket
	Client *Client
	// PartBytes is the size of an upload's first parts.
	PartBytes int64
	// InOrder says that a part may be sent only when the one before has been.
	InOrder bool
	// Husks says that the service may keep real directories, and list emptied ones as prefixes, as SeaweedFS does.
	Husks bool
}

type fileSystem struct {
	Config
	user    string
	buffers buffers
	sending chan struct{} // a place for each part on its way
}

// New returns the file system of a bucket.
func New(config Config) storage.ObjectStore {
	return &fileSystem{Config: config, user: auth.ClientUser(), sending: make(chan struct{}, partsPerBucket)}
}

func (f *fileSystem) WorkingDir() string { return path.Join("/user", f.user) }

func (*fileSystem) Close() error { return nil }

func (f *fileSystem) Lend(ctx context.Context) (storage.Grant, error) { return f.Client.Lend(ctx) }

func keyOf(name string) string { return name[1:] }

// prefixOf returns what all keys below a directory begin with.
func prefixOf(name string) string { return keyOf(strings.TrimSuffix(name, "/") + "/") }

func (f *fileSystem) path(name string) storage.Path { return f.Client.Root.WithName(name) }

func (f *fileSystem) fail(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: f.path(name).String(), Err: err}
}

// dirInfo gives the start of 1970 as the time, since a prefix has none.
func (f *fileSystem) dirInfo(name string) storage.Info {
	never := time.Unix(0, 0)
	return storage.Info{Path: f.path(name), Mode: fs.ModeDir | fs.ModePerm, Owner: f.user, Group: f.user, ModTime: never, AccessTime: never}
}

func (f *fileSystem) info(o Object) storage.Info {
	info := f.dirInfo("/" + strings.TrimSuffix(o.Key, "/"))
	if o.Marker {
		return info
	}
	info.ID, info.Size, info.Mode, info.Replication, info.BlockSize = o.Version, o.Size, 0o666, 1, blockSize
	info.ModTime = o.ModTime.Truncate(time.Second).Local() // a listing is more exact than a HEAD, and they must agree
	info.Metadata, info.MD5 = o.Metadata, o.MD5
	return info
}

func objectOf(info storage.Info) Object {
	return Object{Key: keyOf(info.Path.Name), Version: info.ID, Size: info.Size}
}

// objects yields a whole listing. In a shallow one, prefixes come as markers.
func (f *fileSystem) objects(ctx context.Context, query Query) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for {
			page, err := f.Bucket.List(ctx, query)
			if err == nil && page.Next != "" && page.Next == query.Token {
				err = errors.New("the store gives the same page of its listing again and again")
			}
			if err != nil {
				yield(Object{}, err)
				return
			}
			for _, prefix := range page.Prefixes {
				page.Objects = append(page.Objects, Object{Key: prefix})
			}
			for _, o := range page.Objects {
				if !strings.HasPrefix(o.Key, query.Prefix) {
					yield(o, fmt.Errorf("the store lists %q among the keys that begin with %q", o.Key, query.Prefix))
					return
				}
				if o.Marker = o.Marker || strings.HasSuffix(o.Key, "/"); !yield(o, nil) {
					return
				}
			}
			if query.Token = page.Next; query.Token == "" {
				return
			}
		}
	}
}

// hasKeys reports whether any key lies below a directory, or is its marker with a slash.
func (f *fileSystem) hasKeys(ctx context.Context, name string) (bool, error) {
	for _, err := range f.objects(ctx, Query{Prefix: prefixOf(name), Shallow: true, Limit: 2}) {
		return err == nil, err
	}
	return false, nil
}

func (f *fileSystem) head(ctx context.Context, name string) (Object, error) {
	if name == "/" {
		return Object{}, fs.ErrNotExist
	}
	return f.Bucket.Head(ctx, keyOf(name))
}

func (f *fileSystem) Stat(ctx context.Context, name string) (storage.Info, error) {
	info, err := f.stat(ctx, name)
	return info, f.fail("stat", name, err)
}

func (f *fileSystem) stat(ctx context.Context, name string) (storage.Info, error) {
	o, err := f.head(ctx, name)
	if err == nil {
		return f.info(o), nil
	}
	// A HEAD's refusal gives no reason, and one who may see only what is below a directory gets one for it.
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return storage.Info{}, err
	}
	switch found, listErr := f.hasKeys(ctx, name); {
	case listErr != nil:
		return storage.Info{}, listErr
	case found || name == "/":
		return f.dirInfo(name), nil
	case errors.Is(err, fs.ErrNotExist):
		return storage.Info{}, fs.ErrNotExist
	}
	return storage.Info{}, err
}

// Blocks makes no request, since a job asks it of every file.
func (*fileSystem) Blocks(context.Context, string) ([]storage.Block, error) { return nil, nil }

// entries yields what lies below a directory, as the store lists it.
func (f *fileSystem) entries(ctx context.Context, name string, shallow bool) iter.Seq2[storage.Info, error] {
	return func(yield func(storage.Info, error) bool) {
		prefix, found := prefixOf(name), name == "/"
		for o, err := range f.objects(ctx, Query{Prefix: prefix, Shallow: shallow, Limit: pageKeys}) {
			if found = true; err == nil && o.Key == prefix {
				continue
			}
			info := f.info(o)
			// Passing over it would give a job less than its input.
			if err == nil && (info.Path.Name != path.Clean(info.Path.Name) || o.Key == "/") {
				err = fmt.Errorf(`the key %q has an empty part, "." or "..", so no path names it; rename it with the vendor's tools`, o.Key)
			}
			if !yield(info, f.fail("list", name, err)) || err != nil {
				return
			}
		}
		if found {
			return
		}
		o, err := f.head(ctx, name)
		if err == nil && !o.Marker {
			err = storage.ErrNotDir
		}
		if err != nil {
			yield(storage.Info{}, f.fail("list", name, err))
		}
	}
}

// List gives two entries of one name where a key is also the prefix of others.
func (f *fileSystem) List(ctx context.Context, name string) (infos []storage.Info, _ error) {
	dirs := map[string]bool{}
	for info, err := range f.entries(ctx, name, true) {
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			if dirs[info.Path.Name] {
				continue
			}
			dirs[info.Path.Name] = true
		}
		infos = append(infos, info)
	}
	slices.SortStableFunc(infos, func(a, b storage.Info) int { return strings.Compare(a.Path.Name, b.Path.Name) })
	return infos, nil
}

func (f *fileSystem) Walk(ctx context.Context, name string) iter.Seq2[storage.Info, error] {
	return func(yield func(storage.Info, error) bool) {
		seen := map[string]bool{name: true}
		var enter func(dir string) bool
		enter = func(dir string) bool {
			if seen[dir] {
				return true
			}
			seen[dir] = true
			return enter(path.Dir(dir)) && yield(f.dirInfo(dir), nil)
		}
		for info, err := range f.entries(ctx, name, false) {
			switch {
			case err != nil:
				yield(storage.Info{}, err)
				return
			case info.IsDir() && !enter(info.Path.Name):
				return
			case !info.IsDir() && (!enter(path.Dir(info.Path.Name)) || !yield(info, nil)):
				return
			}
		}
	}
}
