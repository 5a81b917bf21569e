//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestApachesDFSAdminDecommissionsByTheExcludeFile(t *testing.T) {
	const leaving, resting = "127.0.0.2", "127.0.0.3"
	excluded := filepath.Join(t.TempDir(), "excluded")
	check(t, os.WriteFile(excluded, nil, 0o644))
	cluster := startHowdah(t, "--masters", "3", "--workers", "4", "-D", "dfs.hosts.exclude="+excluded)
	ours := func(args ...string) adminResult {
		return runAdmin(t, howdah(t).Command(t.Context(), cluster.ConfDir, args...))
	}
	both := func(line, phrase string) {
		t.Helper()
		theirs := runAdmin(t, java(t).Command(t.Context(), cluster.ConfDir, apacheTools["dfsadmin"], strings.Fields(line)...))
		if diff := cmp.Diff(theirs, ours(strings.Fields("dfsadmin "+line)...)); diff != "" || theirs.Code != 0 || !strings.Contains(theirs.Stdout, phrase) {
			t.Fatalf("dfsadmin %s: %+v, want %q (-Apache's +ours):\n%s", line, theirs, phrase, diff)
		}
	}
	check(t, os.WriteFile(excluded, []byte(leaving+"\n"), 0o644))
	output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "fs", "-put", excluded, "/f"))
	both("-refreshNodes", "Refresh nodes successful for ")
	if topology := ours("dfsadmin", "-printTopology").Stdout; !strings.Contains(topology, " Decommission") {
		t.Fatal(topology)
	}
	output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "decommission", "--wait", leaving))
	output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "maintenance", "--wait", resting))
	both("-printTopology", " Decommissioned\n")
	both("-report -inmaintenance", "Decommission Status : In maintenance\n")
	if report := ours("fsck", "/"); report.Code != 0 || !strings.Contains(report.Stdout, "Under-replicated blocks:\t0 ") {
		t.Errorf("%+v", report)
	}
}
