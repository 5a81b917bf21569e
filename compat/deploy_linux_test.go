//go:build compat

package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

// One cluster goes through an operator's whole life: it serves, has its keys
// rotated, loses every master that it began with, and shuts a worker out.
func TestOperatingOnHosts(t *testing.T) {
	fleet := deployHowdah(t, harness.Plan{Masters: 3, Workers: 3, Racks: 2, SpareHosts: []string{"new1", "new2", "new3"}})
	ctx := t.Context()
	run := func(command *exec.Cmd) string {
		t.Helper()
		output, err := harness.Output(command)
		check(t, err)
		return output
	}
	refused := func(command *exec.Cmd, want string) {
		t.Helper()
		if _, err := harness.Output(command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a failure that says %q; got %v", want, err)
		}
	}
	local := filepath.Join(fleet.Dir, "words.txt")
	check(t, os.WriteFile(local, []byte(strings.Repeat("one two two\n", 1000)), 0o644))
	serves := func(name string) {
		t.Helper()
		run(fleet.Operator(ctx, "fs", "-put", local, "/"+name))
		run(fleet.Operator(ctx, "example", "wordcount", "/"+name, "/"+name+".out"))
		if counts := run(fleet.Operator(ctx, "fs", "-cat", "/"+name+".out/part-*")); !strings.Contains(counts, "two\t2000\n") {
			t.Errorf("%s: the job counted %q", name, counts)
		}
	}
	serves("first")
	refused(fleet.OnClient(ctx, "fs", "-ls", "/"), "TOKEN")
	refused(fleet.Workers[0].Howdah(ctx, "cluster", "invite", "master"), "only the operator")
	refused(fleet.Workers[0].Howdah(ctx, "haadmin", "-removeMaster", "master-2"), "is a worker")

	run(fleet.Operator(ctx, "cluster", "rotate"))
	serves("rotated")

	status, err := fleet.Status(ctx)
	check(t, err)
	for i, old := range fleet.Masters[:3] {
		fresh := fleet.NewNode("master", "new"+string(rune('1'+i)))
		check(t, fresh.Join(ctx))
		check(t, fleet.AwaitLive(ctx, fresh))
		run(fresh.Howdah(ctx, "cluster", "remove", status[old.IP].Name))
		old.Stop(syscall.SIGKILL)
	}
	serves("replaced")
	// For these the workers must ask a master, and none that they started with is left.
	run(fleet.Operator(ctx, "fs", "-appendToFile", local, "/replaced"))
	tokenFile := filepath.Join(fleet.Dir, "token")
	run(fleet.Operator(ctx, "token", "create", tokenFile))
	printToken := fleet.Operator(ctx, "token", "print")
	printToken.Env = append(printToken.Env, "HADOOP_TOKEN_FILE_LOCATION="+tokenFile)
	metrics := "http://" + fleet.Workers[0].IP + ":9864/metrics?delegation=" + strings.TrimSpace(run(printToken))
	run(fleet.Client.Command(exec.CommandContext(ctx, "curl", "-sSf", metrics)))

	gone := fleet.Workers[2]
	run(fleet.Operator(ctx, "cluster", "remove", status[gone.IP].Name))
	<-gone.Exited()
	refused(gone.Howdah(ctx, "worker", "--dir", gone.Dir), "has been removed from the cluster")
	refused(gone.Howdah(ctx, "fs", "-ls", "/"), "has been removed from the cluster")
	serves("shrunk")
}
