//go:build linux || darwin

package storage

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"sync"
	"syscall"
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
