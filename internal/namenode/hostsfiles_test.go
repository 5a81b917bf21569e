package namenode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/blocks/blockstest"
)

func TestCombinedHostsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hosts.json")
	settings, _ := conf.New(map[string]string{"dfs.hosts": path, "dfs.namenode.hosts.provider.classname": "org.apache.hadoop.hdfs.server.blockmanagement.CombinedHostFileManager"})
	read := func(text string) (*hostsFiles, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return readHostsFiles(t.Context(), settings)
	}
	files, err := read(`[{"hostName": "10.0.0.1", "upgradeDomain": "a"}, {"hostName": "10.0.0.2", "port": 1, "adminState": "DECOMMISSIONED"},
		{"hostName": "10.0.0.3", "adminState": "IN_MAINTENANCE", "maintenanceExpireTimeInMS": 5000}, {"hostName": "10.0.0.4", "port": 9}]`)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []blocks.Intent{{}, {Decommission: true, ByHostsFile: true}, {Maintain: true, Until: time.UnixMilli(5000), ByHostsFile: true}, {}} {
		if w := blockstest.NewWorker(uint32(i+1), "a").Record; files.intent(w) != want || files.allows(w) != (i < 3) {
			t.Errorf("worker %d: %+v; allowed: %v", i+1, files.intent(w), files.allows(w))
		}
	}
	for text, want := range map[string]string{"10.0.0.1": "not a JSON list", `[{"hostName": "10.0.0.1", "adminState": "GONE"}]`: `"GONE"`} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
