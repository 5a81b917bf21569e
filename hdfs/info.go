package hdfs

import (
	"io/fs"
	"path"
	"time"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const stickyBit = 0o1000

// FileInfo describes a file or directory. It is an [fs.FileInfo].
type FileInfo struct {
	Path         string // absolute
	ID           uint64 // kept through renames, and never used for another file
	Owner, Group string
	AccessTime   time.Time
	Replication  int
	BlockSize    int64
	HasACL       bool
	// Only Apache Hadoop has such files, and this client cannot read or write them.
	ErasureCoded, Encrypted bool

	size    int64
	mode    fs.FileMode
	modTime time.Time
}

// Name returns the last part of the path.
func (i *FileInfo) Name() string { return path.Base(i.Path) }

// Size returns the length in bytes. For a file that is being written it may lag
// behind what can be read, unless it comes from [File.Stat].
func (i *FileInfo) Size() int64 { return i.size }

// Mode returns the permissions, with [fs.ModeDir], [fs.ModeSymlink] and [fs.ModeSticky].
func (i *FileInfo) Mode() fs.FileMode { return i.mode }

// ModTime returns the time of the last change, to the millisecond.
func (i *FileInfo) ModTime() time.Time { return i.modTime }

// IsDir reports whether it is a directory.
func (i *FileInfo) IsDir() bool { return i.mode.IsDir() }

// Sys returns nil.
func (i *FileInfo) Sys() any { return nil }

func newFileInfo(name string, status *hdfspb.HdfsFileStatus) *FileInfo {
	info := &FileInfo{
		Path:        name,
		ID:          status.GetFileId(),
		Owner:       status.GetOwner(),
		Group:       status.GetGroup(),
		AccessTime:  time.UnixMilli(int64(status.GetAccessTime())),
		Replication: int(status.GetBlockReplication()),
		BlockSize:   int64(status.GetBlocksize()),
		HasACL:      hasFlag(status, hdfspb.HdfsFileStatus_HAS_ACL),
		size:        int64(status.GetLength()),
		mode:        fileMode(status.GetPermission()),
		modTime:     time.UnixMilli(int64(status.GetModificationTime())),
	}
	info.ErasureCoded, info.Encrypted = hasFlag(status, hdfspb.HdfsFileStatus_HAS_EC), hasFlag(status, hdfspb.HdfsFileStatus_HAS_CRYPT)
	switch status.GetFileType() {
	case hdfspb.HdfsFileStatus_IS_DIR:
		info.mode |= fs.ModeDir
	case hdfspb.HdfsFileStatus_IS_SYMLINK:
		info.mode |= fs.ModeSymlink
	}
	return info
}

func hasFlag(status *hdfspb.HdfsFileStatus, flag hdfspb.HdfsFileStatus_Flags) bool {
	return status.GetFlags()&uint32(flag) != 0
}

func fileMode(permission *hdfspb.FsPermission) fs.FileMode {
	mode := fs.FileMode(permission.GetPerm()).Perm()
	if permission.GetPerm()&stickyBit != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

func permission(mode fs.FileMode) *hdfspb.FsPermission {
	bits := uint32(mode.Perm())
	if mode&fs.ModeSticky != 0 {
		bits |= stickyBit
	}
	return &hdfspb.FsPermission{Perm: &bits}
}
