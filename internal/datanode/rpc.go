package datanode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/datanode/store"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const maxListedReplicas = 100_000 // in one answer

// clientService answers clients, who log in with a block token.
type clientService struct{ *DataNode }

func (s clientService) GetReplicaVisibleLength(ctx context.Context, request *hdfspb.GetReplicaVisibleLengthRequest) (*hdfspb.GetReplicaVisibleLengthResponse, error) {
	block := request.GetBlock()
	if call := ipc.CallFrom(ctx); !call.Owner {
		if err := s.allows(call.Token, block, hdfspb.AccessMode_READ); err != nil {
			return nil, ipc.Errorf(ipc.InvalidTokenException, "the token for block %d is refused: %v", block.GetBlockId(), err)
		}
	}
	r, err := s.store.Read(block.GetBlockId(), block.GetGenerationStamp())
	if errors.Is(err, store.ErrNotFound) {
		return nil, ipc.Errorf(hdfspb.ReplicaNotFoundException, "%v", err)
	}
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return &hdfspb.GetReplicaVisibleLengthResponse{Length: new(uint64(r.Visible))}, nil
}

// workerService answers the master. worker.proto says what each call promises.
type workerService struct{ *DataNode }

func (s workerService) InspectReplicas(ctx context.Context, request *workerpb.InspectReplicasRequest) (*workerpb.InspectReplicasResponse, error) {
	inspect := s.store.Inspect
	if request.Verify {
		inspect = func(block uint64) (store.Replica, error) {
			return s.store.Verify(block, func(int) error { return ctx.Err() })
		}
	}
	response := new(workerpb.InspectReplicasResponse)
	for _, block := range request.Blocks {
		if replica, err := inspect(block); err == nil {
			response.Replicas = append(response.Replicas, replicaProto(replica))
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return response, nil
}

// deletions are made one request at a time, each for a ticket: see worker.proto.
type deletions struct {
	mu     sync.Mutex
	ticket atomic.Uint64 // moves on when a request has ended
}

func (s workerService) DeleteReplicas(_ context.Context, request *workerpb.DeleteReplicasRequest) (*workerpb.DeleteReplicasResponse, error) {
	s.deletions.mu.Lock()
	defer s.deletions.mu.Unlock()
	if ticket := s.deletions.ticket.Load(); request.Ticket != ticket {
		return &workerpb.DeleteReplicasResponse{Refused: true, Ticket: ticket}, nil
	}
	err := s.store.Delete(func(yield func(block, stamp uint64) bool) {
		for _, t := range request.Tombstones {
			if !yield(t.Block, t.Stamp) {
				return
			}
		}
	})
	return &workerpb.DeleteReplicasResponse{Ticket: s.deletions.ticket.Add(1)}, err
}

func (s workerService) BeginRecovery(_ context.Context, request *workerpb.BeginRecoveryRequest) (*workerpb.BeginRecoveryResponse, error) {
	replica, err := s.store.BeginRecovery(request.Block, request.RecoveryStamp)
	if errors.Is(err, store.ErrNotFound) {
		return new(workerpb.BeginRecoveryResponse), nil
	}
	return &workerpb.BeginRecoveryResponse{Replica: replicaProto(replica)}, err
}

func (s workerService) FinishRecovery(_ context.Context, request *workerpb.FinishRecoveryRequest) (*workerpb.FinishRecoveryResponse, error) {
	replica, err := s.store.FinishRecovery(request.Block, request.RecoveryStamp, request.Length)
	return &workerpb.FinishRecoveryResponse{Replica: replicaProto(replica)}, err
}

func (s workerService) CloneReplica(_ context.Context, request *workerpb.CloneReplicaRequest) (*workerpb.CloneReplicaResponse, error) {
	replica, err := s.store.Clone(request.Source, request.SourceStamp, request.Block, request.Stamp, request.Length)
	return &workerpb.CloneReplicaResponse{Replica: replicaProto(replica)}, err
}

func (s workerService) ListReplicas(_ context.Context, request *workerpb.ListReplicasRequest) (*workerpb.ListReplicasResponse, error) {
	if request.Limit > maxListedReplicas {
		return nil, fmt.Errorf("a listing holds at most %d replicas, not %d", maxListedReplicas, request.Limit)
	}
	var listed []store.Replica
	var digest uint64
	count := 0
	settled := true // a replica that is not finalized and whole is in no digest, so only a listing can show it
	for replica, err := range s.store.List(request.Disk, request.After) {
		if err != nil {
			return nil, err
		}
		if replica.Block > request.Through {
			break
		}
		digest += workerpb.Digest(replica.Block, replica.Stamp, replica.Length)
		count++ // no digest is of more than a listing may hold, so a disk that the master has forgotten is not read whole for each page
		settled = settled && replica.State == store.Finalized && !replica.Damaged && count <= maxListedReplicas
		if len(listed) < int(request.Limit) {
			listed = append(listed, replica)
		} else if !settled {
			break
		}
	}
	response := &workerpb.ListReplicasResponse{Same: settled && digest == request.Digest}
	if !response.Same {
		for _, replica := range listed {
			response.Replicas = append(response.Replicas, replicaProto(replica))
		}
	}
	return response, nil
}
