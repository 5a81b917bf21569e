//go:build compat

package compat

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

func TestEcosystemHBase(t *testing.T) {
	long(t)
	cluster := startHowdah(t)
	hbase, err := harness.StartHBase(t.Context(), cluster, strings.Fields(harness.BriefOptions)...)
	check(t, err)
	t.Cleanup(func() { check(t, hbase.Stop()) })
	ask := func(command string) int {
		t.Helper()
		n, err := hbase.Ask(command)
		check(t, err)
		t.Logf("%s: %d", command, n)
		return n
	}
	expect := func(command string, want int) {
		t.Helper()
		if got := ask(command); got != want {
			t.Fatalf("%s: got %d, want %d", command, got, want)
		}
	}
	onHDFS := func(pattern string) int {
		names, err := fs.Glob(files(t, cluster), pattern)
		check(t, err)
		return len(names)
	}
	const storeFiles = "hbase/data/default/rows/*/f/*"

	log, err := hbase.AddRegionServer("asyncfs")
	check(t, err)
	expect("create", 2)
	expect("write SYNC_WAL 1000", 1000)
	expect("scan", 1000)
	expect("flush", 2)
	expect("write FSYNC_WAL 1000", 2000)
	expect("flush", 4)
	if logs, stores := onHDFS("hbase/WALs/*/*"), onHDFS(storeFiles); logs == 0 || stores != 4 {
		t.Errorf("HDFS has %d write-ahead logs and %d store files; want some, and 4", logs, stores)
	}
	expect("compact", 2)
	expect("scan", 2000)

	// HBase has two writers of its log: its own, which sends to each worker, and Hadoop's pipeline. The
	// only region server is killed with each. Its rows since the flush are then nowhere but in that log.
	for _, kill := range []struct{ writer, durability, next string }{
		{"AsyncFSWALProvider", "SYNC_WAL", "filesystem"},
		{"FSHLogProvider", "FSYNC_WAL", "asyncfs"},
	} {
		ask("start " + kill.durability)
		ask("await 1000")
		check(t, hbase.KillRegionServer())
		said, err := os.ReadFile(log)
		check(t, err)
		expectText(t, string(said), "WALProvider of type class org.apache.hadoop.hbase.wal."+kill.writer)
		log, err = hbase.AddRegionServer(kill.next)
		check(t, err)
		ask("await 1000")
		expect("scan", ask("stop"))
	}

	// It also writes on when a worker that holds its log is killed.
	ask("start SYNC_WAL")
	ask("await 500")
	check(t, syscall.Kill(cluster.PIDs[len(cluster.PIDs)-1], syscall.SIGKILL))
	ask("await 1000")
	rows := ask("stop")
	ask("flush")
	expect("compact", 2)
	expect("scan", rows)
}
