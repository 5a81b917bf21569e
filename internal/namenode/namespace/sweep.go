package namespace

import (
	"bytes"

	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// sweepRows bounds one step of clean-up, and so how long it keeps clients waiting.
const sweepRows = 256

// garbage is a tree that nothing can reach but snapshots.
type garbage struct {
	top    Inode
	after  string // the last child that is gone
	offset int64  // the first extent that is not
}

func (g *garbage) fields(c *codec) {
	g.top.fields(c)
	c.text(&g.after)
	number(c, &g.offset)
}

func sweepRange(s *pb.Sweep) (from, to []byte) {
	switch s.Queue {
	case pb.Sweep_DELETED:
		return key(deletedRow), key(deletedRow, uint64(max(s.BeforeMs, 0)))
	case pb.Sweep_RESERVED:
		return key(reservedRow), key(reservedRow, uint64(max(s.BeforeMs, 0)))
	case pb.Sweep_HISTORY:
		return key(deadSnapshotRow), kv.End(key(deadSnapshotRow))
	}
	return key(garbageRow), kv.End(key(garbageRow))
}

// NeedsSweep reports whether a sweep would find anything.
func (v View) NeedsSweep(s *pb.Sweep) bool {
	if s.Queue == pb.Sweep_DELETED && v.Counters().DeletedSpace <= s.KeepBytes {
		return false
	}
	for range v.rows.Scan(sweepRange(s)) {
		return true
	}
	return false
}

type queuedRow struct{ key, value []byte }

// take copies up to limit rows, which the caller may then change.
func (v View) take(from, to []byte, limit int) (rows []queuedRow) {
	for k, value := range v.rows.Scan(from, to) {
		if rows = append(rows, queuedRow{bytes.Clone(k), bytes.Clone(value)}); len(rows) >= limit {
			break
		}
	}
	return rows
}

// sweep returns a cursor unless it has reached the end of its queue. Going on
// from there spares the next step a scan over all that this one deleted.
func (t *txn) sweep(s *pb.Sweep) {
	from, to := sweepRange(s)
	if t.command.Cursor != nil {
		from = t.command.Cursor
	}
	budget, next := sweepRows, heir{}
	for _, row := range t.take(from, to, sweepRows) {
		switch budget--; s.Queue {
		case pb.Sweep_DELETED:
			if t.DeletedSpace <= s.KeepBytes {
				t.result.Cursor = nil
				return
			}
			t.giveUp(decode[deletion](row.value))
		case pb.Sweep_RESERVED:
			t.tx.Delete(row.key)
			if b := t.Block(keyNumber(row.key, 1)); b != nil && b.File == RootID {
				t.addReference(b.ID, -1)
			}
		case pb.Sweep_HISTORY:
			next.moveTo(t.View, keyNumber(row.key, 0), keyNumber(row.key, 1))
			budget -= t.sweepSnapshot(row, next, budget+1)
		default:
			budget -= t.sweepTree(row, budget+1)
		}
		if t.result.Cursor = row.key; budget <= 0 {
			return
		}
	}
}

// sweepSnapshot lets go of up to limit rows of a deleted snapshot, and returns how many.
func (t *txn) sweepSnapshot(dead queuedRow, to heir, limit int) int {
	prefix := append([]byte{keptRow}, dead.key[1:]...)
	from := prefix
	if len(dead.value) > 0 {
		from = dead.value
	}
	kept := t.take(from, kv.End(prefix), limit)
	for _, row := range kept {
		t.letGo(row.key, to)
	}
	if len(kept) < limit {
		t.tx.Delete(dead.key)
	} else {
		t.tx.Set(dead.key, kept[limit-1].key)
	}
	return len(kept)
}

// sweepTree removes about limit rows from the top of a tree, and returns how many.
func (t *txn) sweepTree(row queuedRow, limit int) (spent int) {
	g := decode[garbage](row.value)
	top := node{Inode: &g.top, seenBy: g.top.pins}
	var finished bool
	if top.Dir {
		children := t.take(kv.After(nameKey(entryRow, top.ID, g.after)), key(entryRow, top.ID+1), limit)
		for _, child := range children {
			t.sweepChild(top, child)
			g.after = keyName(child.key)
		}
		spent, finished = len(children), len(children) < limit
	} else {
		for ; top.Blocks > 0 && spent < limit; spent++ {
			g.offset = t.dropFirstExtent(top, g.offset)
		}
		finished = top.Blocks == 0
	}
	if !finished {
		t.tx.Set(row.key, encode(g))
		return spent
	}
	t.tx.Delete(row.key)
	t.dismantle(top)
	return spent
}

// sweepChild removes a small child at once, and queues a large one as a tree of its own.
func (t *txn) sweepChild(dir node, entry queuedRow) {
	child := node{Inode: inodeOf(parseVersion(entry.value))}
	child.seenBy = dir.seenBy.with(child.pins)
	t.remove(entry.key, child.seenBy)
	t.remove(key(parentRow, child.ID), child.seenBy)
	if child.Children == 0 && child.Blocks <= 1 {
		t.dismantle(child)
		return
	}
	child.pins = child.seenBy
	t.tx.Set(key(garbageRow, child.ID), encode(&garbage{top: *child.Inode}))
}

// dropFirstExtent removes the extent at offset, and returns where the next one starts.
func (t *txn) dropFirstExtent(file node, offset int64) int64 {
	e := t.extent(file.ID, offset, now)
	if e.Block.File != 0 {
		t.orphan(e)
	}
	t.dropExtent(file, e)
	file.Blocks--
	return offset + e.Length
}

// dismantle removes the rows that are left of an inode which is in no folder and has no children.
func (t *txn) dismantle(n node) {
	for offset := int64(0); n.Blocks > 0; {
		offset = t.dropFirstExtent(n, offset)
	}
	for _, x := range t.xattrs(n.Inode, now) {
		t.remove(xattrKey(n.ID, x), n.seenBy)
	}
	if n.Lease != nil {
		t.tx.Delete(key(leaseRow, n.ID))
	}
	if n.Snapshottable {
		t.tx.Delete(key(snapshottableRow, n.ID))
	}
}
