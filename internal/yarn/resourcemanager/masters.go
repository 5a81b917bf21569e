package resourcemanager

import (
	"context"
	"errors"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

// A conversation is what passes between an attempt's master and us.
type conversation struct {
	registered  bool
	host        string
	port        int32
	trackingURL string
	progress    float32

	connection <-chan struct{} // closed when that of the latest call drops
	lastCall   time.Time
	dropped    bool

	// News for the next answer.
	granted   []*yarnpb.Container
	completed []*container
	lostNodes []*yarnpb.NodeReport

	held          *heldCall
	last          *yarnpb.AllocateResponse  // sent again if the request is repeated
	unconfirmed   []*container              // completed in last
	hasToken      map[yarn.NodeID]bool      // NM tokens are sent once
	releasedEarly map[yarn.ContainerID]bool // after a restart, before their workers were back
}

// A heldCall is an allocate call that waits for news. Once done is closed, a nil
// response means that the attempt is over.
type heldCall struct {
	done     chan struct{}
	response *yarnpb.AllocateResponse
	alarm    *alarm
}

const (
	releasedReason = "released by its application master"
	// Java closes a connection that has been idle for 10 s. One that closes well before that has died.
	idleClose = 5 * time.Second
)

// masterService answers application masters, which log in with AMRM tokens.
type masterService struct{ *ResourceManager }

// lookUpMasterToken admits the token of an attempt that is over, so that its
// next call can be told what became of it.
func (rm *ResourceManager) lookUpMasterToken(identifier []byte) (password []byte, user string, err error) {
	var id yarnpb.AMRMTokenIdentifier
	if proto.Unmarshal(identifier, &id) != nil {
		return nil, "", errors.New("this is not an AMRM token")
	}
	return token.Key(rm.cluster.MasterKey).Password(identifier), yarn.AttemptIDFrom(id.AppAttemptId).String(), nil
}

func callingAttempt(ctx context.Context) yarn.AttemptID {
	var id yarnpb.AMRMTokenIdentifier
	_ = proto.Unmarshal(ipc.CallFrom(ctx).Token, &id) // it was read at login
	return yarn.AttemptIDFrom(id.AppAttemptId)
}

// hearFrom finds the caller's attempt, and notes that its master is alive.
func (rm masterService) hearFrom(ctx context.Context, mustBeRegistered bool) (*attempt, error) {
	id := callingAttempt(ctx)
	app := rm.applications[id.Application]
	if app == nil || app.attempt == nil || app.attempt.id != id {
		return nil, rm.attemptOver(id)
	}
	a := app.attempt
	a.lastCall = time.Now()
	rm.expectMaster(a)
	if app.unmanaged() && a.connection != ctx.Done() {
		a.connection = ctx.Done()
		context.AfterFunc(ctx, func() {
			rm.handle(func() {
				if app.attempt == a && a.connection == ctx.Done() && (a.held != nil || time.Since(a.lastCall) < idleClose) {
					a.dropped = true
					a.silence.move(conf.UnmanagedGrace.Get(rm.conf))
				}
			})
		})
	}
	if mustBeRegistered && !a.registered {
		return nil, ipc.Errorf(yarn.MasterNotRegisteredException, "the master of %v must register, or register again after a restart", id)
	}
	return a, nil
}

func (rm *ResourceManager) attemptOver(id yarn.AttemptID) error {
	if app := rm.applications[id.Application]; app != nil && app.row.Outcome != nil {
		return ipc.Errorf(yarn.AttemptNotFoundException, "%v is %v: %s", app.id, app.row.Outcome.GetState(), app.row.Outcome.GetDiagnostics())
	}
	return ipc.Errorf(yarn.AttemptNotFoundException, "%v is over", id)
}

func (rm masterService) RegisterApplicationMaster(ctx context.Context, request *yarnpb.RegisterApplicationMasterRequest) (*yarnpb.RegisterApplicationMasterResponse, error) {
	if len(request.PlacementConstraints) > 0 {
		return nil, unsupported("placement constraints")
	}
	response := &yarnpb.RegisterApplicationMasterResponse{Queue: new(onlyQueue)}
	return response, rm.call(func() error {
		a, err := rm.hearFrom(ctx, false)
		if err != nil {
			return err
		}
		if a.registered {
			return ipc.Errorf(yarn.InvalidMasterRequestException, "%s : %v", yarn.AlreadyRegistered, a.app.id)
		}
		a.registered, a.host, a.port, a.trackingURL = true, clip(request.GetHost()), request.GetRpcPort(), clip(request.GetTrackingUrl())
		a.hasToken, a.releasedEarly = map[yarn.NodeID]bool{}, map[yarn.ContainerID]bool{}
		response.MaximumCapability = rm.maximum().Proto()
		return nil
	})
}

func nextResponseID(id int32) int32 { return (id + 1) & math.MaxInt32 }

func (rm masterService) Allocate(ctx context.Context, request *yarnpb.AllocateRequest) (*yarnpb.AllocateResponse, error) {
	var response *yarnpb.AllocateResponse
	var held *heldCall
	err := rm.call(func() error {
		a, err := rm.hearFrom(ctx, true)
		if err != nil {
			return err
		}
		switch id, expected := request.GetResponseId(), a.last.GetResponseId(); {
		case a.last != nil && nextResponseID(id) == expected:
			response = a.last
		case id != expected:
			return ipc.Errorf(yarn.InvalidMasterRequestException, "%v sent the response id %d, where %d is due", a.id, id, expected)
		case a.held != nil:
			// A duplicate of the held call: its master wants the answer now.
			response = rm.answer(a)
		default:
			if err := rm.apply(a, request); err != nil {
				return err
			}
			held = rm.hold(a)
		}
		return nil
	})
	if held == nil {
		return response, err
	}
	if err := await(ctx, held.done); err != nil {
		return nil, err
	}
	if held.response == nil {
		return nil, rm.call(func() error { return rm.attemptOver(callingAttempt(ctx)) })
	}
	return held.response, nil
}

// apply takes in a new request. A refused one changes nothing.
func (rm *ResourceManager) apply(a *attempt, request *yarnpb.AllocateRequest) error {
	asks, err := rm.asksOf(a.app, request)
	if err != nil {
		return err
	}
	for _, wire := range request.Release {
		if id := yarn.ContainerIDFrom(wire); id.Attempt.Application != a.app.id {
			return ipc.Errorf(yarn.InvalidReleaseException, "%v does not belong to %v", id, a.app.id)
		}
	}
	exclusions := request.GetBlacklistRequest()
	if err := rm.scheduler.Ask(a.id, asks, exclusions.GetBlacklistAdditions(), exclusions.GetBlacklistRemovals()); err != nil {
		return ipc.Errorf(yarn.InvalidResourceRequestException, "%v", err)
	}
	for _, wire := range request.Release {
		rm.release(a, yarn.ContainerIDFrom(wire))
	}
	for _, c := range a.unconfirmed {
		c.node.delivered(c.id)
	}
	a.unconfirmed = nil
	if progress := request.GetProgress(); progress >= 0 { // not NaN either
		a.progress = min(progress, 1)
	}
	if request.TrackingUrl != nil {
		a.trackingURL = clip(*request.TrackingUrl)
	}
	return nil
}

func (rm *ResourceManager) release(a *attempt, id yarn.ContainerID) {
	if c := a.containers[id]; c != nil {
		c.stop(yarn.ExitAborted, releasedReason)
	} else if id.Epoch < rm.cluster.GetEpoch() && !a.releasedEarly[id] && len(a.releasedEarly) < scheduler.MaxRows {
		// It was never started, or its worker is not back yet and will be told then.
		a.releasedEarly[id] = true
		a.completed = append(a.completed, &container{id: id, node: &node{}, status: yarn.Completed(id, yarn.ExitAborted, releasedReason)})
	}
}

// hold has a call wait for news. What there is already, and what its own asks
// bring, answers it before the present event is over.
func (rm *ResourceManager) hold(a *attempt) *heldCall {
	a.held = &heldCall{done: make(chan struct{}), alarm: rm.alarm(conf.AllocateHold.Get(rm.conf), func() { rm.answer(a) })}
	if len(a.granted)+len(a.completed)+len(a.lostNodes) > 0 {
		rm.stirred = append(rm.stirred, a)
	}
	return a.held
}

// answer ends the held call with all the news that there is.
func (rm *ResourceManager) answer(a *attempt) *yarnpb.AllocateResponse {
	response := &yarnpb.AllocateResponse{
		ResponseId:          new(nextResponseID(a.last.GetResponseId())),
		AllocatedContainers: a.granted,
		UpdatedNodes:        a.lostNodes,
		Limit:               rm.scheduler.Headroom().Proto(),
		NumClusterNodes:     new(int32(len(rm.nodes))),
	}
	for _, c := range a.granted {
		if id := yarn.NodeIDFrom(c.NodeId); !a.hasToken[id] {
			a.hasToken[id] = true
			response.NmTokens = append(response.NmTokens, &yarnpb.NMToken{NodeId: c.NodeId, Token: rm.nodeToken(a, id).Proto()})
		}
	}
	for _, c := range a.completed {
		response.CompletedContainerStatuses = append(response.CompletedContainerStatuses, c.status)
	}
	a.last, a.unconfirmed = response, a.completed
	a.granted, a.completed, a.lostNodes = nil, nil, nil
	a.endHold(response)
	return response
}

func (c *conversation) endHold(response *yarnpb.AllocateResponse) {
	c.held.alarm.cancel()
	c.held.response = response
	close(c.held.done)
	c.held = nil
}

// hangUp ends the conversation of an attempt that is over.
func (c *conversation) hangUp() {
	if c.held != nil {
		c.endHold(nil)
	}
	for _, ended := range append(c.unconfirmed, c.completed...) {
		ended.node.delivered(ended.id)
	}
	*c = conversation{}
}

func (rm masterService) FinishApplicationMaster(ctx context.Context, request *yarnpb.FinishApplicationMasterRequest) (*yarnpb.FinishApplicationMasterResponse, error) {
	var app *application
	err := rm.call(func() error {
		id := callingAttempt(ctx)
		app = rm.applications[id.Application]
		if app != nil && app.row.Outcome.GetState() == yarnpb.YarnApplicationState_FINISHED && app.row.GetAttempt() == id.Number {
			return nil // a retry
		}
		a, err := rm.hearFrom(ctx, true)
		if err != nil {
			return err
		}
		if url := request.GetTrackingUrl(); url != "" {
			a.trackingURL = clip(url)
		}
		rm.conclude(app, yarnpb.YarnApplicationState_FINISHED, request.GetFinalApplicationStatus(), request.GetDiagnostics())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &yarnpb.FinishApplicationMasterResponse{IsUnregistered: new(true)}, await(ctx, app.ended)
}
