package cluster_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
)

// testdata holds a small cluster as each released format stored it. Never
// replace one; when a format changes, add the next with -store.
var storeAs = flag.String("store", "", "store today's formats as this file in testdata")

var (
	storedFolders = []string{"master-1/state", "worker-1/data"}
	storedLarge   = bytes.Repeat([]byte("a block of its own, and then a second\n"), 40_000)
)

type storedCluster struct {
	*clustertest.Cluster
	client *hdfs.Client
	must   func(error)
}

func startStored(t *testing.T) storedCluster {
	c := storedCluster{must: func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}}
	c.Cluster = clustertest.Start(t, clustertest.Options{Workers: 1, Racks: 1, Settings: map[string]string{"howdah.undelete.retention": "36500d"}})
	var err error
	c.client, err = hdfs.New(hdfs.Config{Settings: c.Conf.All()})
	c.must(err)
	t.Cleanup(func() { c.client.Close() })
	return c
}

func (c storedCluster) folder(name string) string {
	return filepath.Join(filepath.Dir(c.ConfDir), name)
}

// restore starts the cluster again on the folders of an archive.
func (c storedCluster) restore(path string) {
	c.Stop()
	archive, err := zip.OpenReader(path)
	c.must(err)
	defer archive.Close()
	for _, name := range storedFolders {
		stored, err := fs.Sub(archive, name)
		c.must(errors.Join(err, os.RemoveAll(c.folder(name)), os.CopyFS(c.folder(name), stored)))
	}
	c.Up()
}

func storeCluster(t *testing.T, path string) {
	c, ctx := startStored(t), t.Context()
	write := func(name string, data []byte) *hdfs.Writer {
		w, err := c.client.Create(ctx, name, hdfs.CreateOptions{BlockSize: 1 << 20, Overwrite: true})
		c.must(err)
		_, err = w.Write(data)
		c.must(err)
		return w
	}
	c.must(write("/d/large", storedLarge).Close())
	c.must(write("/d/é", []byte("before")).Close())
	acl, err := hdfs.ParseACL("user:bob:r--", true)
	c.must(errors.Join(err, c.client.ModifyACL(ctx, "/d/large", acl), c.client.SetXAttr(ctx, "/d/large", "user.a", []byte("b"))))
	c.must(c.client.AllowSnapshots(ctx, "/d"))
	_, err = c.client.CreateSnapshot(ctx, "/d", "s")
	c.must(err)
	c.must(write("/d/é", []byte("after")).Close())
	c.Stop() // the above is now in the store, and the rest only in the log
	c.Up()
	c.must(write("/gone", []byte("deleted")).Close())
	c.must(c.client.Remove(ctx, "/gone"))
	c.must(write("/open", []byte("synced")).Sync())

	copied := t.TempDir()
	for _, name := range storedFolders {
		c.must(os.CopyFS(filepath.Join(copied, name), os.DirFS(c.folder(name))))
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	c.must(errors.Join(w.AddFS(os.DirFS(copied)), w.Close(), os.WriteFile(path, archive.Bytes(), 0o644)))
}

func TestReleasedDataOpens(t *testing.T) {
	if *storeAs != "" {
		storeCluster(t, filepath.Join("testdata", *storeAs))
	}
	archives, _ := filepath.Glob("testdata/*.zip")
	if len(archives) == 0 {
		t.Fatal("no stored cluster in testdata")
	}
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			c, ctx := startStored(t), t.Context()
			c.restore(path)
			c.must(c.client.Undelete(ctx, "/gone", hdfs.UndeleteOptions{}))
			for name, want := range map[string]string{
				"d/large": string(storedLarge), "d/é": "after", "d/.snapshot/s/é": "before", "gone": "deleted", "open": "synced",
			} {
				if got, err := fs.ReadFile(c.client.FS(ctx), name); err != nil || string(got) != want {
					t.Errorf("%s has %.20q: %v", name, got, err)
				}
			}
			acl, err := c.client.ACL(ctx, "/d/large")
			c.must(err)
			xattrs, err := c.client.XAttrs(ctx, "/d/large")
			if err != nil || string(xattrs["user.a"]) != "b" || len(acl) < 2 || !strings.Contains(acl[1].String(), "bob:r--") {
				t.Errorf("the attributes are %v and %q: %v", acl, xattrs, err)
			}
		})
	}
}
