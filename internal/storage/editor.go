package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

// Editor is a [FileSystem] that can also change a file in place. Jobs need none of this.
type Editor interface {
	// Append opens a file to add to its end. Its Writer's Abort keeps the file.
	Append(ctx context.Context, name string, newBlock bool) (Writer, error)
	// Truncate shortens a file. Unless done, the cut is still being made.
	Truncate(ctx context.Context, name string, size int64) (done bool, err error)
	// Replace is Rename, but takes the place of a file in one step.
	Replace(ctx context.Context, from, to string) error
	Chmod(ctx context.Context, name string, mode fs.FileMode) error
	// Chown leaves an empty owner or group as it is.
	Chown(ctx context.Context, name, owner, group string) error
	// Chtimes leaves a zero time as it is.
	Chtimes(ctx context.Context, name string, accessed, modified time.Time) error
	// Access returns nil if the user has the rights wanted: 4 to read, 2 to write.
	Access(ctx context.Context, name string, wanted fs.FileMode) error
	// Space measures the file system that holds name.
	Space(ctx context.Context, name string) (Space, error)
}

// Space is the size of a file system, in bytes.
type Space struct{ Capacity, Used, Remaining int64 }

var _ Editor = (*local)(nil)

func (*local) Append(_ context.Context, name string, _ bool) (Writer, error) {
	file, err := os.OpenFile(osPath(name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	return &localWriter{file: file, bulk: newBulkWriter(file, false), keep: true}, nil
}

func (*local) Truncate(_ context.Context, name string, size int64) (bool, error) {
	return true, os.Truncate(osPath(name), size)
}

func (*local) Replace(_ context.Context, from, to string) error {
	if isSpecial(osPath(to)) {
		return &fs.PathError{Op: "replace", Path: to, Err: errors.New("not a regular file; a link, device or pipe is never replaced")}
	}
	if err := os.Rename(osPath(from), osPath(to)); err != nil {
		return err
	}
	return syncDir(osPath(path.Dir(to)))
}

func (*local) Chmod(_ context.Context, name string, mode fs.FileMode) error {
	return os.Chmod(osPath(name), mode)
}

func (*local) Chtimes(_ context.Context, name string, accessed, modified time.Time) error {
	return os.Chtimes(osPath(name), accessed, modified)
}
