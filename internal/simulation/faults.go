package simulation

import (
	"slices"

	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// causeFault starts a fault now and then. Each ends by itself, after a while.
func (s *simulation) causeFault() {
	node, w := oneOf(s, s.group.Nodes), oneOf(s, s.workers)
	if leader := s.group.Leader(); leader != nil && s.chance(50) {
		node = leader
	}
	lasting := func(what, name string, end func()) {
		ticks := 1 + s.random.IntN(70)
		s.say("%s %s for %d ticks", name, what, ticks)
		s.spawn(func() { s.within(ticks, func() bool { return s.calm }); end() })
	}
	switch name := w.Record.Id.GetHostName(); s.random.IntN(220) {
	case 0:
		s.group.Crash(node)
		node.Paused = true
		lasting("loses power", node.Name, func() { node.Paused = false })
	case 1:
		s.say("%s will lose power in a write", node.Name)
		node.Disk.CutAfter(1 + s.random.IntN(12))
	case 2:
		if s.chance(40) {
			s.say("all masters lose power")
			for _, node := range s.group.Nodes {
				s.group.Crash(node)
			}
		}
	case 3:
		node.Side, w.side = 1, s.random.IntN(2)
		lasting("is cut off", node.Name, func() { node.Side, w.side = 0, 0 })
	case 4:
		node.Paused, node.Side = true, s.random.IntN(2)
		lasting("is paused", node.Name, func() { node.Paused = false; s.sleep(5); node.Side = 0 })
	case 5, 6, 7:
		w.down = true
		lasting("is down", name, func() { w.down = false })
		if l := s.servingOn(node); l != nil {
			l.roster.MarkGone(w.Record.Number)
			l.eventful = true
		}
	case 8:
		rack := slices.DeleteFunc(slices.Clone(s.workers), func(other *worker) bool { return other.Record.Rack != w.Record.Rack })
		moveTo := func(side int) {
			for _, w := range rack {
				w.side = side
			}
		}
		moveTo(2)
		lasting("is cut off with its rack", name, func() { moveTo(0) })
	case 9, 10, 11, 12:
		if held := w.Blocks(); len(held) > 0 {
			if id := oneOf(s, held); s.maySpoil(w, id) {
				s.say("blk_%d rots on %s", id, name)
				w.Replicas[id].Rotten = true
			}
		}
	case 13, 14:
		if !slices.ContainsFunc(w.Blocks(), func(id uint64) bool { return w.Replicas[id].Disk == "first" && !s.maySpoil(w, id) }) {
			s.say("a disk of %s fails", name)
			w.FailDisk("first")
		}
	case 15, 16, 17, 18, 19, 20:
		s.spawn(func() { s.scan(w) })
	}
	for _, node := range s.group.Nodes {
		if !node.Paused && s.chance(30) {
			s.group.Start(node)
		}
	}
}

// maySpoil reports whether a replica may be destroyed. No repair can outrun every
// loss, so the record must list two other intact replicas, of which a trim may be taking one.
func (s *simulation) maySpoil(w *worker, id uint64) (may bool) {
	s.peek(func(v namespace.View) {
		b := v.Block(id)
		if b == nil || b.File != 0 {
			may = v.Abandoned(id)
			return
		}
		may = len(slices.DeleteFunc(b.In(namespace.Good), func(r namespace.Replica) bool {
			return r.Worker == w.Record.Number || !s.workers[r.Worker-1].holds(namespace.Held{Block: id, Stamp: b.Stamp, Length: b.Length})
		})) >= 2
	})
	return may
}

// scan is a worker's scanner: it finds all damage, and has it reported.
func (s *simulation) scan(w *worker) {
	for _, id := range w.Blocks() {
		if r := w.Replicas[id]; r == nil || !r.Rotten {
			continue
		}
		w.Replicas[id].Known = true
		_, _ = ask(s, func(l *leader) (_ bool, err error) {
			var b *namespace.Block
			if err = l.read(func(v namespace.View) { b = v.Block(id) }); b != nil {
				err = l.changeReplicas([]*pb.ReplicaChange{blocks.Change(pb.ReplicaChange_MARK_CORRUPT, b, w.Record.Number, 0)})
			}
			return true, err
		})
	}
}

// operate is an operator who drains the first worker, brings it back, and balances.
func (s *simulation) operate() {
	for s.sleep(s.random.IntN(60)); !s.calm; s.sleep(s.random.IntN(80)) {
		if s.chance(40) {
			_, _ = ask(s, func(l *leader) (bool, error) { l.balance(); return true, nil })
			continue
		}
		s.intend(oneOf(s, []blocks.Intent{{}, {Decommission: true}, {Maintain: true, Until: s.now().Add(80 * tickTime)}}))
	}
}

func (s *simulation) intend(intent blocks.Intent) {
	_, _ = ask(s, func(l *leader) (bool, error) {
		record := l.roster.Get(1).Worker
		l.amend(blocks.Amendment{Old: record, New: intent.Apply(record, l.now())})
		return true, nil
	})
}

func (s *simulation) endFaults() {
	s.say("the faults end")
	s.calm, s.lossPercent, s.group.LossPercent = true, 0, 0
	s.spawn(func() {
		for ; ; s.sleep(1) { // a disk's fuse may still be burning
			for _, node := range s.group.Nodes {
				s.group.Start(node)
			}
		}
	})
}

// putAllInOrder stands for the hours after the faults, in which each disk is scanned and compared with the record.
func (s *simulation) putAllInOrder() {
	for ; ; s.sleep(lateTicks) {
		s.intend(blocks.Intent{})
		for _, w := range s.workers {
			s.scan(w)
			_, _ = ask(s, func(l *leader) (bool, error) { l.reconcileLater(w.Record.Number); return true, nil })
		}
	}
}
