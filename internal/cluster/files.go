package cluster

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"

	"github.com/howdah-dev/howdah/internal/durable"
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
	if err := durable.MakeDir(vfs.Default, dir, passable); err != nil {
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
	return durable.MakeDir(s.FS, dir, passable)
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
