//go:build unix

package yarn_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func (c *cluster) addWorkerProcess() *os.Process {
	command := exec.Command(must(os.Executable()), c.path("process"), c.conf.ResourceManagers()[0])
	command.Env = append(os.Environ(), "ROLE=worker")
	check(c.t, command.Start())
	c.t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	return command.Process
}

func TestKilledWorkerTakesItsContainersAlong(t *testing.T) {
	c := startCluster(t, 0, conf.WorkerExpiry.Name, "1h")
	process := c.addWorkerProcess()
	d := c.drive()
	container := d.start(c.shell(family + "wait"))
	alive := c.awaitFamily()
	check(t, process.Kill())
	d.expect(container, yarn.ExitAborted, "its connection dropped")
	eventually(t, "its processes are gone", func() bool { return alive() == 0 })
	if live, all := must(c.Nodes(t.Context())), must(c.AllNodes(t.Context())); len(live) != 0 || len(all) != 1 || all[0].State != "LOST" {
		t.Errorf("live: %+v; all: %+v", live, all)
	}
}

func TestWorkerThatWasLostComesBackEmpty(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 0, conf.WorkerExpiry.Name, "2s")
	process := c.addWorkerProcess()
	d := c.drive()
	container := d.start(c.shell(family + "wait"))
	alive := c.awaitFamily()
	unstarted := d.get()
	check(t, process.Signal(syscall.SIGSTOP))
	d.expect(container, yarn.ExitAborted, "silent for 2s")
	check(t, process.Signal(syscall.SIGCONT))
	eventually(t, "the lost container is stopped", func() bool { return alive() == 0 })
	wantError(t, d.Start(t.Context(), unstarted, c.shell("true")), yarn.InvalidContainerException, "ask for another")
	d.succeed(c.shell("true"))
}

func TestLostContainerStaysLostInTheNextTerm(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 0, conf.WorkerExpiry.Name, "2s")
	process := c.addWorkerProcess()
	d := c.drive()
	container := d.start(c.shell(family + "wait"))
	alive := c.awaitFamily()
	check(t, process.Signal(syscall.SIGSTOP))
	d.expect(container, yarn.ExitAborted, "silent for 2s")
	c.restartMaster(func() {})
	check(t, process.Signal(syscall.SIGCONT))
	eventually(t, "the lost container is stopped", func() bool { return alive() == 0 })
	d.succeed(c.shell("true"))
}

func TestLostMasterCostsNoAttempt(t *testing.T) {
	c := startCluster(t, 1, conf.MaxAttempts.Name, "1")
	id := must(c.Submit(t.Context(), client.Submission{}, small, c.shell("sleep 600")))
	c.await(id, client.Accepted, "to register")
	check(t, c.workers[0].Close())
	c.await(id, client.Accepted, "no worker is live")
	if app := c.await(id, client.Accepted, "was lost with worker"); app.Attempt != 2 {
		t.Errorf("report: %+v", app)
	}
	c.await(id, client.Accepted, c.addWorker().id.String())
}

func TestMasterRestartKeepsWork(t *testing.T) {
	c := startCluster(t, 1, conf.WorkerExpiry.Name, "1h")
	managed := c.goMaster("1", c.path("finish"))
	c.await(managed, client.Running, "")
	d := c.drive()
	until := func(name string) client.Launch {
		return c.shell(`until [ -e $OUT/` + name + ` ]; do sleep 0.01; done; touch $OUT/` + name + `.seen; exit 5`)
	}
	survivor, endsMeanwhile, unstarted := d.start(until("after")), d.start(until("during")), d.get()
	d.Request(client.Request{Count: 1, Size: small}) // the worker is full
	c.await(d.ID(), client.Running, "waiting for containers")

	c.restartMaster(func() {
		c.file("during", "", 0o600)
		eventually(t, "it ends", func() bool { return exists(c.path("during.seen")) })
	})
	d.expect(endsMeanwhile, 5, "")
	fresh := d.next()
	if !strings.HasPrefix(fresh.ID.String(), "container_e01_") {
		t.Errorf("a container of the second epoch is %v", fresh.ID)
	}
	wantError(t, d.Start(t.Context(), unstarted, c.shell("true")), yarn.InvalidContainerException, "restarted")
	d.expect(unstarted, yarn.ExitAborted, "released")
	c.awaitContainers(3)

	check(t, d.Start(t.Context(), fresh, c.shell("touch $OUT/after $OUT/finish")))
	d.expect(survivor, 5, "")
	check(t, d.Finish(t.Context(), client.ResultSucceeded, ""))
	if app := c.await(managed, client.Finished, "all done"); app.Attempt != 1 {
		t.Errorf("report: %+v", app)
	}
	if later := c.drive().ID(); later.Compare(d.ID()) <= 0 {
		t.Errorf("%v was issued after %v", later, d.ID())
	}
}

func TestAForgottenIDIsNotUsedAgain(t *testing.T) {
	c := startCluster(t, 0, conf.CompletedApplications.Name, "1")
	rpc, ctx := clientProtocol(t, c.conf), t.Context()
	var ids []*yarnpb.ApplicationId
	for range 2 {
		ids = append(ids, must(rpc.GetNewApplication(ctx, &yarnpb.GetNewApplicationRequest{})).ApplicationId)
	}
	c.restartMaster(func() {})
	rpc = clientProtocol(t, c.conf)
	submit := func(id *yarnpb.ApplicationId) error {
		_, err := rpc.SubmitApplication(ctx, &yarnpb.SubmitApplicationRequest{
			ApplicationSubmissionContext: &yarnpb.ApplicationSubmissionContext{ApplicationId: id, UnmanagedAm: new(true)},
		})
		return err
	}
	for _, id := range ids {
		check(t, submit(id))
		check(t, c.Kill(ctx, yarn.ApplicationIDFrom(id), ""))
	}
	wantError(t, submit(ids[0]), yarn.Exception, "ask for a new id")

	must(rpc.GetApplicationAttempts(ctx, &yarnpb.GetApplicationAttemptsRequest{ApplicationId: ids[1]})) // waits for the log
	c.restartMaster(func() {})
	rpc = clientProtocol(t, c.conf)
	wantError(t, submit(ids[0]), yarn.Exception, "ask for a new id")
}

func TestWorkerThatDiedWhileTheMasterWasAway(t *testing.T) {
	c := startCluster(t, 1)
	d := c.drive()
	container := d.start(c.shell("sleep 600"))
	c.restartMaster(func() { check(t, c.workers[0].Close()) })
	d.expect(container, yarn.ExitAborted, "")
}

func TestWholeClusterRestartRetriesTheMaster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, conf.WorkerExpiry.Name, "2s")
	id := c.goMaster("1", c.path("never"))
	c.await(id, client.Running, "")
	c.restartMaster(func() { check(t, c.workers[0].Close()) })
	c.await(id, client.Accepted, "no worker reported its master's container")
	c.await(id, client.Accepted, "no worker is live")
}

func TestFailedLogStopsTheResourceManager(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 0)
	check(t, c.group.Close())
	if id, err := c.Submit(t.Context(), client.Submission{}, small, c.shell("true")); err == nil {
		t.Errorf("%v was accepted without being recorded", id)
	}
	if <-c.rm.Done(); !strings.Contains(c.rm.Err().Error(), "cannot record") {
		t.Errorf("it stopped with %v", c.rm.Err())
	}
}
