//go:build unix

package yarn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func TestUnmanagedApplication(t *testing.T) {
	c := startCluster(t, 3)
	d := c.drive()
	if want := (yarn.Resource{MemoryMB: 1024, Cores: 4}); d.Maximum() != want {
		t.Errorf("the maximum is %v, want %v", d.Maximum(), want)
	}
	request := d.Request(client.Request{Count: 3, Size: small})
	used := map[yarn.NodeID]bool{}
	for range 3 {
		container := d.next()
		if container.Request != request || container.Size != small {
			t.Errorf("granted %+v", container)
		}
		used[container.Node] = true
		check(t, d.Start(t.Context(), container, c.shell(`touch $OUT/$CONTAINER_ID; sleep 600`)))
		eventually(t, "it runs", func() bool { return exists(c.path(container.ID.String())) })
	}
	if len(used) != 3 {
		t.Errorf("three containers went to %v", used)
	}
	if app := c.await(d.ID(), client.Running, ""); app.Containers != 3 || app.Used.MemoryMB != 768 || !app.Unmanaged || app.Diagnostics != "" {
		t.Errorf("report: %+v", app)
	}

	check(t, d.Finish(t.Context(), client.ResultFailed, "bad input"))
	app := must(c.Application(t.Context(), d.ID()))
	if app.State != client.Finished || app.Result.String() != "FAILED" || app.Diagnostics != "bad input" || app.Finished.IsZero() {
		t.Errorf("report: %+v", app)
	}
	c.awaitContainers(0)
	eventually(t, "its folders are gone", func() bool { return len(must(filepath.Glob(c.path("worker*/usercache/*/appcache/*")))) == 0 })
}

func TestLocality(t *testing.T) {
	c := startCluster(t, 3)
	d := c.drive()
	d.Request(client.Request{Count: 2, Size: small, Racks: []string{"/rack2"}})
	if a, b := d.next(), d.next(); a.Node != c.workers[2].id || b.Node != a.Node {
		t.Errorf("asked for /rack2 and got %v and %v", a.Node, b.Node)
	}
	host := c.workers[1].id.Host
	d.Request(client.Request{Count: 5, Size: small, Hosts: []string{host}})
	for range 4 {
		if got := d.next(); got.Node.Host != host {
			t.Errorf("asked for %s and got %v", host, got.Node)
		}
	}
	d.next() // the host is full, so the fifth goes elsewhere
}

func TestWaitingHasAReason(t *testing.T) {
	c := startCluster(t, 0)
	managed := must(c.Submit(t.Context(), client.Submission{}, small, c.shell("sleep 600")))
	c.await(managed, client.Accepted, "no worker is live")
	c.addWorker()
	c.await(managed, client.Accepted, "to register")

	d := c.drive()
	cancelled := d.Request(client.Request{Count: 1, Size: yarn.Resource{MemoryMB: 1000, Cores: 1}})
	c.await(d.ID(), client.Running, "no worker has 1000 MB and 1 core free")
	d.Cancel(cancelled)
	wanted := d.Request(client.Request{Count: 4, Size: small})
	c.await(d.ID(), client.Running, "no worker has 256 MB and 1 core free")
	check(t, c.Kill(t.Context(), managed, ""))
	for range 4 {
		if got := d.next(); got.Request != wanted {
			t.Errorf("granted %+v", got)
		}
	}
}

func TestImpossibleRequestsAreRefused(t *testing.T) {
	c := startCluster(t, 1)
	huge := yarn.Resource{MemoryMB: 2048, Cores: 1}
	_, err := c.Submit(t.Context(), client.Submission{}, huge, c.shell("true"))
	wantError(t, err, yarn.InvalidResourceRequestException, "the largest offers 1024 MB and 4 cores")
	_, err = c.StartUnmanaged(t.Context(), client.Submission{Queue: "gold"})
	wantError(t, err, yarn.Exception, `there is no queue "gold"`)
	if apps := must(c.Applications(t.Context(), client.Filter{})); len(apps) > 0 {
		t.Errorf("refused submissions are listed: %+v", apps)
	}
	_, err = c.Application(t.Context(), yarn.ApplicationID{Cluster: 1, Serial: 1})
	wantError(t, err, yarn.ApplicationNotFoundException, "application_1_0001")

	d := c.drive()
	d.Request(client.Request{Count: 1, Size: huge})
	wantError(t, d.Err(), yarn.InvalidResourceRequestException, "2048 MB")
	check(t, d.Finish(t.Context(), client.ResultFailed, ""))
}

