//go:build compat

package compat

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
)

var hostLogs = flag.String("hosts.logs", "", "a folder in which to keep the logs of a test on test hosts")

// deployHowdah starts a cluster on test hosts for the length of a test, or skips the test.
func deployHowdah(t *testing.T, plan harness.Plan) *harness.Fleet {
	t.Helper()
	return deploy(t, howdah(t), plan)
}

func deploy(t *testing.T, program harness.Howdah, plan harness.Plan) *harness.Fleet {
	t.Helper()
	fleet, err := program.Deploy(t.Context(), plan)
	if errors.Is(err, harness.ErrNoHosts) {
		t.Skip(err)
	}
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(fleet.LogTails())
		}
		defer func() { check(t, fleet.Close()) }()
		keepLogs(t, fleet)
	})
	return fleet
}

func keepLogs(t *testing.T, fleet *harness.Fleet) {
	if *hostLogs == "" {
		return
	}
	logs, _ := filepath.Glob(filepath.Join(fleet.Dir, "*.log"))
	check(t, os.MkdirAll(*hostLogs, 0o700))
	output(t, exec.Command("cp", append(logs, *hostLogs)...))
}

// awaitHealthy waits until fsck finds every block whole and fully replicated, across racks.
func awaitHealthy(t *testing.T, fleet *harness.Fleet) error {
	const patience = 3 * time.Minute
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		text, err := harness.Output(fleet.Operator(t.Context(), "fsck", "/"))
		words := strings.Join(strings.Fields(text), " ")
		lacks := func(line string) bool { return !strings.Contains(words, line) }
		if err == nil && !slices.ContainsFunc([]string{"is HEALTHY", "Under-replicated blocks: 0 ", "Mis-replicated blocks: 0 ", "Corrupt blocks: 0 "}, lacks) {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v fsck still says: %v\n%s", patience, err, text) //nolint:errorlint // it may be nil
		}
	}
}
