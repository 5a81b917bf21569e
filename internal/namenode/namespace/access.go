package namespace

import (
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// CheckWriter fails unless the view's user is writing a block now, and may give
// a replica the stamp; it may always give zero. Which of the user's clients writes
// is not asked: nothing proves that name, and some give workers another than their lease has.
func (v View) CheckWriter(block, stamp uint64) error {
	var holder string
	if b := v.Block(block); b != nil && b.File != 0 {
		if file := v.inodeByID(b.File); file != nil && file.Lease != nil {
			holder = file.Lease.Holder
		}
	}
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
