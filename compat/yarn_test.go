//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func TestJavaYARNClients(t *testing.T) {
	cluster := startHowdah(t)
	got := output(t, java(t).Command(t.Context(), cluster.ConfDir, "YarnFramework", "client", "/staging"))
	want := `nodes 3 of 3
managed FINISHED SUCCEEDED: secret swordfish, RUNNING, [3, -105, -100], $HOME world:x
killed KILLED
refused InvalidResourceRequestException
refused ApplicationNotFoundException
unmanaged FINISHED SUCCEEDED: in the client, RUNNING, [3, -105, -100], $HOME world:x
finished 2
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestGoMasterOnApacheYARN(t *testing.T) {
	long(t)
	ctx, dir := t.Context(), t.TempDir()
	settings, err := conf.LoadDir(startApache(t, harness.ApacheOptions{YARN: true}).ConfDir, nil)
	check(t, err)
	c := client.New(client.Config{Conf: settings})
	defer c.Close()
	nodes, err := c.Nodes(ctx)
	check(t, err)
	master, err := c.StartUnmanaged(ctx, client.Submission{Name: "go", Type: "compat"})
	check(t, err)
	defer master.Close()

	script := filepath.Join(dir, "task")
	check(t, os.WriteFile(script, []byte(`printf '[%s]' "$@" "$VALUE" >`+dir+`/$CONTAINER_ID; echo oops >&2; exit 3`), 0o700))
	info, err := os.Stat(script)
	check(t, err)
	awkward := []string{"a b", "$HOME", `q"x`, "it's", "`id`", `\`, "{{PWD}}", "<LOG_DIR>"}
	launch := client.Launch{
		Args:  append([]string{"/bin/sh", "task"}, awkward...),
		Env:   map[string]string{"VALUE": strings.Join(awkward, "")},
		Files: map[string]client.File{"task": {Scheme: "file", Path: script, Size: info.Size(), ModTime: info.ModTime()}},
	}
	size := yarn.Resource{MemoryMB: 256, Cores: 1}
	wanted := master.Request(client.Request{Count: 2, Size: size, Hosts: []string{nodes[0].ID.Host}, Racks: []string{nodes[0].Rack}})
	master.Request(client.Request{Count: 1, Size: size})

	statuses := map[int]int{}
	for ended := 0; ended < 3; {
		update, open := <-master.Updates()
		if !open {
			t.Fatal(master.Err())
		}
		for _, container := range update.Granted {
			if container.Request == wanted {
				check(t, master.Start(ctx, container, launch))
			} else {
				master.Release(container.ID)
			}
		}
		for _, end := range update.Completed {
			ended++
			if statuses[end.ExitStatus]++; end.ExitStatus == yarn.ExitAborted {
				continue
			}
			got, _ := os.ReadFile(filepath.Join(dir, end.ID.String()))
			if want := "[" + strings.Join(awkward, "][") + "][" + launch.Env["VALUE"] + "]"; string(got) != want || !strings.Contains(end.Diagnostics, "oops") {
				t.Errorf("it wrote %s, want %s; diagnostics: %s", got, want, end.Diagnostics)
			}
		}
	}
	if diff := cmp.Diff(map[int]int{3: 2, yarn.ExitAborted: 1}, statuses); diff != "" {
		t.Errorf("exit statuses (-want +got):\n%s", diff)
	}
	check(t, master.Finish(ctx, client.ResultSucceeded, ""))

	doomed, err := c.StartUnmanaged(ctx, client.Submission{Type: "compat"})
	check(t, err)
	defer doomed.Close()
	check(t, c.Kill(ctx, doomed.ID(), ""))
	t.Logf("the killed master heard: %v", doomed.Err())
	apps, err := c.Applications(ctx, client.Filter{Types: []string{"compat"}})
	check(t, err)
	if len(apps) != 2 || apps[0].Result != client.ResultSucceeded || apps[1].State != client.Killed {
		t.Errorf("listed %+v", apps)
	}
}
