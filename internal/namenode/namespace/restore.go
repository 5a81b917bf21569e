package namespace

import (
	"bytes"

	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// reincarnate starts block ids anew after a restore. The ids that the lost history
// gave out are then of another incarnation, so they are never taken for abandoned.
func (t *txn) reincarnate(cluster *pb.Cluster) {
	t.tx.Set(key(clusterRow), marshal(cluster))
	t.lastBlock = uint64(uint16(cluster.Later[len(cluster.Later)-1])) << blockCounterBits

	// A replica that was surplus then may be the only one by now.
	var void [][]byte
	for k := range kv.Prefix(t.rows, key(tombstoneRow)) {
		if t.Block(keyNumber(k, 1)) != nil {
			void = append(void, bytes.Clone(k))
		}
	}
	for _, k := range void {
		t.tx.Delete(k)
		t.Tombstones--
	}
}

// adoptBlock records that a finished block has grown in a lost history. Its
// extents keep their lengths. The replicas that the command leaves out are outdated.
func (t *txn) adoptBlock(r *pb.AdoptBlock) {
	if b := t.Block(r.Block); b == nil || b.File != 0 || r.Stamp <= b.Issued || r.Length < b.Length {
		return
	}
	t.changeBlock(r.Block, func(b *Block) {
		listed := b.Replicas
		t.finish(b, r.Stamp, r.Length)
		b.Issued = r.Stamp
		for _, replica := range listed {
			if b.On(replica.Worker) < 0 {
				replica.State = Corrupt
				b.Replicas = append(b.Replicas, replica)
			}
		}
	})
}

// setSafeMode records the operator's switch, so that the next leader keeps it.
func (t *txn) setSafeMode(on bool) error {
	cluster, err := t.Cluster()
	if err == nil {
		cluster.SafeMode = on
		t.tx.Set(key(clusterRow), marshal(cluster))
	}
	return err
}
