package namenode

import (
	"errors"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

func workerWith(disk *workerpb.Disk, everHad ...string) *blocks.Worker {
	return &blocks.Worker{Worker: &pb.Worker{Number: 1, Disks: everHad}, Report: []*workerpb.Disk{disk}}
}

// Java's hsync reports no length, so only the workers know of such bytes.
func TestWorkerWithANewDiskDoesNotSpeakForOneThatIsDown(t *testing.T) {
	disk := &workerpb.Disk{Id: "new"}
	whole := answer{Copy: blocks.Copy{Worker: workerWith(disk, "new")}}
	mended := answer{Copy: blocks.Copy{Worker: workerWith(disk, "old", "new")}}
	down := answer{Copy: whole.Copy, err: errors.New("down")}
	for name, c := range map[string]struct {
		found answers
		ends  bool
	}{
		"a new disk, and a worker down": {answers{mended, down}, false},
		"every disk, and a worker down": {answers{whole, down}, true},
		"new disks, and no worker down": {answers{mended, mended}, true},
	} {
		if err := c.found.mayEnd(&namespace.Extent{Block: &namespace.Block{}}, 0); (err == nil) != c.ends {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestReportFromBeforeADeletionIsOutdatedHoweverLateItArrives(t *testing.T) {
	const last = 1 << 50
	deletion := freeing{ticket: last}
	for ticket, want := range map[uint64]bool{last - 2: true, last - 1: true, last: false, last + 1: false, 1 << 40: false, 1 << 60: false} {
		w := workerWith(&workerpb.Disk{Ticket: ticket})
		w.Heard = time.Now()
		if got := !deletion.shownBy(w); got != want {
			t.Errorf("a report with ticket %d after a deletion that gave %d: outdated is %v", ticket, last, got)
		}
	}
}
