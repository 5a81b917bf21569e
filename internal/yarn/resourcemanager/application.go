package resourcemanager

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/wait"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

const maxTextBytes = 16 << 10

// An application's row runs ahead of the log; accepted and ended say how much
// of it is durable, and so may be told.
type application struct {
	id         yarn.ApplicationID
	row        *appstorepb.Application
	accepted   chan struct{}
	ended      chan struct{}
	restored   bool           // it was submitted in an earlier term
	share      *scheduler.App // nil once it has an outcome
	attempt    *attempt       // nil while a change is being written, and after the end
	containers map[yarn.ContainerID]*container
	completed  []*container         // of which no master has been told
	nodes      map[yarn.NodeID]bool // where it may have files; after the end, whose logs are awaited
	logsFailed bool
	lifetime   *alarm
	record     []byte // its master's latest, until that is in the log
}

func (rm *manager) addApplication(row *appstorepb.Application) *application {
	app := &application{
		id:         yarn.ApplicationIDFrom(row.Submission.GetApplicationId()),
		row:        row,
		accepted:   make(chan struct{}),
		ended:      make(chan struct{}),
		containers: map[yarn.ContainerID]*container{},
		nodes:      map[yarn.NodeID]bool{},
	}
	rm.applications[app.id] = app
	return app
}

func (app *application) unmanaged() bool { return app.row.Submission.GetUnmanagedAm() }
func (app *application) guest() bool     { return app.row.GetOsUser() != "" }
func (app *application) priority() int32 { return app.row.Submission.GetPriority().GetPriority() }

func (app *application) errand() bool {
	return app.row.Submission.GetApplicationType() == yarn.ErrandType
}

func (app *application) keepsContainers() bool {
	return app.row.Submission.GetKeepContainersAcrossApplicationAttempts()
}

// queue returns a full path. Rows from before there were queues have none.
func (app *application) queue() string {
	if app.row.Submission.Queue == nil {
		return "root.default"
	}
	return *app.row.Submission.Queue
}

func priority(n int32) *yarnpb.Priority { return &yarnpb.Priority{Priority: &n} }

func (rm *manager) active() int { return len(rm.applications) - len(rm.history) }

// restore brings back the applications of earlier terms.
func (rm *manager) restore(rows []*appstorepb.Application) {
	slices.SortStableFunc(rows, func(a, b *appstorepb.Application) int {
		return cmp.Compare(a.Outcome.GetFinishedMs(), b.Outcome.GetFinishedMs())
	})
	for _, row := range rows {
		app := rm.addApplication(row)
		app.restored = true
		close(app.accepted)
		if row.Outcome != nil {
			rm.publishEnd(app)
		} else if _, err := rm.scheduler.Queues().FindLeaf(app.queue()); err != nil {
			rm.fail(app, fmt.Sprintf("its queue is not in the settings of the master that took over: %v", err))
		} else {
			rm.enqueue(app)
			rm.beginAttempt(app)
		}
	}
}

// enqueue gives an application its place in its queue.
func (rm *manager) enqueue(app *application) {
	app.share = rm.scheduler.AddApp(scheduler.Application{
		ID: app.id, User: app.row.GetUser(), Guest: app.guest(), Errand: app.errand(), Queue: app.queue(), Priority: app.priority(),
	})
	rm.watchLifetime(app)
}

func (rm *manager) watchLifetime(app *application) {
	if app.lifetime.cancel(); app.row.DeadlineMs == nil {
		return
	}
	deadline := time.UnixMilli(*app.row.DeadlineMs)
	app.lifetime = rm.alarm(time.Until(deadline), func() {
		rm.kill(app, fmt.Sprintf("killed because its lifetime ended at %s", deadline.Format(time.RFC3339)))
	})
}

func (rm *manager) kill(app *application, reason string) {
	rm.conclude(app, yarnpb.YarnApplicationState_KILLED, yarnpb.FinalApplicationStatus_APP_KILLED, reason)
}

func (rm *manager) fail(app *application, reason string) {
	rm.conclude(app, yarnpb.YarnApplicationState_FAILED, yarnpb.FinalApplicationStatus_APP_FAILED, reason)
}

