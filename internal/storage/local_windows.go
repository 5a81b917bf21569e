package storage

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// osPath turns /C:/data into C:\data.
func osPath(name string) string {
	if filepath.VolumeName(name[1:]) != "" {
		name = name[1:] + "/"
	}
	return filepath.Clean(name)
}

// syncDir has nothing to do: NTFS logs changes to directories with the file's own flush.
func syncDir(string) error { return nil }

// addSystemInfo returns the creation time, which stands in for an inode number.
func addSystemInfo(info *Info, stat fs.FileInfo) uint64 {
	sys := stat.Sys().(*syscall.Win32FileAttributeData)
	info.AccessTime = time.Unix(0, sys.LastAccessTime.Nanoseconds())
	return uint64(sys.CreationTime.Nanoseconds())
}

func renameNoReplace(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(to)
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_WRITE_THROUGH)
}

func (*local) Chown(_ context.Context, name, _, _ string) error {
	return &fs.PathError{Op: "chown", Path: name, Err: errors.ErrUnsupported}
}

func (l *local) Access(ctx context.Context, name string, wanted fs.FileMode) error {
	info, err := l.Stat(ctx, name)
	if err == nil && info.Mode&wanted != wanted {
		err = &fs.PathError{Op: "access", Path: name, Err: fs.ErrPermission}
	}
	return err
}

func (*local) Space(_ context.Context, name string) (Space, error) {
	volume, err := windows.UTF16PtrFromString(filepath.VolumeName(osPath(name)) + `\`)
	if err != nil {
		return Space{}, err
	}
	var available, total, free uint64
	err = windows.GetDiskFreeSpaceEx(volume, &available, &total, &free)
	return Space{int64(total), int64(total - free), int64(available)}, err
}
