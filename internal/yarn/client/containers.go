package client

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// A worker is a master's connection to one NodeManager.
type worker struct {
	conn  *ipc.Client
	token atomic.Pointer[token.Token]
}

// worker needs m.mu held.
func (m *Master) worker(id yarn.NodeID) *worker {
	w := m.workers[id]
	if w == nil {
		w = &worker{}
		// No patience: asking for another container is quicker than waiting for a dead worker.
		w.conn = ipc.NewClient(ipc.ClientConfig{
			Conf:      m.conf,
			Addresses: []string{id.String()},
			Protocol:  yarn.ContainerProtocol,
			Token:     func(string) *token.Token { return w.token.Load() },
		})
		m.workers[id] = w
	}
	return w
}

func (m *Master) nodeManager(id yarn.NodeID) yarnpb.ContainerManagementProtocolServiceClient {
	m.mu.Lock()
	defer m.mu.Unlock()
	return yarnpb.ContainerManagementProtocolServiceClient{Invoker: m.worker(id).conn}
}

// Start runs a program in a container. It returns before files are copied, so a
// failure to copy or to execute arrives as a [Completion]. After an error the
// container should be released.
func (m *Master) Start(ctx context.Context, c Container, launch Launch) error {
	response, err := m.nodeManager(c.Node).StartContainers(ctx, &yarnpb.StartContainersRequest{
		StartContainerRequest: []*yarnpb.StartContainerRequest{{ContainerLaunchContext: launch.with(m.userTokens).proto(), ContainerToken: c.token}},
	})
	return outcome("start", c, response.GetFailedRequests(), err)
}

// Stop asks the worker to end a container that was started. Its completion
// follows, with [yarn.ExitStoppedByMaster] unless it had already ended.
func (m *Master) Stop(ctx context.Context, c Container) error {
	response, err := m.nodeManager(c.Node).StopContainers(ctx, &yarnpb.StopContainersRequest{ContainerId: []*yarnpb.ContainerId{c.ID.Proto()}})
	return outcome("stop", c, response.GetFailedRequests(), err)
}

// releaseForgotten follows a restart of the ResourceManager, which knows only the
// containers that workers list. One that was never started, or whose worker has
// gone, would have no completion unless it were released.
func (m *Master) releaseForgotten(ctx context.Context) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for node, ids := range m.ledger.heldByNode() {
		m.probes.Go(func() {
			request := &yarnpb.GetContainerStatusesRequest{}
			for _, id := range ids {
				request.ContainerId = append(request.ContainerId, id.Proto())
			}
			response, _ := m.nodeManager(node).GetContainerStatuses(ctx, request) // no answer lists none
			known := map[yarn.ContainerID]bool{}
			for _, status := range response.GetStatus() {
				known[yarn.ContainerIDFrom(status.ContainerId)] = true
			}
			for _, id := range ids {
				if !known[id] {
					m.Release(id)
				}
			}
		})
	}
}

func outcome(verb string, c Container, failures []*yarnpb.ContainerExceptionMap, err error) error {
	if len(failures) > 0 {
		err = &ipc.Exception{Class: failures[0].Exception.GetClassName(), Message: failures[0].Exception.GetMessage()}
	}
	if err != nil {
		return fmt.Errorf("%s %v on %v: %w", verb, c.ID, c.Node, err)
	}
	return nil
}
