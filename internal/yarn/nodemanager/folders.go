package nodemanager

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Modes of folders.
const (
	private = 0o700
	passage = 0o711 // the worker's own, which other users may pass through but not list
)

// folders is the layout of a worker's folder:
//
//	usercache/USER/appcache/APPLICATION/            the application's, while it runs
//	usercache/USER/appcache/APPLICATION/CONTAINER/  a working folder
//	filecache/N/NAME                                a cached resource, public or for one user
//	filecache/N.json                                its label
//	staging/CONTAINER/                              a working folder being built
//	logs/APPLICATION/CONTAINER/                     stdout and stderr
type folders struct {
	users, cache, staging, logs string
}

// resetFolders removes the working folders of an earlier run.
func resetFolders(dir string) (folders, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return folders{}, err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	f := folders{users: in("usercache"), cache: in("filecache"), staging: in("staging"), logs: in("logs")}
	for _, stale := range []string{f.users, f.staging} {
		if err := removeTree(stale); err != nil {
			return f, err
		}
	}
	if err := makePassages(dir, f.users, f.cache, f.logs); err != nil {
		return f, err
	}
	return f, os.Mkdir(f.staging, private)
}

func makePassages(dirs ...string) error {
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, passage); err != nil {
			return err
		}
		if err := os.Chmod(dir, passage); err != nil { // whatever the umask
			return err
		}
	}
	return nil
}

// removeTree also removes folders that a container has made read-only.
func removeTree(dir string) error {
	if err := os.RemoveAll(dir); err == nil || switchesUser() { // modes do not stop root
		return err
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, private) // RemoveAll reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}
