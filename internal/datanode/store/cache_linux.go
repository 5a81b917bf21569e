package store

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// uncache advises the system to drop the clean pages of a part of a file.
func uncache(file vfs.File, from, to int64) {
	_ = unix.Fadvise(int(file.Fd()), from, to-from, unix.FADV_DONTNEED)
}
