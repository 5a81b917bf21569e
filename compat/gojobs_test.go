//go:build compat

package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func TestGoJobsRunOnApache(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	// Apache limits containers' address space unless told not to.
	cluster := startApache(t, harness.ApacheOptions{YARN: true, Settings: map[string]string{"yarn.nodemanager.vmem-check-enabled": "true"}})
	output(t, exec.CommandContext(ctx, "go", "build", "-o", dir, "../examples/item-revenue", "../examples/wordcount"))
	orders, words := filepath.Join(dir, "orders.csv"), filepath.Join(dir, "words.txt")
	check(t, os.WriteFile(orders, []byte("order_id,item,amount\n"+strings.Repeat("1,tea,15\n2,pie,45\n3,tea,15\n", 100_000)), 0o600))
	check(t, os.WriteFile(words, []byte(strings.Repeat("to be or\nnot to be\n", 100_000)), 0o600))
	output(t, howdah(t).Command(ctx, cluster.ConfDir, "fs", "-put", orders, words, "/"))
	settings, err := conf.LoadDir(cluster.ConfDir, nil)
	check(t, err)
	applications := client.New(client.Config{Conf: settings})
	defer applications.Close()

	for _, c := range []struct{ program, input, want string }{
		{"item-revenue", "/orders.csv", "pie\t100000\t4500000\ntea\t200000\t3000000\n"},
		{"wordcount", "/words.txt", "be\t200000\nnot\t100000\nor\t100000\nto\t200000\n"},
	} {
		for _, detach := range []bool{false, true} {
			out := fmt.Sprintf("/%s-%v", c.program, detach)
			job := harness.Howdah(filepath.Join(dir, c.program))
			printed := output(t, job.Command(ctx, cluster.ConfDir, fmt.Sprint("--detach=", detach), c.input, out))
			if detach {
				id, err := yarn.ParseApplicationID(strings.TrimSpace(printed))
				check(t, err)
				top := output(t, howdah(t).Command(ctx, cluster.ConfDir, "top"))
				report, err := applications.Application(ctx, id)
				if check(t, err); !strings.Contains(top, "\ndefault ") || !strings.Contains(top, id.String()) && !report.Ended() {
					t.Errorf("top shows:\n%s", top)
				}
				for ; !report.Ended(); time.Sleep(200 * time.Millisecond) {
					report, err = applications.Application(ctx, id)
					check(t, err)
				}
				if report.Result != client.ResultSucceeded || report.Unmanaged {
					t.Fatalf("%s ended as %+v", out, report)
				}
			}
			parts := output(t, howdah(t).Command(ctx, cluster.ConfDir, "fs", "-cat", out+"/part-*"))
			if got := strings.Join(slices.Sorted(strings.Lines(parts)), ""); got != c.want {
				t.Errorf("%s holds %q, want %q", out, got, c.want)
			}
		}
	}
	ran, err := applications.Applications(ctx, client.Filter{Types: []string{"HOWDAH"}})
	if check(t, err); len(ran) != 4 {
		t.Errorf("Apache's YARN ran %d of the 4 jobs", len(ran))
	}
}
