package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"github.com/howdah-dev/howdah/internal/conf"
)

// Config says as whom, and with which settings, a [Store] works.
type Config struct {
	// Conf names the default file system and the clusters. If nil, the default is local.
	Conf *conf.Conf
	// User is the name to claim on HDFS. Empty means HADOOP_USER_NAME, or else the OS user.
	User string
	// Borrow, if set, is asked for the way into an object store before this process's own
	// credentials are. It returns the zero Grant if it has none.
	Borrow func(ctx context.Context, root Path) (Grant, error)
}

// Store reaches every file system by path. It connects to each on first use.
// Its methods mean what those of [FileSystem] do.
type Store struct {
	config Config

	mu      sync.Mutex
	mounted map[Path]FileSystem // by root
}

// New returns a Store, which must be closed.
func New(config Config) *Store {
	return &Store{config: config, mounted: map[Path]FileSystem{}}
}

// Close releases every connection.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, mounted := range s.mounted {
		errs = append(errs, mounted.Close())
	}
	clear(s.mounted)
	return errors.Join(errs...)
}

// Resolve finds the file system that holds a path, and the path's full form,
// which means the same file in any process and working directory.
func (s *Store) Resolve(text string) (FileSystem, Path, error) {
	fsys, p, err := s.locate(text)
	if err == nil && !path.IsAbs(p.Name) {
		p.Name = path.Join(fsys.WorkingDir(), p.Name)
	}
	return fsys, p, err
}

// locate is Resolve, but leaves a relative name as it is.
func (s *Store) locate(text string) (FileSystem, Path, error) {
	p, err := ParsePath(text)
	if err != nil {
		return nil, Path{}, err
	}
	if p.Authority == "" && p.Scheme != "file" {
		home, err := ParsePath(conf.DefaultFS.Get(s.config.Conf))
		if err != nil || home.Scheme == "" {
			return nil, Path{}, fmt.Errorf("%s is %q; write it like hdfs://host:port or file:///", conf.DefaultFS.Name, home)
		}
		if p.Scheme == "" || p.Scheme == home.Scheme {
			p = home.WithName(p.Name)
		}
	}
	fsys, err := s.mountOnce(p.Root())
	if err != nil {
		return nil, Path{}, fmt.Errorf("%s: %w", text, err)
	}
	return fsys, p, nil
}

func (s *Store) mountOnce(root Path) (FileSystem, error) {
	s.mu.Lock()
	fsys, ok := s.mounted[root]
	s.mu.Unlock()
	if ok {
		return fsys, nil
	}
	fsys, err := s.mount(root) // unlocked, since a Mounter may use the Store
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, ok := s.mounted[root]; ok {
		return first, fsys.Close()
	}
	s.mounted[root] = fsys
	return fsys, nil
}

// ask runs a call that has a result on the file system that holds a path.
func ask[T any](ctx context.Context, s *Store, text string, call func(FileSystem, context.Context, string) (T, error)) (result T, err error) {
	fsys, p, err := s.Resolve(text)
	if err != nil {
		return result, err
	}
	return call(fsys, ctx, p.Name)
}

// Stat describes a file or directory.
func (s *Store) Stat(ctx context.Context, path string) (Info, error) {
	return ask(ctx, s, path, FileSystem.Stat)
}

// List returns a directory's entries, sorted by name.
func (s *Store) List(ctx context.Context, path string) ([]Info, error) {
	return ask(ctx, s, path, FileSystem.List)
}

// Blocks says where a file's bytes lie.
func (s *Store) Blocks(ctx context.Context, path string) ([]Block, error) {
	return ask(ctx, s, path, FileSystem.Blocks)
}

// Open opens a file for reading.
func (s *Store) Open(ctx context.Context, path string) (File, error) {
	return ask(ctx, s, path, FileSystem.Open)
}

// OpenPinned opens a file only if it is still the one that had this ID and
// size in an earlier [Info]; otherwise it gives [ErrChanged]. An HDFS file may
// have grown since, so read no further than size.
func (s *Store) OpenPinned(ctx context.Context, path, id string, size int64) (File, error) {
	file, err := s.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	if now := file.Info(); now.ID != id || now.Size < size {
		file.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrChanged}
	}
	return file, nil
}

// Create makes a file and any missing parents.
func (s *Store) Create(ctx context.Context, path string, options CreateOptions) (Writer, error) {
	fsys, p, err := s.Resolve(path)
	if err != nil {
		return nil, err
	}
	return fsys.Create(ctx, p.Name, options)
}

// MkdirAll makes a directory and any missing parents.
func (s *Store) MkdirAll(ctx context.Context, path string, perm fs.FileMode) error {
	fsys, p, err := s.Resolve(path)
	if err != nil {
		return err
	}
	return fsys.MkdirAll(ctx, p.Name, perm)
}

// Remove removes a file or an empty directory.
func (s *Store) Remove(ctx context.Context, path string) error {
	fsys, p, err := s.Resolve(path)
	if err != nil {
		return err
	}
	return fsys.Remove(ctx, p.Name)
}

// RemoveAll removes a tree. A missing one is no error.
func (s *Store) RemoveAll(ctx context.Context, path string) error {
	fsys, p, err := s.Resolve(path)
	if err != nil {
		return err
	}
	return fsys.RemoveAll(ctx, p.Name)
}

// Rename moves a file or directory within one file system. If to exists, even
// as an empty directory, it gives [fs.ErrExist] and changes nothing.
func (s *Store) Rename(ctx context.Context, from, to string) error {
	fsys, source, err := s.Resolve(from)
	if err != nil {
		return err
	}
	_, target, err := s.Resolve(to)
	if err != nil {
		return err
	}
	if source.Root() != target.Root() {
		return fmt.Errorf("rename %s to %s: they are on different file systems; copy instead", source, target)
	}
	return fsys.Rename(ctx, source.Name, target.Name)
}
