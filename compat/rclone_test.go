//go:build compat

package compat

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/auth"
)

func TestRclone(t *testing.T) {
	useRclone(t, startHowdah(t, smallBlocks), func(command *exec.Cmd) string { return output(t, command) })
}

// useRclone syncs a tree to a cluster, changes it, and fetches it back.
func useRclone(t *testing.T, cluster *harness.Cluster, run func(*exec.Cmd) string) {
	if _, err := exec.LookPath("rclone"); err != nil {
		t.Fatal("rclone is not on PATH; install it (the package is called rclone in apt, dnf, brew and conda-forge)")
	}
	rclone := func(args ...string) {
		command := exec.CommandContext(t.Context(), "rclone", append(args, "--config=", "--retries=1", "--low-level-retries=1")...)
		command.Env = append(os.Environ(), "RCLONE_HDFS_NAMENODE="+strings.TrimPrefix(cluster.URI, "hdfs://"), "RCLONE_HDFS_USERNAME="+auth.Self())
		run(command)
	}
	up, down := t.TempDir(), t.TempDir()
	tree := map[string][]byte{"empty": {}, "large": make([]byte, 3<<20+1), "names/c++ 100% #1? k=é 数据": []byte("name")}
	_, _ = rand.NewChaCha8([32]byte{}).Read(tree["large"])
	for i := range 200 {
		tree[fmt.Sprint("small/", i)] = bytes.Repeat([]byte{'x'}, i)
	}
	save := func(name string, data []byte) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(up, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(up, name), data, 0o644))
	}
	save("gone", []byte("soon"))
	save("large", []byte("to be replaced"))
	rclone("sync", up, ":hdfs:/new")
	check(t, os.Remove(filepath.Join(up, "gone")))
	for name, data := range tree {
		save(name, data)
	}
	rclone("sync", up, ":hdfs:/new")
	rclone("moveto", ":hdfs:/new", ":hdfs:/rclone")
	rclone("copy", ":hdfs:/rclone", down)

	stored, err := fs.Sub(files(t, cluster), "rclone")
	check(t, err)
	for where, copied := range map[string]fs.FS{"stored": stored, "fetched": os.DirFS(down)} {
		for name, want := range tree {
			if got, err := fs.ReadFile(copied, name); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s, as %s, has %d bytes (%v), not the %d written", name, where, len(got), err, len(want))
			}
		}
		if _, err := fs.Stat(copied, "gone"); err == nil {
			t.Errorf("a deleted file is still %s", where)
		}
	}
	if open := output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "dfsadmin", "-listOpenFiles")); strings.Contains(open, "/rclone") {
		t.Errorf("files were left open:\n%s", open)
	}
}
