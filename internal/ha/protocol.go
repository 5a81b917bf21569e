package ha

import (
	"context"
	"slices"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
)

// Protocol is the name of Hadoop's HAServiceProtocol.
const Protocol = "org.apache.hadoop.ha.HAServiceProtocol"

const serviceFailedException = "org.apache.hadoop.ha.ServiceFailedException"

// Register serves Hadoop's HAServiceProtocol. Anyone may ask who leads, and
// those whom mayMove does not refuse may change it.
func Register(server *ipc.Server, group *consensus.Group, mayMove func(context.Context) error) {
	server.Register(Protocol, commonpb.HAServiceProtocolServiceMethods(stateService{group, mayMove}))
}

type stateService struct {
	group   *consensus.Group
	mayMove func(context.Context) error
}

func (s stateService) GetServiceStatus(context.Context, *commonpb.GetServiceStatusRequest) (*commonpb.GetServiceStatusResponse, error) {
	status := &commonpb.GetServiceStatusResponse{State: commonpb.HAServiceState_STANDBY.Enum(), ReadyToBecomeActive: new(true)}
	select {
	case <-s.group.Joined():
	default:
		status.ReadyToBecomeActive, status.NotReadyReason = new(false), new("it has not caught up with a leader yet")
	}
	if s.group.Leads() {
		status.State = commonpb.HAServiceState_ACTIVE.Enum()
	}
	return status, nil
}

func (s stateService) MonitorHealth(context.Context, *commonpb.MonitorHealthRequest) (*commonpb.MonitorHealthResponse, error) {
	if s.group.Leader() == nil {
		return nil, ipc.Errorf("org.apache.hadoop.ha.HealthCheckFailedException", "this master knows of no leader; it needs a majority of the masters to run and be in reach")
	}
	return &commonpb.MonitorHealthResponse{}, nil
}

func (s stateService) TransitionToActive(ctx context.Context, _ *commonpb.TransitionToActiveRequest) (*commonpb.TransitionToActiveResponse, error) {
	return &commonpb.TransitionToActiveResponse{}, s.move(ctx, s.group.TakeOver)
}

func (s stateService) TransitionToStandby(ctx context.Context, _ *commonpb.TransitionToStandbyRequest) (*commonpb.TransitionToStandbyResponse, error) {
	return &commonpb.TransitionToStandbyResponse{}, s.move(ctx, s.group.HandOver)
}

func (s stateService) move(ctx context.Context, move func(context.Context) error) error {
	if err := s.mayMove(ctx); err != nil {
		return err
	}
	if err := move(ctx); err != nil {
		return ipc.Errorf(serviceFailedException, "%v", err)
	}
	return nil
}

const forwarded = "forwarded by another master"

// Forward has the leader answer the named methods when they come to a follower.
// It is for the calls that Hadoop's tools make of every server in turn.
func Forward(group *consensus.Group, protocol string, methods []proto.Method, names ...string) []proto.Method {
	for i, method := range methods {
		if !slices.Contains(names, method.Name) {
			continue
		}
		methods[i].Call = func(ctx context.Context, request proto.Message) (proto.Message, error) {
			response, err := method.Call(ctx, request)
			call, leader := ipc.CallFrom(ctx), group.Leader()
			if !ipc.Is(err, ipc.StandbyException) || leader == nil || call.Context == forwarded {
				return response, err
			}
			client := ipc.NewClient(ipc.ClientConfig{Addresses: []string{leader.Address}, Protocol: protocol, User: call.User, Masters: true, Context: forwarded})
			defer client.Close()
			response = method.NewResponse()
			return response, client.Invoke(ctx, method.Name, request, response)
		}
	}
	return methods
}
