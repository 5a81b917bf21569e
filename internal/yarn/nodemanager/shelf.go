package nodemanager

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A label lies beside a cached copy, and is written only once the copy is on
// disk. A copy with no label, or with one of another version, is dropped at start.
type label struct {
	Version int
	Source  source
	Bytes   int64
}

const (
	labelVersion = 1
	labelSuffix  = ".json"
)

// A diskShelf only logs its failures: the worst that follows is another fetch.
type diskShelf struct{ log *slog.Logger }

// openCache takes up the copies that an earlier run has left in dir.
func openCache(dir string, maxBytes int64, log *slog.Logger) (*cache, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var serials []int
	for _, entry := range entries {
		if serial, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), labelSuffix)); err == nil {
			serials = append(serials, serial)
		}
	}
	slices.Sort(serials)
	c := newCache(dir, maxBytes, diskShelf{log})
	for _, serial := range slices.Compact(serials) {
		var l label
		copied := filepath.Join(dir, strconv.Itoa(serial))
		unlabelled := readJSON(copied+labelSuffix, &l)
		if _, gone := os.Lstat(filepath.Join(copied, l.Source.Path.Base())); unlabelled == nil && gone == nil && l.Version == labelVersion {
			c.adopt(serial, l.Source, l.Bytes)
		} else {
			c.serial = serial // in case it cannot be removed
			c.shelf.drop(copied)
		}
	}
	return c, nil
}

func (s diskShelf) keep(dir string, from source, written contents) {
	err := syncAll(dir, written.names...)
	if err == nil {
		err = writeJSON(dir+labelSuffix, label{labelVersion, from, written.bytes})
	}
	if err != nil {
		s.log.Warn("a cached file will not outlast a restart", "source", from.Path, "error", err)
	}
}

func (s diskShelf) drop(dir string) {
	err := os.Remove(dir + labelSuffix)
	if err == nil { // after a power cut, no label may lie beside half a copy
		err = syncAll(filepath.Dir(dir), ".")
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = removeTree(dir)
	}
	if err != nil {
		s.log.Warn("cannot remove a cached file", "error", err)
	}
}

func (diskShelf) lacks(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// syncAll is safe in a folder that a user can change.
func syncAll(dir string, names ...string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
