package nodemanager

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/logs"
)

const (
	// tailBytes is how much of a failed container's stderr goes into its diagnostics.
	tailBytes = 4096
	// maxLogFiles is how many entries of one container's log folder are looked at.
	maxLogFiles = 1000
)

// Beside its containers' folders, an application's folder of logs holds these.
const (
	ownerFile    = "owner.json"
	archivedFile = "archived" // empty, and there once the logs are on HDFS
)

// A logOwner says whose an application's logs are.
type logOwner struct {
	Version int
	User    string
}

const logOwnerVersion = 1

func (nm *NodeManager) logDir(app yarn.ApplicationID) string {
	return filepath.Join(nm.folders.logs, app.String())
}

// logUser gives "" for logs that only the cluster's owner may read, since their user is not on record.
func (nm *NodeManager) logUser(app yarn.ApplicationID) string {
	var owner logOwner
	if readJSON(filepath.Join(nm.logDir(app), ownerFile), &owner) != nil || owner.Version != logOwnerVersion {
		return ""
	}
	return owner.User
}

// claimLogs makes an application's folder of logs, and records whose it is. One
// that is there already never changes hands: a master that has forgotten an
// application may admit another under its id.
func (nm *NodeManager) claimLogs(l *launch) error {
	l.app.claiming.Lock()
	defer l.app.claiming.Unlock()
	if l.app.claimed {
		return nil
	}
	id := l.id.Attempt.Application
	dir := nm.logDir(id)
	nm.logs.keep(id.String())
	if err := os.Mkdir(dir, passage); errors.Is(err, fs.ErrExist) {
		if user := nm.logUser(id); user != "" && user != l.user {
			return fmt.Errorf("another user's application has had the id %v; submit again, with a new id", id)
		}
	} else if err != nil {
		return err
	} else if err := errors.Join(makePassages(dir), writeJSON(filepath.Join(dir, ownerFile), logOwner{logOwnerVersion, l.user})); err != nil {
		nm.remove(dir) // so that the next container tries afresh
		return err
	}
	l.app.claimed = true
	return nil
}

// mayReadLogs admits an application's user and the cluster's, who need not be this worker's OS user.
func (nm *NodeManager) mayReadLogs(caller auth.Caller, app yarn.ApplicationID) bool {
	return caller.Owner || caller.User != "" && (caller.User == nm.superuser() || caller.User == nm.logUser(app))
}

// openLog opens one of a container's logs. The container could have put
// anything under that name, so only a plain file of its own is opened.
func openLog(dir, name string) (*os.File, fs.FileInfo, error) {
	folder, err := os.Lstat(dir) // whose owner the container cannot change
	if err != nil {
		return nil, nil, err
	}
	missing := &fs.PathError{Op: "open", Path: filepath.Join(dir, name), Err: fs.ErrNotExist}
	if name != filepath.Base(name) {
		return nil, nil, missing
	}
	file, err := os.OpenFile(missing.Path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil || !isLog(info, folder) {
		return nil, nil, errors.Join(missing, file.Close())
	}
	return file, info, nil
}

func isLog(file, folder fs.FileInfo) bool {
	return file.Mode().IsRegular() && file.Sys().(*syscall.Stat_t).Uid == folder.Sys().(*syscall.Stat_t).Uid
}

// containerLogs lists a container's logs by name. One that is unknown here has none.
func (nm *NodeManager) containerLogs(id yarn.ContainerID) (found []logs.Log) {
	nm.mu.Lock() // before the sizes are taken, which are thus final if it has ended
	running := nm.containers[id] != nil && nm.containers[id].stop != nil
	nm.mu.Unlock()
	dir := filepath.Join(nm.logDir(id.Attempt.Application), id.String())
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	owner, err := folder.Stat()
	if err != nil {
		return nil
	}
	names, _ := folder.Readdirnames(maxLogFiles) // any part is of use
	slices.Sort(names)
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && isLog(info, owner) {
			file := logs.File{Container: id, Node: nm.id.String(), Name: name, Size: info.Size(), Modified: info.ModTime(), Running: running}
			found = append(found, logs.Log{File: file, Open: func(offset int64) (io.ReadCloser, error) {
				file, _, err := openLog(dir, name)
				if err == nil {
					_, err = file.Seek(offset, io.SeekStart)
				}
				return file, err
			}})
		}
	}
	return found
}

// applicationLogs lists the logs of each of an application's containers.
func (nm *NodeManager) applicationLogs(app yarn.ApplicationID) (containers [][]logs.Log) {
	entries, _ := os.ReadDir(nm.logDir(app)) // it may never have run here
	for _, entry := range entries {
		if id, err := yarn.ParseContainerID(entry.Name()); err == nil {
			containers = append(containers, nm.containerLogs(id))
		}
	}
	return containers
}

// stderrTail returns the end of a container's stderr under a heading, or "".
func stderrTail(logDir string) string {
	file, info, err := openLog(logDir, "stderr")
	if err != nil {
		return ""
	}
	defer file.Close()
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-tailBytes), tailBytes)) // any part is of use
	if tail = bytes.TrimSpace(tail); len(tail) == 0 {
		return ""
	}
	return fmt.Sprintf(". The end of its stderr:\n%s", bytes.ToValidUTF8(tail, []byte("\uFFFD")))
}
