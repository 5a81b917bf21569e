package namespace

import (
	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// An orphan is an unfinished block that a snapshot keeps after its file has been
// purged. Only finished blocks are repaired, so it is recovered like the last
// block of an abandoned file, under that file's number.

// orphan lists the extent of a file that is going. If its block goes too, so does the row.
func (t *txn) orphan(e *Extent) {
	t.tx.Set(key(orphanRow, e.Block.File, e.Block.ID), encode(&extentValue{e.Block.ID, e.Length}))
}

// Orphans returns the purged files that have left an unfinished block.
func (v View) Orphans() (files []uint64) {
	for k := range kv.Prefix(v.rows, key(orphanRow)) {
		files = append(files, keyNumber(k, 0))
	}
	return files
}

func (v View) orphanOf(file uint64) *Extent {
	for _, value := range kv.Prefix(v.rows, key(orphanRow, file)) {
		e := decode[extentValue](value)
		return &Extent{Length: e.length, Block: v.Block(e.block)}
	}
	return nil
}

func (t *txn) beginOrphanRecovery(file uint64) {
	if e := t.orphanOf(file); e != nil {
		e.Block = t.changeBlock(e.Block.ID, func(b *Block) { b.Issued++ })
		t.result.Extent = e
	}
}

func (t *txn) finishOrphanRecovery(r *pb.FinishRecovery) {
	e := t.orphanOf(r.File)
	if e == nil || e.Block.Issued != r.Stamp {
		return
	}
	t.tx.Delete(key(orphanRow, r.File, e.Block.ID))
	if t.result.OK = true; r.Length > 0 {
		t.changeBlock(e.Block.ID, func(b *Block) { t.finish(b, r.Stamp, r.Length) })
	}
}
