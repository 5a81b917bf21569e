package har

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
)

// Scheme names the file system of archives: har:///NAME.har/FILE on the default
// file system, and har://SCHEME-HOST/NAME.har/FILE on another.
const Scheme = "har"

func init() { storage.Register(Scheme, mount) }

// Base returns the path as the file system below the archives has it. Any other path stays as it is.
func Base(p storage.Path) (storage.Path, error) {
	if p.Scheme != Scheme {
		return p, nil
	}
	scheme, authority, found := strings.Cut(p.Authority, "-")
	if p.Authority != "" && (!found || scheme == Scheme) {
		return p, errors.New("write an archive's path like har:///NAME.har or har://hdfs-HOST:PORT/NAME.har")
	}
	if scheme == "file" || authority == ":" {
		authority = ""
	}
	return storage.Path{Scheme: scheme, Authority: authority, Name: p.Name}, nil
}

// A fileSystem shows the folders of another, but with each archive opened. So a
// pattern can match many archives. It cannot be written.
type fileSystem struct {
	root  storage.Path
	base  storage.FileSystem
	cache cache
}

func mount(store *storage.Store, root storage.Path) (storage.FileSystem, error) {
	below, err := Base(root)
	if err != nil {
		return nil, err
	}
	if home, _ := storage.ParsePath(conf.DefaultFS.Get(store.Conf())); below.Scheme == "" && home.Scheme == Scheme {
		return nil, errors.New("an archive cannot be the default file system")
	}
	base, _, err := store.Resolve(below.String())
	return &fileSystem{root: root, base: base}, err
}

func (f *fileSystem) WorkingDir() string { return f.base.WorkingDir() }

// Close leaves the file system below to its Store.
func (*fileSystem) Close() error { return nil }

// find returns the entry that a name has in its archive, or no archive for a name outside any.
func (f *fileSystem) find(ctx context.Context, op, name string) (*archive, *Entry, error) {
	end := strings.Index(name+"/", Extension+"/")
	if end < 0 {
		return nil, nil, nil
	}
	end += len(Extension)
	a, err := f.cache.get(ctx, f.base, name[:end])
	if err != nil {
		return nil, nil, f.fault(op, name, err)
	}
	e := a.entries[path.Join("/", name[end:])]
	if e == nil {
		return nil, nil, f.fault(op, name, fs.ErrNotExist)
	}
	return a, e, nil
}

func (f *fileSystem) fault(op, name string, err error) error {
	return &fs.PathError{Op: op, Path: f.root.WithName(name).String(), Err: err}
}

// info gives the owner and mode that were archived, though it is those of the parts that guard the bytes.
func (f *fileSystem) info(a *archive, e *Entry) storage.Info {
	holder := a.dir
	if !e.Mode.IsDir() {
		holder = a.parts[e.Part]
	}
	info := storage.Info{
		Path: f.root.WithName(path.Join(a.dir.Path.Name, e.Name)), ID: fmt.Sprint(holder.ID, "+", e.Offset), Size: e.Length,
		Mode: e.Mode, Owner: e.Owner, Group: e.Group, ModTime: e.ModTime, AccessTime: holder.AccessTime,
		Replication: holder.Replication, BlockSize: holder.BlockSize,
	}
	if e.ModTime.IsZero() {
		info.Mode, info.Owner, info.Group, info.ModTime = holder.Mode, holder.Owner, holder.Group, holder.ModTime
	}
	return info
}

func (f *fileSystem) Stat(ctx context.Context, name string) (storage.Info, error) {
	a, e, err := f.find(ctx, "stat", name)
	if err != nil {
		return storage.Info{}, err
	}
	if a != nil {
		return f.info(a, e), nil
	}
	info, err := f.base.Stat(ctx, name)
	if info.Path = f.root.WithName(name); err == nil && !info.IsDir() {
		err = f.fault("stat", name, errOutside)
	}
	return info, err
}

