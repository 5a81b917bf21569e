package resourcemanager

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// inspect reads an application's attempts and containers for a caller who may.
func (rm clientService) inspect(ctx context.Context, id yarn.ApplicationID, read func(*application) error) error {
	c := rm.callerOf(ctx)
	// Waiting for the log keeps an end that is not yet durable from being told.
	return rm.change(ctx, func() error {
		app, err := rm.findFor(c, view, "look into", id.Proto())
		if err != nil {
			return err
		}
		return read(app)
	})
}

func errNoAttempt(id yarn.AttemptID) error {
	return ipc.Errorf(yarn.AttemptNotFoundException, "there is no %v", id)
}

func errNoContainer(id yarn.ContainerID) error {
	return ipc.Errorf(yarn.ContainerNotFoundException, "there is no %v: it was never granted, or has ended", id)
}

// attempts returns those that are remembered, oldest first.
func (app *application) attempts() []*appstorepb.Attempt {
	all := slices.Clone(app.row.EndedAttempts)
	if a := app.attempt; a != nil {
		all = append(all, a.record())
	} else if app.row.Outcome == nil {
		all = append(all, (&attempt{id: yarn.AttemptID{Application: app.id, Number: app.row.GetAttempt()}, app: app}).record())
	}
	return all
}

func (rm *manager) attemptReports(app *application) (reports []*yarnpb.ApplicationAttemptReport) {
	for _, record := range app.attempts() {
		r := proto.CloneOf(record.Report)
		r.TrackingUrl, r.OriginalTrackingUrl = rm.trackingURLs(app, r.GetOriginalTrackingUrl())
		reports = append(reports, r)
	}
	if a := app.attempt; a != nil {
		reports[len(reports)-1].Diagnostics = new(a.waitReason())
	}
	return reports
}

func (rm clientService) GetApplicationAttempts(ctx context.Context, request *yarnpb.GetApplicationAttemptsRequest) (*yarnpb.GetApplicationAttemptsResponse, error) {
	response := &yarnpb.GetApplicationAttemptsResponse{}
	return response, rm.inspect(ctx, yarn.ApplicationIDFrom(request.ApplicationId), func(app *application) error {
		response.ApplicationAttempts = rm.attemptReports(app)
		return nil
	})
}

func (rm clientService) GetApplicationAttemptReport(ctx context.Context, request *yarnpb.GetApplicationAttemptReportRequest) (*yarnpb.GetApplicationAttemptReportResponse, error) {
	response, id := &yarnpb.GetApplicationAttemptReportResponse{}, yarn.AttemptIDFrom(request.ApplicationAttemptId)
	return response, rm.inspect(ctx, id.Application, func(app *application) error {
		for _, r := range rm.attemptReports(app) {
			if yarn.AttemptIDFrom(r.ApplicationAttemptId) == id {
				response.ApplicationAttemptReport = r
				return nil
			}
		}
		return errNoAttempt(id)
	})
}

// endedContainers returns those that are remembered: the masters', and the latest that failed.
func (app *application) endedContainers() (reports []*yarnpb.ContainerReport) {
	if app.row.FailedContainer != nil {
		reports = append(reports, app.row.FailedContainer)
	}
	for _, ended := range app.row.EndedAttempts {
		if ended.Master == nil || app.containers[yarn.ContainerIDFrom(ended.Master.ContainerId)] != nil {
			continue
		}
		r := proto.CloneOf(ended.Master)
		if r.GetContainerState() != yarnpb.ContainerState_C_COMPLETE { // it outlived its attempt
			r.ContainerState, r.FinishTime = yarnpb.ContainerState_C_COMPLETE.Enum(), ended.Report.FinishTime
			if ended.Report.GetYarnApplicationAttemptState() != yarnpb.YarnApplicationAttemptState_APP_ATTEMPT_FINISHED {
				r.ContainerExitStatus = new(int32(yarn.ExitStoppedByCluster))
			}
		}
		reports = append(reports, r)
	}
	return reports
}

func (rm clientService) GetContainers(ctx context.Context, request *yarnpb.GetContainersRequest) (*yarnpb.GetContainersResponse, error) {
	response, id := &yarnpb.GetContainersResponse{}, yarn.AttemptIDFrom(request.ApplicationAttemptId)
	err := rm.inspect(ctx, id.Application, func(app *application) error {
		if id.Number < 1 || id.Number > app.row.GetAttempt() {
			return errNoAttempt(id)
		}
		for _, c := range app.containers {
			if c.id.Attempt == id || id.Number == app.row.GetAttempt() && app.wants(c.id) {
				response.Containers = append(response.Containers, c.report())
			}
		}
		for _, r := range app.endedContainers() {
			if yarn.AttemptIDFrom(r.ContainerId.AppAttemptId) == id {
				response.Containers = append(response.Containers, r)
			}
		}
		return nil
	})
	slices.SortFunc(response.Containers, func(a, b *yarnpb.ContainerReport) int {
		x, y := a.ContainerId, b.ContainerId
		return cmp.Or(cmp.Compare(x.AppAttemptId.GetAttemptId(), y.AppAttemptId.GetAttemptId()), cmp.Compare(x.GetId(), y.GetId()))
	})
	return response, err
}

func (rm clientService) GetContainerReport(ctx context.Context, request *yarnpb.GetContainerReportRequest) (*yarnpb.GetContainerReportResponse, error) {
	response, id := &yarnpb.GetContainerReportResponse{}, yarn.ContainerIDFrom(request.ContainerId)
	return response, rm.inspect(ctx, id.Attempt.Application, func(app *application) error {
		if c := app.containers[id]; c != nil {
			response.ContainerReport = c.report()
			return nil
		}
		for _, r := range app.endedContainers() {
			if yarn.ContainerIDFrom(r.ContainerId) == id {
				response.ContainerReport = r
				return nil
			}
		}
		return errNoContainer(id)
	})
}
