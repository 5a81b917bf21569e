// Package tooltest makes and describes trees of files, for the tests of the tools.
package tooltest

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools"
)

// A Tree is contents by relative name. A folder's name ends with a slash.
type Tree map[string]string

// Files is a Store whose failures end a test.
type Files struct {
	*storage.Store
	T testing.TB
}

// New returns the files that some settings reach. Its Conf has jobs run in this process.
func New(t testing.TB, c *conf.Conf) Files {
	settings := map[string]string{}
	maps.Copy(settings, c.All())
	settings[conf.JobFramework.Name] = "local"
	c, err := conf.New(settings)
	f := Files{storage.New(storage.Config{Conf: c}), t}
	f.Check(err)
	t.Cleanup(func() { f.Close() })
	return f
}

// Check ends the test at an error.
func (f Files) Check(err error) {
	if f.T.Helper(); err != nil {
		f.T.Fatal(err)
	}
}

// Write adds a tree below a folder.
func (f Files) Write(dir string, tree Tree) {
	f.T.Helper()
	var names []string
	for name := range tree {
		names = append(names, name)
	}
	f.Check(tools.InParallel(f.T.Context(), names, func(ctx context.Context, name *string) error {
		if strings.HasSuffix(*name, "/") {
			return f.MkdirAll(ctx, dir+"/"+*name, 0o777)
		}
		file, err := f.Create(ctx, dir+"/"+*name, storage.CreateOptions{Overwrite: true})
		if err != nil {
			return err
		}
		defer file.Abort()
		if _, err := io.WriteString(file, tree[*name]); err != nil {
			return err
		}
		return file.Close()
	}))
}

// Read returns the files and the empty folders below a folder.
func (f Files) Read(dir string) Tree {
	f.T.Helper()
	tree, err := Describe(f.T.Context(), f.Store, dir, func(ctx context.Context, info storage.Info, children int) (string, bool, error) {
		if info.IsDir() {
			return "", children == 0, nil
		}
		var content strings.Builder
		err := readInto(ctx, f.Store, info, &content)
		return content.String(), true, err
	})
	f.Check(err)
	return tree
}

func readInto(ctx context.Context, files *storage.Store, info storage.Info, to io.Writer) error {
	file, err := files.Open(ctx, info.Path.String())
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}

// Sums reads every file below a folder, and returns its size and CRC, and every folder.
func Sums(ctx context.Context, files *storage.Store, dir string) (Tree, error) {
	return Describe(ctx, files, dir, func(ctx context.Context, info storage.Info, _ int) (string, bool, error) {
		if info.IsDir() {
			return "", true, nil
		}
		sum := crc32.NewIEEE()
		err := readInto(ctx, files, info, sum)
		return fmt.Sprint(info.Size, sum.Sum32()), true, err
	})
}

// Attributes returns all that -p keeps, of a folder and all below it. It reads no file, which would change its time of access.
func Attributes(ctx context.Context, files *storage.Store, dir string) (Tree, error) {
	return Describe(ctx, files, dir, func(ctx context.Context, info storage.Info, _ int) (string, bool, error) {
		fsys, _, err := files.Resolve(info.Path.String())
		if err != nil {
			return "", false, err
		}
		a, err := tools.ReadAttributes(ctx, fsys, info, tools.KeepACL+tools.KeepXAttrs)
		return fmt.Sprintf("%v %s:%s %dx%d modified %d read %d %v %q", a.Mode, a.Owner, a.Group, a.Replication, a.BlockSize,
			a.ModTime.UnixMilli(), a.AccessTime.UnixMilli(), a.ACL, a.XAttrs), true, err
	})
}

// Describe returns what say has to say of a folder, as "/", and all below it.
func Describe(ctx context.Context, files *storage.Store, dir string, say func(ctx context.Context, info storage.Info, children int) (string, bool, error)) (Tree, error) {
	root, err := files.Stat(ctx, dir)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	tree := Tree{}
	return tree, tools.Walk(ctx, []storage.Info{root}, func(ctx context.Context, info storage.Info) (children []storage.Info, err error) {
		name := strings.TrimPrefix(info.Path.Name[len(root.Path.Name):], "/")
		if info.IsDir() {
			name += "/"
			if children, err = files.List(ctx, info.Path.String()); err != nil {
				return nil, err
			}
		}
		text, wanted, err := say(ctx, info, len(children))
		mu.Lock()
		defer mu.Unlock()
		if wanted {
			tree[name] = text
		}
		return children, err
	})
}

// Differ names the first few entries in which two trees differ, or is nil.
func Differ(got, want Tree) error {
	const most = 8
	all := maps.Clone(got)
	maps.Copy(all, want)
	var faults []string
	for name := range all {
		a, isThere := got[name]
		b, isDue := want[name]
		if (a != b || isThere != isDue) && len(faults) < most {
			faults = append(faults, fmt.Sprintf("%s: got %.200q (there: %t), want %.200q (%t)", name, a, isThere, b, isDue))
		}
	}
	if faults == nil {
		return nil
	}
	return fmt.Errorf("the trees differ:\n%s", strings.Join(faults, "\n"))
}

// Expect ends the test unless a folder holds exactly a tree.
func (f Files) Expect(dir string, want Tree) {
	f.T.Helper()
	f.Check(Differ(f.Read(dir), want))
}
