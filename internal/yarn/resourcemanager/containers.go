package resourcemanager

import (
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

// A container holds its room from the grant until its worker reports its end,
// or is lost. Stopping one only sends the order.
type container struct {
	id       yarn.ContainerID
	app      *application // nil for an orphan, which a worker brought along when it joined
	node     *node
	room     *scheduler.Container
	created  time.Time
	stopping bool
	lost     bool                    // with its worker, where it may still run
	alarm    *alarm                  // stops it if it is never started, or outstays its application
	notice   *alarm                  // stops it for preemption
	status   *yarnpb.ContainerStatus // once it has ended
}

// place turns room that the scheduler has granted into a container.
func (rm *manager) place(room *scheduler.Container) {
	rm.granted++
	a := rm.applications[room.Application].attempt
	a.lastSerial++
	id := yarn.ContainerID{Attempt: a.id, Epoch: rm.epoch, Serial: a.lastSerial}
	c := rm.nodes[room.Node].addContainer(id, a.app, room)
	if room.Master {
		rm.launchMaster(a, c)
		return
	}
	expiry := conf.ContainerExpiry.Get(rm.conf)
	c.alarm = rm.alarm(expiry, func() {
		c.node.order(stopOrder(c.id, yarn.ExitAborted, fmt.Sprintf("it was not started within %v of its grant", expiry), true))
	})
	a.granted = append(a.granted, rm.describe(c))
	rm.stirred = append(rm.stirred, a)
}

func (n *node) addContainer(id yarn.ContainerID, app *application, room *scheduler.Container) *container {
	c := &container{id: id, app: app, node: n, room: room, created: time.Now()}
	n.containers[id], n.byRoom[room] = c, c
	if app != nil {
		app.containers[id] = c
		n.serve(app)
	}
	return c
}

// describe gives a container as its application master gets it.
func (rm *manager) describe(c *container) *yarnpb.Container {
	return &yarnpb.Container{
		Id:                  c.id.Proto(),
		NodeId:              c.node.ID.Proto(),
		NodeHttpAddress:     &c.node.httpAddress,
		Resource:            c.room.Size.Proto(),
		Priority:            priority(c.room.Priority),
		AllocationRequestId: new(c.room.RequestID),
		ContainerToken:      rm.containerToken(c).Proto(),
	}
}

// preempt gives a container's master notice, and stops it if its room is still wanted after that.
func (rm *manager) preempt(room *scheduler.Container) {
	c := rm.nodes[room.Node].byRoom[room]
	if a := c.app.attempt; a != nil && a.registered && !room.Master && room.Preempted() {
		a.doomed = append(a.doomed, c)
		a.newlyDoomed = true
		rm.stirred = append(rm.stirred, a)
	}
	c.notice.cancel()
	c.notice = rm.alarm(conf.PreemptionNotice.Get(rm.conf), func() {
		if !room.Preempted() || c.stopping {
			return
		}
		rm.preempted++
		taker := room.PreemptedFor()
		rm.log.Info("preempting", "container", c.id, "for", taker.ID)
		c.stop(yarn.ExitPreempted, fmt.Sprintf("%v was preempted to make room for %v in the queue %s", c.id, taker.ID, taker.Queue))
	})
}

func (c *container) stop(exitStatus int32, reason string) {
	if !c.stopping {
		c.stopping = true
		c.room.Stopping()
		c.node.order(stopOrder(c.id, exitStatus, reason, false))
	}
}

func stopOrder(id yarn.ContainerID, exitStatus int32, reason string, onlyIfUnstarted bool) *nodepb.Order {
	return &nodepb.Order{Kind: &nodepb.Order_Stop{Stop: &nodepb.Stop{
		Container: id.Proto(), ExitStatus: &exitStatus, Diagnostics: &reason, OnlyIfUnstarted: &onlyIfUnstarted,
	}}}
}

// complete frees a container's room and tells whoever must know.
func (rm *manager) complete(c *container, status *yarnpb.ContainerStatus) {
	c.status = status
	c.alarm.cancel()
	c.notice.cancel()
	delete(c.node.containers, c.id)
	delete(c.node.byRoom, c.room)
	rm.scheduler.Free(c.room)
	app := c.app
	if app == nil {
		c.node.delivered(c.id)
		return
	}
	delete(app.containers, c.id)
	if row := app.row; row.Outcome == nil {
		row.Consumed = c.addConsumption(row.Consumed)
		if status.GetExitStatus() == yarn.ExitPreempted {
			row.Preempted = c.addConsumption(row.Preempted)
		}
		if yarn.IsFailure(status.GetExitStatus()) && !c.room.Master {
			row.FailedContainer = c.report()
		}
	}
	switch a := app.attempt; {
	case a != nil && c == a.master:
		rm.masterEnded(a, status)
	case !c.room.Master && app.wants(c.id):
		if c.lost { // once its master has heard so, no later term may adopt it
			rm.journal.whenSaved(func() { rm.tellEnd(c) })
		} else {
			rm.tellEnd(c)
		}
		return
	}
	rm.journal.whenSaved(func() { c.node.delivered(c.id) })
}

func (rm *manager) tellEnd(c *container) {
	if app := c.app; app.wants(c.id) {
		if app.completed = append(app.completed, c); app.attempt != nil {
			rm.stirred = append(rm.stirred, app.attempt)
		}
	}
}

// wants reports whether a container is one that the application's master counts on.
func (app *application) wants(id yarn.ContainerID) bool {
	return app.row.Outcome == nil && (id.Attempt.Number == app.row.GetAttempt() || app.keepsContainers() && !app.wasMaster(id))
}

// wasMaster reports whether a container ran the master of an attempt that is over.
func (app *application) wasMaster(id yarn.ContainerID) bool {
	for _, ended := range app.row.EndedAttempts {
		if yarn.ContainerIDFrom(ended.Report.AmContainerId) == id {
			return true
		}
	}
	return false
}

// addConsumption returns a sum with what the container has used so far.
func (c *container) addConsumption(sum *appstorepb.Consumption) *appstorepb.Consumption {
	seconds := time.Since(c.created).Seconds()
	return &appstorepb.Consumption{
		MemoryMbSeconds: new(sum.GetMemoryMbSeconds() + seconds*float64(c.room.Size.MemoryMB)),
		CoreSeconds:     new(sum.GetCoreSeconds() + seconds*float64(c.room.Size.Cores)),
	}
}

// adopt takes on a container that a joining worker lists. Only one from an
// earlier term can still be wanted: any other has been reported lost.
func (rm *manager) adopt(n *node, status *yarnpb.ContainerStatus, grant *nodepb.Grant, wasLost bool) {
	id := yarn.ContainerIDFrom(status.ContainerId)
	kind := scheduler.Kind{Priority: grant.GetPriority().GetPriority(), RequestID: grant.GetRequestId(), Size: yarn.ResourceFrom(status.Capability)}
	app := rm.applications[id.Attempt.Application]
	if wasLost || id.Epoch == rm.epoch || app == nil || !app.wants(id) || app.containers[id] != nil || app.hasLost(n.ID, id) {
		n.addContainer(id, nil, rm.scheduler.Occupy(nil, n.ID, kind)).stop(yarn.ExitStoppedByCluster, "its application no longer counts on it")
		return
	}
	kind.Master = id == yarn.ContainerIDFrom(app.row.MasterContainer)
	c := n.addContainer(id, app, rm.scheduler.Occupy(app.share, n.ID, kind))
	switch a := app.attempt; {
	case a == nil:
	case kind.Master:
		a.master = c
		a.missing.cancel()
		rm.expectMaster(a)
	case a.releasedEarly[id]:
		c.stop(yarn.ExitAborted, releasedReason)
	case a.registered && id.Attempt != a.id && status.GetState() != yarnpb.ContainerState_C_COMPLETE:
		a.inherited = append(a.inherited, rm.describe(c))
		rm.stirred = append(rm.stirred, a)
	}
}

func (c *container) report() *yarnpb.ContainerReport {
	r := &yarnpb.ContainerReport{
		ContainerId:         c.id.Proto(),
		Resource:            c.room.Size.Proto(),
		NodeId:              c.node.ID.Proto(),
		Priority:            priority(c.room.Priority),
		CreationTime:        new(c.created.UnixMilli()),
		ContainerState:      yarnpb.ContainerState_C_RUNNING.Enum(),
		DiagnosticsInfo:     new(""),
		ContainerExitStatus: new(int32(0)),
		NodeHttpAddress:     new("http://" + c.node.httpAddress),
		LogUrl:              new(yarn.LogURL(c.node.httpAddress, c.id, c.app.row.GetUser())),
		ExecutionType:       yarnpb.ExecutionType_GUARANTEED.Enum(),
	}
	if c.status != nil {
		r.ContainerState, r.FinishTime = yarnpb.ContainerState_C_COMPLETE.Enum(), new(time.Now().UnixMilli())
		r.ContainerExitStatus, r.DiagnosticsInfo = new(c.status.GetExitStatus()), new(clip(c.status.GetDiagnostics()))
	}
	return r
}
