package blocks

import (
	"cmp"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
)

// Random returns a number in [0, n), as rand.IntN does.
type Random func(n int) int

// A Placement asks for workers to hold a block.
type Placement struct {
	Count     int       // how many to add
	Bytes     int64     // that each must have room for
	Existing  []*Worker // that hold it already
	Preferred []*Worker // the writer's own, or those that it favours
	Excluded  func(*Worker) bool
}

// Place chooses workers as Hadoop does: the writer's own, one on another rack,
// a second on that rack, and any for the rest. So a rack can be lost, and the
// block crosses between racks only once. It returns fewer than were asked for
// if no more can be had.
func (r *Roster) Place(p Placement, now time.Time, random Random) []*Worker {
	r.mu.RLock()
	defer r.mu.RUnlock()
	chosen := slices.Clone(p.Existing)
	may := func(w *Worker) bool {
		return r.TakesBlocks(w, now) && w.hasRoom(p.Bytes) && !has(chosen, w) && (p.Excluded == nil || !p.Excluded(w))
	}
	for range p.Count {
		var next *Worker
		if len(p.Preferred) > 0 {
			next = pick(p.Preferred, random, may)
		}
		switch {
		case next != nil || len(chosen) == 0 || len(r.byRack) == 1:
		case !slices.ContainsFunc(chosen, func(w *Worker) bool { return w.Rack != chosen[0].Rack }):
			next = pick(r.workers, random, func(w *Worker) bool { return w.Rack != chosen[0].Rack && may(w) })
		case len(chosen) == 2:
			next = r.numbered(pick(r.byRack[chosen[1].Rack], random, func(number uint32) bool { return may(r.workers[number-1]) }))
		}
		if next == nil {
			next = pick(r.workers, random, may)
		}
		if next == nil {
			break
		}
		chosen = append(chosen, next)
	}
	return chosen[len(p.Existing):]
}

func has(workers []*Worker, w *Worker) bool {
	return slices.ContainsFunc(workers, func(other *Worker) bool { return other.Number == w.Number })
}

// pick returns a random item that suits, or the zero value. A few draws find
// one in a large cluster, where most do.
func pick[T any](items []T, random Random, suits func(T) bool) (picked T) {
	for range min(len(items), 8) {
		if item := items[random(len(items))]; suits(item) {
			return item
		}
	}
	seen := 0
	for _, item := range items {
		if suits(item) {
			if seen++; random(seen) == 0 {
				picked = item
			}
		}
	}
	return picked
}

// A Copy is a replica and its worker.
type Copy struct {
	*Worker
	Disk   uint32
	Health Health // Dead also if the disk is lost
}

// Copies returns a block's replicas that are in a state, in their stored order.
func (r *Roster) Copies(b *namespace.Block, state namespace.ReplicaState, now time.Time) []Copy {
	copies := make([]Copy, 0, len(b.Replicas))
	for _, replica := range b.Replicas {
		if replica.State != state {
			continue
		}
		w := r.Get(replica.Worker)
		c := Copy{w, replica.Disk, r.Health(w, now)}
		if w.Lost(replica.Disk) {
			c.Health = Dead
		}
		copies = append(copies, c)
	}
	return copies
}

// NoWorseThan returns the copies that are at least as healthy as worst.
func NoWorseThan(copies []Copy, worst Health) []Copy {
	return slices.DeleteFunc(slices.Clone(copies), func(c Copy) bool { return c.Health > worst })
}

// ForAppend returns the copies on which a block may grow: those that are live
// and in service, if there are any.
func ForAppend(copies []Copy) []Copy {
	live := NoWorseThan(copies, Live)
	if serving := slices.DeleteFunc(slices.Clone(live), func(c Copy) bool { return !c.InService() }); len(serving) > 0 {
		return serving
	}
	if len(live) > 0 {
		return live
	}
	return copies
}

// SortForReader puts the nearest live copy first. Among equals it favours
// the worker numbered cached, and shuffles the rest so that their load is shared.
// A reader that is on no worker is nil.
func SortForReader(copies []Copy, reader *Worker, cached uint32, random Random) {
	for i := range copies {
		j := random(i + 1)
		copies[i], copies[j] = copies[j], copies[i]
	}
	if i := slices.IndexFunc(copies, func(c Copy) bool { return c.Number == cached }); i > 0 {
		copies[0], copies[i] = copies[i], copies[0]
	}
	distance := func(c Copy) int {
		switch {
		case !c.InService():
			return 3
		case reader == nil || c.Rack != reader.Rack:
			return 2
		case c.Id.GetIpAddr() != reader.Id.GetIpAddr():
			return 1
		}
		return 0
	}
	slices.SortStableFunc(copies, func(a, b Copy) int {
		return cmp.Or(cmp.Compare(a.Health, b.Health), cmp.Compare(distance(a), distance(b)))
	})
}

// surplus returns the copy that a block can best do without: the fullest of the rack that has most.
func surplus(copies []Copy) Copy {
	perRack := map[string]int{}
	for _, c := range copies {
		perRack[c.Rack]++
	}
	return slices.MaxFunc(copies, func(a, b Copy) int {
		return cmp.Or(cmp.Compare(perRack[a.Rack], perRack[b.Rack]), cmp.Compare(b.Info.GetRemaining(), a.Info.GetRemaining()))
	})
}

// TakesBlocks reports whether a worker may be given new blocks, if it has room.
func (r *Roster) TakesBlocks(w *Worker, now time.Time) bool {
	return w.InService() && r.Health(w, now) == Live
}
