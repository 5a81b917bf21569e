package namenode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

const (
	// While clients are calling, the planner rests this long for each block that
	// it has read and each task that it has started, which holds repair to a fraction of one core.
	yieldPerBlock = 40 * time.Microsecond
	yieldPerTask  = 500 * time.Microsecond
	// Clients count as calling if they make more than one call for so many blocks.
	blocksPerClientCall = 100

	questionsAtOnce = 16
)

// repairs is the shell around a [blocks.Planner]: it runs the tasks, and feeds back what came of them.
type repairs struct {
	policy  blocks.Policy
	mu      sync.Mutex
	planner *blocks.Planner

	clientCalls                      atomic.Int64 // since the planner's last turn
	copied, copiedBytes, failedTasks atomic.Int64
	waiting, running                 atomic.Int64
}

func repairPolicy(c *conf.Conf) blocks.Policy {
	return blocks.Policy{
		Replication: conf.Replication.Get(c), MaintenanceMin: conf.MaintenanceReplicas.Get(c), RackCheck: conf.BlockReportInterval.Get(c),
		Streams: max(1, conf.RepairStreams.Get(c)), UrgentStreams: conf.UrgentRepairStreams.Get(c),
	}
}

// RepairStats count the work of this term.
type RepairStats struct {
	WaitingBlocks, RunningBlocks int64 // in the planner's queues, which are bounded; not all that are in need
	CopiedReplicas, CopiedBytes  int64
	FailedTasks                  int64
}

// RepairStats returns the counts so far.
func (n *NameNode) RepairStats() RepairStats {
	r := &n.repairs
	return RepairStats{r.waiting.Load(), r.running.Load(), r.copied.Load(), r.copiedBytes.Load(), r.failedTasks.Load()}
}

// plan uses the planner with a view that is newer than all that it has been told.
func (n *NameNode) plan(use func(*blocks.Planner, namespace.View)) error {
	r := &n.repairs
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planner.Notice(n.toRepair.take()...)
	err := n.inspect(func(v namespace.View) { use(r.planner, v) })
	waiting, running := r.planner.Backlog()
	r.waiting.Store(int64(waiting))
	r.running.Store(int64(running))
	return err
}

// keepRepairing plans whenever something has happened, or the planner has asked to.
func (n *NameNode) keepRepairing() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-n.toRepair.due:
		case <-n.ctx.Done():
			return
		}
		began := time.Now()
		work, err := n.startRepairs()
		if err != nil && n.ctx.Err() == nil {
			n.log.Warn("cannot plan repairs", "error", err)
			n.pause(time.Second)
		}
		rest := time.Since(began) / 2 // lets events gather, the more so the larger the cluster
		if n.repairs.clientCalls.Swap(0)*blocksPerClientCall > int64(work.Examined) {
			rest = max(time.Duration(work.Examined)*yieldPerBlock+time.Duration(len(work.Tasks))*yieldPerTask, taskRest)
		}
		n.pause(rest)
		timer.Reset(time.Until(work.Next))
	}
}

func (n *NameNode) startRepairs() (work blocks.Work, err error) {
	if n.safe.check() != nil {
		return blocks.Work{Next: time.Now().Add(time.Second)}, nil
	}
	err = n.plan(func(p *blocks.Planner, v namespace.View) { work = p.Plan(v, time.Now()) })
	for _, task := range work.Tasks {
		n.running.Go(func() { _, _ = n.runTask(n.ctx, task) })
	}
	for _, worker := range work.Reconcile {
		n.toReconcile.add(uint64(worker))
	}
	return work, errors.Join(err, n.amendWorkers(func() []blocks.Amendment { return work.Amendments }))
}

// runTask returns how many replicas it has made, and their bytes. The planner retries what fails.
func (n *NameNode) runTask(ctx context.Context, task *blocks.Task) (replicas, bytes int64) {
	var orderErr error
	if order := task.Order(); order != nil {
		whileNeeded, cancel := n.whileLive(ctx, task.To.Number)
		_, orderErr = n.workers.client(task.From).CopyReplicas(whileNeeded, order)
		cancel()
	}
	questions := task.Questions(orderErr != nil)
	askErr := n.put(n.ctx, questions)
	changes := task.Changes(questions)
	logErr := n.changeReplicas(changes...)

	r := &n.repairs
	if logErr == nil {
		replicas, bytes = blocks.Copied(changes)
		r.copied.Add(replicas)
		r.copiedBytes.Add(bytes)
	}
	if err := errors.Join(orderErr, askErr, logErr); err != nil && ctx.Err() == nil {
		r.failedTasks.Add(1)
		n.log.Warn("a repair failed, and will be tried again", "worker", task.From.Id.GetHostName(), "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planner.Done(task, logErr == nil, time.Now())
	n.toRepair.due.raise()
	return replicas, bytes
}

// whileLive ends when a worker goes silent, long before another that is sending to it would give up.
func (n *NameNode) whileLive(ctx context.Context, worker uint32) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for left := n.roster.StaleAfter; left > 0; left = n.roster.StaleAfter - time.Since(n.roster.Get(worker).Heard) {
			select {
			case <-time.After(left):
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, cancel
}

// put asks the questions, and returns one of the failures, if there are any.
func (n *NameNode) put(ctx context.Context, questions []*blocks.Question) error {
	var asking errgroup.Group
	asking.SetLimit(questionsAtOnce)
	for _, q := range questions {
		asking.Go(func() (err error) {
			if q.Answer, err = n.inspectReplicas(ctx, q.Worker, q.Request); err != nil {
				return fmt.Errorf("worker %s: %w", q.Worker.Id.GetHostName(), err)
			}
			return nil
		})
	}
	return asking.Wait()
}

func (n *NameNode) changeReplicas(changes ...*pb.ReplicaChange) (err error) {
	if len(changes) > 0 {
		_, err = n.do(&pb.Command{Change: &pb.Command_ChangeReplicas{ChangeReplicas: &pb.ReplicaChanges{Changes: changes}}})
	}
	return err
}

// ReportBadBlocks takes the worker's word, not the reader's: anyone may call it.
func (n *NameNode) ReportBadBlocks(ctx context.Context, r *hdfspb.ReportBadBlocksRequest) (*hdfspb.ReportBadBlocksResponse, error) {
	for _, reported := range r.Blocks {
		var b *namespace.Block
		if err := n.inspect(func(v namespace.View) { b = v.Block(reported.B.GetBlockId()) }); err != nil {
			return nil, err
		}
		if b == nil || b.File != 0 {
			continue
		}
		suspects := slices.DeleteFunc(n.roster.Copies(b, namespace.Good, time.Now()), func(c blocks.Copy) bool { return !among(reported.Locs)(c.Worker) })
		var changes []*pb.ReplicaChange
		for _, a := range n.inspectEach(ctx, suspects, b.ID, true) {
			if a.err == nil && !blocks.IsWhole(a.replica, b.Stamp, b.Length) {
				changes = append(changes, blocks.Change(pb.ReplicaChange_MARK_CORRUPT, b, a.Number, 0))
			}
		}
		if err := n.changeReplicas(changes...); err != nil {
			return nil, err
		}
	}
	return &hdfspb.ReportBadBlocksResponse{}, nil
}
