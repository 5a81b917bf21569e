package namespace

import (
	"cmp"
	"slices"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// Apache's limits on a file, but for the last, which keeps totals from overflowing.
const (
	maxFileBlocks  = 10000
	maxReplication = 512
	maxBlockBytes  = 1 << 40
)

func checkReplication(name string, replication uint32) error {
	if replication < 1 || replication > maxReplication {
		return ipc.Errorf(ipc.IOException, "Requested replication factor of %d for %s is not between 1 and %d", int32(replication), name, maxReplication)
	}
	return nil
}

func asks(r *hdfspb.CreateRequest, flag hdfspb.CreateFlag) bool {
	return r.GetCreateFlag()&uint32(flag) != 0
}

// CheckCreatePath returns the faults that a create reports before any in its other arguments.
func (v View) CheckCreatePath(r *hdfspb.CreateRequest) error {
	_, err := v.pathToCreate(r)
	return err
}

func (v View) pathToCreate(r *hdfspb.CreateRequest) (*path, error) {
	p, err := v.resolve(r.GetSrc(), toCreate)
	if err == nil && !p.isRoot() && p.names[0] == reservedDir && !isRaw(r.GetSrc()) {
		err = refuseReservedDir("/" + reservedDir)
	}
	if err == nil {
		err = v.checkCreate(p)
	}
	switch {
	case err != nil:
	case p.isDir():
		err = ipc.Errorf(hdfspb.FileAlreadyExistsException, "%s already exists as a directory", p)
	case p.exists() && asks(r, hdfspb.CreateFlag_OVERWRITE):
		err = v.check(p, Write)
	case p.exists():
	case !p.parentExists() && !r.GetCreateParent():
		err = p.mustHaveParent()
	case !asks(r, hdfspb.CreateFlag_CREATE):
		err = ipc.Errorf(hdfspb.FileNotFoundException, "Can't overwrite non-existent %s", p)
	}
	return p, err
}

func (t *txn) create(r *hdfspb.CreateRequest) error {
	p, err := t.pathToCreate(r)
	if err = cmp.Or(err, checkReplication(r.GetSrc(), r.GetReplication())); err != nil {
		return err
	}
	overwrite := asks(r, hdfspb.CreateFlag_OVERWRITE)
	switch size := r.GetBlockSize(); {
	case size == 0 || size > maxBlockBytes:
		return ipc.Errorf(ipc.IOException, "The block size %d of %s is not between 1 and %d", size, p, int64(maxBlockBytes))
	case p.exists() && !overwrite:
		return cmp.Or[error](p.mustBeClosed("CREATE_FILE", r.GetClientName()),
			ipc.Errorf(hdfspb.FileAlreadyExistsException, "%s for client %s already exists", p, t.command.Machine))
	}
	if p.exists() {
		err = t.discard(p)
	} else {
		err = t.addInheritedParents(p)
	}
	if err != nil {
		return err
	}
	file := &Inode{Replication: int(r.GetReplication()), BlockSize: int64(r.GetBlockSize()), Atime: t.time, Lease: t.newLease(r.GetClientName())}
	if err := t.add(p, file, newModes{modeOf(r.Masked), r.Unmasked}); err != nil {
		return err
	}
	t.tx.Set(key(leaseRow, file.ID), nil)
	t.created(p, overwrite)
	t.result.Inode = file
	return nil
}

// append returns the last block: reopened if it has room, or as it is if the
// writer asked for a new one.
func (t *txn) append(r *hdfspb.AppendRequest) error {
	p, err := t.resolve(r.GetSrc(), toChange)
	switch {
	case err != nil:
		return err
	case p.isDir():
		return ipc.Errorf(hdfspb.FileAlreadyExistsException, "Cannot append to directory %s; already exists as a directory.", p)
	case !p.exists():
		return ipc.Errorf(hdfspb.FileNotFoundException, "Failed to append to non-existent file %s for client %s", p, t.command.Machine)
	}
	if err := cmp.Or(t.check(p, Write), p.mustBeClosed("APPEND_FILE", r.GetClientName())); err != nil {
		return err
	}
	file, newBlock := p.last(), r.GetFlag()&uint32(hdfspb.CreateFlag_NEW_BLOCK) != 0
	last := t.lastExtent(file.Inode, now)
	grown := last != nil && last.Length < last.Block.Length // in a history that a restore has lost
	reopen := last != nil && last.Length < file.BlockSize && !newBlock && !grown
	if reopen {
		if len(last.Block.In(Good)) == 0 {
			return ipc.Errorf(ipc.IOException, "append: the last block of %s has no good replica", p)
		}
		last.Block = t.changeBlock(last.Block.ID, func(b *Block) { b.File = file.ID })
	}
	if newBlock && last != nil { // as in Apache, the quota must have room to fill the last block all the same
		if err := t.grow(p, func(n *Inode) { n.Writing = true }); err != nil {
			return err
		}
	}
	if reopen || newBlock {
		t.result.Extent = last
	}
	t.result.Inode = file.Inode
	t.tx.Set(key(leaseRow, file.ID), nil)
	t.event(hdfspb.EventType_EVENT_APPEND, &hdfspb.AppendEvent{Path: new(p.String()), NewBlock: &newBlock})
	return t.grow(p, func(n *Inode) { n.Lease, n.Writing = t.newLease(r.GetClientName()), reopen })
}

func (t *txn) addBlock(r *hdfspb.AddBlockRequest) error {
	p, err := t.leased(r.GetSrc(), r.GetFileId(), r.GetClientName())
	if err != nil {
		return err
	}
	file := p.last()
	last := t.lastExtent(file.Inode, now)
	if t.repeatsAddBlock(file.Inode, last, r.Previous) {
		t.result.Extent = last
		return nil
	}
	if err := t.finishLast(p, last, r.Previous); err != nil {
		return err
	}
	if len(t.command.Pipeline) == 0 { // the next block was refused, and the last is only to be finished
		return nil
	}
	if file.Blocks >= maxFileBlocks {
		return ipc.Errorf(ipc.IOException, "%s has reached the limit of %d blocks; write it with a larger dfs.blocksize", p, maxFileBlocks)
	}
	block := t.newBlock(file.ID, file.Replication)
	t.result.Extent = &Extent{Offset: file.Length, Block: block}
	return t.grow(p, func(n *Inode) {
		t.pushExtent(file, block.ID, 0)
		n.Writing = true
	})
}

// repeatsAddBlock reports whether the file already has the block that comes after previous.
func (t *txn) repeatsAddBlock(file *Inode, last *Extent, previous *hdfspb.ExtendedBlock) bool {
	if !file.Writing || last.Length > 0 || last.Block.ID == previous.GetBlockId() {
		return false
	}
	return previous == nil || last.Offset > 0 && t.extentAt(file, last.Offset-1).Block.ID == previous.GetBlockId()
}

func (e *Extent) is(b *hdfspb.ExtendedBlock) bool {
	return e != nil && b != nil && e.Block.ID == b.GetBlockId() && e.Block.Stamp == b.GetGenerationStamp()
}

// finishLast finishes the block that a writer says it is done with, if it is not finished yet.
func (t *txn) finishLast(p *path, last *Extent, claimed *hdfspb.ExtendedBlock) error {
	file, length := p.last(), int64(claimed.GetNumBytes())
	switch {
	case !file.Writing && (claimed == nil || last.is(claimed)):
		return nil
	case !last.is(claimed):
		return ipc.Errorf(ipc.IOException, "blk_%d_%d is not the last block of %s", claimed.GetBlockId(), claimed.GetGenerationStamp(), p)
	case length < last.Length:
		return ipc.Errorf(ipc.IOException, "blk_%d of %s cannot shrink from %d to %d bytes", last.Block.ID, p, last.Length, length)
	case length > 0 && len(t.command.Replicas) == 0:
		return ipc.Errorf(hdfspb.NotReplicatedYetException, "Not replicated yet: no worker has confirmed blk_%d of %s", last.Block.ID, p)
	}
	t.endWriting(p, last, last.Block.Stamp, length)
	return nil
}

// endWriting finishes a file's last block, or drops it if it is empty.
func (t *txn) endWriting(p *path, last *Extent, stamp uint64, length int64) {
	t.update(p, func(n *Inode) {
		if length == 0 {
			t.dropExtentsFrom(p.last(), last.Offset)
			return
		}
		t.changeBlock(last.Block.ID, func(b *Block) { t.finish(b, stamp, length) })
		t.resizeLastExtent(p.last(), last.Block.ID, length)
		n.Writing = false
	})
}

func (t *txn) complete(r *hdfspb.CompleteRequest) error {
	p, err := t.leased(r.GetSrc(), r.GetFileId(), r.GetClientName())
	if ipc.Is(err, hdfspb.LeaseExpiredException) && !p.last().Dir && p.last().Lease == nil {
		// A retry, unless recovery closed the file with other bytes than the writer's.
		last := t.lastExtent(p.last().Inode, now)
		if r.Last == nil && last == nil || last.is(r.Last) && last.Length == int64(r.Last.GetNumBytes()) {
			return nil
		}
	}
	if err != nil {
		return err
	}
	if err := t.finishLast(p, t.lastExtent(p.last().Inode, now), r.Last); err != nil {
		return err
	}
	t.closeFile(p)
	return nil
}

func (t *txn) closeFile(p *path) {
	t.update(p, func(n *Inode) { n.Lease, n.Mtime = nil, t.time })
	t.tx.Delete(key(leaseRow, p.last().ID))
	t.event(hdfspb.EventType_EVENT_CLOSE, &hdfspb.CloseEvent{Path: new(p.String()), FileSize: &p.last().Length, Timestamp: &t.time})
}

func (t *txn) abandonBlock(r *hdfspb.AbandonBlockRequest) error {
	p, err := t.leased(r.GetSrc(), r.GetFileId(), r.GetHolder())
	if err != nil || !p.last().Writing {
		return err
	}
	last := t.lastExtent(p.last().Inode, now)
	switch {
	case last.Block.ID != r.B.GetBlockId(): // a retry
	case last.Length > 0:
		return ipc.Errorf(ipc.IOException, "blk_%d of %s holds %d bytes that were acknowledged, and cannot be abandoned", last.Block.ID, p, last.Length)
	default:
		t.endWriting(p, last, 0, 0)
	}
	return nil
}

func (t *txn) fsync(r *hdfspb.FsyncRequest) error {
	p, err := t.leased(r.GetSrc(), r.GetFileId(), r.GetClient())
	if err == nil {
		t.raiseLastLength(p, r.GetLastBlockLength())
	}
	return err
}

// raiseLastLength records how much of the unfinished block its writer has had acknowledged.
func (t *txn) raiseLastLength(p *path, length int64) {
	if file := p.last(); file.Writing && length > file.Length-file.LastOffset && length <= maxBlockBytes {
		block := t.lastExtent(file.Inode, now).Block.ID
		t.update(p, func(*Inode) { t.resizeLastExtent(file, block, length) })
	}
}

// issueStamp gives a writer the stamp for a new pipeline.
func (t *txn) issueStamp(r *hdfspb.UpdateBlockForPipelineRequest) error {
	if _, err := t.writerOf(r.Block.GetBlockId(), r.GetClientName()); err != nil {
		return err
	}
	t.result.Extent = &Extent{Block: t.changeBlock(r.Block.GetBlockId(), func(b *Block) { b.Issued++ })}
	return nil
}

func (t *txn) updatePipeline(r *hdfspb.UpdatePipelineRequest) error {
	id, stamp := r.OldBlock.GetBlockId(), r.NewBlock.GetGenerationStamp()
	p, err := t.writerOf(id, r.GetClientName())
	if err != nil {
		return err
	}
	if b := t.Block(id); stamp <= b.Stamp || stamp > b.Issued || len(t.command.Pipeline) == 0 {
		return ipc.Errorf(ipc.IOException, "blk_%d_%d of %s cannot go on with stamp %d on %d workers", id, b.Stamp, p, stamp, len(t.command.Pipeline))
	}
	t.changeBlock(id, func(b *Block) {
		var replicas []Replica
		for _, worker := range t.command.Pipeline {
			replicas = append(replicas, Replica{Worker: worker})
		}
		for _, r := range b.Replicas {
			if !slices.Contains(t.command.Pipeline, r.Worker) {
				replicas = append(replicas, Replica{r.Worker, r.Disk, Stale})
			}
		}
		b.Stamp, b.Replicas = stamp, replicas
	})
	t.raiseLastLength(p, int64(r.NewBlock.GetNumBytes()))
	return nil
}
