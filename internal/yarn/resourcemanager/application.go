package resourcemanager

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

const (
	// maxLostAttempts bounds the attempts lost with their workers, which are no fault of the application's.
	maxLostAttempts = 20
	// finishGrace lets a master that has unregistered tidy up. MapReduce's takes 5 s.
	finishGrace = 30 * time.Second
	// unmanagedExpiry caps an unmanaged master's silence, since no worker would report its exit.
	unmanagedExpiry = time.Minute
	maxTextBytes    = 16 << 10
)

// An application's row runs ahead of the log; accepted and ended say how much
// of it is durable, and so may be told.
type application struct {
	id       yarn.ApplicationID
	row      *appstorepb.Application
	accepted chan struct{}
	ended    chan struct{}
	restored bool                 // it was submitted before the ResourceManager started
	attempt  *attempt             // nil while a change is being written, and after the end
	nodes    map[yarn.NodeID]bool // where it may have files
}

// An attempt is one run of an application's master.
type attempt struct {
	id         yarn.AttemptID
	app        *application
	containers map[yarn.ContainerID]*container
	lastSerial int64
	master     *container // nil if unmanaged, not yet granted, or not yet found after a restart
	silence    *alarm
	missing    *alarm // for a master's container from before a restart
	conversation
}

func (rm *ResourceManager) addApplication(row *appstorepb.Application) *application {
	app := &application{
		id:       yarn.ApplicationIDFrom(row.Submission.GetApplicationId()),
		row:      row,
		accepted: make(chan struct{}),
		ended:    make(chan struct{}),
		nodes:    map[yarn.NodeID]bool{},
	}
	rm.applications[app.id] = app
	return app
}

func (app *application) unmanaged() bool { return app.row.Submission.GetUnmanagedAm() }
func (app *application) guest() bool     { return app.row.GetOsUser() != "" }

// osUser is the caller's OS user as rows and grants give it.
func osUser(call *ipc.Call) string {
	if call.Owner {
		return ""
	}
	return cmp.Or(call.OSUser, call.User) // a caller with a token has no OS user, and is not the owner
}

