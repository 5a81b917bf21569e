package scheduler

import (
	"slices"
)

// A hold keeps room on a node, and in the queues above a claim, for a container
// that does not fit yet. What is freed there then adds up instead of going to
// smaller requests.
type hold struct {
	claim   *claim
	demand  *demand
	node    *node
	victims []*Container // preempted for it, and not yet freed
	slot    int          // in partition.holds
}

// maxHolds bounds a partition's holds, since every placement looks at each.
const maxHolds = 256

func (c *claim) newHold(d *demand, n *node) *hold {
	p := c.partition
	h := &hold{claim: c, demand: d, node: n, slot: len(p.holds)}
	p.holds, d.holds = append(p.holds, h), append(d.holds, h)
	n.charge(tally{held: d.Size})
	c.charge(tally{held: d.Size})
	return h
}

// drop gives the room back, and spares the victims that have not been told to stop.
func (h *hold) drop() {
	p, d := h.claim.partition, h.demand
	p.round++
	p.holds = swapOut(p.holds, h.slot, func(moved *hold) { moved.slot = h.slot })
	d.holds = slices.DeleteFunc(d.holds, func(other *hold) bool { return other == h })
	h.node.charge(tally{held: nothing.Minus(d.Size)})
	h.claim.charge(tally{held: nothing.Minus(d.Size)})
	for _, victim := range h.victims {
		victim.mark(nil, victim.stopping)
	}
}

func (p *partition) dropHolds(unwanted func(*hold) bool) {
	for i := len(p.holds) - 1; i >= 0; i-- {
		if unwanted(p.holds[i]) {
			p.holds[i].drop()
		}
	}
}

// isMet reports whether the container now fits.
func (h *hold) isMet() bool {
	size := h.demand.Size
	if !h.node.used.Plus(size).FitsIn(h.node.Capacity) {
		return false
	}
	for a := h.claim.parent; a != nil; a = a.parent {
		if !a.used.Plus(size).FitsIn(a.limit) {
			return false
		}
	}
	return h.claim.barred(h.demand) == unbarred && h.demand.accepts(h.node)
}

// cheapestHold returns the hold to give up when the demand is served elsewhere:
// one whose victims are not yet being stopped, if there is one.
func (d *demand) cheapestHold() (cheapest *hold) {
	for _, cheapest = range d.holds {
		if !slices.ContainsFunc(cheapest.victims, func(c *Container) bool { return c.stopping }) {
			break
		}
	}
	return cheapest
}

// mayHold reports whether the demand could be met on n, were n empty.
func (c *claim) mayHold(d *demand, n *node) bool {
	return n.partition == c.partition && n.Closed == "" && d.Size.FitsIn(n.Capacity) && c.app.mayUse(n) && d.accepts(n)
}

// rebalance helps the claims that have waited out the policy's patience.
func (p *partition) rebalance() {
	p.refresh()
	p.dropHolds(func(h *hold) bool { return len(h.victims) == 0 }) // they are earned anew
	var starved []*claim
	for _, c := range p.claims {
		if c.waits() && p.now.Sub(c.since) >= p.policy.Patience {
			starved = append(starved, c)
		}
	}
	slices.SortFunc(starved, compareClaims)

	// If the effort runs out, those who were passed over go first next time.
	p.effort = reviewEffort
	for _, c := range slices.SortedStableFunc(slices.Values(starved), func(a, b *claim) int { return a.reviewedAt.Compare(b.reviewedAt) }) {
		if p.effort <= 0 || len(p.holds) >= maxHolds/2 {
			break
		}
		c.reviewedAt = p.now
		c.takeBack()
	}

	// Room that is held lies idle, so few nodes may be draining at once.
	p.effort = reviewEffort
	spare := max(1, len(p.all.nodes)/10)
	for _, c := range starved {
		if spare == 0 || p.effort <= 0 || len(p.holds) >= maxHolds {
			break
		}
		if c.reserve() {
			spare--
		}
	}
}

// compareClaims orders claims as they are served.
func compareClaims(a, b *claim) int {
	if a == b {
		return 0
	}
	if x, y := diverge(&a.account, &b.account); x.before(y.rank) {
		return -1
	}
	return 1
}

// reserve holds the node that is nearest to having room for the claim's most
// urgent demand, if others who are behind it would otherwise be served first.
func (c *claim) reserve() bool {
	p, d := c.partition, c.next()
	if len(d.holds) > 0 || c.barred(d) != unbarred {
		return false
	}
	// What the last review's holds had gathered goes out in order.
	if o := c.offerFor(d); o.node != nil {
		p.grant(o, nil)
		return false
	}
	if d.Size.FitsIn(p.smallest) || c.queueOfMasters(d) != nil || c.app.working > 0 && !c.isAheadOfAUser() {
		return false
	}
	var best *node
	var least float64
	p.effort -= len(p.all.nodes)
	for _, n := range p.all.nodes {
		lack := n.settled().Plus(d.Size).Minus(n.Capacity).ShareOf(d.Size)
		if (best == nil || lack < least) && n.held == nothing && n.masters.Plus(d.Size).FitsIn(n.Capacity) && c.mayHold(d, n) {
			best, least = n, lack
		}
	}
	if best == nil || c.fullQueue(d) == nil && best.used.Plus(d.Size).FitsIn(best.Capacity) {
		return false // it waits only for a better place
	}
	c.newHold(d, best)
	return true
}

// isAheadOfAUser reports whether any that is behind the claim in line holds room.
func (c *claim) isAheadOfAUser() bool {
	for a := &c.account; a.parent != nil; a = a.parent {
		c.partition.effort -= len(a.parent.children)
		if slices.ContainsFunc(a.parent.children, func(other *account) bool { return other.used != nothing && a.before(other.rank) }) {
			return true
		}
	}
	return false
}

// queueOfMasters returns the lowest queue in which masters alone leave no room for the demand, or nil.
func (c *claim) queueOfMasters(d *demand) *account {
	for a := c.parent; a != nil; a = a.parent {
		if !a.masters.Plus(d.Size).FitsIn(a.limit) {
			return a
		}
	}
	return nil
}

// isStuck reports whether the application can do nothing until a master ends.
func (c *claim) isStuck() bool {
	d := c.next()
	if d == nil || d.Master || c.app.working > 0 || c.held != nothing {
		return false
	}
	return c.queueOfMasters(d) != nil || !slices.ContainsFunc(c.partition.all.nodes, func(n *node) bool {
		c.partition.effort--
		return n.masters.Plus(d.Size).FitsIn(n.Capacity) && c.mayHold(d, n)
	})
}
