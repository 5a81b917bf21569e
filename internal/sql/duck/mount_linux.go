//go:build cgo && !nosql

package duck

// #cgo LDFLAGS: -Wl,--wrap=pread
// #include <stdint.h>
import "C"

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// DuckDB's C API cannot be given a file system. So it is given an empty file of the
// right size, and the linker sends its calls of pread through pread_linux.c to howdahRead.
// If it ever read another way it would find zeros, and refuse the file.

type inode struct{ device, number uint64 }

type mount struct {
	File
	statement *Statement
}

var mounts sync.Map // of *mount, by inode

// Mount returns a path at which the statement's SQL finds a file.
func (s *Statement) Mount(file File) (string, error) {
	path := s.TempFile()
	s.names = append(s.names, path, file.Name)
	standIn, err := os.Create(path)
	if err != nil {
		return "", err
	}
	defer standIn.Close()
	var stat syscall.Stat_t
	if err := errors.Join(standIn.Truncate(file.Size), syscall.Fstat(int(standIn.Fd()), &stat)); err != nil {
		return "", err
	}
	key := inode{stat.Dev, stat.Ino}
	mounts.Store(key, &mount{file, s})
	s.cleanups = append(s.cleanups, func() { mounts.Delete(key) })
	return path, nil
}

// howdahRead returns the bytes that it read, -1 if it failed, or -2 if the file is not mounted.
//
//export howdahRead
func howdahRead(device, number C.uint64_t, buffer unsafe.Pointer, size, offset C.int64_t) C.int64_t {
	found, mounted := mounts.Load(inode{uint64(device), uint64(number)})
	if !mounted {
		return -2
	}
	m := found.(*mount)
	into := unsafe.Slice((*byte)(buffer), max(min(int64(size), m.Size-int64(offset)), 0))
	if n, err := m.ReadAt(into, int64(offset)); n < len(into) {
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("read %s: %w", m.Name, io.ErrUnexpectedEOF)
		}
		m.statement.fail(err)
		return -1
	}
	return C.int64_t(len(into))
}
