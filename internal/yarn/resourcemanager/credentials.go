package resourcemanager

import (
	"context"
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/wait"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/logs"
)

// equip gives a submission the token with which its containers act as its user.
// Those of a local cluster's OS user need none: they are known as it was.
func (rm *manager) equip(ctx context.Context, row *appstorepb.Application, sent *yarnpb.ContainerLaunchContext) error {
	if rm.tokens == nil || ipc.CallFrom(ctx).Proof == auth.ByConnection && !auth.Networked() && !rm.conf.UsesKerberos() {
		return nil
	}
	credentials, err := token.ParseCredentials(sent.GetTokens())
	if err != nil {
		return refuse("the submission's tokens: %v", err)
	}
	id := yarn.ApplicationIDFrom(row.Submission.ApplicationId)
	if err := rm.tokens.ForApplication(ctx, rm.masters(), id.String(), row.GetUser(), credentials); err != nil {
		return err
	}
	if row.Submission.AmContainerSpec == nil { // an unmanaged master passes on its own tokens, which this one keeps renewed
		row.Submission.AmContainerSpec = &yarnpb.ContainerLaunchContext{}
	}
	row.Submission.AmContainerSpec.Tokens = credentials.Marshal()
	return nil
}

// endToken ends the token that equip gave an application, once its master has had time to tidy up.
func (rm *manager) endToken(id yarn.ApplicationID, tokens []byte) {
	if rm.tokens == nil || len(tokens) == 0 {
		return
	}
	time.AfterFunc(finishGrace, func() {
		credentials, err := token.ParseCredentials(tokens)
		if err == nil {
			err = rm.tokens.Release(rm.term, id.String(), credentials)
		}
		if err != nil && rm.term.Err() == nil {
			rm.log.Warn("an application's token is left for the next sweep", "application", id, "error", err)
		}
	})
}

// isRunning says true if this master does not know.
func (s *ResourceManager) isRunning(application string) bool {
	rm, leads := s.terms.Current()
	id, err := yarn.ParseApplicationID(application)
	if !leads || err != nil {
		return true
	}
	rm.mu.Lock()
	defer rm.mu.Unlock()
	app := rm.applications[id]
	return app != nil && (app.row.Outcome == nil || time.Since(time.UnixMilli(app.row.Outcome.GetFinishedMs())) < finishGrace)
}

// WorksFor reports whether a worker, by the name on its certificate, has been
// given a container of one of a user's applications that has not ended.
func (s *ResourceManager) WorksFor(worker, user string) (bool, error) {
	rm, leads := s.terms.Current()
	if !leads {
		return false, ipc.Errorf(ipc.StandbyException, "this master does not lead")
	}
	rm.mu.Lock()
	defer rm.mu.Unlock()
	for _, n := range rm.nodes {
		if n.certified != worker {
			continue
		}
		for app := range n.applications {
			if app.row.GetUser() == user && !wait.Happened(app.ended) {
				return true, nil
			}
		}
		return false, nil
	}
	return false, ipc.Errorf(ipc.RetriableException, "%s is a worker that has not joined this master's YARN yet", worker)
}

func (rm trackerService) AdmitLogs(ctx context.Context, request *nodepb.AdmitLogsRequest) (*nodepb.AdmitLogsResponse, error) {
	archive, err := logs.OpenArchive(rm.masters(), auth.Self())
	if err != nil {
		return nil, fmt.Errorf("by the master's settings: %w", err)
	}
	defer archive.Close()
	return &nodepb.AdmitLogsResponse{}, archive.Admit(ctx, request.GetUser())
}
