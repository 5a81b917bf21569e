package namenode_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
)

// A smallDisk has room for 16 blocks of a megabyte, beside the store's headroom.
// The journal is not counted: it takes up to 256 KiB of each block, as the packets happen to arrive.
type smallDisk struct{ vfs.FS }

func (smallDisk) GetDiskUsage(dir string) (vfs.DiskUsage, error) {
	const size, headroom = 16<<20 + 512<<10, 128 << 20
	var used uint64
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if entry.Name() == "journal" {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			used += uint64(info.Size())
		}
		return nil
	})
	return vfs.DiskUsage{TotalBytes: size, AvailBytes: size + headroom - used, UsedBytes: used}, err
}

func startSmall(t *testing.T) *site {
	return start(t, clustertest.Options{Workers: 1, Racks: 1, Disk: func(node string) vfs.FS {
		if node == "worker-1" {
			return smallDisk{vfs.Default}
		}
		return vfs.Default
	}, Settings: map[string]string{"dfs.replication": "1"}})
}

func (s *site) write(path string, size int, blockSize int64) error {
	w, err := s.client.Create(s.Context(), path, hdfs.CreateOptions{BlockSize: blockSize})
	s.must(err)
	_, err = w.Write(make([]byte, size))
	return cmp.Or(err, w.Close())
}

func (s *site) expectRestorable(want ...string) {
	s.Helper()
	var got []string
	for tree, err := range s.client.ListDeleted(s.Context(), "/") {
		s.must(err)
		got = append(got, tree.Path)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("%v can be restored, want %v", got, want)
	}
}

func (s *site) expectFull(err error) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), " full") {
		s.Fatalf("a write to a full disk: %v", err)
	}
}

func TestOldestDeletedFilesGiveWayToAWrite(t *testing.T) {
	s := startSmall(t)
	kept := s.put("/kept", 2<<20)
	var newest []byte
	for _, path := range []string{"/c", "/b", "/a"} {
		newest = s.put(path, 4<<20)
		s.must(s.client.Remove(t.Context(), path))
	}
	written := s.put("/new", 4<<20)
	s.expectRestorable("/a", "/b")
	s.must(s.client.Undelete(t.Context(), "/a", hdfs.UndeleteOptions{}))
	s.expect("/a", newest)
	s.expect("/kept", kept)
	s.expect("/new", written)
}

func TestSteadyDeletionsDoNotPutOffAnEarlyPurge(t *testing.T) {
	s := startSmall(t)
	for _, path := range []string{"/oldest", "/newer"} {
		s.put(path, 4<<20)
		s.must(s.client.Remove(t.Context(), path))
	}
	churn := func() {
		s.must(s.write("/churn", 1, 1<<20))
		s.must(s.client.Remove(t.Context(), "/churn"))
		_, err := s.client.PurgeDeleted(t.Context(), "/churn")
		s.must(err)
	}
	for i := range 7 { // the last of these takes the disk below its watermark
		churn()
		s.put(fmt.Sprint("/kept/", i), 1<<20)
	}
	s.eventually("the oldest deleted file is purged", func() bool {
		churn()
		return len(s.blockFiles("*")) == 4+7
	})
	s.expectRestorable("/newer")
}

func TestFullDiskFailsTheWriteAndHarmsNothing(t *testing.T) {
	s := startSmall(t)
	kept := s.put("/kept", 10<<20+17)
	s.expectFull(s.write("/large", 20<<20, 1<<20))
	s.expect("/kept", kept)
	s.Stop()
	s.Up()
	s.expect("/kept", kept)
	s.must(s.client.Remove(t.Context(), "/large"))
	s.expect("/next", s.put("/next", 2<<20))
	s.expect("/kept", kept)
}

func TestBlockThatCannotFitPurgesNothing(t *testing.T) {
	s := startSmall(t)
	s.put("/f", 1<<20)
	s.must(s.client.Remove(t.Context(), "/f"))
	s.expectFull(s.write("/huge", 1, 1<<30))
	s.expectRestorable("/f")
}

func TestCleanUpGoesOnWhileTheMastersDiskIsFull(t *testing.T) {
	s := start(t, clustertest.Options{Workers: 1, Racks: 1, Settings: map[string]string{"howdah.undelete.retention": "1d"}})
	s.put("/f", 500_000)
	s.must(s.client.Remove(t.Context(), "/f"))
	s.Stop()
	s.Layout.Settings["dfs.namenode.resource.du.reserved"], s.Layout.Settings["howdah.undelete.retention"] = "1000t", "1s"
	s.Up()
	s.eventually("the replica is deleted", func() bool { return len(s.blockFiles("*")) == 0 })
	if err := s.client.MkdirAll(t.Context(), "/d", 0o755); err == nil || !strings.Contains(err.Error(), "nearly full") {
		t.Errorf("a change while the master's disk is full: %v", err)
	}
}
