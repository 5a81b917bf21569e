//go:build !linux

package store

import "github.com/cockroachdb/pebble/v2/vfs"

// uncache does nothing where the system takes no such advice.
func uncache(vfs.File, int64, int64) {}
