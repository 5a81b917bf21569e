package namenode

import (
	"fmt"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

func TestAFewFullWorkersCostNobodyTheirDeletedFiles(t *testing.T) {
	// A worker has room, is full, or is full and decommissioned.
	for workers, want := range map[string]int{"rrf": 1, "rrd": 0, "rrrf": 0, "rrrffff": 4, "rrrrrrrff": 0} {
		n, now := &NameNode{roster: &blocks.Roster{StaleAfter: time.Minute, DeadAfter: time.Hour}}, time.Now()
		for i, kind := range workers {
			record := &pb.Worker{Number: uint32(i + 1), Id: &hdfspb.DatanodeID{DatanodeUuid: new(fmt.Sprint(i))}}
			disk := &workerpb.Disk{CapacityBytes: 1000}
			switch kind {
			case 'r':
				disk.FreeBytes = 500
			case 'd':
				record.Service = pb.Worker_DECOMMISSIONED
			}
			n.roster.Put(record, []*workerpb.Disk{disk}, 0, now)
		}
		if got := len(n.needingRoom(0, now)); got != want {
			t.Errorf("%s: deleted files are purged for %d workers, want %d", workers, got, want)
		}
	}
}
