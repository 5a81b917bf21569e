package store

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// uncache advises the system to drop the clean pages of the start of a file.
func uncache(file vfs.File, length int64) {
	_ = unix.Fadvise(int(file.Fd()), 0, length, unix.FADV_DONTNEED)
}
