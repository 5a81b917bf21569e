//go:build compat

package compat

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
)

func killLeader(t *testing.T, cluster *harness.Cluster) {
	t.Helper()
	_, err := howdah(t).SignalLeader(t.Context(), cluster, syscall.SIGKILL)
	check(t, err)
}

func TestJavaClientsFailOver(t *testing.T) {
	cluster := startHowdah(t, "--masters", "3")
	client := java(t).Command(t.Context(), cluster.ConfDir, "Failover")
	var stderr strings.Builder
	client.Stderr = &stderr
	rounds, err := client.StdinPipe()
	check(t, err)
	stdout, err := client.StdoutPipe()
	check(t, err)
	check(t, client.Start())
	done := bufio.NewScanner(stdout)
	for i, round := range []string{"a", "b", "c"} {
		if i > 0 {
			output(t, howdah(t).Control(t.Context(), cluster, "up", "--detach"))
			killLeader(t, cluster)
		}
		if fmt.Fprintln(rounds, round); !done.Scan() {
			t.Fatalf("round %s: %v\n%s", round, client.Wait(), &stderr)
		}
	}
	check(t, rounds.Close())
	if err := client.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	for name, want := range map[string]string{"open": "abc", "a": "a", "b": "b", "c": "c"} {
		if got := output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "fs", "-cat", "/"+name)); got != want {
			t.Errorf("/%s holds %q, want %q", name, got, want)
		}
	}

	output(t, howdah(t).Control(t.Context(), cluster, "up", "--detach"))
	haadmin := func(args ...string) string {
		return output(t, java(t).Command(t.Context(), cluster.ConfDir, "org.apache.hadoop.hdfs.tools.DFSHAAdmin", args...))
	}
	haadmin("-transitionToActive", "--forceactive", "master-2")
	states := strings.Fields(haadmin("-getAllServiceState"))
	if len(states) != 6 || states[1] != "standby" || states[3] != "active" || states[5] != "standby" {
		t.Errorf("Apache's haadmin gives the states %q", states)
	}
}

func TestSparkJobSpansAFailover(t *testing.T) {
	long(t)
	cluster, goOn := startHowdah(t, "--masters", "3"), filepath.Join(t.TempDir(), "go-on")
	spark := python(t, "span_failover.py", "/numbers", goOn)
	spark.Env = append(spark.Env, "HADOOP_CONF_DIR="+cluster.ConfDir)
	ended := make(chan error, 1)
	go func() { _, err := harness.Output(spark); ended <- err }()
	for _, err := os.Stat(goOn + ".asked"); err != nil; _, err = os.Stat(goOn + ".asked") {
		select {
		case err := <-ended:
			t.Fatalf("the job ended before the failover: %v", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
	killLeader(t, cluster)
	check(t, os.WriteFile(goOn, nil, 0o600))
	check(t, <-ended)
	output(t, howdah(t).Command(t.Context(), cluster.ConfDir, "fs", "-stat", "/numbers/_SUCCESS"))
}
