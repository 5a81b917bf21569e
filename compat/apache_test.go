//go:build compat

package compat

import (
	"context"
	"os/exec"
	"sync"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

var installJava = sync.OnceValues(func() (*harness.Java, error) {
	return harness.InstallJava(context.Background(), "compat/java")
})

// java returns Apache's classes together with the programs in java/.
func java(t *testing.T) *harness.Java {
	t.Helper()
	java, err := installJava()
	check(t, err)
	return java
}

// startApache starts an Apache Hadoop cluster for the length of a test.
func startApache(t *testing.T, options harness.ApacheOptions) *harness.Cluster {
	t.Helper()
	cluster, err := harness.StartApache(t.Context(), java(t), options)
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Stop()) })
	return cluster
}

// fsShell runs Apache's "hdfs dfs" against a cluster.
func fsShell(t *testing.T, cluster *harness.Cluster, args ...string) *exec.Cmd {
	t.Helper()
	return java(t).Command(t.Context(), cluster.ConfDir, harness.FsShell, args...)
}

// output runs a command that must succeed.
func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	stdout, err := harness.Output(command)
	check(t, err)
	return stdout
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
