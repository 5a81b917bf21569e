package namespace

import (
	"iter"
	"math"
	"slices"

	"github.com/howdah-dev/howdah/internal/kv"
)

const firstStamp = 1001

// A Block is a block and where its replicas are. Locations are stored, not
// rebuilt from reports, so a master that restarts can serve at once.
type Block struct {
	ID       uint64
	Stamp    uint64
	Length   int64 // when it was last finished
	Want     int   // how many replicas it should have
	Replicas []Replica
	// File is the file that is writing the block, or 0 if it is finished. Until
	// then Replicas is the pipeline, and only its workers know what they hold.
	File uint64
	// Issued is the last stamp that was handed out for a new pipeline or a recovery.
	Issued     uint64
	references int // extents, live or kept by snapshots
}

// A Replica is a worker's copy of a block.
type Replica struct {
	Worker, Disk uint32 // Disk is 0 until the worker has reported the replica finished
	State        ReplicaState
}

// ReplicaState says whether a replica may be read.
type ReplicaState uint8

// The states of a replica.
const (
	Good    ReplicaState = iota
	Stale                // left out of the pipeline; deleted when the block is finished
	Corrupt              // deleted only when good ones have replaced it
)

func (b *Block) fields(c *codec) {
	number(c, &b.Stamp, &b.Issued, &b.File)
	number(c, &b.Length)
	number(c, &b.Want, &b.references)
	for i := range sized(c, &b.Replicas) {
		r := &b.Replicas[i]
		number(c, &r.Worker, &r.Disk)
		number(c, &r.State)
	}
}

// In returns the replicas that are in a state.
func (b *Block) In(state ReplicaState) []Replica {
	return slices.DeleteFunc(slices.Clone(b.Replicas), func(r Replica) bool { return r.State != state })
}

// On returns the position in Replicas of a worker's replica, or -1.
func (b *Block) On(worker uint32) int {
	return slices.IndexFunc(b.Replicas, func(r Replica) bool { return r.Worker == worker })
}

// NeedsRepair reports whether a finished block has other replicas than it should.
func (b *Block) NeedsRepair() bool {
	return b.File == 0 && (len(b.Replicas) != b.Want || len(b.In(Good)) != b.Want)
}

// Block returns a block, or nil.
func (v View) Block(id uint64) *Block {
	value, found := v.rows.Get(key(blockRow, id))
	if !found {
		return nil
	}
	b := decode[Block](value)
	b.ID = id
	return b
}

func (t *txn) newBlock(file uint64, want int) *Block {
	t.lastBlock++
	b := &Block{ID: t.lastBlock, Stamp: firstStamp, Issued: firstStamp, Want: want, File: file, references: 1}
	for _, worker := range t.command.Pipeline {
		b.Replicas = append(b.Replicas, Replica{Worker: worker})
	}
	t.index(b, 1)
	t.tx.Set(key(blockRow, b.ID), encode(b))
	return b
}

// changeBlock is the one way to change a block. It keeps the indexes and
// counters right, and leaves a tombstone for each replica that goes.
func (t *txn) changeBlock(id uint64, change func(*Block)) *Block {
	b := t.Block(id)
	before := slices.Clone(b.Replicas)
	t.index(b, -1)
	if change(b); b.references > 0 {
		t.index(b, 1)
		t.tx.Set(key(blockRow, id), encode(b))
	} else {
		b.Replicas = nil
		t.tx.Delete(key(blockRow, id))
		if b.File != 0 {
			t.tx.Delete(key(orphanRow, b.File, id))
		}
	}
	for _, r := range before {
		if b.On(r.Worker) < 0 {
			t.bury(r.Worker, id, b.Issued)
		}
	}
	return b
}

func (t *txn) addReference(id uint64, delta int) {
	t.changeBlock(id, func(b *Block) { b.references += delta })
}

// index adds a block to the indexes and counters, or with sign -1 takes it out.
func (t *txn) index(b *Block, sign int64) {
	t.Blocks += sign
	if b.File != 0 {
		return
	}
	put := func(k, value []byte) {
		if sign > 0 {
			t.tx.Set(k, value)
		} else {
			t.tx.Delete(k)
		}
	}
	good, value := b.In(Good), encode(&Held{Stamp: b.Stamp, Length: b.Length})
	for _, r := range good {
		put(diskKey(r.Worker, r.Disk, b.ID), value)
	}
	if !b.NeedsRepair() {
		return
	}
	put(key(repairRow, b.ID), nil)
	if sign > 0 {
		t.result.Repair = append(t.result.Repair, b.ID)
	}
	count := func(counter *int64, applies bool) {
		if applies {
			*counter += sign
		}
	}
	count(&t.LowRedundancy, len(good) < b.Want)
	count(&t.Corrupt, len(good) < len(b.Replicas))
	count(&t.Unreadable, len(good) == 0)
}

// finish records that the workers in the command's Replicas have the block on
// disk, whole. The rest of its pipeline loses it.
func (t *txn) finish(b *Block, stamp uint64, length int64) {
	b.File, b.Stamp, b.Length, b.Replicas = 0, stamp, length, nil
	t.result.Finished = b.ID
	for _, r := range t.command.Replicas {
		b.Replicas = append(b.Replicas, Replica{Worker: r.Worker, Disk: r.Disk})
	}
}

// Held is a replica as the index by disk has it.
type Held struct {
	Block, Stamp uint64
	Length       int64
}

func (h *Held) fields(c *codec) {
	number(c, &h.Stamp)
	number(c, &h.Length)
}

func diskKey(worker, disk uint32, block uint64) []byte {
	return key(diskRow, uint64(worker)<<32|uint64(disk), block)
}

// HeldOn yields the good, finished replicas of a disk that come after a block id.
func (v View) HeldOn(worker, disk uint32, after uint64) iter.Seq[Held] {
	return func(yield func(Held) bool) {
		for k, value := range v.rows.Scan(diskKey(worker, disk, after+1), diskKey(worker, disk, math.MaxUint64)) {
			held := decode[Held](value)
			if held.Block = keyNumber(k, 1); !yield(*held) {
				return
			}
		}
	}
}

// ToRepair returns up to limit blocks that need repair, after a block id.
func (v View) ToRepair(after uint64, limit int) (ids []uint64) {
	for k := range v.rows.Scan(key(repairRow, after+1), kv.End(key(repairRow))) {
		if ids = append(ids, keyNumber(k, 0)); len(ids) == limit {
			break
		}
	}
	return ids
}

// Abandoned reports whether the log says that a block once existed and no
// longer does. Of any other id that it does not know, it knows nothing.
func (v View) Abandoned(id uint64) bool {
	last := v.Counters().lastBlock
	return id>>blockCounterBits == last>>blockCounterBits && id <= last && v.Block(id) == nil
}
