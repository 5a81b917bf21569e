package namenode

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	// A caller waits this long for a recovery, which then goes on without it.
	recoveryWait = 3 * time.Second
	// recoveryTimeout bounds each step that a worker takes in a recovery.
	recoveryTimeout = 30 * time.Second
	// A machine that fails may take thousands of writers with it, and each recovery then waits for its worker.
	recoveriesAtOnce = 64
	// maxHolders are remembered. With more, all count as just heard from, as under a new leader.
	maxHolders = 1 << 20
)

// leases knows when each writer was last heard from. The log has who writes
// what; a new leader counts everyone's silence from its own start.
type leases struct {
	recoveries singleflight.Group // by file

	mu      sync.Mutex
	since   time.Time
	renewed map[uint64]time.Time // by the hash of a name, which may be long
}

var holderSeed = maphash.MakeSeed()

func (l *leases) renew(holder string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewed == nil {
		l.renewed = map[uint64]time.Time{}
	}
	if l.renewed[maphash.String(holderSeed, holder)] = time.Now(); len(l.renewed) > maxHolders {
		l.since, l.renewed = time.Now(), nil
	}
}

func (l *leases) silence(holder string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if renewed, found := l.renewed[maphash.String(holderSeed, holder)]; found {
		return time.Since(renewed)
	}
	return time.Since(l.since)
}

func (l *leases) forgetSilent(limit time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.renewed, func(_ uint64, renewed time.Time) bool { return time.Since(renewed) > limit })
}

func (n *NameNode) RenewLease(_ context.Context, r *hdfspb.RenewLeaseRequest) (*hdfspb.RenewLeaseResponse, error) {
	if len(r.GetClientName()) <= maxClientNameBytes {
		n.leases.renew(r.GetClientName())
	}
	return &hdfspb.RenewLeaseResponse{}, nil
}

func (n *NameNode) RecoverLease(ctx context.Context, r *hdfspb.RecoverLeaseRequest) (*hdfspb.RecoverLeaseResponse, error) {
	if err := n.safe.check(); err != nil {
		return nil, err
	}
	file, err := ask(ctx, n, func(v namespace.View) (*namespace.Inode, error) { return v.ToRecover(r.GetSrc()) })
	if err != nil {
		return nil, err
	}
	return &hdfspb.RecoverLeaseResponse{Result: new(file.Lease == nil || n.awaitRecovery(ctx, file.ID, file.Lease.Holder))}, nil
}

// expireLeases closes the files of writers that are past the hard limit, and
// tries again the recoveries that failed.
func (n *NameNode) expireLeases() error {
	limit := conf.LeaseHardLimit.Get(n.conf)
	n.leases.forgetSilent(max(limit, conf.LeaseSoftLimit.Get(n.conf)))
	n.reports.age()
	expired := map[uint64]string{} // holders, by file
	err := n.inspect(func(v namespace.View) {
		for _, file := range v.OpenFiles(0) {
			if holder := file.Lease.Holder; holder == namespace.RecoveryHolder || n.leases.silence(holder) > limit {
				expired[file.ID] = holder
			}
		}
		for _, file := range v.Orphans() {
			expired[file] = namespace.RecoveryHolder
		}
	})
	files := slices.Collect(maps.Keys(expired))
	_ = wait.Each(n.ctx, len(files), recoveriesAtOnce, func(ctx context.Context, i int) error { // it fails only when the term ends
		if n.safe.check() == nil {
			n.awaitRecovery(ctx, files[i], expired[files[i]])
		}
		return nil
	})
	return err
}

// awaitRecovery takes a file from its writer, and reports whether it was closed
// in time. Asking again joins the recovery that is running rather than undoing it.
func (n *NameNode) awaitRecovery(ctx context.Context, file uint64, holder string) bool {
	done := n.leases.recoveries.DoChan(fmt.Sprint(file), func() (any, error) {
		closed, err := n.recoverFile(file, holder)
		if err != nil {
			n.log.Warn("cannot recover a file yet", "inode", file, "error", err)
		}
		return closed, nil
	})
	select {
	case result := <-done:
		return result.Val.(bool)
	case <-time.After(recoveryWait):
	case <-ctx.Done():
	}
	return false
}

