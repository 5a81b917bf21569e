//go:build compat

package compat

import (
	"strings"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

func TestApacheServesAndLeavesNoDaemon(t *testing.T) {
	long(t)
	var pids []int
	t.Run("serve", func(t *testing.T) {
		cluster := startApache(t, harness.ApacheOptions{})
		pids = cluster.PIDs
		put := fsShell(t, cluster, "-put", "-", "/greeting")
		put.Stdin = strings.NewReader("hello")
		output(t, put)
		if got := output(t, fsShell(t, cluster, "-cat", "/greeting")); got != "hello" {
			t.Errorf("read %q back, want hello", got)
		}
	})
	for _, pid := range pids {
		if syscall.Kill(pid, 0) == nil {
			t.Errorf("daemon %d outlived its test", pid)
		}
	}
}
