package resourcemanager

import (
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
)

const (
	// maxActive bounds the applications that have not ended.
	maxActive = 10_000
	// maxIssued is how many later ids may be given out before an unused one lapses.
	maxIssued = 100_000
	// maxDescriptionBytes bounds what the history keeps of a submission.
	maxDescriptionBytes = 16 << 10
)

// clientService answers those who submit, watch and kill applications.
type clientService struct{ *ResourceManager }

func (rm clientService) GetNewApplication(ctx context.Context, _ *yarnpb.GetNewApplicationRequest) (*yarnpb.GetNewApplicationResponse, error) {
	response := &yarnpb.GetNewApplicationResponse{}
	return response, rm.call(func() error {
		rm.lastSerial++
		rm.issued[rm.lastSerial] = osUser(ipc.CallFrom(ctx))
		delete(rm.issued, rm.lastSerial-maxIssued)
		response.ApplicationId = yarn.ApplicationID{Cluster: rm.cluster.GetTimestamp(), Serial: rm.lastSerial}.Proto()
		response.MaximumCapability = rm.maximum().Proto()
		return nil
	})
}

func (rm clientService) SubmitApplication(ctx context.Context, request *yarnpb.SubmitApplicationRequest) (*yarnpb.SubmitApplicationResponse, error) {
	submission, size, err := rm.vet(request.GetApplicationSubmissionContext())
	if err != nil {
		return nil, err
	}
	call, id := ipc.CallFrom(ctx), yarn.ApplicationIDFrom(submission.ApplicationId)
	var app *application
	err = rm.call(func() error {
		if app = rm.applications[id]; app != nil && app.row.GetOsUser() == osUser(call) {
			return nil // a retry
		}
		if app != nil || !rm.mayUse(id, osUser(call)) {
			return ipc.Errorf(yarn.Exception, "%v is not yours to submit: ask for a new id", id)
		}
		if active := len(rm.applications) - len(rm.history); active >= maxActive {
			return ipc.Errorf(yarn.Exception, "%d applications are waiting or running, which is the limit: submit when some have ended", active)
		}
		if err := rm.scheduler.Check(size, !call.Owner); err != nil {
			return invalidRequest("%v", err)
		}
		if id.Cluster == rm.cluster.GetTimestamp() {
			delete(rm.issued, id.Serial)
		}
		app = rm.addApplication(&appstorepb.Application{
			Submission: submission, User: &call.User, OsUser: new(osUser(call)), SubmittedMs: new(time.Now().UnixMilli()), Attempt: new(int32(1)),
		})
		rm.journal.save(app, func() {
			rm.log.Info("application accepted", "application", id, "user", call.User)
			close(app.accepted)
			rm.beginAttempt(app)
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &yarnpb.SubmitApplicationResponse{}, await(ctx, app.accepted)
}

// mayUse reports whether an unused id was given to this user, or may have been before a restart.
func (rm *ResourceManager) mayUse(id yarn.ApplicationID, osUser string) bool {
	if id.Cluster == rm.cluster.GetTimestamp() {
		holder, issued := rm.issued[id.Serial]
		return issued && holder == osUser
	}
	return rm.cluster.GetEpoch() > 0 && id.Cluster > 0 && id.Cluster < rm.cluster.GetTimestamp() && id.Serial > 0
}

// vet returns the part of a submission that is kept, and the size of its master's container.
func (rm *ResourceManager) vet(s *yarnpb.ApplicationSubmissionContext) (kept *yarnpb.ApplicationSubmissionContext, size yarn.Resource, err error) {
	switch queue := strings.TrimPrefix(s.GetQueue(), "root."); {
	case s.GetApplicationId() == nil:
		return nil, size, ipc.Errorf(yarn.Exception, "the submission has no application id")
	case queue != onlyQueue && queue != "":
		return nil, size, ipc.Errorf(yarn.Exception, "there is no queue %q: the only one is %q", s.GetQueue(), onlyQueue)
	case s.GetNodeLabelExpression() != "":
		return nil, size, unsupported("node labels")
	case s.GetKeepContainersAcrossApplicationAttempts():
		return nil, size, unsupported("keeping containers across attempts")
	case len(s.ApplicationTimeouts) > 0:
		return nil, size, unsupported("application timeouts")
	case s.ReservationId != nil:
		return nil, size, unsupported("reservations")
	}
	kept = &yarnpb.ApplicationSubmissionContext{
		ApplicationId:   s.ApplicationId,
		ApplicationName: s.ApplicationName,
		ApplicationType: s.ApplicationType,
		ApplicationTags: s.ApplicationTags,
		UnmanagedAm:     s.UnmanagedAm,
		MaxAppAttempts:  new(int32(1)),
	}
	if !s.GetUnmanagedAm() {
		kept.Resource, kept.AmContainerResourceRequest = s.Resource, s.AmContainerResourceRequest
		*kept.MaxAppAttempts = int32(max(conf.MaxAttempts.Get(rm.conf), 1))
		if asked := s.GetMaxAppAttempts(); asked > 0 {
			*kept.MaxAppAttempts = min(asked, *kept.MaxAppAttempts)
		}
	}
	if bytes := proto.Size(kept); bytes > maxDescriptionBytes {
		return nil, size, ipc.Errorf(yarn.Exception, "the application's name, type and tags take %d bytes, and the limit is %d", bytes, maxDescriptionBytes)
	}
	if s.GetUnmanagedAm() {
		return kept, size, nil
	}
	asks, err := masterAsks(s)
	if err != nil {
		return nil, size, err
	}
	if err := yarn.CheckLaunch(s.AmContainerSpec); err != nil {
		return nil, size, err
	}
	if _, err := token.ParseCredentials(s.AmContainerSpec.Tokens); err != nil {
		return nil, size, ipc.Errorf(yarn.Exception, "the submission's tokens: %v", err)
	}
	kept.AmContainerSpec = s.AmContainerSpec
	return kept, asks[0].Size, nil
}

func (rm *ResourceManager) find(wire *yarnpb.ApplicationId) (*application, error) {
	id := yarn.ApplicationIDFrom(wire)
	if app := rm.applications[id]; app != nil {
		return app, nil
	}
	return nil, ipc.Errorf(yarn.ApplicationNotFoundException, "there is no %v: it was never submitted, or ended too long ago", id)
}

func (rm clientService) ForceKillApplication(ctx context.Context, request *yarnpb.KillApplicationRequest) (*yarnpb.KillApplicationResponse, error) {
	call := ipc.CallFrom(ctx)
	var app *application
	err := rm.call(func() (err error) {
		if app, err = rm.find(request.ApplicationId); err != nil {
			return err
		}
		if !app.controlledBy(call) {
			return ipc.Errorf(yarn.Exception, "%s may not kill %v: only its submitter and the cluster's owner may", call.User, app.id)
		}
		reason := "killed by " + call.User
		if request.GetDiagnostics() != "" {
			reason += ": " + request.GetDiagnostics()
		}
		rm.conclude(app, yarnpb.YarnApplicationState_KILLED, yarnpb.FinalApplicationStatus_APP_KILLED, reason)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &yarnpb.KillApplicationResponse{IsKillCompleted: new(true)}, await(ctx, app.ended)
}
