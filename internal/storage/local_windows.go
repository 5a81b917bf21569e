package storage

import (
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
