// Package storage is one file interface over every place that Howdah keeps
// files. A [Store] takes paths as users write them, with or without a scheme,
// and hands each to the [FileSystem] that holds it.
//
// Every file system makes the same promises. A file is durable once its
// [Writer] has closed without error, and a rename once it has returned. A
// rename is atomic and never overwrites. Listings are sorted by name. Errors
// name the path, and match [fs.ErrNotExist], [fs.ErrExist], [fs.ErrPermission]
// and this package's own under [errors.Is]. An [ObjectStore] lacks the atomic
// rename, and only an [Editor] can append or set owners, modes and times.
//
// A Store and a FileSystem are safe for concurrent use, as is [File.ReadAt].
// Otherwise a File or a Writer belongs to one goroutine.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"
)

var (
	// ErrChanged means that a pinned file has been replaced or cut short.
	ErrChanged = errors.New("the file was replaced or changed after it was listed")
	// ErrIsDir means that a file was wanted and a directory found.
	ErrIsDir error = syscall.EISDIR
	// ErrNotDir means that a directory was wanted and a file found.
	ErrNotDir error = syscall.ENOTDIR
	// ErrNotEmpty means that a directory to be removed still has entries.
	ErrNotEmpty error = syscall.ENOTEMPTY
)

// FileSystem is one tree of files. Its methods take absolute, clean,
// slash-separated names: the Name of a [Path].
type FileSystem interface {
	// WorkingDir is where relative names start.
	WorkingDir() string
	Stat(ctx context.Context, name string) (Info, error)
	// List returns a directory's entries. A file gives [ErrNotDir].
	List(ctx context.Context, name string) ([]Info, error)
	// Open opens a file for reading. The context governs all later reads.
	Open(ctx context.Context, name string) (File, error)
	// Create makes a file and any missing parents. The context governs all later writes.
	Create(ctx context.Context, name string, options CreateOptions) (Writer, error)
	// MkdirAll makes a directory and any missing parents. The umask applies to perm.
	MkdirAll(ctx context.Context, name string, perm fs.FileMode) error
	// Rename gives a file or directory a new name, which must not exist but whose parent must.
	Rename(ctx context.Context, from, to string) error
	// Remove removes a file or an empty directory.
	Remove(ctx context.Context, name string) error
	// RemoveAll removes a tree. A missing one is no error.
	RemoveAll(ctx context.Context, name string) error
	// Blocks says where a file's bytes lie. It is empty where that has no meaning.
	Blocks(ctx context.Context, name string) ([]Block, error)
	Close() error
}

// Info describes a file or directory.
type Info struct {
	Path Path // absolute, with its scheme
	// ID tells this file from any other that has had or will have its path. See [Store.OpenPinned].
	ID           string
	Size         int64
	Mode         fs.FileMode // permissions, [fs.ModeDir] and [fs.ModeSticky]
	Owner, Group string
	ModTime      time.Time
	AccessTime   time.Time
	Replication  int
	BlockSize    int64
	HasACL       bool
	Special      bool // a pipe, socket or device, whose Size says nothing
	Link         bool // in a local listing: a symbolic link. The rest describes what it leads to
	// An [ObjectStore]'s Stat and Open give what [CreateOptions] stored, and the content's MD5 where the store knows it.
	Metadata map[string]string
	MD5      []byte
	// Only Apache's HDFS has such files, and they cannot be opened.
	ErasureCoded, Encrypted bool
}

// IsDir reports whether the entry is a directory.
func (i Info) IsDir() bool { return i.Mode.IsDir() }

// Block is a range of a file and the machines that hold it, nearest first.
type Block struct {
	Offset, Length int64
	Hosts, Racks   []string // one of each for every replica
}

// File is an open file. To stream a range, Seek to its start and Read; ReadAt
// suits small scattered reads.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
	// Info describes the file as it was when opened.
	Info() Info
}

// Writer is a new file. It need not buffer, so write in large pieces.
type Writer interface {
	io.Writer
	// Close returns nil only when the file is whole and durable.
	Close() error
	// Abort gives up and removes the file, even if the context has ended.
	// It does nothing after a Close that succeeded, so it can be deferred.
	Abort()
}

// CreateOptions shape a new file. The zero value takes the file system's
// defaults, and refuses to replace a file.
type CreateOptions struct {
	Overwrite   bool
	Perm        fs.FileMode // before the umask; 0 means 0o666
	Replication int
	BlockSize   int64
	// Bulk says that the file may be large and will not be read at once, so that it need not be cached.
	Bulk bool
	// Metadata is kept by an [ObjectStore] alone. Keys are lower-case letters, digits and underscores; values are printable ASCII.
	Metadata map[string]string
}
