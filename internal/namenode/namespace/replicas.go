package namespace

import (
	"iter"
	"math"
	"slices"

	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// BlocksAfter yields the blocks that come after an id.
func (v View) BlocksAfter(after uint64) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for k, value := range v.rows.Scan(key(blockRow, after+1), kv.End(key(blockRow))) {
			b := decode[Block](value)
			if b.ID = keyNumber(k, 0); !yield(b) {
				return
			}
		}
	}
}

// Unfinished yields the blocks that open files are writing. Of files that were deleted
// while open, it yields those that were once finished or that a snapshot may have.
func (v View) Unfinished() iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for k := range kv.Prefix(v.rows, key(leaseRow)) {
			if b := v.unfinishedByID(keyNumber(k, 0)); b != nil && !yield(b) {
				return
			}
		}
		for k := range kv.Prefix(v.rows, key(orphanRow)) {
			if !yield(v.Block(keyNumber(k, 1))) {
				return
			}
		}
	}
}

func (v View) unfinishedByID(file uint64) *Block {
	if p, found := v.byID(file); found {
		return v.UnfinishedOf(p.last().Inode)
	}
	var last extentValue
	var born uint64
	for _, entry := range v.scan(key(extentRow, file), key(extentRow, file+1), now) {
		last, born = *decode[extentValue](entry.body), entry.born
	}
	snapshotSince := last.length > 0 && born < v.Counters().epoch
	if b := v.Block(last.block); b != nil && b.File == file && (b.Length > 0 || b.references > 1 || snapshotSince) {
		return b
	}
	return nil
}

// UnfinishedOf returns the block that a file is writing, or nil.
func (v View) UnfinishedOf(file *Inode) *Block {
	if !file.Writing {
		return nil
	}
	return v.lastExtent(file, now).Block
}

// changeReplicas takes neighbouring changes of one block together, which rewrites its rows once.
func (t *txn) changeReplicas(changes *pb.ReplicaChanges) {
	for rest := changes.Changes; len(rest) > 0; {
		id, run := rest[0].Block, 1
		for run < len(rest) && rest[run].Block == id {
			run++
		}
		switch b := t.Block(id); {
		case b == nil && t.Abandoned(id):
			for _, c := range rest[:run] {
				if c.Kind == pb.ReplicaChange_ADD || c.Kind == pb.ReplicaChange_REMOVE {
					t.bury(c.Replica.GetWorker(), id, math.MaxUint64)
				}
			}
		case b != nil && b.File == 0:
			t.index(b, -1)
			for _, c := range rest[:run] {
				if !t.changeReplica(b, c) {
					break // those that follow count on it
				}
			}
			t.index(b, 1)
			t.tx.Set(key(blockRow, id), encode(b))
		}
		rest = rest[run:]
	}
}

// changeReplica reports false, and leaves b alone, if events have overtaken the change.
func (t *txn) changeReplica(b *Block, c *pb.ReplicaChange) bool {
	replica := Replica{Worker: c.Replica.GetWorker(), Disk: c.Replica.GetDisk()}
	i, adds, removes := b.On(replica.Worker), c.Kind == pb.ReplicaChange_ADD, c.Kind == pb.ReplicaChange_REMOVE
	switch {
	case (adds || removes) && i < 0 && c.Stamp < b.Stamp:
		t.bury(replica.Worker, b.ID, c.Stamp) // an outdated replica that the block does not list
		return false
	case c.Stamp != b.Stamp || c.Length != b.Length, adds && t.Buried(replica.Worker, b.ID):
		return false
	case adds && i < 0:
		b.Replicas = append(b.Replicas, replica)
	case i < 0:
	case adds:
		b.Replicas[i] = replica
	case c.Kind == pb.ReplicaChange_MARK_CORRUPT:
		b.Replicas[i].State = Corrupt
	case !removes && b.Replicas[i].Disk != replica.Disk: // the worker has it on another disk by now
	case !slices.ContainsFunc(b.Replicas, func(r Replica) bool { return r.State == Good && r.Worker != replica.Worker }):
		return false // whoever asks, a replica goes only while a good one stays
	default:
		if b.Replicas = slices.Delete(b.Replicas, i, i+1); removes {
			t.bury(replica.Worker, b.ID, b.Issued)
		}
	}
	return true
}
