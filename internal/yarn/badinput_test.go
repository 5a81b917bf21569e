//go:build unix

package yarn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/cli/admin"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// Requests that no worker could meet, unknown queues and waiting with no worker are in applications_test.go.

func TestMasterThatCannotStartNamesTheCause(t *testing.T) {
	c := startCluster(t, 1)
	broken := c.file("broken.tgz", "this is no archive", 0o644)
	broken.Unpack = true
	for cause, launch := range map[string]client.Launch{
		"missing.jar: no such file":     c.using(client.File{Scheme: "file", Path: c.path("missing.jar")}, "true"),
		"unpack: gzip: invalid header":  c.using(broken, "true"),
		"no-such-program: not found":    {Args: []string{"no-such-program"}},
		"broken.tgz: Permission denied": {Args: []string{broken.Path}},
	} {
		c.await(must(c.Submit(t.Context(), client.Submission{}, small, launch)), client.Failed, cause)
	}
}

func TestNamesAndTagsStayText(t *testing.T) {
	c := startCluster(t, 1)
	name, tags := "$(touch "+c.path("ran")+") <b>'é'</b> {{PWD}} %s", []string{"`id`", "a b;c"}
	app := c.await(must(c.Submit(t.Context(), client.Submission{Name: name, Tags: tags}, small, c.shell("exit 3"))), client.Failed, "code 3")
	if app.Name != name || !slices.Equal(slices.Sorted(slices.Values(app.Tags)), tags) || exists(c.path("ran")) {
		t.Errorf("they became %q and %q", app.Name, app.Tags)
	}
}

func TestUnfitDisksAreAReasonToWait(t *testing.T) {
	c := startCluster(t, 0, conf.DiskCheckInterval.Name, "5ms")
	usual := c.conf
	c.conf = must(usual.With(map[string]string{conf.DiskMaxPercent.Name: "0"}))
	full := c.addWorker()
	id := must(c.Submit(t.Context(), client.Submission{}, small, c.shell("exit 3")))
	c.await(id, client.Accepted, "over its limit of 0% full")
	check(t, full.Close())
	c.conf = usual
	staging := filepath.Join(c.addWorker().dir, "staging")
	c.await(id, client.Failed, "code 3")

	check(t, os.Rename(staging, staging+".away"))
	eventually(t, "no worker is well", func() bool { return len(must(c.Nodes(t.Context()))) == 0 })
	id = must(c.Submit(t.Context(), client.Submission{}, small, c.shell("exit 4")))
	c.await(id, client.Accepted, "cannot be written")
	check(t, os.Rename(staging+".away", staging))
	c.await(id, client.Failed, "code 4")
}

func TestRestartInSafeMode(t *testing.T) {
	whole := clustertest.Start(t, clustertest.Options{Workers: 1, Racks: 1})
	safeMode := func(action string) string {
		var out strings.Builder
		admin.DFSAdmin.Run(t.Context(), whole.Conf, []string{"-safemode", action}, &out, &out)
		return out.String()
	}
	run := func() (logDir string) {
		c := &cluster{t: t}
		c.Client = c.clientOf(whole.Conf, "alice")
		id := must(c.Submit(t.Context(), client.Submission{}, small, c.shell("exit 3")))
		c.await(id, client.Failed, "code 3")
		return fmt.Sprintf("/tmp/logs/alice/bucket-logs-tfile/%04d/%v/*[0-9]", id.Serial, id)
	}
	safeMode("enter")
	before := run()
	whole.Stop()
	whole.Up()
	if got := safeMode("enter"); !strings.Contains(got, "is ON") {
		t.Fatal(got)
	}
	after := run()

	// The logs of both have had to wait.
	safeMode("leave")
	store := storage.New(storage.Config{Conf: whole.Conf})
	defer store.Close()
	for _, pattern := range []string{before, after} {
		eventually(t, pattern+" is there", func() bool { found, _ := store.Glob(t.Context(), pattern); return len(found) == 1 })
	}
}

func TestWorkerFollowsAFailover(t *testing.T) {
	whole := clustertest.Start(t, clustertest.Options{Masters: 3, Workers: 1, Racks: 1})
	c := &cluster{t: t, dir: t.TempDir()}
	d := drive(t, c.clientOf(whole.Conf, ""))
	container := d.start(c.shell(`touch $OUT/ready; until [ -e $OUT/go ]; do sleep 0.01; done; exit 5`))
	eventually(t, "it runs", func() bool { return exists(c.path("ready")) })
	whole.Stop(whole.Leader())
	whole.Leader()
	c.file("go", "", 0o644)
	d.expect(container, 5, "")
	d.succeed(c.shell("true"))
}
