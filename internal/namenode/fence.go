package namenode

import (
	"context"
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// fencedService is what workers call. It compares terms and versions with them,
// and leaves the rest to masterService.
type fencedService struct{ masterService }

// termOf describes a term to workers, which obey only the latest.
func termOf(term *consensus.Term) *workerpb.Term {
	return &workerpb.Term{Number: term.Number, Start: term.Start, Origin: term.Origin, Index: term.Position()}
}

func (m fencedService) leader() *workerpb.Leader {
	return &workerpb.Leader{Term: termOf(m.term), TimeMs: time.Now().UnixMilli(), Format: uint32(m.term.Format())}
}

const oldCopy = `the metadata is older than what workers have seen, so the master's folder is an old copy. No block has been deleted. ` +
	`Put the current folder back; or, to go on from this one, stop the master and run "howdah haadmin -recover FOLDER"`

func (m fencedService) Register(ctx context.Context, r *workerpb.RegisterRequest) (*workerpb.RegisterResponse, error) {
	// After this the term is known to have outlasted whatever the worker had seen.
	if err := m.inspect(func(namespace.View) {}); err != nil {
		return nil, err
	}
	if r.ClusterId == m.cluster.Id && !termOf(m.term).Follows(r.Seen) {
		if !m.safe.behind.Swap(true) {
			m.log.Error("safe mode is on: "+oldCopy, "term", m.term.Number, "change", m.term.Start, "a worker's term", r.Seen.Number, "its change", r.Seen.Index)
		}
		class := workerpb.ForeignWorkerException
		if r.Rejoining { // it keeps serving, and looks for another master
			class = ipc.StandbyException
		}
		return nil, ipc.Errorf(class, "%s", oldCopy)
	}
	if known := max(int(r.Format), 1); known < m.term.Format() {
		return nil, ipc.Errorf(workerpb.ForeignWorkerException, "the cluster has format %d and this worker's Howdah knows %d; run a newer Howdah", m.term.Format(), known)
	}
	response, err := m.masterService.Register(ctx, r)
	if err == nil {
		if r.Format == 0 {
			response.BlockKey = m.cluster.BlockKey
		}
		m.formats.Store(r.Id.GetDatanodeUuid(), r.Format)
		m.returned.started(r.Id.GetDatanodeUuid(), time.Now().Add(-time.Duration(r.UptimeMs)*time.Millisecond))
		response.Leader = m.leader()
	}
	return response, err
}

func (m fencedService) Heartbeat(ctx context.Context, r *workerpb.HeartbeatRequest) (*workerpb.HeartbeatResponse, error) {
	if r.SeenTerm > m.term.Number {
		return nil, consensus.ErrUnavailable
	}
	response, err := m.masterService.Heartbeat(ctx, r)
	if err == nil {
		response.Leader = m.leader()
	}
	return response, err
}

// checkWorkersKnow fails unless every worker that is not dead has said that it knows a format.
func (n *NameNode) checkWorkersKnow(format uint32) error {
	for _, w := range n.roster.All() {
		if known, _ := n.formats.Load(w.Id.GetDatanodeUuid()); n.roster.Health(w, time.Now()) != blocks.Dead && (known == nil || known.(uint32) < format) {
			return fmt.Errorf("the worker at %s is down or does not know format %d; start this Howdah there first", w.Id.GetHostName(), format)
		}
	}
	return nil
}
