package fsck

import (
	"testing"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

func TestABlockOnWorkersThatAreLeavingIsNotLost(t *testing.T) {
	for state := range hdfspb.DatanodeInfo_AdminState_name {
		block := &hdfspb.LocatedBlock{Locs: []*hdfspb.DatanodeInfo{{AdminState: hdfspb.DatanodeInfo_AdminState(state).Enum()}}}
		if isLost(block) {
			t.Errorf("a block is lost with a replica on %v", block.Locs)
		}
		if block.Corrupt = new(true); !isLost(block) || !isLost(&hdfspb.LocatedBlock{}) {
			t.Error("a block without a good replica is not lost")
		}
	}
}