// goMaster submits the test binary as a managed master; see TestMain.
func (c *cluster) goMaster(args ...string) yarn.ApplicationID {
	return must(c.Submit(c.t.Context(), client.Submission{Type: "GO", Tags: []string{"<b>"}}, small, client.Launch{
		Args:  append([]string{"./master", c.conf.Schedulers()[0]}, args...),
		Env:   map[string]string{"ROLE": "master"},
		Files: map[string]client.File{"master": localFile(must(os.Executable()))},
	}))
}

func TestAttempts(t *testing.T) {
	c := startCluster(t, 1)
	second, third := c.goMaster("2"), c.goMaster("3")
	if app := c.await(second, client.Finished, "all done"); app.Attempt != 2 || app.Result != client.ResultSucceeded {
		t.Errorf("report: %+v", app)
	}
	c.await(third, client.Failed, "exited with code 7")
	if app := c.await(third, client.Failed, "not this time"); app.Attempt != 2 || app.Result != client.ResultFailed {
		t.Errorf("report: %+v", app)
	}
	c.await(must(c.Submit(t.Context(), client.Submission{}, small, c.shell("true"))), client.Failed, "had not unregistered")
	c.awaitContainers(0)

	apps := must(c.Applications(t.Context(), client.Filter{States: []client.State{client.Failed}, Types: []string{"go"}, Tags: []string{"<b>"}}))
	if len(apps) != 1 || apps[0].ID != third {
		t.Errorf("listed %+v", apps)
	}
}

func TestSilentMasterFails(t *testing.T) {
	c := startCluster(t, 1, conf.MasterExpiry.Name, "20ms")
	c.await(must(c.Submit(t.Context(), client.Submission{}, small, c.shell("sleep 600"))), client.Failed, "made no call for 20ms")
	c.awaitContainers(0)
}

func TestKill(t *testing.T) {
	c := startCluster(t, 1, conf.KillDelay.Name, "10ms")
	d := c.drive()
	d.start(c.shell(family + "wait"))
	alive := c.awaitFamily()
	unstarted := d.get()
	check(t, c.Kill(t.Context(), d.ID(), "enough"))
	if app := must(c.Application(t.Context(), d.ID())); app.State != client.Killed || app.Result != client.ResultKilled {
		t.Errorf("report: %+v", app)
	}
	wantError(t, d.Err(), yarn.AttemptNotFoundException, "enough")
	c.awaitContainers(0)
	if alive() > 0 {
		t.Errorf("%d processes outlived the application", alive())
	}
	wantError(t, d.Start(t.Context(), unstarted, c.shell("true")), yarn.InvalidContainerException, "given back")
	wantError(t, d.Finish(t.Context(), client.ResultSucceeded, ""), yarn.AttemptNotFoundException, "KILLED")
	check(t, c.Kill(t.Context(), d.ID(), "again"))
	c.await(d.ID(), client.Killed, "enough")
}

func TestVanishedUnmanagedMasterFails(t *testing.T) {
	c := startCluster(t, 1, conf.UnmanagedGrace.Name, "10ms")
	d := c.drive()
	d.start(c.shell("sleep 600"))
	d.Close()
	c.await(d.ID(), client.Failed, "connection dropped")
	c.awaitContainers(0)
}

func TestHistoryAndLogsAreBounded(t *testing.T) {
	c := startCluster(t, 1, conf.CompletedApplications.Name, "2", conf.LogApplications.Name, "1")
	var ids []yarn.ApplicationID
	for range 4 {
		d := c.drive()
		d.succeed(c.shell("echo hello"))
		check(t, d.Finish(t.Context(), client.ResultSucceeded, ""))
		ids = append(ids, d.ID())
	}
	eventually(t, "one application's logs remain", func() bool { return len(must(filepath.Glob(c.path("worker0/logs/*/*/stdout")))) == 1 })
	for range 2 {
		if apps := must(c.Applications(t.Context(), client.Filter{})); len(apps) != 2 || apps[0].ID != ids[2] || apps[1].Result != client.ResultSucceeded {
			t.Errorf("listed %+v, want %v", apps, ids[2:])
		}
		c.restartMaster(func() {})
	}
}

// One operation takes an application from submission, through a trivial container on each worker, to its end.
func BenchmarkApplication(b *testing.B) {
	for _, workers := range []int{1, 3} {
		b.Run(fmt.Sprint(workers, " containers"), func(b *testing.B) {
			c := startCluster(b, workers)
			for b.Loop() {
				d := c.drive()
				d.Request(client.Request{Count: workers, Size: small})
				for range workers {
					check(b, d.Start(b.Context(), d.next(), client.Launch{Args: []string{"true"}}))
				}
				for len(d.completed) < workers {
					d.listen()
				}
				check(b, d.Finish(b.Context(), client.ResultSucceeded, ""))
			}
		})
	}
}
