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
	candidates := slices.DeleteFunc(r.All(), func(w *Worker) bool {
		return r.Health(w, now) != Live || !w.hasRoom(p.Bytes) || has(p.Existing, w) || p.Excluded != nil && p.Excluded(w)
	})
	chosen := slices.Clone(p.Existing)
	for range min(p.Count, len(candidates)) {
		i := pick(candidates, random, func(w *Worker) bool { return has(p.Preferred, w) })
		if i < 0 {
			i = pick(candidates, random, func(w *Worker) bool { return suitsRacks(chosen, w) })
		}
		if i < 0 {
			i = random(len(candidates))
		}
		chosen, candidates = append(chosen, candidates[i]), slices.Delete(candidates, i, i+1)
	}
	return chosen[len(p.Existing):]
}

func has(workers []*Worker, w *Worker) bool {
	return slices.ContainsFunc(workers, func(other *Worker) bool { return other.Number == w.Number })
}

func suitsRacks(chosen []*Worker, w *Worker) bool {
	switch {
	case len(chosen) == 0:
		return true
	case !slices.ContainsFunc(chosen, func(other *Worker) bool { return other.Rack != chosen[0].Rack }):
		return w.Rack != chosen[0].Rack
	}
	return len(chosen) > 2 || w.Rack == chosen[1].Rack
}

// pick returns the position of a random worker that suits, or -1.
func pick(workers []*Worker, random Random, suits func(*Worker) bool) int {
	picked, seen := -1, 0
	for i, w := range workers {
		if suits(w) {
			if seen++; random(seen) == 0 {
				picked = i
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

// Surplus returns the position of the copy that a block can best do without:
// one that is not live, else the fullest of the rack that has most.
func Surplus(copies []Copy) int {
	perRack := map[string]int{}
	for _, c := range copies {
		perRack[c.Rack]++
	}
	worst := slices.MaxFunc(copies, func(a, b Copy) int {
		return cmp.Or(cmp.Compare(a.Health, b.Health), cmp.Compare(perRack[a.Rack], perRack[b.Rack]),
			cmp.Compare(b.Info.GetRemaining(), a.Info.GetRemaining()))
	})
	return slices.Index(copies, worst)
}
