//go:build compat

package compat

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
)

// TestClientOnApache covers what the shell does not reach: flushes, leases and failing DataNodes.
func TestClientOnApache(t *testing.T) {
	cluster := startApache(t, harness.ApacheOptions{Settings: map[string]string{
		"dfs.heartbeat.interval": "1s",
		// Beside the last reports of dead DataNodes, the one that is left can seem too busy to be given a block.
		"dfs.namenode.redundancy.considerLoad": "false",
	}})
	client, ctx, data := newClient(t, cluster), t.Context(), seededBytes(20<<20)
	write := func(w io.Writer, p []byte) {
		t.Helper()
		_, err := w.Write(p)
		check(t, err)
	}
	holds := func(name string, want []byte) {
		t.Helper()
		if got, err := fs.ReadFile(client.FS(ctx), name[1:]); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s: read %d bytes, %v; they are not the %d written", name, len(got), err, len(want))
		}
	}

	t.Log("flushed bytes are visible, and survive the loss of their writer")
	log, err := newClient(t, cluster).Create(ctx, "/d/log", hdfs.CreateOptions{})
	check(t, err)
	for _, end := range [][2]int{{0, 700}, {700, 800}} {
		write(log, data[end[0]:end[1]])
		check(t, log.Sync())
		holds("/d/log", data[:end[1]])
	}
	closed, err := client.RecoverLease(ctx, "/d/log")
	for ; err == nil && !closed; closed, err = client.IsClosed(ctx, "/d/log") {
		time.Sleep(100 * time.Millisecond)
	}
	check(t, err)
	if err := log.Close(); err == nil {
		t.Error("a writer closed a file whose lease it had lost")
	}
	holds("/d/log", data[:800])
	tree, err := fs.Sub(client.FS(ctx), "d")
	check(t, err)
	check(t, fstest.TestFS(tree, "log"))

	t.Log("snapshots compare; undelete is refused plainly")
	check(t, client.AllowSnapshots(ctx, "/d"))
	_, err = client.CreateSnapshot(ctx, "/d", "before")
	check(t, err)
	check(t, client.Rename(ctx, "/d/log", "/d/old", hdfs.RenameOptions{}))
	changes, err := client.SnapshotDiff(ctx, "/d", "before", "")
	if want := []hdfs.Change{{Kind: hdfs.Modified}, {Kind: hdfs.Renamed, Path: "log", NewPath: "old"}}; err != nil || !slices.Equal(changes, want) {
		t.Errorf("the diff is %v, %v; want %v", changes, err, want)
	}
	if err := client.Undelete(ctx, "/d/log", hdfs.UndeleteOptions{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Undelete gave %v", err)
	}

	t.Log("writes go on as DataNodes die; with two replicas, a spare steps in")
	var writers []*hdfs.Writer
	names := []string{"/three", "/two-a", "/two-b", "/two-c"}
	for i, name := range names {
		w, err := client.Create(ctx, name, hdfs.CreateOptions{BlockSize: 8 << 20, Replication: max(2, 3-i)})
		check(t, err)
		write(w, data[:1<<20+100])
		check(t, w.Flush())
		writers = append(writers, w)
	}
	for i, end := range [][2]int{{1<<20 + 100, 3 << 20}, {3 << 20, len(data)}} {
		check(t, syscall.Kill(cluster.PIDs[1+i], syscall.SIGKILL))
		for _, w := range writers {
			write(w, data[end[0]:end[1]])
			check(t, w.Flush())
		}
	}
	for i, w := range writers {
		check(t, w.Close())
		holds(names[i], data)
	}
	more, err := client.Append(ctx, "/d/old", hdfs.AppendOptions{})
	check(t, err)
	write(more, data[800:900])
	check(t, more.Close())
	holds("/d/old", data[:900])
}
