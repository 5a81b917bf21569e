// Package simulation runs a whole cluster in one thread of control, from a seed.
//
// The masters are the real consensus members, namespace and block planner. The
// shell that joins those, the workers, the clients, the network, the disks and
// the clock are stand-ins, and fail as the seed decides. One seed always gives
// one history. [Run] fails unless all of these hold:
//
//   - The clients' creates, renames, deletes and reads are linearizable.
//   - At every moment, every acknowledged block has an intact replica.
//   - Once the faults end, every drain finishes; every block has just its number
//     of replicas, on two racks; the workers hold nothing else; and all masters
//     have the same rows.
package simulation

import (
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/consensus/consensustest"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
)

const (
	tickTime      = 100 * time.Millisecond
	roundsPerTick = 3 // of messages and their answers
	faultyTicks   = 300
	calmTicks     = 2000 // after which a cluster that is not at rest has failed

	machineID consensus.MachineID = 1
)

type simulation struct {
	scheduler
	history io.Writer
	group   *consensustest.Sim
	leaders map[*consensustest.Node]*leader // each node's latest term
	term    uint64                          // the highest so far
	workers []*worker

	calm        bool // the faults have ended
	lossPercent int

	clients      int // that are still at work
	operations   []porcupine.Operation
	events       int64 // orders calls and answers
	acknowledged []*dataFile
}

// A Summary describes a history.
type Summary struct {
	Digest     uint64 // of all that happened, in order
	Operations int    // on the shared names
	Terms      uint64
	Copies     int
}

// Run simulates one history, and tells it to trace.
func Run(seed uint64, trace io.Writer) (summary Summary, err error) {
	digest := fnv.New64a()
	s := &simulation{history: io.MultiWriter(digest, trace), leaders: map[*consensustest.Node]*leader{}}
	s.random = rand.New(rand.NewPCG(seed, 0))
	defer func() {
		cause := recover()
		if s.stopAll(); cause != nil {
			err = fmt.Errorf("seed %d, tick %d: %v", seed, s.tick, cause)
		}
	}()
	s.start()
	for s.tick < faultyTicks {
		s.causeFault()
		s.step()
	}
	s.endFaults()
	s.await("the clients finish", func() string { return unless(s.clients == 0, "some are waiting") })
	s.checkLinearizable()
	s.await("drains end", s.findDraining)
	s.spawn(s.putAllInOrder)
	s.await("the cluster is repaired", s.findDisorder)
	s.checkMastersAgree()
	summary = Summary{Digest: digest.Sum64(), Operations: len(s.operations), Terms: s.term}
	for _, w := range s.workers {
		summary.Copies += w.copies
	}
	return summary, nil
}

func (s *simulation) start() {
	s.group = consensustest.New(s.random, []int{1, 3, 3, 3, 3, 5}[s.random.IntN(6)], consensus.Config{
		Machines: map[consensus.MachineID]consensus.Machine{machineID: namespace.Machine{}}, TrimAfterBytes: 4000 + s.random.Int64N(30_000),
	})
	s.startWorkers()
	for client := range 4 {
		s.startClient(client)
	}
	s.spawn(s.operate)
	s.lossPercent = s.random.IntN(10)
	s.group.LossPercent = s.lossPercent
}

func (s *simulation) now() time.Time { return time.Unix(1e9, 0).Add(time.Duration(s.tick) * tickTime) }

func (s *simulation) say(format string, args ...any) {
	fmt.Fprintf(s.history, "%4d %s\n", s.tick, fmt.Sprintf(format, args...))
}

func (s *simulation) chance(percent int) bool { return s.random.IntN(100) < percent }

func oneOf[T any](s *simulation, items []T) T { return items[s.random.IntN(len(items))] }

// step lets one tick pass.
func (s *simulation) step() {
	s.tick++
	for round := range roundsPerTick {
		s.startTerms()
		if s.runReady(); round == 0 {
			s.group.Tick()
		} else {
			s.group.Settle()
		}
	}
	s.checkNothingIsLost()
}

// await runs until there is no problem.
func (s *simulation) await(what string, problem func() string) {
	for deadline := s.tick + calmTicks; problem() != ""; s.step() {
		if s.tick > deadline {
			panic(fmt.Sprintf("never saw that %s: %s", what, problem()))
		}
	}
	s.say("%s", what)
}

func unless(fine bool, problem string) string {
	if fine {
		return ""
	}
	return problem
}
