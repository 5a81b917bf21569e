package client

import (
	"slices"

	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// A Request asks for Count containers of one size, preferably on the given
// hosts, else on the given racks, else anywhere. Apache heeds a host only if
// its rack is given too; with no racks, hosts are taken to be on the default one.
type Request struct {
	Count        int
	Size         yarn.Resource
	Hosts, Racks []string
}

// A RequestID tells which request a container meets.
type RequestID int64

// A Container is room on a worker, in which one program may be started.
type Container struct {
	ID      yarn.ContainerID
	Request RequestID
	Node    yarn.NodeID
	Size    yarn.Resource // at least what was asked
	token   *commonpb.Token
}

// A ledger is a master's record of what it wants and holds.
//
// Each request has an id of its own, so its count is sent once and then counted
// down on both sides. Restating a shared count would race with grants in flight.
type ledger struct {
	last    RequestID
	wanted  map[RequestID]*Request        // Count is what remains
	held    map[yarn.ContainerID]*holding // until completed
	asks    []*yarnpb.ResourceRequest     // not yet sent
	returns []*yarnpb.ContainerId         // not yet sent
	avoided []string                      // hosts
}

type holding struct {
	node     yarn.NodeID
	released bool
}

func newLedger() ledger {
	return ledger{wanted: map[RequestID]*Request{}, held: map[yarn.ContainerID]*holding{}}
}

func (l *ledger) request(r Request) RequestID {
	l.last++
	if len(r.Hosts) > 0 && len(r.Racks) == 0 {
		r.Racks = []string{yarn.DefaultRack}
	}
	if r.Count > 0 {
		l.wanted[l.last] = &r
		l.state(l.last, &r)
	}
	return l.last
}

func (l *ledger) state(id RequestID, r *Request) {
	for _, location := range slices.Concat(r.Hosts, r.Racks, []string{yarn.Anywhere}) {
		l.asks = append(l.asks, &yarnpb.ResourceRequest{
			Priority:            &yarnpb.Priority{Priority: new(int32(1))},
			AllocationRequestId: new(int64(id)),
			ResourceName:        &location,
			Capability:          r.Size.Proto(),
			NumContainers:       new(int32(r.Count)),
		})
	}
}

func (l *ledger) cancel(id RequestID) {
	if r := l.wanted[id]; r != nil {
		delete(l.wanted, id)
		r.Count = 0
		l.state(id, r)
	}
}

func (l *ledger) release(id yarn.ContainerID) {
	if h := l.held[id]; h != nil && !h.released {
		h.released = true
		l.returns = append(l.returns, id.Proto())
	}
}

// restate queues all that a restarted ResourceManager must be told again.
func (l *ledger) restate() {
	l.asks, l.returns = nil, nil
	for id, r := range l.wanted {
		l.state(id, r)
	}
	for id, h := range l.held {
		if h.released {
			l.returns = append(l.returns, id.Proto())
		}
	}
}

func (l *ledger) heldByNode() map[yarn.NodeID][]yarn.ContainerID {
	byNode := map[yarn.NodeID][]yarn.ContainerID{}
	for id, h := range l.held {
		byNode[h.node] = append(byNode[h.node], id)
	}
	return byNode
}

func (l *ledger) hasUnsent() bool { return len(l.asks)+len(l.returns) > 0 }

func (l *ledger) takeUnsent() (asks []*yarnpb.ResourceRequest, returns []*yarnpb.ContainerId) {
	asks, returns, l.asks, l.returns = l.asks, l.returns, nil, nil
	return asks, returns
}

// granted returns the containers that are still wanted, and gives back the rest.
func (l *ledger) granted(containers []*yarnpb.Container) (kept []Container) {
	for _, c := range containers {
		id, request := yarn.ContainerIDFrom(c.Id), RequestID(c.GetAllocationRequestId())
		r := l.wanted[request]
		if r == nil {
			l.returns = append(l.returns, c.Id)
			continue
		}
		if r.Count--; r.Count == 0 {
			delete(l.wanted, request)
		}
		l.held[id] = &holding{node: yarn.NodeIDFrom(c.NodeId)}
		kept = append(kept, Container{id, request, yarn.NodeIDFrom(c.NodeId), yarn.ResourceFrom(c.Resource), c.ContainerToken})
	}
	return kept
}

// completed leaves out repeats, and containers that the caller never saw.
func (l *ledger) completed(statuses []*yarnpb.ContainerStatus) (ended []Completion) {
	for _, s := range statuses {
		id := yarn.ContainerIDFrom(s.ContainerId)
		if l.held[id] != nil {
			delete(l.held, id)
			ended = append(ended, Completion{id, int(s.GetExitStatus()), s.GetDiagnostics()})
		}
	}
	return ended
}
