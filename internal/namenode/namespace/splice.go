package namespace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// Truncate and concat, which rearrange a file's blocks.
//
// A replica is never cut in place, since a snapshot or a crash may need its
// end. The part to keep is cloned into a reserved block, and one command then
// swaps that in. If it never comes, the reserved block is swept away.

// A CutError says that a truncation ends inside a block, of which the command
// brought no clone, or one of a block that has changed since.
type CutError struct{ Extent *Extent }

func (e *CutError) Error() string { return "the file changed while it was being truncated" }

func (t *txn) reserveBlock() {
	// The root writes no blocks; naming it keeps this one out of the indexes.
	block := t.newBlock(RootID, len(t.command.Pipeline))
	t.tx.Set(key(reservedRow, uint64(t.time), block.ID), nil)
	t.result.Extent = &Extent{Block: block}
}

func (t *txn) truncate(c *pb.Truncate) error {
	p, err := t.file(c.Request.GetSrc(), toChange, Write)
	if err == nil {
		err = p.mustBeClosed("TRUNCATE_FILE", c.Request.GetClientName())
	}
	if err != nil {
		return err
	}
	file, length := p.last(), int64(c.Request.GetNewLength())
	if length < 0 || length > file.Length {
		return ipc.Errorf(hdfspb.HadoopIllegalArgumentException,
			"Cannot truncate to a larger file size. Current size: %d, truncate size: %d.", file.Length, length)
	}
	if length == file.Length {
		return nil
	}
	end := t.extentAt(file.Inode, length)
	keep := length - end.Offset
	if keep > 0 && (c.Source != end.Block.ID || c.SourceStamp != end.Block.Stamp || t.Block(c.Clone) == nil) {
		return &CutError{end}
	}
	t.update(p, func(n *Inode) {
		t.dropExtentsFrom(file, end.Offset)
		if n.Mtime = t.time; keep > 0 {
			t.pushExtent(file, c.Clone, keep)
			t.changeBlock(c.Clone, func(b *Block) {
				t.finish(b, b.Stamp, keep)
				b.Want = n.Replication
			})
		}
	})
	t.event(hdfspb.EventType_EVENT_TRUNCATE, &hdfspb.TruncateEvent{Path: new(p.String()), FileSize: &length, Timestamp: &t.time})
	if keep > 0 { // Apache opens the file to cut a block, and listeners wait for it to close
		t.event(hdfspb.EventType_EVENT_CLOSE, &hdfspb.CloseEvent{Path: new(p.String()), FileSize: &length, Timestamp: &t.time})
	}
	return nil
}

func (t *txn) concat(r *hdfspb.ConcatRequest) error {
	if len(r.Srcs) == 0 {
		return ipc.Errorf(ipc.IllegalArgumentException, "No sources given")
	}
	for _, name := range append([]string{r.GetTrg()}, r.Srcs...) {
		if strings.HasPrefix(name, "/"+reservedDir+"/") {
			return ipc.Errorf(ipc.IOException, "Concat operation doesn't support %s relative path : %s", reservedDir, name)
		}
	}
	target, err := t.file(r.GetTrg(), toChange, Write)
	if err != nil {
		return err
	}
	if target.last().Lease != nil {
		return errConcat("target file %s is under construction", target)
	}
	sources, err := t.concatSources(target, r.Srcs)
	if err != nil {
		return err
	}
	t.event(hdfspb.EventType_EVENT_APPEND, &hdfspb.AppendEvent{Path: r.Trg})
	var growth Totals
	for i, source := range sources {
		source = t.walk(source.names)
		emptied := source.last()
		moved := slices.Collect(t.extents(emptied.Inode, 0, now))
		if _, err := t.detach(source); err != nil {
			return err
		}
		target = t.walk(target.names)
		growth = growth.plus(emptied.Totals(), -1).plus(t.update(target, func(n *Inode) {
			for _, e := range moved {
				t.pushExtent(target.last(), e.Block.ID, e.Length)
				t.changeBlock(e.Block.ID, func(b *Block) { b.references, b.Want = b.references+1, n.Replication })
			}
			n.Mtime = t.time
		}), 1)
		t.dismantle(emptied)
		t.event(hdfspb.EventType_EVENT_UNLINK, &hdfspb.UnlinkEvent{Path: &r.Srcs[i], Timestamp: &t.time})
	}
	t.event(hdfspb.EventType_EVENT_CLOSE, &hdfspb.CloseEvent{Path: r.Trg, FileSize: new(int64(-1)), Timestamp: &t.time})
	return target.checkGrowth(0, growth)
}

func (t *txn) concatSources(target *path, names []string) (sources []*path, err error) {
	file := target.last()
	blocks, seen := file.Blocks, map[uint64]bool{}
	for _, name := range names {
		p, err := t.resolve(name, toChange)
		if err == nil {
			err = cmp.Or(t.check(p, Read), t.checkRemove(p), p.mustBeFile())
		}
		if err != nil {
			return nil, err
		}
		source := p.last()
		switch blocks += source.Blocks; {
		case source.parent != file.parent:
			return nil, errConcat("source file %s is not in the same directory with the target %s", p, target)
		case t.inSnapshot(source):
			return nil, ipc.Errorf(hdfspb.SnapshotException, "Concat: the source file %s is in snapshot", p)
		case source.ID == file.ID:
			return nil, errConcat("the src file %s is the same with the target file %s", p, target)
		case source.Lease != nil || source.Blocks == 0:
			return nil, errConcat("source file %s is invalid or empty or underConstruction", p)
		case source.BlockSize > file.BlockSize:
			return nil, errConcat("source file %s has a block size of %d, above the target's %d", p, source.BlockSize, file.BlockSize)
		case blocks > maxFileBlocks:
			return nil, errConcat("%s would have over %d blocks", target, maxFileBlocks)
		}
		seen[source.ID], sources = true, append(sources, p)
	}
	if len(seen) < len(sources) {
		return nil, errConcat("at least two of the source files are the same")
	}
	return sources, nil
}

func errConcat(format string, args ...any) error {
	return ipc.Errorf(hdfspb.HadoopIllegalArgumentException, "concat: "+format, args...)
}

// inSnapshot reports whether the latest snapshot of some root sees n.
func (v View) inSnapshot(n node) bool {
	return slices.ContainsFunc(n.seenBy, func(p pin) bool {
		epoch, found := v.latestSnapshot(p.root, 0, p.epoch)
		if found {
			_, found = v.namesOf(n.ID, p.root, epoch)
		}
		return found
	})
}
