package namespace

import (
	"encoding/binary"

	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// Workers returns every worker that has ever joined, in order of number.
func (v View) Workers() (workers []*pb.Worker) {
	for _, value := range kv.Prefix(v.rows, key(workerRow)) {
		workers = append(workers, unmarshal[pb.Worker](value))
	}
	return workers
}

func (t *txn) register(worker *pb.Worker) {
	t.tx.Set(key(workerRow, uint64(worker.Number)), marshal(worker))
}

// bury lets a worker delete its replica. Nothing else does.
func (t *txn) bury(worker uint32, block, stamp uint64) {
	if !t.Buried(worker, block) {
		t.Tombstones++
	}
	t.tx.Set(key(tombstoneRow, uint64(worker), block), binary.AppendUvarint(nil, stamp))
	t.result.Tombstoned = true
}

// Buried reports whether a worker has yet to delete its replica of a block.
// Until it has, it must not be given a new one.
func (v View) Buried(worker uint32, block uint64) bool {
	_, found := v.rows.Get(key(tombstoneRow, uint64(worker), block))
	return found
}

// WithTombstones returns the workers that have replicas to delete.
func (v View) WithTombstones() (workers []uint32) {
	for next := uint64(0); ; {
		first := v.take(key(tombstoneRow, next), kv.End(key(tombstoneRow)), 1)
		if len(first) == 0 {
			return workers
		}
		worker := keyNumber(first[0].key, 0)
		workers, next = append(workers, uint32(worker)), worker+1
	}
}

// ToDelete returns up to limit of a worker's tombstones, after a block id.
func (v View) ToDelete(worker uint32, after uint64, limit int) (tombstones []*workerpb.Tombstone) {
	for k, value := range v.rows.Scan(key(tombstoneRow, uint64(worker), after+1), key(tombstoneRow, uint64(worker)+1)) {
		stamp, _ := binary.Uvarint(value)
		if tombstones = append(tombstones, &workerpb.Tombstone{Block: keyNumber(k, 1), Stamp: stamp}); len(tombstones) == limit {
			break
		}
	}
	return tombstones
}

func (t *txn) forgetTombstones(r *pb.ForgetTombstones) {
	for _, block := range r.Blocks {
		if t.Buried(r.Worker, block) {
			t.Tombstones--
			t.tx.Delete(key(tombstoneRow, uint64(r.Worker), block))
		}
		if t.Block(block) != nil { // the worker may now take a new replica, and be the only one of its rack
			t.result.Repair = append(t.result.Repair, block)
		}
	}
}
