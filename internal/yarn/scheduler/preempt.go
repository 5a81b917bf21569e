package scheduler

import (
	"cmp"
	"slices"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// reviewEffort bounds the claims, containers and nodes that one step of a
// review looks at, so that a review of a large cluster takes milliseconds.
const reviewEffort = 100_000

// takeBack preempts containers for as much of the claim's most urgent demand as it deserves.
func (c *claim) takeBack() {
	p, d := c.partition, c.next()
	if c.barred(d) != unbarred {
		return
	}
	if n, later := c.nearest(d, p.now); c.fullQueue(d) == nil && (n != nil || !later.IsZero()) {
		return // there is room for it already
	}
	if p.policy.Preempt {
		// Masters go only if nothing else will do.
		for _, masters := range [...]bool{false, true} {
			r := c.newRaid(d, func(v *Container) bool { return (masters || !v.Master) && c.deserves(d, v) && !c.strands(d, v) })
			for len(d.holds) < d.total.count && len(p.holds) < maxHolds && r.makeRoom() {
				if masters {
					return
				}
			}
			if len(d.holds) > 0 || len(r.donors) == 0 && c.parent.ratioOf(c.parent.settled().Plus(d.Size)) > 1 {
				break
			}
		}
	}
	// Of applications that block each other, the oldest goes on.
	if c.isStuck() {
		c.newRaid(d, func(v *Container) bool { return v.Master && v.claim.age > c.age && v.claim.isStuck() }).makeRoom()
	}
}

// deserves reports whether the claim has a better right than its owner to a container's room.
func (c *claim) deserves(d *demand, v *Container) bool {
	taker, giver := diverge(&c.account, &v.claim.account)
	gained, left := taker.ratioOf(taker.settled().Plus(d.Size)), giver.ratioOf(giver.settled().Minus(v.Size))
	if giver.claim != nil {
		switch queue := giver.parent.queue; {
		case v.Master || !queue.PreemptsWithin:
			return false
		case taker.priority != giver.priority:
			return taker.priority > giver.priority
		}
		return !giver.parent.queue.FIFO && left >= gained && v.claim.app.working > 1
	}
	if !v.claim.parent.queue.Preemptable {
		return false
	}
	for a := v.claim.parent; a != giver.parent; a = a.parent {
		// By the taker's measure too, which rounds a guarantee up to one core, or two queues would rob each other in turn.
		if a.settled().FitsIn(a.guaranteed) || a.ratioOf(a.settled()) <= 1 {
			return false
		}
	}
	if v.Master {
		return gained <= 1 && v.claim.app.working == 0
	}
	return gained <= 1 || left >= gained
}

// strands reports whether a master in a container's place would leave an older
// application stuck, which would then take the room back.
func (c *claim) strands(d *demand, v *Container) bool {
	if !d.Master || v.Master || v.node == nil || v.claim.app.working > 1 || v.claim.age > c.age {
		return false
	}
	return !slices.ContainsFunc(c.partition.all.nodes, func(n *node) bool {
		c.partition.effort--
		needed := n.masters.Plus(v.Size)
		if n == v.node {
			needed = needed.Plus(d.Size)
		}
		return needed.FitsIn(n.Capacity)
	})
}

// A raid looks for victims on behalf of one demand.
type raid struct {
	*claim
	demand  *demand
	mayTake func(*Container) bool
	donors  []*donor
}

// A donor is a claim that may have containers to give.
type donor struct {
	*claim
	untried []*Container // youngest last; nil until they are needed
}

func (c *claim) newRaid(d *demand, mayTake func(*Container) bool) *raid {
	r := &raid{claim: c, demand: d}
	r.mayTake = func(v *Container) bool {
		c.partition.effort--
		return !v.isLeaving() && v.claim != nil && v.claim != c && v.claim.partition == c.partition && v.claim.parent != nil && mayTake(v)
	}
	c.partition.effort -= len(c.partition.claims)
	for _, other := range c.partition.claims {
		if other == c || other.parent == nil || len(other.containers) == 0 {
			continue
		}
		// One that could not spare a speck, working or master, is not looked into.
		speck := Container{claim: other}
		if speck.Master = other.app.working == 0; mayTake(&speck) {
			r.donors = append(r.donors, &donor{claim: other})
		}
	}
	return r
}

// makeRoom adds one hold, with the victims that make room for it, or changes nothing.
// It begins with the youngest container of whoever is best off.
func (r *raid) makeRoom() bool {
	search := r.partition.nextSerial()
	for len(r.donors) > 0 && r.partition.effort > 0 {
		r.partition.effort -= len(r.donors)
		richest := 0
		for i, other := range r.donors {
			if other.isRicherThan(r.donors[richest].claim) {
				richest = i
			}
		}
		from := r.donors[richest]
		if from.untried == nil {
			from.untried = slices.SortedFunc(slices.Values(from.containers), byAge)
			r.partition.effort -= len(from.untried)
		}
		for ; len(from.untried) > 0; from.untried = from.untried[:len(from.untried)-1] {
			v := from.untried[len(from.untried)-1]
			if !r.mayTake(v) {
				continue
			}
			if v.node.triedIn != search {
				if v.node.triedIn = search; r.clear(v.node, v) {
					return true
				}
			}
			// Where only a queue's maximum is in the way, the room may be on another node.
			if n, _ := r.nearest(r.demand, r.partition.now); n != nil && n.triedIn != search {
				if n.triedIn = search; r.clear(n, v) {
					return true
				}
			}
		}
		r.donors = slices.Delete(r.donors, richest, richest+1)
	}
	return false
}

func byAge(a, b *Container) int { return cmp.Compare(a.age, b.age) }

// isRicherThan is the reverse of the order of service, once the preemptions so far are done.
func (c *claim) isRicherThan(other *claim) bool {
	if c == other {
		return false
	}
	a, b := diverge(&c.account, &other.account)
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.ratioOf(a.settled()), b.ratioOf(b.settled())), cmp.Compare(a.age, b.age)) > 0
}

