package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const lockName = "in_use.lock"

// lockDir claims a node's folder until the file is closed. The lock is a POSIX
// one, which the process would lose by closing the file anywhere else: a node
// must never call [holder] on itself.
func lockDir(dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		file.Close()
		if pid, _ := holder(dir); pid != 0 {
			return nil, fmt.Errorf("%s is in use by process %d; stop that process or choose another folder", dir, pid)
		}
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return file, nil
}

// holder returns the id of the process that has locked a folder, or 0.
func holder(dir string) (pid int, err error) {
	file, err := os.Open(filepath.Join(dir, lockName))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err != nil {
		return 0, fmt.Errorf("test the lock on %s: %w", dir, err)
	}
	if lock.Type == unix.F_UNLCK {
		return 0, nil
	}
	if lock.Pid <= 0 {
		return 0, fmt.Errorf("%s is in use by a process in another container or on another machine; manage the cluster from there", dir)
	}
	return int(lock.Pid), nil
}

// lockHome waits until no other command is starting or stopping this cluster.
func lockHome(home string) (*os.File, error) {
	if err := checkOwner(home); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(home, "up.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		file.Close()
		return nil, fmt.Errorf("lock %s: %w", home, err)
	}
	return file, nil
}
