//go:build unix

package storage_test

import (
	"testing"

	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/storagetest"
)

func TestHDFS(t *testing.T) {
	cluster := clustertest.Start(t, clustertest.Options{Workers: 1})
	store := storage.New(storage.Config{Conf: cluster.Conf})
	defer store.Close()
	root := conf.DefaultFS.Get(cluster.Conf)
	storagetest.Run(t, store, root)

	for text, want := range map[string]string{"/a": root + "/a", "hdfs:///a": root + "/a", cluster.FS + "/a": cluster.FS + "/a", "file:/a": "file:///a"} {
		if _, got, err := store.Resolve(text); got.String() != want || err != nil {
			t.Errorf("%s resolves to %s, %v; want %s", text, got, err, want)
		}
	}
}
