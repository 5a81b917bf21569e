package resourcemanager

import (
	"context"
	"time"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

// control changes an application for a caller who may, and waits until that is durable.
func (rm clientService) control(ctx context.Context, verb string, id *yarnpb.ApplicationId, event func(*application, caller) error) error {
	c := rm.submitterOf(ctx)
	return rm.change(ctx, func() error {
		app, err := rm.findFor(c, modify, verb, id)
		if err != nil {
			return err
		}
		return event(app, c)
	})
}

func (rm *manager) queueOf(app *application) *scheduler.Queue {
	queue, err := rm.scheduler.Queues().Find(app.queue())
	if err != nil {
		panic(err) // a queue stays for as long as an application in it has no outcome
	}
	return queue
}

func errEnded(app *application) error {
	return refuse("%v has already ended, as %v", app.id, app.row.Outcome.GetState())
}

func (rm clientService) ForceKillApplication(ctx context.Context, request *yarnpb.KillApplicationRequest) (*yarnpb.KillApplicationResponse, error) {
	return &yarnpb.KillApplicationResponse{IsKillCompleted: new(true)}, rm.control(ctx, "kill", request.ApplicationId, func(app *application, c caller) error {
		reason := "killed by " + c.Name
		if request.GetDiagnostics() != "" {
			reason += ": " + request.GetDiagnostics()
		}
		rm.kill(app, reason)
		return nil
	})
}

// FailApplicationAttempt does nothing to an attempt that is over, so that a retry cannot fail the next.
func (rm clientService) FailApplicationAttempt(ctx context.Context, request *yarnpb.FailApplicationAttemptRequest) (*yarnpb.FailApplicationAttemptResponse, error) {
	id := yarn.AttemptIDFrom(request.ApplicationAttemptId)
	return &yarnpb.FailApplicationAttemptResponse{}, rm.control(ctx, "fail an attempt of", id.Application.Proto(), func(app *application, c caller) error {
		if id.Number < 1 || id.Number > app.row.GetAttempt() {
			return errNoAttempt(id)
		}
		if a := app.attempt; a != nil && a.id == id {
			rm.failAttempt(a, "failed by "+c.Name, appstorepb.Blame_APPLICATION)
		} else if id.Number == app.row.GetAttempt() && app.row.Outcome == nil {
			return ipc.Errorf(ipc.RetriableException, "%v is about to begin", id)
		}
		return nil
	})
}

func (rm clientService) MoveApplicationAcrossQueues(ctx context.Context, request *yarnpb.MoveApplicationAcrossQueuesRequest) (*yarnpb.MoveApplicationAcrossQueuesResponse, error) {
	return &yarnpb.MoveApplicationAcrossQueuesResponse{}, rm.control(ctx, "move", request.ApplicationId, func(app *application, c caller) error {
		if app.row.Outcome != nil {
			return errEnded(app)
		}
		if same, _ := rm.scheduler.Queues().Find(request.GetTargetQueue()); same == rm.queueOf(app) {
			return nil
		}
		queue, err := rm.admitTo(request.GetTargetQueue(), c)
		if err != nil {
			return err
		}
		for _, label := range append(app.share.Labels(), app.row.Submission.GetNodeLabelExpression()) {
			if err := rm.checkLabel(label, queue); err != nil {
				return err
			}
		}
		app.row.Submission.Queue = &queue.Path
		app.share.Change(queue.Path, app.priority())
		rm.journal.save(app, nil)
		return nil
	})
}

func (rm clientService) UpdateApplicationPriority(ctx context.Context, request *yarnpb.UpdateApplicationPriorityRequest) (*yarnpb.UpdateApplicationPriorityResponse, error) {
	response := &yarnpb.UpdateApplicationPriorityResponse{}
	err := rm.control(ctx, "change the priority of", request.ApplicationId, func(app *application, _ caller) error {
		if app.row.Outcome == nil {
			app.row.Submission.Priority = rm.allowedPriority(request.ApplicationPriority.GetPriority())
			app.share.Change(app.queue(), app.priority())
			rm.journal.save(app, nil)
		}
		response.ApplicationPriority = priority(app.priority())
		return nil
	})
	return response, err
}

func (rm clientService) UpdateApplicationTimeouts(ctx context.Context, request *yarnpb.UpdateApplicationTimeoutsRequest) (*yarnpb.UpdateApplicationTimeoutsResponse, error) {
	if len(request.ApplicationTimeouts) != 1 {
		return nil, refuse("give one timeout, the application's lifetime")
	}
	asked := request.ApplicationTimeouts[0].GetExpireTime()
	deadline, err := time.Parse(yarn.TimeLayout, asked)
	if err != nil {
		return nil, refuse("%.60q is not a time such as %s", asked, time.Now().Format(yarn.TimeLayout))
	}
	if !deadline.After(time.Now()) {
		return nil, refuse("%s has passed: give a later time, or kill the application", asked)
	}
	response := &yarnpb.UpdateApplicationTimeoutsResponse{}
	err = rm.control(ctx, "change the lifetime of", request.ApplicationId, func(app *application, _ caller) error {
		if app.row.Outcome != nil {
			return errEnded(app)
		}
		app.row.DeadlineMs = new(allowedDeadline(app.row, rm.queueOf(app), deadline.UnixMilli()))
		response.ApplicationTimeouts = []*yarnpb.ApplicationUpdateTimeoutMap{{
			ApplicationTimeoutType: lifetime.Enum(),
			// In the caller's zone, since clients compare it with what they sent.
			ExpireTime: new(time.UnixMilli(*app.row.DeadlineMs).In(deadline.Location()).Format(yarn.TimeLayout)),
		}}
		rm.watchLifetime(app)
		rm.journal.save(app, nil)
		return nil
	})
	return response, err
}

const lifetime = yarnpb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME

func (rm clientService) SignalToContainer(ctx context.Context, request *yarnpb.SignalContainerRequest) (*yarnpb.SignalContainerResponse, error) {
	id := yarn.ContainerIDFrom(request.ContainerId)
	return &yarnpb.SignalContainerResponse{}, rm.control(ctx, "signal a container of", id.Attempt.Application.Proto(), func(app *application, _ caller) error {
		c := app.containers[id]
		if c == nil {
			return errNoContainer(id)
		}
		if len(c.node.orders) >= maxSignalBacklog {
			return ipc.Errorf(ipc.RetriableException, "%v has too many orders waiting", c.node.ID)
		}
		c.node.order(&nodepb.Order{Kind: &nodepb.Order_Signal{Signal: &yarnpb.SignalContainerRequest{ContainerId: id.Proto(), Command: request.Command}}})
		return nil
	})
}

// maxSignalBacklog bounds the only orders that callers could send without end.
const maxSignalBacklog = 10_000
