package datanode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/datanode/store"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const (
	// A master that does not answer is tried again after a pause that grows between these.
	minRetryPause = 5 * time.Millisecond
	maxRetryPause = 100 * time.Millisecond

	callTimeout = 10 * time.Second
	// reportTimeout bounds how long a master can hold up a block's last ack.
	reportTimeout     = 2 * time.Second
	maxPendingReports = 8192
)

// A fatalError is one that trying again cannot help.
type fatalError struct{ error }

// keepInTouch registers and sends heartbeats until the DataNode stops, or must.
func (n *DataNode) keepInTouch() error {
	registered, failures := false, 0
	for {
		var err error
		registered, err = n.greet(registered)
		if fatal, ok := errors.AsType[fatalError](err); ok {
			return fatal.error
		}
		pause := min(minRetryPause<<min(failures, 10), maxRetryPause)
		var early <-chan struct{}
		if err == nil {
			failures = 0
			if registered {
				pause, early = time.Duration(n.membership.Load().HeartbeatMs)*time.Millisecond, n.speakUp
			}
		} else if failures++; failures == 15 { // about a second, which a start or a failover may take
			n.config.Log.Warn("no NameNode answers; still trying", "masters", n.config.Masters, "error", err)
		}
		select {
		case <-n.ctx.Done():
			return nil
		case <-early:
		case <-time.After(pause):
		}
	}
}

// heartbeatNow is for news that cannot wait: a failed disk, or a lost
// connection, after which a master that has restarted can use this worker at once.
func (n *DataNode) heartbeatNow() {
	select {
	case n.speakUp <- struct{}{}:
	default:
	}
}

// greet makes one call, and returns whether the master knows this worker after it.
func (n *DataNode) greet(registered bool) (bool, error) {
	ctx, cancel := context.WithTimeout(n.ctx, callTimeout)
	defer cancel()
	disks, err := n.disks()
	if err != nil {
		return false, fatalError{err}
	}
	if !registered {
		err := n.register(ctx, disks)
		return err == nil, err
	}
	response, err := n.master.Heartbeat(ctx, &workerpb.HeartbeatRequest{
		Worker: n.store.Worker(), Disks: disks, Transfers: n.connections.Load(), ReadBytes: n.readBytes.Load(), WrittenBytes: n.writtenBytes.Load(),
	})
	if err != nil || response.RegisterAgain {
		return false, err
	}
	n.draining.Store(response.Draining)
	n.followFormat(response.Leader)
	if response.BalancerBytesPerSecond > 0 {
		n.balancerPace.SetLimit(rate.Limit(response.BalancerBytesPerSecond))
	}
	return true, nil
}

func (n *DataNode) register(ctx context.Context, disks []*workerpb.Disk) error {
	response, err := n.master.Register(ctx, &workerpb.RegisterRequest{ClusterId: n.store.Cluster(), Id: n.id, Rack: n.config.Rack, Disks: disks})
	if ipc.Is(err, workerpb.ForeignWorkerException) {
		return fatalError{fmt.Errorf("the master refuses the blocks in %s, which are left as they are: %w", strings.Join(n.config.Dirs, ", "), err)}
	}
	if err != nil {
		return err
	}
	if len(response.BlockKeys.GetKeys()) == 0 {
		return errors.New("the master is of an older release than this worker; restart the masters first")
	}
	if err := n.store.Join(response.ClusterId); err != nil {
		return fatalError{err}
	}
	n.followFormat(response.Leader)
	n.config.Log.Info("registered with the NameNode", "worker", n.store.Worker(), "cluster", response.ClusterId)
	n.draining.Store(response.Draining)
	n.keys.ring.Store(response.BlockKeys)
	if n.membership.Swap(response) == nil {
		close(n.joined)
	}
	return nil
}

