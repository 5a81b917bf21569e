//go:build unix

package yarn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func TestArgumentsAndValuesStayText(t *testing.T) {
	c := startCluster(t, 1)
	d := c.drive()
	awkward := []string{"", "a b", "$HOME", `q"x`, "it's", "`id`", "$(id)", `\`, `\\n`, "{{PWD}}", "{{{", "<LOG_DIR>", "<CPS>", "*", "é\n!x", "; exit 9 #"}
	launch := c.shell(`printf '[%s]' "$@" "$VALUE" >$OUT/got`)
	launch.Args = append(append(launch.Args, "bash"), awkward...)
	launch.Env["VALUE"] = strings.Join(awkward, "")
	d.succeed(launch)
	if got, want := c.read("got"), "["+strings.Join(awkward, "][")+"]["+launch.Env["VALUE"]+"]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestContainerSurroundings(t *testing.T) {
	t.Setenv("WORKER_SECRET", "x")
	c := startCluster(t, 1)
	d := c.drive()
	launch := c.shell(`set -e; cp $HADOOP_TOKEN_FILE_LOCATION $OUT/tokens; test -d tmp; test $PWD = $LOCAL_DIRS/$CONTAINER_ID
		mkdir -p locked/in; chmod 0 locked; echo -n $PWD >$OUT/pwd; echo $CONTAINER_ID $NM_HOST:$NM_PORT $WORKER_SECRET`)
	launch.Env["CONTAINER_ID"] = "forged"
	launch.Credentials = &token.Credentials{}
	launch.Credentials.AddSecret("shuffle", []byte("key"))
	container := d.succeed(launch)
	stdout := c.read(filepath.Join("worker0/logs", d.ID().String(), container.ID.String(), "stdout"))
	if want := fmt.Sprintln(container.ID, container.Node); stdout != want {
		t.Errorf("its stdout is %q, want %q", stdout, want)
	}
	if got := must(token.ParseCredentials([]byte(c.read("tokens")))).Secrets["shuffle"]; string(got) != "key" {
		t.Errorf("its secret is %q", got)
	}
	eventually(t, "its folder is gone", func() bool { return !exists(c.read("pwd")) })
}

func TestContainerInheritsNoOpenFiles(t *testing.T) {
	fd := must(syscall.Open(os.DevNull, syscall.O_RDONLY, 0)) // not closed on exec
	defer syscall.Close(fd)
	c := startCluster(t, 1)
	c.drive().succeed(c.shell(fmt.Sprint("test ! -e /dev/fd/", fd)))
}

func TestFailureCarriesStderr(t *testing.T) {
	c := startCluster(t, 1)
	d := c.drive()
	end := d.expect(d.start(c.shell(`seq 100000 >&2; echo oops >&2; exit 3`)), 3, "100000\noops")
	if len(end.Diagnostics) > 5000 {
		t.Errorf("the diagnostics have %d bytes", len(end.Diagnostics))
	}
	d.expect(d.start(client.Launch{Args: []string{"no-such-program"}}), 127, "no-such-program")
	d.expect(d.start(c.shell(`kill -9 $$`)), 137, "code 137")
}

func TestLocalisation(t *testing.T) {
	c := startCluster(t, 1)
	program := c.file("program", "#!/bin/sh\ncat data/in >$OUT/got", 0o600)
	launch := c.shell("./run")
	launch.Files = map[string]client.File{"run": program, "data/in": c.file("data", "one", 0o600)}
	c.drive().succeed(launch)
	if got := c.read("got"); got != "one" {
		t.Errorf("it read %q", got)
	}

	// Another application finds the program in the cache, and a new version of the data.
	check(t, os.Remove(program.Path))
	d := c.drive()
	stale := launch.Files["data/in"]
	launch.Files["data/in"] = c.file("data", "second", 0o600)
	d.succeed(launch)
	if got := c.read("got"); got != "second" {
		t.Errorf("it read %q", got)
	}

	stale.ModTime = stale.ModTime.Add(-time.Hour)
	check(t, syscall.Mkfifo(c.path("pipe"), 0o600))
	for text, file := range map[string]client.File{
		"has changed since it was submitted": stale,
		"missing":                            {Scheme: "file", Path: c.path("missing")},
		"only plain files":                   localFile(c.path("pipe")),
	} {
		launch.Files["data/in"] = file
		d.expect(d.start(launch), yarn.ExitNeverStarted, text)
	}
	launch.Files = map[string]client.File{"container_tokens": program}
	d.expect(d.start(launch), yarn.ExitNeverStarted, "container_tokens")

	container := d.get()
	launch.Files = map[string]client.File{"../out": program}
	wantError(t, d.Start(t.Context(), container, launch), yarn.Exception, "does not lie inside")
	launch.Files = map[string]client.File{"in": {Scheme: "ftp", Path: "/x"}}
	wantError(t, d.Start(t.Context(), container, launch), yarn.Exception, `the scheme "ftp"`)
	launch.Files, launch.Env = nil, map[string]string{"A;B": ""}
	wantError(t, d.Start(t.Context(), container, launch), yarn.Exception, "environment variable")
}

func TestStopAndRelease(t *testing.T) {
	c := startCluster(t, 1, conf.KillDelay.Name, "1h")
	d := c.drive()
	polite := d.start(c.shell(`trap 'touch $OUT/bye; exit' TERM; touch $OUT/ready; while :; do sleep 0.01; done`))
	eventually(t, "it runs", func() bool { return exists(c.path("ready")) })
	wantError(t, d.Start(t.Context(), polite, c.shell("true")), yarn.InvalidContainerException, "already been started")
	check(t, d.Stop(t.Context(), polite))
	d.expect(polite, yarn.ExitStoppedByMaster, "stopped")
	if !exists(c.path("bye")) {
		t.Error("it got no SIGTERM")
	}
	check(t, d.Stop(t.Context(), polite))

	for _, container := range []client.Container{d.start(c.shell("exec sleep 600")), d.get()} {
		d.Release(container.ID)
		d.expect(container, yarn.ExitAborted, "released")
	}
	c.awaitContainers(0)
}

func TestSignals(t *testing.T) {
	c := startCluster(t, 1)
	d := c.drive()
	container := d.start(c.shell(`trap 'touch $OUT/dumped' QUIT; trap 'exit 9' TERM; ulimit -c 0; touch $OUT/ready; while :; do sleep 0.01; done`))
	signal := func(after string, command yarnpb.SignalContainerCommand) {
		eventually(t, "it has "+after, func() bool { return exists(c.path(after)) })
		must(clientProtocol(t, c.conf).SignalToContainer(t.Context(), &yarnpb.SignalContainerRequest{ContainerId: container.ID.Proto(), Command: &command}))
	}
	signal("ready", yarnpb.SignalContainerCommand_OUTPUT_THREAD_DUMP)
	signal("dumped", yarnpb.SignalContainerCommand_GRACEFUL_SHUTDOWN)
	d.expect(container, 9, "")
}

func TestUnstartedContainerExpires(t *testing.T) {
	c := startCluster(t, 1, conf.ContainerExpiry.Name, "10ms")
	d := c.drive()
	d.expect(d.get(), yarn.ExitAborted, "was not started within 10ms")
}

func TestContainerLeavesNoChildren(t *testing.T) {
	c := startCluster(t, 1)
	d := c.drive()
	d.succeed(c.shell(family))
	if alive := c.awaitFamily(); alive() > 0 {
		t.Errorf("%d processes outlived the container", alive())
	}
	d.expect(d.start(c.shell(`sleep 0.1; kill -9 $PPID; sleep 600`)), yarn.ExitNeverStarted, "supervisor")
	d.succeed(c.shell("true"))
}
