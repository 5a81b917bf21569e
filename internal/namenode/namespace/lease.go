package namespace

import (
	"fmt"
	"iter"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// An OpenError says that a file has a writer. Only the leader knows whether
// that writer is still alive, so it decides what happens next.
type OpenError struct {
	*ipc.Exception
	File   uint64
	Holder string
}

func (e *OpenError) Unwrap() error { return e.Exception }

func (t *txn) newLease(holder string) *Lease { return &Lease{holder, t.user.Name, t.command.Machine} }

// mustBeClosed refuses an action of a client's on a file that has a writer.
func (p *path) mustBeClosed(action, client string) error {
	file := p.last()
	if file.Lease == nil {
		return nil
	}
	class, reason := hdfspb.AlreadyBeingCreatedException, fmt.Sprintf("this file lease is currently owned by %s on %s", file.Lease.Holder, file.Lease.Machine)
	switch file.Lease.Holder {
	case client:
		reason = client + " is already the current lease holder."
	case RecoveryHolder:
		class, reason = hdfspb.RecoveryInProgressException, "lease recovery is in progress. Try again later."
	}
	return &OpenError{ipc.Errorf(class, "Failed to %s %s for %s because %s", action, p, client, reason), file.ID, file.Lease.Holder}
}

// leased resolves a file that holder must be writing. The id, if there is one,
// finds the file even after a rename.
func (v View) leased(text string, id uint64, holder string) (p *path, err error) {
	var found bool
	if id != 0 {
		p, found = v.byID(id)
	} else if p, err = v.resolve(text, toChange); err == nil {
		found = p.exists()
	} else {
		return nil, err
	}
	if !found {
		return nil, ipc.Errorf(hdfspb.FileNotFoundException, "File does not exist: %s (inode %d); it was deleted while it was being written", text, id)
	}
	return p, v.checkLease(p.last().Inode, text, holder)
}

// checkLease wants the writer's user as well as its name, which is no secret.
func (v View) checkLease(file *Inode, text, holder string) error {
	switch lease := file.Lease; {
	case lease == nil:
		return ipc.Errorf(hdfspb.LeaseExpiredException, "File is not open for writing: %s (inode %d)", text, file.ID)
	case lease.Holder != holder || holder == RecoveryHolder || lease.User != v.user.Name && !v.user.Super:
		return ipc.Errorf(hdfspb.LeaseExpiredException, "Client (=%s) is not the lease owner of %s (inode %d)", holder, text, file.ID)
	}
	return nil
}

// writerOf resolves the file of a block that holder must be writing.
func (v View) writerOf(block uint64, holder string) (*path, error) {
	b := v.Block(block)
	if b == nil || b.File == 0 {
		return nil, ipc.Errorf(ipc.IOException, "blk_%d does not exist or is not being written", block)
	}
	p, err := v.leased(fmt.Sprint("the file of blk_", block), b.File, holder)
	if ipc.Is(err, hdfspb.FileNotFoundException) { // in Apache the block would have gone with its file
		err = ipc.Errorf(ipc.IOException, "blk_%d does not exist: its file was deleted while it was being written", block)
	}
	return p, err
}

// Writing returns a file that holder is writing, and its last block if that is
// unfinished. By id it reads nothing of the folders above.
func (v View) Writing(text string, id uint64, holder string) (*Inode, *Extent, error) {
	file := v.inodeByID(id)
	if file == nil || v.checkLease(file, text, holder) != nil {
		p, err := v.leased(text, id, holder)
		if err != nil {
			return nil, nil, err
		}
		file = p.last().Inode
	}
	if !file.Writing {
		return file, nil, nil
	}
	return file, v.lastExtent(file, now), nil
}

func (v View) inodeByID(id uint64) *Inode {
	entry, found := v.get(key(parentRow, id), now)
	if !found {
		return nil
	}
	return v.inode(*decode[link](entry.body), now)
}

// ToRecover returns a file whose lease the user may take away, if it has one.
func (v View) ToRecover(text string) (*Inode, error) {
	p, err := v.file(text, toChange, 0)
	if err != nil {
		return nil, err
	}
	if p.last().Lease != nil {
		err = v.check(p, Write)
	}
	return p.last().Inode, err
}

// OpenFiles yields the path and inode of each open file after an inode number.
// Those in deleted trees keep their leases, in case they are restored.
func (v View) OpenFiles(after uint64) iter.Seq2[string, *Inode] {
	return func(yield func(string, *Inode) bool) {
		for k := range v.rows.Scan(key(leaseRow, after+1), kv.End(key(leaseRow))) {
			if p, found := v.byID(keyNumber(k, 0)); found && !yield(p.String(), p.last().Inode) {
				return
			}
		}
	}
}

// beginRecovery returns the block that the workers must settle, with a new
// stamp issued, or OK if the file is closed.
func (t *txn) beginRecovery(r *pb.BeginRecovery) {
	p, found := t.byID(r.File)
	if !found {
		t.beginOrphanRecovery(r.File)
		return
	}
	switch file := p.last(); {
	case file.Lease == nil:
		t.result.OK = true
	case file.Lease.Holder != r.Holder && file.Lease.Holder != RecoveryHolder:
	case !file.Writing:
		t.closeFile(p)
		t.result.OK = true
	default:
		t.update(p, func(n *Inode) { n.Lease.Holder = RecoveryHolder })
		last := t.lastExtent(file.Inode, now)
		last.Block = t.changeBlock(last.Block.ID, func(b *Block) { b.Issued++ })
		t.result.Extent = last
	}
}

// finishRecovery says OK unless a later recovery has begun.
func (t *txn) finishRecovery(r *pb.FinishRecovery) {
	p, found := t.byID(r.File)
	if !found {
		t.finishOrphanRecovery(r)
		return
	}
	if !p.last().Writing || p.last().Lease.Holder != RecoveryHolder {
		return
	}
	if last := t.lastExtent(p.last().Inode, now); last.Block.Issued == r.Stamp {
		t.endWriting(p, last, r.Stamp, r.Length)
		t.closeFile(p)
		t.result.OK = true
	}
}
