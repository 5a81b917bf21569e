package namenode

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const (
	// balanceRound is how long a round goes on starting tasks.
	balanceRound = 30 * time.Second
	// hangUpTime is how long it may take to notice that the last balancer has gone.
	hangUpTime  = 2 * time.Second
	movesAtOnce = 256
)

// balancer admits one balancer at a time, for as long as it stays connected.
type balancer struct {
	bytesPerSecond atomic.Int64 // as an operator has set it in this term, or 0

	mu        sync.Mutex
	name      string
	connected context.Context
}

func (b *balancer) admit(ctx context.Context, name string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.name != name && b.connected != nil {
		select {
		case <-b.connected.Done():
		case <-time.After(hangUpTime):
			return ipc.Errorf(workerpb.BalancerRunningException, "Another Balancer is running")
		}
	}
	b.name, b.connected = name, ctx
	return nil
}

// SetBalancerBandwidth reaches each worker with its next heartbeat, and lasts until that restarts.
func (n *NameNode) SetBalancerBandwidth(ctx context.Context, r *hdfspb.SetBalancerBandwidthRequest) (*hdfspb.SetBalancerBandwidthResponse, error) {
	if err := n.checkSuperuser(ctx); err != nil {
		return nil, err
	}
	if r.GetBandwidth() <= 0 {
		return nil, ipc.Errorf(ipc.IllegalArgumentException, "the balancer's bandwidth must be at least 1 byte a second, not %d", r.GetBandwidth())
	}
	n.balancer.bytesPerSecond.Store(r.GetBandwidth())
	return &hdfspb.SetBalancerBandwidthResponse{}, nil
}

func (a adminService) Balance(ctx context.Context, r *workerpb.BalanceRequest) (*workerpb.BalanceResponse, error) {
	if err := a.checkSuperuser(ctx); err != nil {
		return nil, err
	}
	balancing, err := a.balancing(r)
	if err != nil {
		return nil, err
	}
	if err := a.balancer.admit(ctx, r.Balancer); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	if err := a.awaitFreshUsage(ctx); err != nil {
		return nil, err
	}
	left, moves := a.roster.Balance(balancing, time.Now())
	response := &workerpb.BalanceResponse{BytesLeft: left}
	var counting sync.Mutex
	var moving sync.WaitGroup
	for _, move := range moves[:min(len(moves), movesAtOnce)] {
		response.BytesPlanned += move.Bytes
		moving.Go(func() {
			replicas, bytes := a.runMove(ctx, move)
			counting.Lock()
			defer counting.Unlock()
			response.BlocksMoved, response.BytesMoved = response.BlocksMoved+replicas, response.BytesMoved+bytes
		})
	}
	moving.Wait()
	return response, ctx.Err()
}

func (n *NameNode) balancing(r *workerpb.BalanceRequest) (b blocks.Balancing, err error) {
	if !(r.ThresholdPercent >= 1 && r.ThresholdPercent <= 100) {
		return b, ipc.Errorf(ipc.IllegalArgumentException, "the threshold must be from 1 to 100, not %g", r.ThresholdPercent)
	}
	selects := func(s *workerpb.Selection) func(*blocks.Worker) bool {
		listed, failure := n.named(slices.Concat(s.GetOnly(), s.GetExcept()))
		if failure != nil {
			err = failure
		}
		return func(w *blocks.Worker) bool { return slices.Contains(listed, w.Number) == (len(s.GetOnly()) > 0) }
	}
	b = blocks.Balancing{Threshold: r.ThresholdPercent / 100, Workers: selects(r.Workers), Sources: selects(r.Sources), Targets: selects(r.Targets)}
	return b, err
}

// awaitFreshUsage waits until the workers' reports show all earlier moves. By
// then each has also had a heartbeat answered, which told it the bandwidth.
func (n *NameNode) awaitFreshUsage(ctx context.Context) error {
	began := time.Now()
	for since := began; ctx.Err() == nil; n.pause(taskRest) {
		var deleting []uint32
		if err := n.inspect(func(v namespace.View) { deleting = v.WithTombstones() }); err != nil {
			return err
		}
		now := time.Now()
		if now.Sub(began) < balanceRound && slices.ContainsFunc(deleting, func(number uint32) bool { return n.roster.Present(n.roster.Get(number), now) }) {
			since = now
		}
		if !slices.ContainsFunc(n.roster.All(), func(w *blocks.Worker) bool {
			return n.roster.Health(w, now) == blocks.Live && (w.Report == nil || w.Heard.Before(since))
		}) {
			return n.safe.check()
		}
	}
	return ctx.Err()
}

func (n *NameNode) runMove(ctx context.Context, move *blocks.Move) (replicas, bytes int64) {
	for more, began := true, time.Now(); more && time.Since(began) < balanceRound && ctx.Err() == nil && n.safe.check() == nil; {
		var task *blocks.Task
		if n.plan(func(p *blocks.Planner, v namespace.View) { task, more = p.Move(v, move, time.Now()) }) != nil {
			break
		}
		if task == nil {
			n.pause(taskRest)
			continue
		}
		moved, movedBytes := n.runTask(ctx, task)
		replicas, bytes = replicas+moved, bytes+movedBytes
	}
	return replicas, bytes
}
