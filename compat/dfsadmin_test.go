//go:build compat

package compat

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
)

var apacheTools = map[string]string{
	"dfsadmin": "org.apache.hadoop.hdfs.tools.DFSAdmin",
	"debug":    "org.apache.hadoop.hdfs.tools.DebugAdmin",
	"getconf":  "org.apache.hadoop.hdfs.tools.GetConf",
}

// adminScript is run line by line by Apache's tool and then by ours, so each
// line can be repeated. Each has its exit code and a phrase of its output.
var adminScript = []struct {
	line   string
	code   int
	phrase string
}{
	{"dfsadmin -report", 0, "Live datanodes (3):"},
	{"dfsadmin -report -dead -decommissioning", 0, "Dead datanodes (0):"},
	{"dfsadmin -printTopology", 0, "In Service"},
	{"dfsadmin -safemode enter", 0, "Safe mode is ON"},
	{"dfsadmin -saveNamespace", 0, "Save namespace successful"},
	{"dfsadmin -safemode leave", 0, "Safe mode is OFF"},
	{"dfsadmin -setQuota 10 /d*", 0, ""},
	{"dfsadmin -setQuota 10 /missing", 255, ""},
	{"dfsadmin -setSpaceQuota 1g /dir", 0, ""},
	{"dfsadmin -clrQuota /dir", 0, ""},
	{"dfsadmin -clrSpaceQuota /dir", 0, ""},
	{"dfsadmin -allowSnapshot /dir", 0, "succeeded"},
	{"dfsadmin -disallowSnapshot /dir", 0, "succeeded"},
	{"dfsadmin -allowSnapshot /missing", 255, ""},
	{"dfsadmin -listOpenFiles", 0, "Open File Path"},
	{"dfsadmin -setBalancerBandwidth 10m", 0, "Balancer bandwidth is set to 10485760"},
	{"debug recoverLease -path /file", 0, "SUCCEEDED"},
	{"debug recoverLease -path /missing", 1, ""},
	{"getconf -confKey dfs.blocksize", 0, "134217728"},
	{"getconf -confKey nonesuch", 255, ""},
}

func TestAdminCommandsMatchApaches(t *testing.T) {
	t.Parallel()
	t.Run("on Howdah", func(t *testing.T) { runAdminScript(t, startHowdah(t)) })
	t.Run("on Apache", func(t *testing.T) { // which tests only the script
		long(t)
		runAdminScript(t, startApache(t, harness.ApacheOptions{}))
	})
}

func runAdminScript(t *testing.T, cluster *harness.Cluster) {
	output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "fs", "-mkdir", "/dir"))
	output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "fs", "-touchz", "/file"))
	for _, step := range adminScript {
		args := strings.Fields(step.line)
		theirs := runAdmin(t, java(t).Command(t.Context(), cluster.ConfDir, apacheTools[args[0]], args[1:]...))
		ours := runAdmin(t, howdah(t).Command(t.Context(), cluster.ConfDir, args...))
		if theirs.Code != step.code || !strings.Contains(theirs.Stdout, step.phrase) {
			t.Errorf("Apache's %s: %+v, want code %d and %q", step.line, theirs, step.code, step.phrase)
		}
		if diff := cmp.Diff(theirs, ours); diff != "" {
			t.Errorf("%s (-Apache's +ours):\n%s", step.line, diff)
		}
	}
}

type adminResult struct {
	Stdout string
	Errors []string
	Code   int
}

// unsteady matches what changes from one moment to the next, and names from DNS.
var unsteady = regexp.MustCompile(`(?m)^((Present Capacity|DFS Remaining|(Non )?DFS Used|Last contact|Xceivers)%?: ).*|(:\d+) \(.*\)`)

func runAdmin(t *testing.T, command *exec.Cmd) adminResult {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	result := adminResult{Stdout: unsteady.ReplaceAllString(stdout.String(), "$1$4"), Code: command.ProcessState.ExitCode()}
	if slices.Contains(command.Args, "-printTopology") { // Apache's order within a rack is a hash table's
		result.Stdout = strings.Join(slices.Sorted(strings.Lines(result.Stdout)), "")
	}
	for line := range strings.Lines(stderr.String()) {
		if !strings.Contains(line, "WARN") && !strings.HasPrefix(line, "SLF4J") && !strings.HasPrefix(line, "\t") && line != "\n" {
			result.Errors = append(result.Errors, line)
		}
	}
	return result
}
