//go:build compat

package compat

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
)

func TestJavaFlushesAndAppendsToApachesChecksums(t *testing.T) {
	t.Parallel()
	checksums := func(cluster *harness.Cluster) string {
		return output(t, java(t).Command(t.Context(), cluster.ConfDir, "Pipelines", "streams"))
	}
	got := checksums(startHowdah(t))
	want := checksums(startApache(t, harness.ApacheOptions{Settings: map[string]string{"dfs.heartbeat.interval": "1"}}))
	if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(got, "COMPOSITE-CRC32C") {
		t.Errorf("file checksums (-Apache +Howdah):\n%s", diff)
	}
}

func TestJavaWritesOnAsWorkersAreKilled(t *testing.T) {
	cluster := startHowdah(t, "--workers", "5")
	writer := java(t).Command(t.Context(), cluster.ConfDir, "Pipelines", "faults")
	var log strings.Builder
	writer.Stderr = &log
	done, err := writer.StdinPipe()
	check(t, err)
	requests, err := writer.StdoutPipe()
	check(t, err)
	check(t, writer.Start())
	for lines := bufio.NewScanner(requests); lines.Scan(); fmt.Fprintln(done) {
		if id, ok := strings.CutPrefix(lines.Text(), "kill "); ok {
			killWorker(t, cluster, id)
		} else {
			output(t, howdah(t).Control(t.Context(), cluster, "up", "--detach"))
		}
	}
	if err := writer.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
}

// killWorker kills the worker whose disks carry an id.
func killWorker(t *testing.T, cluster *harness.Cluster, id string) {
	t.Helper()
	var status struct {
		Nodes []struct {
			PID int
			Dir string
		}
	}
	check(t, json.Unmarshal([]byte(output(t, howdah(t).Control(t.Context(), cluster, "status", "--json"))), &status))
	for _, node := range status.Nodes {
		if identity, _ := os.ReadFile(filepath.Join(node.Dir, "data", "identity.json")); node.PID > 0 && strings.Contains(string(identity), id) {
			check(t, syscall.Kill(node.PID, syscall.SIGKILL))
			return
		}
	}
	t.Fatalf("no running worker has the id %s", id)
}
