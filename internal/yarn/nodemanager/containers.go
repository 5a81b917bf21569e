package nodemanager

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// A container stays on record after its end, until its token has expired, so
// that the token cannot be used again.
type container struct {
	status    *yarnpb.ContainerStatus // replaced, never changed
	grant     *nodepb.Grant           // nil if it was never started
	stop      context.CancelCauseFunc // nil once it has ended
	signals   chan syscall.Signal
	expiry    time.Time // of its token
	delivered bool      // its end has reached whoever needs to know
}

// An application is one that has files on this worker.
type application struct {
	dir    string // empty if all that it has here is logs from before a restart
	active int    // containers that still use dir
	over   bool

	claiming sync.Mutex // guards claimed, and not nm.mu, since it is held across I/O
	claimed  bool       // its folder of logs is there, and is its user's
}

// An ending is how a container ended, or why it is to be stopped.
type ending struct {
	exitStatus  int32
	diagnostics string
}

func (e *ending) Error() string { return e.diagnostics }

// start checks a request and runs its container in the background. The caller is
// nil for an application master's container, which the ResourceManager starts.
func (nm *NodeManager) start(request *yarnpb.StartContainerRequest, caller *yarn.AttemptID) (yarn.ContainerID, error) {
	var grant nodepb.Grant
	signed := request.GetContainerToken()
	malformed := proto.Unmarshal(signed.GetIdentifier(), &grant)
	id, expiry := yarn.ContainerIDFrom(grant.Container), time.UnixMilli(grant.GetExpiryMs())

	nm.mu.Lock()
	defer nm.mu.Unlock()
	switch {
	case malformed != nil || !nm.containerKey.Verify(signed.GetIdentifier(), signed.GetPassword()):
		return id, ipc.Errorf(yarn.InvalidContainerException,
			"the token of %v is not one for %v, or dates from before the master or this worker restarted: ask for another container", id, nm.id)
	case caller != nil && *caller != id.Attempt:
		return id, ipc.Errorf(yarn.InvalidContainerException, "%v does not belong to %v", id, *caller)
	case nm.containers[id] != nil:
		return id, ipc.Errorf(yarn.InvalidContainerException, "%v has already been started or given back", id)
	case time.Now().After(expiry):
		return id, ipc.Errorf(yarn.InvalidContainerException, "the token of %v expired at %v: ask for another container", id, expiry.Format(time.RFC3339))
	case nm.ctx.Err() != nil:
		return id, ipc.Errorf(yarn.Exception, "%v is shutting down", nm.id)
	}
	l, err := nm.newLaunch(&grant, request.GetContainerLaunchContext())
	if err != nil {
		return id, err
	}

	app := nm.applications[id.Attempt.Application]
	if app == nil {
		app = &application{}
		nm.applications[id.Attempt.Application] = app
	}
	if err := nm.startServices(l); err != nil {
		return id, err
	}
	app.dir, l.app = l.appDir, app
	app.active++
	ctx, stop := context.WithCancelCause(nm.ctx)
	c := &container{grant: &grant, stop: stop, signals: l.signals, expiry: expiry, status: &yarnpb.ContainerStatus{
		ContainerId: id.Proto(), State: yarnpb.ContainerState_C_RUNNING.Enum(), Diagnostics: new(""), Capability: grant.Size,
	}}
	nm.containers[id] = c
	nm.goroutines.Go(func() { nm.limitLogs(ctx, l, stop) })
	nm.goroutines.Go(func() {
		defer stop(nil)
		end := nm.run(ctx, l)
		nm.log.Debug("container ended", "id", id, "status", end.exitStatus)
		nm.mu.Lock()
		nm.ended(id, c, end)
		nm.mu.Unlock()

		nm.remove(l.workDir)
		nm.mu.Lock()
		defer nm.mu.Unlock()
		app.active--
		nm.removeIfOver(id.Attempt.Application, app)
	})
	return id, nil
}

