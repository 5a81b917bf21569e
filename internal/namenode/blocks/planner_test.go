package blocks_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
)

// In the scripts, "start" names each worker's rack, and "write" a path, its
// replication and its workers. Of equals, the fullest loses a surplus replica.

func TestDeadWorkerIsReplaced(t *testing.T) {
	run(t, `
		start a a b b
		write /a 3 w1 w2 w3
		write /only 1 w2
		crash w2
		advance 10m   # silent, but it may yet come back
		advance 1m
		> w2 dead
		> copy blk_1 w4; forget blk_1 w2
		census
		> {Short:1 Missing:1 MissingOnlyOne:1}
		where blk_1   # nothing was deleted
		> w1 w2 w3 w4
		restart w2
		> found blk_1 w2
		> remove blk_1 w2
		where blk_1
		> w1 w3 w4
	`)
}

func TestLastLiveReplicaIsCopiedAtOnce(t *testing.T) {
	run(t, `
		start a a b b
		write /a 3 w1 w2 w3
		crash w1 w2
		advance 9s    # they may be restarting
		advance 3s
		> copy blk_1 w4
		advance 5m
	`)
}

func TestNextLeaderKnowsWhoIsDead(t *testing.T) {
	run(t, `
		start a a b
		write /a 3 w1 w2 w3
		crash w2
		advance 11m
		> w2 dead
		failover
		start b
		> copy blk_1 w4; forget blk_1 w2
	`)
}

func TestRepairKeepsTwoRacks(t *testing.T) {
	run(t, `
		start a a a a b b
		write /a 3 w1 w2 w5
		crash w5
		advance 11m
		> w5 dead
		> copy blk_1 w6; forget blk_1 w5
	`)
}

func TestBlocksSpreadWhenASecondRackComes(t *testing.T) {
	run(t, `
		start a a
		write /a 2 w1 w2
		write /filler 1 w1
		advance 3s
		start b
		> copy blk_1 w3
		> remove blk_1 w1
		write /b 2 w1 w2   # its writer had given up on w3
		> copy blk_3 w3
		> remove blk_3 w1
	`)
}

func TestSurplusGoesOnlyOnFreshWord(t *testing.T) {
	run(t, `
		start a a b
		write /a 3 w1 w2 w3
		write /filler 1 w1
		advance 3s
		deafen w3
		setrep /a 2
		advance 5m
		lose blk_1 w3
		restart w3
		advance 1m
		> corrupt blk_1 w3
		> copy blk_1 w3
		> remove blk_1 w1
	`)
}

func TestUnseenDamageIsNotAllThatStays(t *testing.T) {
	run(t, `
		start a a
		write /a 2 w1 w2
		write /filler 1 w1
		advance 3s
		rot blk_1 w2
		setrep /a 1
		> corrupt blk_1 w2
		> remove blk_1 w2
		where blk_1
		> w1
	`)
}

func TestCorruptReplicaIsReplacedInPlace(t *testing.T) {
	run(t, `
		start a a b
		write /a 3 w1 w2 w3
		report blk_1 w2
		> copy blk_1 w2
	`)
}

func TestLastReplicaStaysThoughItIsCorrupt(t *testing.T) {
	run(t, `
		start a b
		write /a 2 w1 w2
		rot blk_1 w2
		report blk_1 w1
		> corrupt blk_1 w2
		start a b
		advance 1h
		where blk_1
		> w1 w2
	`)
}

func TestTombstoneDoesNotTakeWhatHasBecomeTheLastReplica(t *testing.T) {
	run(t, `
		start a a
		write /a 2 w1 w2
		write /filler 1 w1
		advance 3s
		deafen w1
		setrep /a 1
		> remove blk_1 w1
		crash w2
		advance 11m
		> w2 dead
		restart w1
		> found blk_1 w1
		> forget blk_1 w2
		where blk_1
		> w1 w2
	`)
}

func TestFailedDiskIsReplacedAtOnce(t *testing.T) {
	run(t, `
		start a a b
		write /a 3 w1 w2 w3
		write /b 3 w1 w2 w3   # on the other disks
		fail blk_1 w1
		> copy blk_1 w1
	`)
}

func TestDecommission(t *testing.T) {
	run(t, `
		start a a b
		write /a 3 w1 w2 w3
		open /b 1 w2
		decommission w2
		advance 1h    # /a has nowhere to go
		start a
		> copy blk_1 w4
		advance 1h    # /b is still being written
		crash w1 w3
		close /b
		> copy blk_2 w4
		restart w1 w3
		> w2 decommissioned
		> forget blk_1 w2
		> forget blk_2 w2
		crash w2
		advance 1h
		> w2 dead
	`)
}

func TestDecommissionNeverEndsWithoutABlock(t *testing.T) {
	run(t, `
		start a a
		write /a 1 w1
		crash w1
		decommission w1
		advance 1h
		> w1 dead
		restart w1
		> copy blk_1 w2
		advance 3s
		> w1 decommissioned
		> forget blk_1 w1
	`)
}

