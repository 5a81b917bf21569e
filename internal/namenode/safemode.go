package namenode

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// safeMode refuses changes. Start-up never needs it, so it cannot get stuck:
// it ends with its cause. With one master, the operator's ends with the process.
type safeMode struct {
	byOperator, diskFull atomic.Bool
	behind               atomic.Bool // a worker has seen more of the log than it holds
	logged               atomic.Bool // the operator's switch is on in the log
}

func (s *safeMode) check() error {
	switch {
	case s.byOperator.Load():
		return ipc.Errorf(hdfspb.SafeModeException, `Name node is in safe mode. It was turned on manually. Use "hdfs dfsadmin -safemode leave" to turn safe mode off.`)
	case s.behind.Load():
		return ipc.Errorf(hdfspb.SafeModeException, "Name node is in safe mode: %s.", oldCopy)
	case s.diskFull.Load():
		return ipc.Errorf(hdfspb.SafeModeException, "Name node is in safe mode. The master's disk is nearly full; it leaves safe mode when space is freed there.")
	}
	return nil
}

// allowsCleanUp is true of a full disk too: a worker may share it, and then
// deleting replicas is the way out. The reserve is room enough to log that.
func (s *safeMode) allowsCleanUp() bool { return !s.byOperator.Load() && !s.behind.Load() }

func (n *NameNode) watchFreeSpace(dir string) error {
	usage, err := vfs.Default.GetDiskUsage(dir)
	if err != nil {
		return err
	}
	full := usage.AvailBytes < uint64(conf.MetadataReserve.Get(n.conf))
	if n.safe.diskFull.Swap(full) != full {
		n.log.Warn("the master's free space has crossed its reserve", "safe mode", full, "free bytes", usage.AvailBytes)
	}
	return nil
}

func (n *NameNode) checkSuperuser(ctx context.Context) error {
	return namespace.NewView(nil, n.caller(ctx)).CheckSuperuser()
}

func (n *NameNode) SetSafeMode(ctx context.Context, r *hdfspb.SetSafeModeRequest) (*hdfspb.SetSafeModeResponse, error) {
	if r.GetAction() != hdfspb.SafeModeAction_SAFEMODE_GET {
		if err := n.checkSuperuser(ctx); err != nil {
			return nil, err
		}
		on := r.GetAction() == hdfspb.SafeModeAction_SAFEMODE_ENTER
		if n.safe.logged.Load() || !n.term.Alone() {
			if _, err := n.do(&pb.Command{Change: &pb.Command_SafeMode{SafeMode: on}}); err != nil {
				return nil, err
			}
			n.safe.logged.Store(on)
		}
		n.safe.byOperator.Store(on)
		n.sweepDue.raise()
		n.toRepair.due.raise()
		n.deletesDue.raise()
	}
	return &hdfspb.SetSafeModeResponse{Result: new(n.safe.check() != nil)}, nil
}

// SaveNamespace writes the store out. Unlike Apache's it needs no safe mode.
func (n *NameNode) SaveNamespace(ctx context.Context, _ *hdfspb.SaveNamespaceRequest) (*hdfspb.SaveNamespaceResponse, error) {
	if err := n.checkSuperuser(ctx); err != nil {
		return nil, err
	}
	if err := n.term.Flush(); err != nil {
		return nil, fmt.Errorf("save the namespace: %w", err)
	}
	return &hdfspb.SaveNamespaceResponse{Saved: new(true)}, nil
}