// conclude gives an application its outcome, unless it has one.
func (rm *manager) conclude(app *application, state yarnpb.YarnApplicationState, status yarnpb.FinalApplicationStatus, diagnostics string) {
	row := app.row
	if row.Outcome != nil {
		return
	}
	row.Outcome = &appstorepb.Outcome{
		State: &state, Status: &status, Diagnostics: new(clip(diagnostics)), FinishedMs: new(time.Now().UnixMilli()),
	}
	rm.ended[status]++
	var master *container
	if a := app.attempt; a != nil {
		row.Outcome.TrackingUrl = new(a.trackingURL)
		ending := yarnpb.YarnApplicationAttemptState_APP_ATTEMPT_KILLED
		if state == yarnpb.YarnApplicationState_FINISHED {
			ending, master = yarnpb.YarnApplicationAttemptState_APP_ATTEMPT_FINISHED, a.master
		}
		rm.endAttempt(a, ending, diagnostics, appstorepb.Blame_NOBODY)
	}
	const reason = "its application ended"
	for _, c := range app.containers {
		row.Consumed = c.addConsumption(row.Consumed)
		if c == master {
			c.alarm = rm.alarm(finishGrace, func() { c.stop(yarn.ExitApplicationEnded, reason) })
		} else {
			c.stop(yarn.ExitApplicationEnded, reason)
		}
	}
	app.dropNews()
	app.lifetime.cancel()
	if app.share != nil {
		app.share.Remove()
		app.share = nil
	}
	tokens := row.Submission.AmContainerSpec.GetTokens()
	row.Submission.AmContainerSpec, row.LastFailure, row.ClientSecret, row.LostWorkers = nil, nil, nil, nil
	rm.saveRecord(app)
	rm.journal.save(app, func() {
		rm.log.Info("application ended", "application", app.id, "state", state, "status", status)
		rm.endToken(app.id, tokens)
		rm.publishEnd(app)
	})
}

// dropNews lets the workers forget the ends of containers that no master will hear of.
func (app *application) dropNews() {
	for _, c := range app.completed {
		c.node.delivered(c.id)
	}
	app.completed = nil
}

// publishEnd follows a durable outcome, and keeps the history within its bound.
func (rm *manager) publishEnd(app *application) {
	close(app.ended)
	for id := range app.nodes {
		if n := rm.nodes[id]; n != nil {
			delete(n.applications, app)
			n.cleanUp(app.id)
		} else {
			delete(app.nodes, id)
		}
	}
	if !conf.LogAggregation.Get(rm.conf) {
		app.nodes = nil
	}
	rm.history = append(rm.history, app.id)
	for len(rm.history) > max(conf.CompletedApplications.Get(rm.conf), 1) {
		if rm.history[0].Compare(rm.forgotten) > 0 {
			rm.forgotten = rm.history[0]
		}
		delete(rm.applications, rm.history[0])
		rm.journal.add(change{forget: rm.history[0].Proto()})
		rm.history = rm.history[1:]
	}
}

func (n *node) cleanUp(id yarn.ApplicationID) {
	n.order(&nodepb.Order{Kind: &nodepb.Order_CleanUp{CleanUp: id.Proto()}})
}

// noteLogs takes a worker's word on the logs of an application that has ended.
func (rm *manager) noteLogs(n *node, outcome *nodepb.LogOutcome) {
	app := rm.applications[yarn.ApplicationIDFrom(outcome.Application)]
	if app == nil || !wait.Happened(app.ended) || !app.nodes[n.ID] {
		return
	}
	app.logsFailed = app.logsFailed || outcome.GetError() != ""
	if delete(app.nodes, n.ID); len(app.nodes) == 0 {
		if app.row.Logs = yarnpb.LogAggregationStatus_LOG_SUCCEEDED.Enum(); app.logsFailed {
			app.row.Logs = yarnpb.LogAggregationStatus_LOG_FAILED.Enum()
		}
		rm.journal.save(app, nil)
	}
}

// clip bounds a text from an application.
func clip(text string) string { return clipTo(maxTextBytes, text) }

// clipTo keeps both ends, where the cause usually is.
func clipTo(bytes int, text string) string {
	if len(text) <= bytes {
		return text
	}
	const gap = "\n[...]\n"
	half := (bytes - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}
