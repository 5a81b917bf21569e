//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func TestAppWhy(t *testing.T) {
	sh := newCluster(t, "--workers", "1", "-D", conf.NodeCores.Name+"=2")
	cluster := client.New(client.Config{Conf: sh.conf()})
	defer cluster.Close()
	submit := func(script string) string {
		id, err := cluster.Submit(t.Context(), client.Submission{Name: "report"}, yarn.Resource{MemoryMB: 64, Cores: 1}, client.Launch{Args: []string{"sh", "-c", script}})
		if err != nil {
			t.Fatal(err)
		}
		return id.String()
	}
	first, second := submit("sleep 600"), submit("seq 100; echo no such table >&2; exit 3")
	sh.contains(sh.ok("app", "why", second), "(report, in root.default) has not started", "other applications' masters hold 64 MB and 1 core")
	sh.ok("app", "-kill", first)
	sh.contains(sh.ok("app", "why", first), "was killed after")
	sh.eventually("it has failed, and its log is found", func() bool {
		why := sh.ok("app", "why", second)
		return strings.Contains(why, "in attempt 2") && strings.Contains(why, "stdout")
	})
	sh.contains(sh.ok("app", "why", second), "with the exit status 3", "no such table", "    99\n    100\n", "howdah logs -applicationId "+second)

	file := filepath.Join(t.TempDir(), "queues.xml")
	if err := os.WriteFile(file, conf.MarshalSite(map[string]string{"yarn.scheduler.capacity.root.default.priority": "1"}), 0o644); err != nil {
		t.Fatal(err)
	}
	sh.fails([]string{"queue", "-check", file}, "queue root.default\nunsupported yarn.scheduler.capacity.root.default.priority")
}