// The notice of a finished block may be late, or lost with its caller.
func TestDecommissionWaitsForABlockThatIsFinishedBehindItsScan(t *testing.T) {
	s := newStage(t, 1)
	s.do("start", []string{"a", "a"})
	s.write("/other", 1, 1, 1, "w2")() // so that the next is on the disk that is scanned first
	finish := s.write("/late", 1, 1, 1, "w1")
	s.write("/many", 1, 8000, 1, "w1", "w2")()
	s.doTo("decommission", 1)
	s.failOver()
	planner := s.planner
	planner.Plan(s.view(), s.now)
	s.planner = blocks.NewPlanner(s.roster, policy, s.random.IntN) // takes the notice
	finish()
	for range 20 {
		if work := planner.Plan(s.view(), s.now); len(work.Amendments) > 0 {
			t.Fatalf("with the only replica of a block, the worker is %v", work.Amendments[0].New.Service)
		}
	}
}

func TestMaintenanceCopiesOnlyWhatItMust(t *testing.T) {
	run(t, `
		start a a b b
		write /a 3 w1 w2 w3
		write /b 1 w1
		crash w2 w3
		maintain w1
		> copy blk_2 w4
		restart w2 w3
		> w1 in maintenance
		crash w1
		advance 50m
		> w1 dead
		census
		> {Short:0 Missing:0 MissingOnlyOne:0}
		advance 11m   # its hour is over
		> w1 in service
		> copy blk_1 w4; forget blk_1 w1
		> forget blk_2 w1
	`)
}

// More blocks are lost than the queues hold, and the urgent ones are the last that a scan meets.
func TestRiskComesFirstInBoundedMemory(t *testing.T) {
	const ordinary, urgent, perFile = 40_000, 600, 500
	s := newStage(t, 1)
	s.play("start a a b b b")
	for file := range ordinary / perFile {
		s.write(fmt.Sprint("/", file), 3, perFile, 100, "w1", "w2", "w3")()
	}
	s.write("/urgent", 2, urgent, 100, "w1", "w3")()
	s.play("deafen w2 w3 w4 w5") // no copy succeeds while w1 is only stale
	s.do("crash", []string{"w1"})
	s.now = s.now.Add(s.roster.DeadAfter + 1)
	s.do("restart", []string{"w2", "w3", "w4", "w5"})

	tasks, copied, lastUrgent, mostHeld := 0, 0, 0, 0
	s.onTasks = func(started []*blocks.Task) {
		waiting, running := s.planner.Backlog()
		mostHeld = max(mostHeld, waiting+running)
		streams := map[string]int{}
		for _, task := range started {
			streams[fmt.Sprint("from ", task.From.Number)]++
			streams[fmt.Sprint("to ", task.To.Number)]++
			for _, r := range task.Order().Replicas {
				if copied++; r.Block > ordinary {
					lastUrgent = copied
				}
			}
		}
		for stream, count := range streams {
			if count > policy.UrgentStreams {
				t.Errorf("%d tasks at once %s", count, stream)
			}
		}
		tasks += len(started)
	}
	s.settle()
	if census := s.roster.Census(s.view(), policy, s.now); copied != ordinary+urgent || census.Short != 0 {
		t.Errorf("%d replicas were made, and %d blocks are still short", copied, census.Short)
	}
	// These tasks take no time, so copying nearly keeps up with the first pass.
	if lastUrgent == copied || mostHeld > ordinary/2 || tasks > copied/100 {
		t.Errorf("the last urgent block was copy %d of %d; %d blocks were held at once; %d tasks", lastUrgent, copied, mostHeld, tasks)
	}
}

func TestBalancerEvensOutAndKeepsRacks(t *testing.T) {
	s := newStage(t, 1)
	s.play("start a a b")
	s.write("/a", 2, 60, 1<<20, "w1", "w3")()
	s.write("/b", 2, 60, 1<<20, "w2", "w3")()
	s.play("start a b b")
	for _, w := range s.workers {
		w.DiskBytes = 64 << 20
	}
	all := func(*blocks.Worker) bool { return true }
	for round := 0; ; round++ {
		s.beat()
		left, moves := s.roster.Balance(blocks.Balancing{Threshold: 0.1, Workers: all, Sources: all, Targets: all}, s.now)
		if left == 0 {
			break
		} else if round == 10 {
			t.Fatal(left, "bytes are still to move")
		}
		for _, move := range moves {
			for more := true; more; s.settle() {
				var task *blocks.Task
				if task, more = s.planner.Move(s.view(), move, s.now); task != nil {
					s.runTask(task)
				}
			}
		}
	}
	for _, w := range s.workers {
		if held := len(w.Replicas); held < 40-13 || held > 40+13 { // a tenth of 128 MiB either way
			t.Errorf("%s holds %d blocks", w.Record.Id.GetHostName(), held)
		}
	}
	for id := range uint64(120) {
		var racks []string
		for _, w := range s.workers {
			if w.Replicas[id+1] != nil {
				racks = append(racks, w.Record.Rack)
			}
		}
		if slices.Sort(racks); fmt.Sprint(racks) != "[a b]" {
			t.Errorf("blk_%d is on the racks %v", id+1, racks)
		}
	}
}

func TestBlockOnOneRackIsSpreadIfItsWorkersWereDeadWhenRacksWereChecked(t *testing.T) {
	run(t, `
		start a a a
		write /a 2 w1 w2
		crash w1 w2
		advance 11m
		> w1 dead
		> w2 dead
		start b
		restart w1 w2
		> copy blk_1 w4
		> remove blk_1 w1
	`)
}
