package blocks

import (
	"cmp"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
)

// maxMoveBytes bounds what one worker sends in a round of balancing.
const maxMoveBytes = 10 << 30

// A Move is replicas that one worker is to hand to another.
type Move struct {
	From, To *Worker
	Bytes    int64 // still to go
	// Slack is by how much a block may exceed Bytes without unbalancing either worker the other way.
	Slack int64

	disk  uint32
	after uint64
}

// A Balancing says which workers to even out.
type Balancing struct {
	// Threshold is how far, as a share of its capacity, a worker's use may be from the cluster's.
	Threshold                 float64
	Workers, Sources, Targets func(*Worker) bool
}

// A load is a worker's place on the scale.
type load struct {
	*Worker
	excess int64 // bytes over its share; negative if under
	margin int64 // the threshold, in its bytes
	paired bool
}

func (l *load) isOutside() bool { return max(l.excess, -l.excess) > l.margin }

// Balance returns how many bytes must move to bring every worker within the
// threshold, and the moves of one round. A worker takes part in one move at
// most, so its bandwidth is not shared. Moves within a rack come first: no rule forbids them.
func (r *Roster) Balance(b Balancing, now time.Time) (bytesLeft int64, moves []*Move) {
	workers := slices.DeleteFunc(r.All(), func(w *Worker) bool {
		return !r.Present(w, now) || !w.InService() || w.Info.GetCapacity() == 0 || !b.Workers(w)
	})
	var used, capacity float64
	for _, w := range workers {
		used, capacity = used+float64(w.Info.GetDfsUsed()), capacity+float64(w.Info.GetCapacity())
	}
	var sources, targets []*load
	var over, under int64
	for _, w := range workers {
		size := float64(w.Info.GetCapacity())
		l := &load{Worker: w, excess: int64(float64(w.Info.GetDfsUsed()) - size*used/capacity), margin: int64(size * b.Threshold)}
		switch {
		case l.excess > 0 && b.Sources(w):
			sources, over = append(sources, l), over+max(0, l.excess-l.margin)
		case l.excess < 0 && b.Targets(w):
			targets, under = append(targets, l), under+max(0, -l.excess-l.margin)
		}
	}
	slices.SortStableFunc(sources, func(a, b *load) int { return cmp.Compare(b.excess-b.margin, a.excess-a.margin) })
	slices.SortStableFunc(targets, func(a, b *load) int { return cmp.Compare(a.excess+a.margin, b.excess+b.margin) })
	// First the workers that are both outside the threshold, then those of which one is.
	for _, sameRack := range []bool{true, false} {
		for _, outside := range []int{2, 1} {
			moves = append(moves, pair(sources, targets, func(from, to *load) bool {
				both, either := from.isOutside() && to.isOutside(), from.isOutside() || to.isOutside()
				return (both || either && outside == 1) && (!sameRack || from.Rack == to.Rack)
			})...)
		}
	}
	return max(over, under), moves
}

func pair(sources, targets []*load, suits func(from, to *load) bool) (moves []*Move) {
	for _, from := range sources {
		for _, to := range targets {
			if from.paired {
				break
			}
			bytes := min(from.excess, -to.excess, int64(to.Info.GetRemaining()), maxMoveBytes)
			if !to.paired && bytes > 0 && suits(from, to) {
				from.paired, to.paired = true, true
				moves = append(moves, &Move{From: from.Worker, To: to.Worker, Bytes: bytes, Slack: min(from.margin, to.margin)})
			}
		}
	}
	return moves
}

// Move returns the next task of a move, if it has found one, and whether to
// call it again. Only blocks that need no repair are moved, and never so that
// they are on fewer racks.
func (p *Planner) Move(v namespace.View, m *Move, now time.Time) (task *Task, more bool) {
	from, to := p.roster.Get(m.From.Number), p.roster.Get(m.To.Number)
	if !p.roster.Present(from, now) || !p.roster.Present(to, now) || !to.InService() || int(max(from.Number, to.Number)) > len(p.posts) {
		return nil, false
	}
	task, read := &Task{From: from, To: to, Balancing: true}, 0
	for more = false; !more && m.Bytes > 0 && int(m.disk) <= len(from.Disks); {
		for held := range v.HeldOn(from.Number, m.disk, m.after) {
			if more = task.isFull() || read == lookAhead || m.Bytes <= 0; more {
				break
			}
			read++
			m.after = held.Block
			if held.Length > m.Bytes+m.Slack || p.entries[held.Block] != nil || !to.hasRoom(task.bytes+held.Length) {
				continue
			}
			if c := p.roster.condition(v.Block(held.Block), p.policy, now); c.mayMove(from, to) && !v.Buried(to.Number, c.ID) {
				p.entries[c.ID] = &entry{id: c.ID}
				task.add(&step{block: c.Block, victim: from, survivors: c.soundWithout(from)})
				m.Bytes -= c.Length
			}
		}
		if !more {
			m.disk, m.after = m.disk+1, 0
		}
	}
	if len(task.steps) == 0 {
		return nil, more
	}
	p.start(task)
	return task, more
}

func (c *condition) mayMove(from, to *Worker) bool {
	if len(c.sound) != c.Want || len(c.Replicas) != c.Want || c.On(to.Number) >= 0 {
		return false
	}
	others := c.soundWithout(from)
	on := func(rack string) bool {
		return slices.ContainsFunc(others, func(w *Worker) bool { return w.Rack == rack })
	}
	return on(from.Rack) || !on(to.Rack)
}
