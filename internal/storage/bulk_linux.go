package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// setDirect says whether writes go past the page cache. Some file systems refuse.
func setDirect(file *os.File, direct bool) error {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { _, err = unix.FcntlInt(fd, unix.F_SETFL, flags) }); closed != nil {
		return closed
	}
	return err
}