var errOutside = fmt.Errorf("%w in an archive, whose name would end in %s", fs.ErrNotExist, Extension)

func (f *fileSystem) List(ctx context.Context, name string) (infos []storage.Info, _ error) {
	a, e, err := f.find(ctx, "list", name)
	switch {
	case err != nil:
		return nil, err
	case a == nil:
		entries, err := f.base.List(ctx, name)
		for _, entry := range entries {
			if entry.Path = f.root.WithName(entry.Path.Name); entry.IsDir() {
				infos = append(infos, entry)
			}
		}
		return infos, err
	case !e.Mode.IsDir():
		return nil, f.fault("list", name, storage.ErrNotDir)
	}
	for _, child := range e.Children {
		infos = append(infos, f.info(a, a.entries[path.Join(e.Name, child)]))
	}
	return infos, nil
}

func (f *fileSystem) findFile(ctx context.Context, op, name string) (*archive, *Entry, error) {
	a, e, err := f.find(ctx, op, name)
	switch {
	case err != nil:
	case a == nil:
		err = f.fault(op, name, errOutside)
	case e.Mode.IsDir():
		err = f.fault(op, name, storage.ErrIsDir)
	}
	return a, e, err
}

func (f *fileSystem) Blocks(ctx context.Context, name string) (within []storage.Block, _ error) {
	a, e, err := f.findFile(ctx, "locate", name)
	if err != nil {
		return nil, err
	}
	blocks, err := a.blocks(ctx, f.base, e.Part)
	for _, b := range blocks {
		if start, end := max(b.Offset, e.Offset), min(b.Offset+b.Length, e.Offset+e.Length); start < end {
			b.Offset, b.Length = start-e.Offset, end-start
			within = append(within, b)
		}
	}
	return within, err
}

func (f *fileSystem) Open(ctx context.Context, name string) (storage.File, error) {
	a, e, err := f.findFile(ctx, "open", name)
	if err != nil {
		return nil, err
	}
	part, err := f.base.Open(ctx, a.parts[e.Part].Path.Name)
	if err != nil {
		return nil, err
	}
	if part.Info().ID != a.parts[e.Part].ID {
		part.Close()
		return nil, f.fault("open", name, storage.ErrChanged)
	}
	return &file{SectionReader: io.NewSectionReader(part, e.Offset, e.Length), part: part, info: f.info(a, e)}, nil
}

// A file is a range of a part.
type file struct {
	*io.SectionReader
	part storage.File
	info storage.Info
}

func (f *file) Info() storage.Info { return f.info }

func (f *file) Close() error { return f.part.Close() }

// Read streams from the part, unless p takes all that is left: a stream would have the server send far more.
func (f *file) Read(p []byte) (int, error) {
	_, start, size := f.Outer()
	offset, err := f.Seek(0, io.SeekCurrent)
	if err != nil || size-offset <= int64(len(p)) || size <= streamBytes {
		return f.SectionReader.Read(p)
	}
	if _, err := f.part.Seek(start+offset, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := f.part.Read(p)
	if _, seekErr := f.Seek(int64(n), io.SeekCurrent); errors.Is(err, io.EOF) || seekErr != nil {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

const streamBytes = 256 << 10

var errReadOnly = fmt.Errorf("%w: an archive cannot be changed", errors.ErrUnsupported)

func (f *fileSystem) Create(_ context.Context, name string, _ storage.CreateOptions) (storage.Writer, error) {
	return nil, f.fault("create", name, errReadOnly)
}

func (f *fileSystem) MkdirAll(_ context.Context, name string, _ fs.FileMode) error {
	return f.fault("mkdir", name, errReadOnly)
}

func (f *fileSystem) Rename(_ context.Context, from, _ string) error {
	return f.fault("rename", from, errReadOnly)
}

func (f *fileSystem) Remove(_ context.Context, name string) error {
	return f.fault("remove", name, errReadOnly)
}

func (f *fileSystem) RemoveAll(ctx context.Context, name string) error { return f.Remove(ctx, name) }
