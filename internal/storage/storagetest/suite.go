// Package storagetest checks that a file system keeps the promises of package storage.
package storagetest

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/storage"
)

// Run checks them on the file system that holds root.
func Run(t *testing.T, store *storage.Store, root string) {
	for name, test := range map[string]func(tree){
		"read": testRead, "create": testCreate, "names": testNames, "rename": testRename,
		"remove": testRemove, "errors": testErrors, "pin": testPin, "glob": testGlob, "trash": testTrash,
	} {
		t.Run(name, func(t *testing.T) { test(tree{t, store, root + "/" + name + "/"}) })
	}
}

// tree is one test's own directory.
type tree struct {
	*testing.T
	store *storage.Store
	dir   string
}

func (t tree) want(err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func (t tree) write(name, content string) {
	t.Helper()
	w, err := t.store.Create(t.Context(), t.dir+name, storage.CreateOptions{Overwrite: true})
	t.want(err, nil)
	defer w.Abort()
	t.want(errOf(io.WriteString(w, content)), nil)
	t.want(w.Close(), nil)
}

func (t tree) holds(name, want string) {
	t.Helper()
	file, err := t.store.Open(t.Context(), t.dir+name)
	t.want(err, nil)
	defer file.Close()
	if got, err := io.ReadAll(file); string(got) != want || err != nil {
		t.Fatalf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func (t tree) names(infos []storage.Info, err error) (names []string) {
	t.Helper()
	t.want(err, nil)
	for _, info := range infos {
		names = append(names, strings.TrimPrefix(info.Path.String(), t.dir))
	}
	return names
}

func testRead(t tree) {
	t.write("f", "0123456789")
	file, err := t.store.Open(t.Context(), t.dir+"f")
	t.want(err, nil)
	defer file.Close()
	t.want(errOf(file.Seek(7, io.SeekStart)), nil)
	buffer := make([]byte, 4)
	if n, err := file.ReadAt(buffer, 8); string(buffer[:n]) != "89" || !errors.Is(err, io.EOF) {
		t.Errorf("ReadAt past the end gave %q, %v", buffer[:n], err)
	}
	if rest, err := io.ReadAll(file); string(rest) != "789" || err != nil {
		t.Errorf("after Seek, read %q, %v", rest, err)
	}
	if info := file.Info(); info.Size != 10 || info.IsDir() || info.Path.String() != t.dir+"f" {
		t.Errorf("Info is %+v", info)
	}
}

func testCreate(t tree) {
	t.write("a/b/f", "first")
	t.want(errOf(t.store.Create(t.Context(), t.dir+"a/b/f", storage.CreateOptions{})), fs.ErrExist)
	t.holds("a/b/f", "first")
	t.write("a/b/f", "")
	t.holds("a/b/f", "")

	w, err := t.store.Create(t.Context(), t.dir+"aborted", storage.CreateOptions{})
	t.want(err, nil)
	t.want(errOf(w.Write(make([]byte, 1<<20))), nil)
	w.Abort()
	t.want(errOf(t.store.Stat(t.Context(), t.dir+"aborted")), fs.ErrNotExist)
}

func testNames(t tree) {
	names := []string{"#x", "%41", "[a]", "a b", "a,b", "c++", "k=é", "what?", "{x}*", "日本"}
	for _, name := range names {
		t.write(name, name)
		t.holds(name, name)
		if got := t.names(t.store.Glob(t.Context(), storage.Escape(t.dir+name))); !slices.Equal(got, []string{name}) {
			t.Errorf("the escaped glob for %q found %q", name, got)
		}
	}
	if got := t.names(t.store.List(t.Context(), t.dir)); !slices.Equal(got, names) {
		t.Errorf("listed %q, want %q", got, names)
	}
}

func testRename(t tree) {
	rename := func(from, to string) error { return t.store.Rename(t.Context(), t.dir+from, t.dir+to) }
	t.write("a", "a")
	t.write("b", "b")
	t.write("staged/part", "part")
	t.want(t.store.MkdirAll(t.Context(), t.dir+"empty", 0o777), nil)
	t.want(rename("a", "b"), fs.ErrExist)
	t.want(rename("staged", "empty"), fs.ErrExist)
	t.want(rename("none", "c"), fs.ErrNotExist)
	t.want(rename("a", "none/c"), fs.ErrNotExist)
	t.holds("a", "a")
	t.holds("b", "b")
	t.want(t.store.MkdirAll(t.Context(), t.dir+"staged/hollow", 0o777), nil)
	t.want(rename("staged", "out"), nil)
	t.want(errOf(t.store.Stat(t.Context(), t.dir+"staged")), fs.ErrNotExist)
	t.want(errOf(t.store.List(t.Context(), t.dir+"out/hollow")), nil)
	t.holds("out/part", "part")
}

func testRemove(t tree) {
	t.write("d/e/f", "x")
	t.want(t.store.Remove(t.Context(), t.dir+"d"), storage.ErrNotEmpty)
	t.want(t.store.RemoveAll(t.Context(), t.dir+"d"), nil)
	t.want(t.store.RemoveAll(t.Context(), t.dir+"d"), nil)
	t.want(t.store.Remove(t.Context(), t.dir+"d"), fs.ErrNotExist)

	t.write("d/only", "x")
	t.write("dd", "its name begins with the directory's")
	t.want(t.store.Remove(t.Context(), t.dir+"d/only"), nil)
	if left := t.names(t.store.List(t.Context(), t.dir+"d")); left != nil {
		t.Errorf("an emptied directory holds %q", left)
	}
	t.want(t.store.RemoveAll(t.Context(), t.dir+"d"), nil)
	if left := t.names(t.store.List(t.Context(), t.dir)); !slices.Equal(left, []string{"dd"}) {
		t.Errorf("beside a removed directory are %q", left)
	}
}

func testErrors(t tree) {
	t.write("f", "x")
	t.want(errOf(t.store.Open(t.Context(), t.dir+"none")), fs.ErrNotExist)
	t.want(errOf(t.store.List(t.Context(), t.dir+"none")), fs.ErrNotExist)
	if fsys, _, _ := t.store.Resolve(t.dir); !storage.IsObjectStore(fsys) { // which has no blocks to ask about
		t.want(errOf(t.store.Blocks(t.Context(), t.dir+"none")), fs.ErrNotExist)
	}
	t.want(errOf(t.store.Open(t.Context(), t.dir)), storage.ErrIsDir)
	t.want(errOf(t.store.List(t.Context(), t.dir+"f")), storage.ErrNotDir)
	t.want(t.store.MkdirAll(t.Context(), t.dir+"f", 0o777), fs.ErrExist)
	t.want(t.store.MkdirAll(t.Context(), t.dir+"f/d", 0o777), storage.ErrNotDir)
}

func testPin(t tree) {
	t.write("f", "old")
	t.write("next", "new")
	pin, err := t.store.Stat(t.Context(), t.dir+"f")
	t.want(err, nil)
	file, err := t.store.OpenPinned(t.Context(), t.dir+"f", pin.ID, pin.Size)
	t.want(err, nil)
	file.Close()
	t.want(t.store.Remove(t.Context(), t.dir+"f"), nil)
	t.want(t.store.Rename(t.Context(), t.dir+"next", t.dir+"f"), nil)
	t.want(errOf(t.store.OpenPinned(t.Context(), t.dir+"f", pin.ID, pin.Size)), storage.ErrChanged)
}

func testGlob(t tree) {
	for _, name := range []string{"2025/01/a", "2025/02/a", "2025/02/b", "2026/01/a", "readme"} {
		t.write(name, "")
	}
	for glob, want := range map[string]string{
		"*":                     "2025 2026 readme",
		"*/01/a":                "2025/01/a 2026/01/a",
		"2025/0[2-9]/?":         "2025/02/a 2025/02/b",
		"{2026/01,2025/*}/a":    "2025/01/a 2025/02/a 2026/01/a",
		"{2026/01,2026/0?}/{a}": "2026/01/a",
	} {
		if got := strings.Join(t.names(t.store.Glob(t.Context(), t.dir+glob)), " "); got != want {
			t.Errorf("%s found %q, want %q", glob, got, want)
		}
	}
	for _, glob := range []string{"none", "none/*", "readme/*", "readme/a", "*/03"} {
		t.want(errOf(t.store.Glob(t.Context(), t.dir+glob)), fs.ErrNotExist)
	}
}
