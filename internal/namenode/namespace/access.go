package namespace

import (
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// CheckWriter fails unless holder, a client of the view's user, is writing a
// block now, and may give a replica the stamp. Any holder may give stamp zero.
func (v View) CheckWriter(block, stamp uint64, holder string) error {
	if _, err := v.writerOf(block, holder); err != nil {
		return ipc.Errorf(ipc.AccessControlException, "%v", err)
	}
	if b := v.Block(block); stamp != 0 && (stamp < b.Stamp || stamp > max(b.Stamp, b.Issued)) {
		return ipc.Errorf(ipc.AccessControlException, "the master has not given blk_%d the stamp %d", block, stamp)
	}
	return nil
}

func (t *txn) setBlockKeys(ring *workerpb.BlockKeys) error {
	cluster, err := t.Cluster()
	if err == nil {
		cluster.BlockKey, cluster.BlockKeys = nil, ring
		t.tx.Set(key(clusterRow), marshal(cluster))
	}
	return err
}
