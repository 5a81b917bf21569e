package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// FS returns the whole file system as an [fs.FS], which is also an [fs.StatFS]
// and an [fs.ReadDirFS]. As that package requires, its names have no leading slash.
func (c *Client) FS(ctx context.Context) fs.FS { return rootFS{ctx, c} }

type rootFS struct {
	ctx    context.Context
	client *Client
}

// within runs a call on the absolute form of a name, and reports errors under the name given.
func within[T any](op, name string, call func(absolute string) (T, error)) (result T, err error) {
	if !fs.ValidPath(name) {
		return result, pathError(op, name, fs.ErrInvalid)
	}
	result, err = call(path.Join("/", name))
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		cause.Path = name
	}
	return result, err
}

func (r rootFS) Open(name string) (fs.File, error) {
	return within("open", name, func(absolute string) (fs.File, error) {
		file, err := r.client.Open(r.ctx, absolute)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, ErrIsDir) {
			return nil, err
		}
		info, err := r.client.Stat(r.ctx, absolute)
		if err != nil {
			return nil, err
		}
		return &directory{root: r, name: name, info: info}, nil
	})
}

func (r rootFS) Stat(name string) (fs.FileInfo, error) {
	return within("stat", name, func(absolute string) (fs.FileInfo, error) {
		info, err := r.client.Stat(r.ctx, absolute)
		if err != nil {
			return nil, err
		}
		return info, nil
	})
}

func (r rootFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return within("list", name, func(absolute string) (entries []fs.DirEntry, _ error) {
		for info, err := range r.client.List(r.ctx, absolute) {
			if err != nil {
				return entries, err
			}
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		return entries, nil
	})
}

// directory is an open directory. It is listed on first use.
type directory struct {
	root   rootFS
	name   string
	info   *FileInfo
	listed bool
	unread []fs.DirEntry
}

func (d *directory) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *directory) Read([]byte) (int, error)   { return 0, pathError("read", d.name, ErrIsDir) }
func (d *directory) Close() error               { return nil }

func (d *directory) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if !d.listed {
		if d.unread, err = d.root.ReadDir(d.name); err != nil {
			return nil, err
		}
		d.listed = true
	}
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries, d.unread = d.unread[:n:n], d.unread[n:]
	return entries, nil
}
