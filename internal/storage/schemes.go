package storage

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
)

// A Mounter makes the file system whose root is given. It may use the Store, as
// an archive does to reach the file system below it, but should leave the
// network alone until the first call.
type Mounter func(s *Store, root Path) (FileSystem, error)

var mounters = map[string]Mounter{"file": mountLocal, "hdfs": mountHDFS}

// Register adds a scheme to every Store. Call it from an init function.
func Register(scheme string, mount Mounter) {
	if mounters[scheme] != nil {
		panic("storage: two file systems have the scheme " + scheme)
	}
	mounters[scheme] = mount
}

// Conf returns the Store's settings, which may be nil.
func (s *Store) Conf() *conf.Conf { return s.config.Conf }

func (s *Store) mount(root Path) (FileSystem, error) {
	if mount := mounters[root.Scheme]; mount != nil {
		return mount(s, root)
	}
	if conf.IsObjectScheme(root.Scheme) {
		return nil, fmt.Errorf(`this program was built without %s://; add import _ "github.com/howdah-dev/howdah/stores" to it`, root.Scheme)
	}
	return nil, fmt.Errorf("no file system has the scheme %q; use one of %s://", root.Scheme, strings.Join(slices.Sorted(maps.Keys(mounters)), "://, "))
}

func mountLocal(_ *Store, root Path) (FileSystem, error) {
	if root.Authority != "" {
		return nil, fmt.Errorf("a local path has three slashes, as in file:///%s", root.Authority)
	}
	return newLocal()
}

func mountHDFS(s *Store, root Path) (FileSystem, error) {
	settings := map[string]string{} // never nil, which would have the site files read
	maps.Copy(settings, s.config.Conf.All())
	client, err := hdfs.New(hdfs.Config{Address: root.Authority, User: s.config.User, Settings: settings})
	return cluster{client, root}, err
}

// ObjectStore is a [FileSystem] over a bucket. It differs from the others so:
//
//   - A file appears, or replaces another, only when its Writer closes, so it needs
//     no temporary name. [fs.ErrExist] may come as late as that.
//   - Rename copies and then removes, one file at a time. It is not atomic.
//   - It is no [Editor]: it has no appending, owners, modes or times to set.
//   - It checks a checksum of all that it is sent, but may know none of a whole file.
type ObjectStore interface {
	FileSystem
	// Walk yields everything below a directory, each directory before what is in it.
	// It takes one request for a thousand entries, however deep they lie.
	Walk(ctx context.Context, name string) iter.Seq2[Info, error]
	// Copy copies a file inside the store, if it is still as from describes it.
	Copy(ctx context.Context, from Info, to string, overwrite bool) error
	// Lend returns what another process needs to use the store as this one does.
	Lend(ctx context.Context) (Grant, error)
}

// IsObjectStore reports whether a file system is an [ObjectStore].
func IsObjectStore(fsys FileSystem) bool {
	_, is := fsys.(ObjectStore)
	return is
}
