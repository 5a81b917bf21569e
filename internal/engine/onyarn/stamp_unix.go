//go:build unix

package onyarn

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// stampOf returns text that changes whenever the file's contents may have. Unlike
// the modification time, the change time cannot be set back.
func stampOf(file *os.File) (string, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return "", &os.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	return fmt.Sprint(stat.Dev, stat.Ino, stat.Size, stat.Ctim.Nano()), nil
}