// run takes a container from fetching its files to its exit.
func (nm *NodeManager) run(ctx context.Context, l *launch) *ending {
	exitCode, err := nm.execute(ctx, l)
	if reason, stopped := errors.AsType[*ending](errors.Join(err, context.Cause(ctx))); stopped {
		return reason
	}
	switch {
	case ctx.Err() != nil:
		return &ending{yarn.ExitAborted, fmt.Sprintf("worker %v shut down", nm.id)}
	case err != nil:
		return &ending{yarn.ExitNeverStarted, fmt.Sprintf("%v could not be run on %v: %v", l.id, nm.id, err)}
	case exitCode != 0:
		return &ending{int32(exitCode), fmt.Sprintf("%v on %v exited with code %d; its logs are in %s%s",
			l.id, nm.id, exitCode, l.logDir, stderrTail(l.logDir))}
	}
	return &ending{}
}

// ended needs nm.mu held.
func (nm *NodeManager) ended(id yarn.ContainerID, c *container, end *ending) {
	c.stop, c.status = nil, yarn.Completed(id, end.exitStatus, end.diagnostics)
	nm.unreported.Completed = append(nm.unreported.Completed, c.status)
	nm.reportSoon()
}

// stop ends a container, or sees to it that one not yet started never will be.
func (nm *NodeManager) stop(id yarn.ContainerID, reason *ending, onlyIfUnstarted bool) {
	nm.mu.Lock()
	defer nm.mu.Unlock()
	switch c := nm.containers[id]; {
	case c == nil:
		c = &container{expiry: time.Now().Add(conf.ContainerExpiry.Get(nm.config.Conf))}
		nm.containers[id] = c
		nm.ended(id, c, reason)
	case c.stop != nil && !onlyIfUnstarted:
		c.stop(reason)
	}
}

var signals = map[yarnpb.SignalContainerCommand]syscall.Signal{
	yarnpb.SignalContainerCommand_OUTPUT_THREAD_DUMP: syscall.SIGQUIT,
	yarnpb.SignalContainerCommand_GRACEFUL_SHUTDOWN:  syscall.SIGTERM,
	yarnpb.SignalContainerCommand_FORCEFUL_SHUTDOWN:  syscall.SIGKILL,
}

// signal signals a container's process group, now or as soon as it has one.
func (nm *NodeManager) signal(id yarn.ContainerID, command yarnpb.SignalContainerCommand) {
	nm.mu.Lock()
	defer nm.mu.Unlock()
	if c := nm.containers[id]; c != nil {
		select {
		case c.signals <- signals[command]:
		default: // like the kernel, we keep few
		}
	}
}

// An application master may still stop, or ask about, a container this long after hearing of its end.
const endedMemory = time.Minute

func (nm *NodeManager) delivered(id yarn.ContainerID) {
	nm.mu.Lock()
	defer nm.mu.Unlock()
	if c := nm.containers[id]; c != nil && c.stop == nil && !c.delivered {
		c.delivered = true
		time.AfterFunc(max(time.Until(c.expiry), 0)+endedMemory, func() {
			nm.mu.Lock()
			defer nm.mu.Unlock()
			delete(nm.containers, id)
		})
	}
}

// cleanUp removes an application's files, once its containers have stopped.
func (nm *NodeManager) cleanUp(id yarn.ApplicationID) {
	nm.mu.Lock()
	defer nm.mu.Unlock()
	if app := nm.applications[id]; app != nil {
		app.over = true
		nm.removeIfOver(id, app)
	}
}

// removeIfOver needs nm.mu held.
func (nm *NodeManager) removeIfOver(id yarn.ApplicationID, app *application) {
	if app.over && app.active == 0 {
		delete(nm.applications, id)
		nm.stopServices(id)
		nm.goroutines.Go(func() {
			nm.cache.forget(id.String())
			nm.remove(app.dir)
			nm.retireLogs(id)
		})
	}
}
