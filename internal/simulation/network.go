package simulation

import (
	"errors"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/consensus/consensustest"
	"github.com/howdah-dev/howdah/internal/namenode/blocks/blockstest"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const (
	heartbeatTicks = 4
	timeoutTicks   = 6
	// lateTicks is how long after its caller has given up a request to a worker may yet arrive.
	lateTicks = 60
)

// A worker's calls are durable when they return, so a crash only takes it away.
type worker struct {
	*blockstest.Worker
	down   bool
	side   int // it hears only the masters and workers on the same side
	copies int
}

func (s *simulation) startWorkers() {
	racks := oneOf(s, []string{"aabbb", "aaabbb", "aabbcc", "aaaab"})
	for i, rack := range racks {
		w := &worker{Worker: blockstest.NewWorker(uint32(i+1), string(rack))}
		w.DiskBytes = 50_000
		s.workers = append(s.workers, w)
		s.spawn(func() {
			for s.sleep(i); ; s.sleep(heartbeatTicks) {
				for _, node := range s.group.Nodes {
					if l := s.servingOn(node); l != nil && w.hears(node.Side) && !s.lost() {
						l.heartbeat(w)
					}
				}
			}
		})
	}
}

func (w *worker) hears(side int) bool { return !w.down && w.side == side }

func (w *worker) copy(order *workerpb.CopyReplicasRequest, target *worker) bool {
	w.copies += len(order.Replicas)
	return target.hears(w.side) && w.Copy(order, target.Worker) == nil
}

func (s *simulation) lost() bool { return s.chance(s.lossPercent) }

// servingOn returns the node's leader, if it believes that it is one and can answer.
func (s *simulation) servingOn(node *consensustest.Node) *leader {
	if l := s.leaders[node]; l != nil && l.serving && !l.over() && !node.Paused {
		return l
	}
	return nil
}

// call asks a worker. The request or its answer may be lost or held up.
func call[T any](l *leader, number uint32, handle func(*worker) T) (answer T, answered bool) {
	var result T
	arrived := false
	l.spawn(func() {
		if l.lost() {
			l.sleep(l.random.IntN(lateTicks))
		}
		if w := l.workers[number-1]; w.hears(l.node.Side) && !l.lost() {
			result = handle(w)
			if l.lost() {
				l.sleep(l.random.IntN(2 * timeoutTicks))
			}
			arrived = true
		}
	})
	if answered = l.within(timeoutTicks, func() bool { return arrived }); answered {
		answer = result
	}
	return answer, answered
}

// ask has a leader handle a client's request, trying the masters until one
// answers. Clients reach every master, also one that is cut off from the others.
func ask[T any](s *simulation, handle func(*leader) (T, error)) (T, error) {
	for {
		var leaders []*leader
		for _, node := range s.group.Nodes {
			if l := s.servingOn(node); l != nil {
				leaders = append(leaders, l)
			}
		}
		if len(leaders) == 0 || s.lost() {
			s.sleep(1)
			continue
		}
		var result T
		var err error
		l, answered := oneOf(s, leaders), false
		s.spawn(func() {
			result, err = handle(l)
			answered = !s.lost()
		})
		if s.within(timeoutTicks, func() bool { return answered }) && !errors.Is(err, consensus.ErrUnavailable) {
			return result, err
		}
	}
}
