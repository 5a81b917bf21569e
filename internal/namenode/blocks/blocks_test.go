package blocks

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

var start = time.Unix(1e9, 0)

// roster has a worker on each of the racks that are named by the letters.
func roster(racks string) *Roster {
	r := &Roster{StaleAfter: 10 * time.Second, DeadAfter: time.Hour}
	for i, rack := range racks {
		id := &hdfspb.DatanodeID{IpAddr: new(fmt.Sprint("127.0.0.", i+2)), DatanodeUuid: new(fmt.Sprint(i))}
		r.Put(&namespacepb.Worker{Number: uint32(i + 1), Id: id, Rack: string(rack)}, []*workerpb.Disk{{FreeBytes: 100}}, 0, start)
	}
	return r
}

func TestPlacementFollowsHadoopsRule(t *testing.T) {
	random, r := rand.New(rand.NewPCG(1, 1)), roster("aabbcc")
	used := map[uint32]bool{}
	for range 100 {
		got := r.Place(Placement{Count: 3, Preferred: []*Worker{r.Get(1)}}, start, random.IntN)
		if got[0].Number != 1 || got[1].Rack == "a" || got[2].Rack != got[1].Rack || got[2] == got[1] {
			t.Fatalf("placed on %v", got)
		}
		used[got[1].Number] = true
	}
	if len(used) != 4 {
		t.Errorf("the second replica went only to %v", used)
	}
}

func TestPlacementTakesWhatCanBeHad(t *testing.T) {
	r := roster("aaa")
	r.MarkGone(2)
	for name, c := range map[string]struct {
		Placement
		at   time.Time
		want int
	}{
		"one is gone": {Placement{Count: 3}, start, 2},
		"excluded":    {Placement{Count: 3, Excluded: func(w *Worker) bool { return w.Number == 1 }}, start, 1},
		"holding it":  {Placement{Count: 3, Existing: []*Worker{r.Get(3)}}, start, 1},
		"full":        {Placement{Count: 3, Bytes: 101}, start, 0},
		"silent":      {Placement{Count: 3}, start.Add(time.Minute), 0},
	} {
		if got := r.Place(c.Placement, c.at, rand.IntN); len(got) != c.want {
			t.Errorf("%s: placed on %d workers, want %d", name, len(got), c.want)
		}
	}
}

func TestReadersGoToTheNearestLiveCopy(t *testing.T) {
	r := roster("abaa")
	copies := []Copy{{r.Get(4), 1, Stale}, {r.Get(2), 1, Live}, {r.Get(3), 1, Live}, {r.Get(1), 1, Live}}
	SortForReader(copies, r.Get(1), 2, rand.IntN)
	if got := fmt.Sprint(copies[0].Number, copies[1].Number, copies[2].Number, copies[3].Number); got != "1 3 2 4" {
		t.Errorf("got %s", got)
	}
	for cached := range uint32(3) {
		if SortForReader(copies, nil, cached+1, rand.IntN); copies[0].Number != cached+1 {
			t.Errorf("worker %d has the block cached, but a distant reader goes to %d", cached+1, copies[0].Number)
		}
	}
}

func TestSurplusKeepsBothRacks(t *testing.T) {
	r := roster("baa")
	if surplus([]Copy{{Worker: r.Get(1)}, {Worker: r.Get(2)}, {Worker: r.Get(3)}}).Number == 1 {
		t.Error("the only replica of a rack was chosen")
	}
}

func TestSettleLength(t *testing.T) {
	replica := func(state workerpb.Replica_State, length int64) *workerpb.Replica {
		return &workerpb.Replica{State: state, Length: length}
	}
	const finalized, writing, interrupted = workerpb.Replica_FINALIZED, workerpb.Replica_WRITING, workerpb.Replica_INTERRUPTED
	for want, replicas := range map[int64][]*workerpb.Replica{
		30: {replica(writing, 20), replica(finalized, 30)},
		20: {replica(writing, 25), replica(writing, 20), replica(interrupted, 12)},
		40: {replica(finalized, 10), replica(writing, 40)}, // the first missed an append
		50: {replica(finalized, 10), replica(finalized, 50)},
		15: {replica(interrupted, 5), replica(interrupted, 15)}, // one lost flushed bytes
		7:  {replica(interrupted, 5), replica(interrupted, 7)},  // both did
	} {
		if got := SettleLength(replicas, 10); got != want {
			t.Errorf("%v settled at %d, want %d", replicas, got, want)
		}
	}
}