// sayGoodbye spares clients the wait for this worker to go stale.
func (n *DataNode) sayGoodbye() {
	if n.membership.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	disks, _ := n.disks()
	_, _ = n.master.Heartbeat(ctx, &workerpb.HeartbeatRequest{Worker: n.store.Worker(), Disks: disks, Leaving: true})
}

// followFormat upgrades the disks once the cluster can no longer go back to an older program.
func (n *DataNode) followFormat(leader *workerpb.Leader) {
	if leader.GetFormat() < consensus.LoggedSyncFormat {
		return
	}
	if err := n.store.Upgrade(); err != nil {
		n.config.Log.Warn("cannot upgrade a data folder; still trying", "error", err)
	}
}

// disks describes the disks, with an error if every one has failed.
func (n *DataNode) disks() (disks []*workerpb.Disk, err error) {
	var failures []error
	ticket := n.deletions.ticket.Load()
	for _, u := range n.store.Usage() {
		disks = append(disks, &workerpb.Disk{
			Id: u.Disk, CapacityBytes: u.CapacityBytes, UsedBytes: u.UsedBytes, FreeBytes: u.FreeBytes, Replicas: u.Replicas, Failed: u.Err != nil,
			Ticket: ticket, Dir: u.Dir,
		})
		if u.Err != nil {
			failures = append(failures, u.Err)
		}
	}
	if len(failures) == len(disks) {
		err = errors.Join(failures...)
	}
	return disks, err
}

// disksIfNearlyFull describes the disks if they may not take as much again as these replicas.
func (n *DataNode) disksIfNearlyFull(replicas []*workerpb.Replica) []*workerpb.Disk {
	var bytes int64
	for _, r := range replicas {
		bytes += r.Length
	}
	if disks, _ := n.disks(); workerpb.Shortfall(disks, bytes) > 0 {
		return disks
	}
	return nil
}

// A reporter gathers the replicas that turn up while a report is on its way into the next.
type reporter struct {
	wake chan struct{}

	mu      sync.Mutex
	pending []*workerpb.Replica
	sent    chan struct{} // closed when pending has been sent, or given up
}

// add queues a replica. One that is dropped or lost costs only time: the master asks.
func (r *reporter) add(replica store.Replica) (sent <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sent == nil {
		r.sent = make(chan struct{})
		r.wake <- struct{}{}
	}
	if len(r.pending) < maxPendingReports {
		r.pending = append(r.pending, replicaProto(replica))
	}
	return r.sent
}

func (r *reporter) take() (replicas []*workerpb.Replica, sent chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	replicas, sent, r.pending, r.sent = r.pending, r.sent, nil, nil
	return replicas, sent
}

// report tells the master of a finalized replica, so that it knows before the client does.
func (n *DataNode) report(replica store.Replica) {
	select {
	case <-n.reports.add(replica):
	case <-n.ctx.Done():
	}
}

func (n *DataNode) sendReports() {
	for {
		select {
		case <-n.reports.wake:
		case <-n.ctx.Done():
			return
		}
		replicas, sent := n.reports.take()
		ctx, cancel := context.WithTimeout(n.ctx, reportTimeout)
		_, err := n.master.ReportReplicas(ctx, &workerpb.ReportReplicasRequest{Worker: n.store.Worker(), Replicas: replicas, Disks: n.disksIfNearlyFull(replicas)})
		close(sent)
		cancel()
		if err != nil {
			n.config.Log.Debug("a replica report was lost", "replicas", len(replicas), "error", err)
		}
	}
}

func replicaProto(r store.Replica) *workerpb.Replica {
	state := workerpb.Replica_WRITING
	switch {
	case r.Damaged:
		state = workerpb.Replica_CORRUPT
	case r.State == store.Finalized:
		state = workerpb.Replica_FINALIZED
	case r.State == store.Interrupted:
		state = workerpb.Replica_INTERRUPTED
	}
	return &workerpb.Replica{Block: r.Block, Stamp: r.Stamp, Length: r.Length, Disk: r.Disk, State: state}
}
