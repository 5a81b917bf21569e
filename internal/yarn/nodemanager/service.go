package nodemanager

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// containerService answers application masters, which log in with NM tokens.
type containerService struct{ nm *NodeManager }

func (nm *NodeManager) lookUpToken(identifier []byte) (password []byte, user string, err error) {
	var id yarnpb.NMTokenIdentifier
	if err := proto.Unmarshal(identifier, &id); err != nil || yarn.NodeIDFrom(id.NodeId) != nm.id {
		return nil, "", fmt.Errorf("this is not an NM token for %v", nm.id)
	}
	// A master can hear of its container here before we hear that we have joined.
	select {
	case <-nm.joined:
	case <-nm.ctx.Done():
		return nil, "", fmt.Errorf("%v is shutting down", nm.id)
	}
	nm.mu.Lock()
	defer nm.mu.Unlock()
	key, known := nm.nodeKeys[id.GetKeyId()]
	if !known {
		return nil, "", errors.New("this NM token's key has been retired: use the one that allocate gave last")
	}
	return token.Key(key).Password(identifier), id.GetAppSubmitter(), nil
}

// caller returns the attempt whose token made a call.
func caller(ctx context.Context) yarn.AttemptID {
	var id yarnpb.NMTokenIdentifier
	_ = proto.Unmarshal(ipc.CallFrom(ctx).Token, &id) // it was read at login
	return yarn.AttemptIDFrom(id.AppAttemptId)
}

func failure(id yarn.ContainerID, err error) *yarnpb.ContainerExceptionMap {
	exception := ipc.AsException(err)
	return &yarnpb.ContainerExceptionMap{
		ContainerId: id.Proto(),
		Exception:   &yarnpb.SerializedException{ClassName: &exception.Class, Message: &exception.Message},
	}
}

func (s containerService) StartContainers(ctx context.Context, request *yarnpb.StartContainersRequest) (*yarnpb.StartContainersResponse, error) {
	response, attempt := &yarnpb.StartContainersResponse{ServicesMetaData: s.nm.serviceMetadata()}, caller(ctx)
	for _, start := range request.StartContainerRequest {
		if id, err := s.nm.start(start, &attempt); err != nil {
			response.FailedRequests = append(response.FailedRequests, failure(id, err))
		} else {
			response.SucceededRequests = append(response.SucceededRequests, id.Proto())
		}
	}
	return response, nil
}

func (s containerService) StopContainers(ctx context.Context, request *yarnpb.StopContainersRequest) (*yarnpb.StopContainersResponse, error) {
	statuses, failures := s.statuses(ctx, request.ContainerId)
	response := &yarnpb.StopContainersResponse{FailedRequests: failures}
	for _, status := range statuses {
		s.nm.stop(yarn.ContainerIDFrom(status.ContainerId), &ending{yarn.ExitStoppedByMaster, "stopped by its application master"}, false)
		response.SucceededRequests = append(response.SucceededRequests, status.ContainerId)
	}
	return response, nil
}

func (s containerService) GetContainerStatuses(ctx context.Context, request *yarnpb.GetContainerStatusesRequest) (*yarnpb.GetContainerStatusesResponse, error) {
	statuses, failures := s.statuses(ctx, request.ContainerId)
	return &yarnpb.GetContainerStatusesResponse{Status: statuses, FailedRequests: failures}, nil
}

func (s containerService) SignalToContainer(ctx context.Context, request *yarnpb.SignalContainerRequest) (*yarnpb.SignalContainerResponse, error) {
	if _, failures := s.statuses(ctx, []*yarnpb.ContainerId{request.ContainerId}); failures != nil {
		return nil, ipc.Errorf(yarn.Exception, "%s", failures[0].Exception.GetMessage())
	}
	s.nm.signal(yarn.ContainerIDFrom(request.ContainerId), request.GetCommand())
	return &yarnpb.SignalContainerResponse{}, nil
}

// statuses finds those of the containers that are here and are the caller's.
func (s containerService) statuses(ctx context.Context, ids []*yarnpb.ContainerId) (found []*yarnpb.ContainerStatus, failures []*yarnpb.ContainerExceptionMap) {
	own := caller(ctx).Application
	s.nm.mu.Lock()
	defer s.nm.mu.Unlock()
	for _, wire := range ids {
		id := yarn.ContainerIDFrom(wire)
		if c := s.nm.containers[id]; c != nil && id.Attempt.Application == own {
			found = append(found, c.status)
		} else {
			failures = append(failures, failure(id, ipc.Errorf(yarn.Exception, "%v has not started %v on %v", own, id, s.nm.id)))
		}
	}
	return found, failures
}
