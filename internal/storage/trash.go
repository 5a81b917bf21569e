package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
)

const (
	trashName        = ".Trash"
	currentName      = "Current"
	checkpointLayout = "060102150405"
	maxTrashNames    = 1000 // tried for one thing before giving up
)

// Trash is one user's trash, laid out as Hadoop's is. What is thrown away
// keeps its full path below Current, which from time to time is renamed to a
// checkpoint named for the time. Checkpoints are deleted when they expire.
type Trash struct {
	FS       FileSystem
	Dir      string        // such as /user/ann/.Trash
	Interval time.Duration // how long a checkpoint is kept; zero means that there is no trash
}

// Trash returns the user's trash on the file system that holds a path. Outside
// HDFS there is one only if fs.trash.interval is set.
func (s *Store) Trash(ctx context.Context, text string) (trash Trash, err error) {
	if trash.FS, _, err = s.Resolve(text); err != nil {
		return trash, err
	}
	var home string
	if client := HDFS(trash.FS); client != nil {
		home = client.Home()
		trash.Interval, err = client.TrashInterval(ctx)
	} else if conf.TrashInterval.IsSet(s.config.Conf) {
		if home = trash.FS.WorkingDir(); !IsObjectStore(trash.FS) {
			home, err = os.UserHomeDir()
		}
		trash.Interval = conf.TrashInterval.Get(s.config.Conf)
	}
	trash.Dir = path.Join("/", filepath.ToSlash(home), trashName)
	return trash, err
}

// Put moves something to the trash and returns its name there. The name is
// empty, and nothing is done, if there is no trash or it is in the trash already.
func (t Trash) Put(ctx context.Context, name string, now time.Time) (string, error) {
	trash, thing := Path{Name: t.Dir}, Path{Name: name}
	switch {
	case t.Interval <= 0 || trash.Contains(thing):
		return "", nil
	case thing.Contains(trash):
		return "", fmt.Errorf("cannot move %s to the trash, as it contains the trash", name)
	}
	dir, err := t.makeDir(ctx, path.Join(t.Dir, currentName, path.Dir(name)), now)
	if err != nil {
		return "", err
	}
	move := t.FS.Rename
	if client := HDFS(t.FS); client != nil {
		move = func(ctx context.Context, from, to string) error {
			return client.Rename(ctx, from, to, hdfs.RenameOptions{ToTrash: true})
		}
	}
	return firstFree(path.Join(dir, path.Base(name)), now, func(target string) error { return move(ctx, name, target) })
}

// makeDir makes a directory in the trash, going round any file that was thrown
// away earlier under one of its names.
func (t Trash) makeDir(ctx context.Context, dir string, now time.Time) (string, error) {
	err := t.FS.MkdirAll(ctx, dir, 0o700)
	if !errors.Is(err, fs.ErrExist) && !errors.Is(err, ErrNotDir) || dir == t.Dir {
		return dir, err
	}
	parent, err := t.makeDir(ctx, path.Dir(dir), now)
	if err != nil {
		return "", err
	}
	return firstFree(path.Join(parent, path.Base(dir)), now, func(name string) error { return t.FS.MkdirAll(ctx, name, 0o700) })
}

// firstFree claims a name, or else that name with the time in milliseconds added.
func firstFree(name string, now time.Time, claim func(string) error) (string, error) {
	candidate := name
	for n := int64(0); ; n++ {
		if err := claim(candidate); !errors.Is(err, fs.ErrExist) || n == maxTrashNames {
			return candidate, err
		}
		candidate = name + strconv.FormatInt(now.UnixMilli()+n, 10)
	}
}

// Expunge deletes the checkpoints that have expired, and makes one of Current.
func (t Trash) Expunge(ctx context.Context, now time.Time) error {
	entries, err := t.FS.List(ctx, t.Dir)
	if err != nil {
		return unlessAbsent(err)
	}
	for _, entry := range entries {
		if entry.Path.Base() == currentName {
			err = errors.Join(err, t.checkpoint(ctx, now))
		} else if made, ok := checkpointTime(entry, now); ok && now.Sub(made) > t.Interval {
			err = errors.Join(err, t.FS.RemoveAll(ctx, entry.Path.Name))
		}
	}
	return err
}

// Empty deletes Current and every checkpoint.
func (t Trash) Empty(ctx context.Context, now time.Time) error {
	entries, err := t.FS.List(ctx, t.Dir)
	if err != nil {
		return unlessAbsent(err)
	}
	for _, entry := range entries {
		if _, ok := checkpointTime(entry, now); ok || entry.Path.Base() == currentName {
			err = errors.Join(err, t.FS.RemoveAll(ctx, entry.Path.Name))
		}
	}
	return err
}

func (t Trash) checkpoint(ctx context.Context, now time.Time) error {
	base := path.Join(t.Dir, now.Format(checkpointLayout))
	for n, name := 1, base; ; n, name = n+1, base+"-"+strconv.Itoa(n) {
		if err := t.FS.Rename(ctx, path.Join(t.Dir, currentName), name); !errors.Is(err, fs.ErrExist) || n == maxTrashNames {
			return unlessAbsent(err)
		}
	}
}

func checkpointTime(entry Info, now time.Time) (time.Time, bool) {
	stamp, _, _ := strings.Cut(entry.Path.Base(), "-")
	made, err := time.ParseInLocation(checkpointLayout, stamp, now.Location())
	return made, err == nil
}