// clear tries to make room on n and under the queues' maximums, taking first the given container.
func (r *raid) clear(n *node, first *Container) bool {
	if !r.mayHold(r.demand, n) {
		return false
	}
	size, trial := r.demand.Size, &hold{}
	lacks := func(t *tally, limit yarn.Resource) bool { return !t.settled().Plus(size).FitsIn(limit) }
	take := func(from []*Container, t *tally, limit yarn.Resource) {
		for _, v := range slices.Backward(from) {
			if lacks(t, limit) && r.mayTake(v) {
				v.mark(trial, false)
				trial.victims = append(trial.victims, v)
			}
		}
	}
	if first.node == n {
		take([]*Container{first}, &n.tally, n.Capacity)
	}
	if lacks(&n.tally, n.Capacity) {
		take(slices.SortedFunc(slices.Values(n.containers), byAge), &n.tally, n.Capacity)
	}
	fits := !lacks(&n.tally, n.Capacity)
	for a := r.parent; a != nil && fits; a = a.parent {
		if first.claim.isBelow(a) {
			take([]*Container{first}, &a.tally, a.limit)
		}
		for _, from := range r.donors {
			if lacks(&a.tally, a.limit) && from.isBelow(a) {
				take(slices.SortedFunc(slices.Values(from.containers), byAge), &a.tally, a.limit)
			}
		}
		fits = !lacks(&a.tally, a.limit)
	}
	if !fits {
		for _, v := range trial.victims {
			v.mark(nil, false)
		}
		return false
	}
	h := r.newHold(r.demand, n)
	h.victims = trial.victims
	for _, v := range h.victims {
		v.victimOf = h
	}
	r.partition.decisions.Preempted = append(r.partition.decisions.Preempted, h.victims...)
	return true
}

func (a *account) isBelow(ancestor *account) bool {
	for a != nil && a != ancestor {
		a = a.parent
	}
	return a != nil
}
