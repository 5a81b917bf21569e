//go:build linux || darwin

package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func osPath(name string) string { return name }

func syncDir(name string) error {
	dir, err := os.Open(name)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop box: we may write in it, but cannot open it to sync
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// addSystemInfo fills in what only the OS's own record has, and returns the inode number.
func addSystemInfo(info *Info, stat fs.FileInfo) uint64 {
	sys := stat.Sys().(*syscall.Stat_t)
	info.AccessTime = accessTime(sys)
	info.Owner = cachedName(&userNames, sys.Uid, func(id string) string {
		if found, err := user.LookupId(id); err == nil {
			return found.Username
		}
		return id
	})
	info.Group = cachedName(&groupNames, sys.Gid, func(id string) string {
		if found, err := user.LookupGroupId(id); err == nil {
			return found.Name
		}
		return id
	})
	return sys.Ino
}

var userNames, groupNames sync.Map

func cachedName(cache *sync.Map, id uint32, lookUp func(id string) string) string {
	name, ok := cache.Load(id)
	if !ok {
		name, _ = cache.LoadOrStore(id, lookUp(strconv.FormatUint(uint64(id), 10)))
	}
	return name.(string)
}

func (*local) Chown(_ context.Context, name, owner, group string) error {
	uid, gid := -1, -1
	if owner != "" {
		found, err := user.Lookup(owner)
		if err != nil {
			return &fs.PathError{Op: "chown", Path: name, Err: err}
		}
		uid, _ = strconv.Atoi(found.Uid) // always a number on Unix
	}
	if group != "" {
		found, err := user.LookupGroup(group)
		if err != nil {
			return &fs.PathError{Op: "chown", Path: name, Err: err}
		}
		gid, _ = strconv.Atoi(found.Gid)
	}
	return os.Chown(name, uid, gid)
}

func (*local) Access(_ context.Context, name string, wanted fs.FileMode) error {
	if err := unix.Access(name, uint32(wanted)); err != nil {
		return &fs.PathError{Op: "access", Path: name, Err: err}
	}
	return nil
}

func (*local) Space(_ context.Context, name string) (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(name, &stat); err != nil {
		return Space{}, &fs.PathError{Op: "measure", Path: name, Err: err}
	}
	bytes := func(blocks uint64) int64 { return int64(blocks * uint64(stat.Bsize)) }
	return Space{bytes(stat.Blocks), bytes(stat.Blocks - stat.Bfree), bytes(stat.Bavail)}, nil
}
