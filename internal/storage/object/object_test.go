package object_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
	"github.com/howdah-dev/howdah/internal/storage/object/objecttest"
	"github.com/howdah-dev/howdah/internal/storage/storagetest"
)

var errInjected = errors.New("injected")

// holding returns a bucket in which each key holds its own name.
func holding(t *testing.T, keys ...string) (*objecttest.Bucket, storage.ObjectStore) {
	t.Helper()
	bucket := objecttest.New()
	for _, key := range keys {
		want(t, bucket.Put(t.Context(), object.Target{Key: key}, []byte(key)), nil)
	}
	fsys, _, err := storage.New(storage.Config{}).Resolve(bucket.Root)
	want(t, err, nil)
	return bucket, fsys.(storage.ObjectStore)
}

func want(t *testing.T, err, wanted error) {
	t.Helper()
	if !errors.Is(err, wanted) {
		t.Fatalf("got error %v, want %v", err, wanted)
	}
}

func TestPromises(t *testing.T) {
	storagetest.Run(t, storage.New(storage.Config{}), objecttest.New().Root)
}

func TestWritesOfEverySizeReadBack(t *testing.T) {
	const part = objecttest.PartBytes
	bucket, fsys := holding(t)
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, part - 1, part, part + 1, 2 * part, 7*part + 3, 1003 * part} {
		data := make([]byte, size)
		_, _ = random.Read(data)
		w, err := fsys.Create(t.Context(), "/f", storage.CreateOptions{Overwrite: true})
		want(t, err, nil)
		for piece := range slices.Chunk(data, 1+rand.New(random).IntN(3*part)) {
			_, err = w.Write(piece)
			want(t, err, nil)
		}
		want(t, w.Close(), nil)
		if w.Abort(); bucket.Contents()["f"] != string(data) || bucket.Uploads() != 0 {
			t.Errorf("%d bytes were stored as %d others, with %d uploads left", size, len(bucket.Contents()["f"]), bucket.Uploads())
		}
	}
}

func TestFailedWriteKeepsTheOldObjectAndNoUpload(t *testing.T) {
	for _, failing := range []string{"upload", "send", "finish", "cancel"} {
		bucket, fsys := holding(t, "f")
		ctx, cancel := context.WithCancelCause(t.Context())
		bucket.Before = func(call, _ string) error {
			if call == failing {
				return errInjected
			}
			return nil
		}
		w, err := fsys.Create(ctx, "/f", storage.CreateOptions{Overwrite: true})
		want(t, err, nil)
		_, _ = w.Write(make([]byte, 20*objecttest.PartBytes)) // Close must tell, even if this is not heeded
		if failing == "cancel" {
			cancel(errInjected)
		}
		want(t, w.Close(), errInjected)
		if cancel(nil); bucket.Contents()["f"] != "f" || bucket.Uploads() != 0 {
			t.Errorf("after a failed %s, f holds %d bytes and %d uploads are left", failing, len(bucket.Contents()["f"]), bucket.Uploads())
		}
	}
}

func TestReplacedObjectIsNeverMixedIn(t *testing.T) {
	bucket, fsys := holding(t, "file")
	file, err := fsys.Open(t.Context(), "/file")
	want(t, err, nil)
	want(t, bucket.Put(t.Context(), object.Target{Key: "file", Overwrite: true}, []byte("FILE")), nil)
	_, err = io.ReadAll(file)
	want(t, err, storage.ErrChanged)
	want(t, fsys.Remove(t.Context(), "/file"), nil)
	_, err = file.ReadAt(make([]byte, 1), 0)
	want(t, err, storage.ErrChanged)
}

func TestRenameThatFailsLosesNothing(t *testing.T) {
	keys := []string{"d/a", "d/b", "d/e/c"}
	for allowed := range int32(2 * len(keys)) {
		bucket, fsys := holding(t, keys...)
		var changes atomic.Int32
		bucket.Before = func(string, string) error {
			if changes.Add(1) > allowed {
				return errInjected
			}
			return nil
		}
		want(t, fsys.Rename(t.Context(), "/d", "/n"), errInjected)
		whole := func(dir string) bool {
			return !slices.ContainsFunc(keys, func(key string) bool { return bucket.Contents()[dir+key[1:]] != key })
		}
		if !whole("d") && !whole("n") {
			t.Errorf("after %d changes, neither tree is whole: %v", allowed, bucket.Contents())
		}
	}
}

func TestRenameSparesWhatIsWrittenMeanwhile(t *testing.T) {
	bucket, fsys := holding(t, "a")
	bucket.Before = func(call, _ string) error {
		if call != "delete" {
			return nil
		}
		return bucket.Put(t.Context(), object.Target{Key: "a", Overwrite: true}, []byte("newer"))
	}
	want(t, fsys.Rename(t.Context(), "/a", "/b"), storage.ErrChanged)
	if got := bucket.Contents(); !maps.Equal(got, map[string]string{"a": "newer", "b": "a"}) {
		t.Errorf("the bucket holds %v", got)
	}
}

func TestWalkGivesDirectoriesFirstAndOnce(t *testing.T) {
	_, fsys := holding(t, "t/", "t/a.txt", "t/a/", "t/a/b/c", "t/a/d", "t/empty/", "tt")
	var got []string
	for info, err := range fsys.Walk(t.Context(), "/t") {
		want(t, err, nil)
		got = append(got, fmt.Sprint(info.Path.Name, " ", info.IsDir()))
	}
	if wanted := []string{"/t/a.txt false", "/t/a true", "/t/a/b true", "/t/a/b/c false", "/t/a/d false", "/t/empty true"}; !slices.Equal(got, wanted) {
		t.Errorf("got %q", got)
	}
}

func TestKeysThatAreNoPaths(t *testing.T) {
	for _, key := range []string{"d//x", "d/../x", "d/./x", "d/.."} {
		bucket, fsys := holding(t, key, "x")
		if _, err := fsys.List(t.Context(), "/d"); err == nil || !strings.Contains(err.Error(), "no path names it") {
			t.Errorf("listing %s gave %v", key, err)
		}
		if want(t, fsys.RemoveAll(t.Context(), "/d"), nil); !maps.Equal(bucket.Contents(), map[string]string{"x": "x"}) {
			t.Errorf("removing %s left %v", key, bucket.Contents())
		}
	}
}

func TestKeyThatIsAlsoAPrefixHidesNothing(t *testing.T) {
	_, fsys := holding(t, "a", "a/b")
	both, err := fsys.List(t.Context(), "/")
	want(t, err, nil)
	below, err := fsys.List(t.Context(), "/a")
	if want(t, err, nil); len(both) != 2 || both[0].IsDir() == both[1].IsDir() || len(below) != 1 {
		t.Errorf("listed %v and %v", both, below)
	}
	_, err = fsys.Create(t.Context(), "/a/c", storage.CreateOptions{})
	want(t, err, storage.ErrNotDir)
}

func TestRootStays(t *testing.T) {
	bucket, fsys := holding(t, "a")
	if err := fsys.RemoveAll(t.Context(), "/"); err == nil || errors.Is(err, fs.ErrNotExist) || len(bucket.Contents()) != 1 {
		t.Errorf("got %v, and %v is left", err, bucket.Contents())
	}
}
