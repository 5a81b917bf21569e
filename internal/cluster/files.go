package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// Folder modes. Containers of other users must pass through a worker's folder
// and the cluster's home, but may list neither.
const (
	private  fs.FileMode = 0o700
	passable fs.FileMode = 0o711
	public   fs.FileMode = 0o755
)

// makeDir makes a folder of ours that has exactly this mode, whatever the umask.
func makeDir(dir string, mode fs.FileMode) error {
	if err := makeDurableDir(vfs.Default, dir); err != nil {
		return err
	}
	if err := checkOwner(dir); err != nil {
		return err
	}
	return os.Chmod(dir, mode)
}

// makeStore makes a folder for a master's log or a worker's blocks.
func (s *Server) makeStore(dir string) error {
	if s.FS == vfs.Default {
		return makeDir(dir, private)
	}
	return makeDurableDir(s.FS, dir)
}

// makeDurableDir makes a folder and its parents so that a power cut cannot
// take them, and with them all that is synced inside.
func makeDurableDir(disk vfs.FS, dir string) error {
	parent := filepath.Dir(dir)
	if info, err := disk.Stat(dir); err == nil && info.IsDir() || parent == dir {
		return err
	}
	if err := makeDurableDir(disk, parent); err != nil {
		return err
	}
	if err := disk.MkdirAll(dir, passable); err != nil {
		return err
	}
	return syncDir(disk, parent)
}

func syncDir(disk vfs.FS, dir string) error {
	file, err := disk.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func checkOwner(dir string) error {
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return &fs.PathError{Op: "stat", Path: dir, Err: err}
	}
	if int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to user %d, not to you; run this as that user or choose another folder", dir, stat.Uid)
	}
	return nil
}

// durability says whether a file must survive a power cut.
type durability bool

const (
	durable durability = true
	derived durability = false // the next start writes it again
)

// replaceFile gives a file new contents, all at once. Its caller holds the home's lock.
func replaceFile(path string, data []byte, mode fs.FileMode, kind durability) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && kind == durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), path); err != nil || kind == derived {
		return err
	}
	return syncDir(vfs.Default, filepath.Dir(path))
}
