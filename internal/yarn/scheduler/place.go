package scheduler

import (
	"time"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// An offer is a node on which a demand may have a container now.
type offer struct {
	claim  *claim
	demand *demand
	node   *node
}

// place grants all that can be granted, first to those for whom room is held.
func (p *partition) place() {
	p.refresh()
	for i := 0; i < len(p.holds); {
		if h := p.holds[i]; h.isMet() {
			p.grant(offer{h.claim, h.demand, h.node}, h)
		} else {
			i++
		}
	}
	p.round++
	for {
		o := p.root.find(boundless)
		if o.node == nil {
			return
		}
		p.grant(o, o.demand.cheapestHold())
	}
}

// grant makes a container, in place of a hold if one is given.
func (p *partition) grant(o offer, instead *hold) {
	if instead != nil {
		instead.drop()
	}
	p.decisions.Granted = append(p.decisions.Granted, p.newContainer(o.claim, o.node, o.demand.Kind))
	o.claim.countDown(o.demand, o.node)
}

// find returns an offer for the first in line, at or below a, that can be
// served. Allowed is what the queues above it have left.
func (a *account) find(allowed yarn.Resource) (o offer) {
	if a.claim != nil {
		return a.claim.find(allowed)
	}
	allowed, round := allowed.Min(a.limit.Minus(a.used)), a.partition.round
	search := lineSearch{account: a, allowed: allowed, room: a.partition.all.room()}
	untried := func(child *account) bool { return child.failedIn != round }
	served := func(child *account) bool {
		found := child.find(allowed)
		if found.node == nil {
			child.failedIn = round
			return false
		}
		o = found
		return true
	}
	// Where one fails many may, so the rest are tried in one pass.
	if first := search.first(untried); first != nil && !served(first) {
		search.first(func(child *account) bool { return untried(child) && served(child) })
	}
	return o
}

// find serves the claim's most urgent demand that can be served.
func (c *claim) find(allowed yarn.Resource) offer {
	for _, d := range c.demands {
		if d.total.count == 0 || d.failedIn == c.partition.round || !d.Size.FitsIn(allowed) || !c.partition.all.room().mayFit(d.Size) {
			continue
		}
		if o := c.offerFor(d); o.node != nil {
			return o
		}
		d.failedIn = c.partition.round
	}
	return offer{}
}

func (c *claim) offerFor(d *demand) offer {
	if c.fullQueue(d) != nil || c.barred(d) != unbarred {
		return offer{}
	}
	n, later := c.nearest(d, c.partition.now)
	c.partition.wake = earliest(c.partition.wake, later)
	return offer{c, d, n}
}

// fullQueue returns the lowest queue whose maximum one more container would pass, or nil.
func (c *claim) fullQueue(d *demand) *account {
	more := d.Size
	if len(d.holds) > 0 {
		more = nothing // it is counted already
	}
	for a := c.parent; a != nil; a = a.parent {
		if !a.taken().Plus(more).FitsIn(a.limit) {
			return a
		}
	}
	return nil
}

// A bar is a limit that no amount of free room lifts.
type bar int

const (
	unbarred bar = iota
	userBar
	queueMastersBar
	clusterMastersBar
)

// clusterMasterShare is how much of a partition masters may take, beyond what queues are guaranteed.
const clusterMasterShare = 0.5

// errandShare is how much errands may take, as a part of what masters may. They are
// counted apart, or they could keep out the masters of the jobs that they wait for.
const errandShare = 0.5

func (c *claim) barred(d *demand) bar {
	leaf := c.parent
	if leaf.users != nil {
		// As in Hadoop, a user may pass the limit by one container.
		if used := leaf.users[c.app.User]; used != nothing && used.ShareOf(leaf.userLimit()) >= 1 {
			return userBar
		}
	}
	if !d.Master {
		return unbarred
	}
	return leaf.barsMaster(d.Size, c.app.Errand)
}

// barsMaster is asked of a leaf queue. What bars one size bars all larger ones.
func (a *account) barsMaster(size yarn.Resource, errand bool) bar {
	root := a.partition.root
	// The first master may always start, or a small queue could run nothing.
	within := func(in *account, fraction float64, of yarn.Resource) bool {
		peers := in.masters.Minus(in.errands)
		if errand {
			peers, fraction = in.errands, fraction*errandShare
		}
		return peers == nothing || peers.Plus(size).FitsIn(exact(of).times(fraction).rounded())
	}
	switch fraction := a.queue.MasterShare; {
	case !within(a, fraction, a.limit):
		return queueMastersBar
	case within(root, max(clusterMasterShare, fraction), root.limit):
	case !within(a, fraction, a.guaranteed) || !size.FitsIn(a.guaranteed):
		return clusterMastersBar
	}
	return unbarred
}

func (a *account) userLimit() yarn.Resource {
	return exact(a.guaranteed).times(a.queue.userLimitFactor).min(exact(a.limit)).rounded()
}

// enoughHosts is how many preferred hosts with room are compared before the lightest is taken.
const enoughHosts = 8

// nearest returns the best node with room for the demand. If the demand still
// waits for a better one than there is, it returns when that wait ends instead.
func (c *claim) nearest(d *demand, now time.Time) (*node, time.Time) {
	p := c.partition
	var best [levels]*node
	var awaited [levels]int // how many containers could go to a preferred location, if it had room
	hosts := 0
	for _, r := range d.preferred {
		at := p.pools[r.location]
		if at == nil || at.level == rackLevel && !r.relax || c.app.excluded[r.location] {
			continue
		}
		awaited[at.level] += r.count
		best[at.level] = at.lightest(d.Size, c.app, best[at.level])
		if at.level == hostLevel && best[hostLevel] != nil {
			if hosts++; hosts == enoughHosts {
				break
			}
		}
	}
	if best[hostLevel] != nil {
		return best[hostLevel], time.Time{}
	}
	if best[rackLevel] == nil && d.total.relax {
		best[clusterLevel] = p.all.lightest(d.Size, c.app, nil)
	}
	until := d.since
	for level := hostLevel; level < clusterLevel; level++ {
		// Containers beyond those that the preferences count have none to wait for.
		if awaited[level] >= d.total.count {
			until = until.Add(p.policy.LocalityDelay)
		}
		if n := best[level+1]; n != nil && now.Before(until) {
			return nil, until
		} else if n != nil {
			return n, time.Time{}
		}
	}
	return nil, time.Time{}
}