// controlledBy goes by OS users, not names: the owner may submit under any name,
// and such an application runs with the owner's rights.
func (app *application) controlledBy(call *ipc.Call) bool {
	return call.Owner || app.guest() && osUser(call) == app.row.GetOsUser()
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// restore brings back the applications of earlier epochs.
func (rm *ResourceManager) restore(rows []*appstorepb.Application) {
	slices.SortStableFunc(rows, func(a, b *appstorepb.Application) int {
		return cmp.Compare(a.Outcome.GetFinishedMs(), b.Outcome.GetFinishedMs())
	})
	for _, row := range rows {
		app := rm.addApplication(row)
		app.restored = true
		close(app.accepted)
		if row.Outcome != nil {
			rm.publishEnd(app)
		} else {
			rm.beginAttempt(app)
		}
	}
}

// beginAttempt starts the attempt that the row names, once that is durable.
func (rm *ResourceManager) beginAttempt(app *application) {
	if app.row.Outcome != nil {
		return // killed meanwhile
	}
	a := &attempt{
		id:         yarn.AttemptID{Application: app.id, Number: app.row.GetAttempt()},
		app:        app,
		containers: map[yarn.ContainerID]*container{},
	}
	app.attempt = a
	rm.scheduler.AddAttempt(a.id, app.guest())
	switch {
	case app.unmanaged():
		rm.expectMaster(a)
	case app.row.MasterContainer != nil:
		a.missing = rm.alarm(conf.WorkerExpiry.Get(rm.conf), func() {
			rm.failAttempt(a, "no worker reported its master's container after the ResourceManager restarted", false)
		})
	default:
		asks, err := masterAsks(app.row.Submission)
		if err == nil {
			err = rm.scheduler.Ask(a.id, asks, nil, nil)
		}
		if err != nil {
			rm.failAttempt(a, err.Error(), true)
		}
	}
}

// expectMaster gives the attempt's master its full time, from now, to make a call.
func (rm *ResourceManager) expectMaster(a *attempt) {
	patience := conf.MasterExpiry.Get(rm.conf)
	if a.app.unmanaged() {
		patience = min(patience, unmanagedExpiry)
	}
	if a.dropped = false; a.silence != nil {
		a.silence.move(patience)
		return
	}
	a.silence = rm.alarm(patience, func() {
		if a.dropped {
			rm.failAttempt(a, "its master's connection dropped before it had finished; the process has probably died", true)
		} else {
			rm.failAttempt(a, fmt.Sprintf("its master made no call for %v", patience), true)
		}
	})
}

// failAttempt ends the current attempt, and starts another if the application has any left.
func (rm *ResourceManager) failAttempt(a *attempt, reason string, blame bool) {
	app, row := a.app, a.app.row
	reason = fmt.Sprintf("attempt %d failed: %s", a.id.Number, reason)
	if blame {
		row.Failures = new(row.GetFailures() + 1)
	}
	if row.GetFailures() >= row.Submission.GetMaxAppAttempts() || row.GetAttempt()-row.GetFailures() >= maxLostAttempts {
		rm.conclude(app, yarnpb.YarnApplicationState_FAILED, yarnpb.FinalApplicationStatus_APP_FAILED, reason)
		return
	}
	rm.log.Info("attempt failed", "application", app.id, "reason", reason)
	row.Attempt, row.MasterContainer, row.LastFailure = new(row.GetAttempt()+1), nil, new(clip(reason))
	rm.endAttempt(a, yarn.ExitStoppedByCluster, "its application's attempt failed")
	rm.journal.save(app, func() { rm.beginAttempt(app) })
}

// conclude gives an application its outcome, unless it has one.
func (rm *ResourceManager) conclude(app *application, state yarnpb.YarnApplicationState, status yarnpb.FinalApplicationStatus, diagnostics string) {
	if app.row.Outcome != nil {
		return
	}
	app.row.Outcome = &appstorepb.Outcome{
		State: &state, Status: &status, Diagnostics: new(clip(diagnostics)), FinishedMs: new(time.Now().UnixMilli()),
	}
	app.row.Submission.AmContainerSpec, app.row.LastFailure = nil, nil
	if a := app.attempt; a != nil {
		app.row.Outcome.TrackingUrl = new(a.trackingURL)
		rm.endAttempt(a, yarn.ExitApplicationEnded, "its application ended")
	}
	rm.journal.save(app, func() {
		rm.log.Info("application ended", "application", app.id, "state", state, "status", status)
		rm.publishEnd(app)
	})
}

func (rm *ResourceManager) endAttempt(a *attempt, exitStatus int32, reason string) {
	a.app.attempt = nil
	a.silence.cancel()
	a.missing.cancel()
	rm.scheduler.RemoveAttempt(a.id)
	for _, c := range a.containers {
		if c == a.master && a.app.row.Outcome.GetState() == yarnpb.YarnApplicationState_FINISHED {
			c.alarm = rm.alarm(finishGrace, func() { c.stop(exitStatus, reason) })
		} else {
			c.stop(exitStatus, reason)
		}
	}
	a.hangUp()
}

// publishEnd follows a durable outcome, and keeps the history within its bound.
func (rm *ResourceManager) publishEnd(app *application) {
	close(app.ended)
	for id := range app.nodes {
		if n := rm.nodes[id]; n != nil {
			n.cleanUp(app.id)
		}
	}
	app.nodes = nil
	rm.history = append(rm.history, app.id)
	for len(rm.history) > max(conf.CompletedApplications.Get(rm.conf), 1) {
		delete(rm.applications, rm.history[0])
		rm.journal.add(change{forget: rm.history[0].Proto()})
		rm.history = rm.history[1:]
	}
}

func (n *node) cleanUp(id yarn.ApplicationID) {
	n.order(&nodepb.Order{Kind: &nodepb.Order_CleanUp{CleanUp: id.Proto()}})
}

// clip bounds a text from an application. It keeps both ends, where the cause usually is.
func clip(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes/2]+"\n[...]\n"+text[len(text)-maxTextBytes/2:], "")
}
