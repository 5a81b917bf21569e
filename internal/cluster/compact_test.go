package cluster_test

import (
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/hdfs"
)

// The released masters would pass over the command, and so part ways with the others.
func TestFilesAreNotSwappedBeforeTheUpgrade(t *testing.T) {
	c := startStored(t)
	c.must(c.client.CanReplaceFiles(t.Context()))
	c.restore("testdata/format-2.zip")
	for _, err := range []error{c.client.CanReplaceFiles(t.Context()), c.client.ReplaceFiles(t.Context(), "/d", nil, hdfs.Pin{Name: "large"}, "new")} {
		if err == nil || !strings.Contains(err.Error(), "haadmin -upgrade") {
			t.Errorf("got %v, want to be told to upgrade", err)
		}
	}
}