func (n *NameNode) recoverFile(file uint64, holder string) (closed bool, err error) {
	result, err := n.do(&pb.Command{Change: &pb.Command_BeginRecovery{BeginRecovery: &pb.BeginRecovery{File: file, Holder: holder}}})
	if err != nil || result.Extent == nil {
		return err == nil && result.OK, err
	}
	length, replicas, err := n.recoverBlock(result.Extent)
	if err != nil {
		return false, err
	}
	finish := &pb.FinishRecovery{File: file, Stamp: result.Extent.Block.Issued, Length: length}
	result, err = n.do(&pb.Command{Change: &pb.Command_FinishRecovery{FinishRecovery: finish}, Replicas: replicas})
	return err == nil && result.OK, err
}

// doubtOf says why a worker's answer does not show how many bytes it was given, or nil.
func doubtOf(c blocks.Copy, held *workerpb.Replica, acknowledged int64) error {
	switch {
	case held.GetState() == workerpb.Replica_CORRUPT:
		return errors.New("the replica is damaged")
	case held != nil:
		return nil
	case c.Report == nil || slices.ContainsFunc(c.Report, (*workerpb.Disk).GetFailed):
		return errors.New("the replica may be on a disk that has failed")
	case acknowledged > 0 && len(c.Report) < len(c.Disks):
		return errors.New("the replica may be on a disk that was taken out")
	}
	return nil
}

// mayEnd fails if a block may have acknowledged bytes beyond length.
//
// Bytes are given up only when every worker has said that it lacks them, and
// never those of a block that was once finished. If none were reported, as with
// Java's hsync, one worker's word will do: what it never had, the pipeline never
// acknowledged. But one that has lost a disk cannot know what it had.
func (as answers) mayEnd(e *namespace.Extent, length int64) error {
	heard := slices.ContainsFunc(as, func(a answer) bool { return a.err == nil && (a.replica != nil || a.LostDisks() == 0) })
	if doubt := as.err(); length < e.Block.Length || doubt != nil && (length < e.Length || !heard) {
		return errors.Join(fmt.Errorf("no worker that answers can show that blk_%d, with %d bytes reported, ends at %d", e.Block.ID, e.Length, length), doubt)
	}
	return nil
}

// recoverBlock stops the block's writer and brings its replicas to one length.
func (n *NameNode) recoverBlock(e *namespace.Extent) (length int64, replicas []*pb.Replica, err error) {
	b := e.Block
	ctx, cancel := context.WithTimeout(n.ctx, recoveryTimeout)
	defer cancel()
	found := n.askEach(n.roster.Copies(b, namespace.Good, time.Now()), func(c blocks.Copy, w workerpb.WorkerClient) (*workerpb.Replica, error) {
		response, err := w.BeginRecovery(ctx, &workerpb.BeginRecoveryRequest{Block: b.ID, RecoveryStamp: b.Issued})
		if err == nil {
			err = doubtOf(c, response.Replica, e.Length)
		}
		if err != nil {
			return nil, err
		}
		return response.Replica, nil
	})
	var usable []*workerpb.Replica
	var holders []blocks.Copy
	for _, a := range found {
		if a.replica != nil && a.replica.Stamp >= b.Stamp {
			usable, holders = append(usable, a.replica), append(holders, a.Copy)
		}
	}
	if len(usable) > 0 {
		length = blocks.SettleLength(usable, e.Length)
	}
	if err := found.mayEnd(e, length); err != nil || length == 0 {
		return 0, nil, err
	}
	ctx, cancel = context.WithTimeout(n.ctx, recoveryTimeout)
	defer cancel()
	finished := n.askEach(holders, func(c blocks.Copy, w workerpb.WorkerClient) (*workerpb.Replica, error) {
		if usable[slices.Index(holders, c)].Length < length {
			return nil, nil
		}
		response, err := w.FinishRecovery(ctx, &workerpb.FinishRecoveryRequest{Block: b.ID, RecoveryStamp: b.Issued, Length: length})
		return response.GetReplica(), err
	})
	if replicas = finished.holding(b.Issued, length); len(replicas) == 0 {
		return 0, nil, errors.Join(fmt.Errorf("no worker could finish blk_%d", b.ID), finished.err())
	}
	return length, replicas, nil
}
