//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
)

// expectCase runs one of java/Cases.java with none of the cluster's client settings.
func expectCase(t *testing.T, cluster *harness.Cluster, name, want string) {
	t.Helper()
	got := output(t, java(t).Command(t.Context(), t.TempDir(), "Cases", cluster.URI, name))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func TestDefaultJavaClientAppendsOnOneOrTwoWorkers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	line := filepath.Join(dir, "line")
	check(t, os.WriteFile(line, []byte("line\n"), 0o644))
	check(t, os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte("<configuration/>"), 0o644))
	for _, workers := range []string{"1", "2"} {
		cluster := startHowdah(t, "--workers", workers)
		for _, command := range []string{"-put", "-appendToFile", "-appendToFile"} {
			output(t, java(t).Command(t.Context(), dir, harness.FsShell, command, line, cluster.URI+"/log"))
		}
		if got := output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "fs", "-cat", "/log")); got != "line\nline\nline\n" {
			t.Errorf("on %s workers the file holds %q", workers, got)
		}
		if open := output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "dfsadmin", "-listOpenFiles")); strings.Contains(open, "/log") {
			t.Errorf("on %s workers the file is still open:\n%s", workers, open)
		}
	}
}

func TestSyncedBytesOutliveTheWriterAndEveryServer(t *testing.T) {
	cluster := startHowdah(t)
	expectCase(t, cluster, "hsyncAndDie", "")
	for _, pid := range cluster.PIDs {
		check(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	output(t, howdah(t).Control(t.Context(), cluster, "down")) // waits until they are gone
	output(t, howdah(t).Control(t.Context(), cluster, "up", "--detach"))
	expectCase(t, cluster, "recover", "abc open\nabcd closed\n")
}

func TestEveryCloseSucceedsAtTheFirstTry(t *testing.T) {
	t.Parallel()
	expectCase(t, startHowdah(t), "closeOnce", "200 closed and whole\n")
}

func TestAbsentFeaturesSaySoAndRefuseChanges(t *testing.T) {
	expectCase(t, startHowdah(t), "absent", `storage policy: HOT of 1
cache: false false
encryption: null false false
erasure coding: null [] {} false
java.lang.UnsupportedOperationException: Howdah does not support storage policies
java.lang.UnsupportedOperationException: Howdah does not support cache pools
java.lang.UnsupportedOperationException: Howdah does not support encryption zones
java.lang.UnsupportedOperationException: Howdah does not support erasure coding
files made: 0
`)
}
