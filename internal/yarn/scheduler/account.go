package scheduler

import (
	"math"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// A tally is the room that is spoken for, on a node or in an account.
type tally struct {
	used    yarn.Resource // by containers
	masters yarn.Resource // of used
	errands yarn.Resource // of masters
	leaving yarn.Resource // of used: being preempted or stopped
	held    yarn.Resource // for containers that do not fit yet
}

func (t *tally) add(change tally) {
	t.used, t.masters = t.used.Plus(change.used), t.masters.Plus(change.masters)
	t.errands = t.errands.Plus(change.errands)
	t.leaving, t.held = t.leaving.Plus(change.leaving), t.held.Plus(change.held)
}

func (t tally) negated() tally {
	return tally{nothing.Minus(t.used), nothing.Minus(t.masters), nothing.Minus(t.errands), nothing.Minus(t.leaving), nothing.Minus(t.held)}
}

// taken is what a new request cannot have.
func (t *tally) taken() yarn.Resource { return t.used.Plus(t.held) }

// settled is what will be used once those that are leaving have left, and the holds are met.
func (t *tally) settled() yarn.Resource { return t.taken().Minus(t.leaving) }

// An account is a queue's or an application's standing in one partition.
// Accounts form a tree, with the applications' claims as its leaves.
type account struct {
	rank
	need     yarn.Resource // no request below it is smaller; boundless if there is none
	failedIn uint64        // the round in which nothing below it could be placed

	tally
	guaranteed, limit yarn.Resource
	shares            Shares
	partition         *partition
	parent            *account
	children          []*account
	lines             [lanes]tournament[line, *line] // of the children, by slot
	lane              int                            // in parent.lines
	slot              int                            // in parent.children

	queue *Queue                   // nil for a claim
	users map[string]yarn.Resource // a leaf queue's, if it limits users
	claim *claim                   // nil for a queue
}

// plant makes empty accounts for a tree of queues.
func (p *partition) plant(queues *Queues) {
	p.accounts, p.stale = map[string]*account{}, true
	for i, q := range queues.All {
		a := &account{queue: q, partition: p, need: boundless, rank: rank{age: int64(i)}}
		for lane := range a.lines {
			a.lines[lane] = make(tournament[line, *line], 2)
		}
		if q.userLimitFactor > 0 {
			a.users = map[string]yarn.Resource{}
		}
		if p.accounts[q.Path] = a; q.Parent == nil {
			p.root = a
		} else {
			p.accounts[q.Parent.Path].adopt(a)
		}
	}
}

func (a *account) adopt(child *account) {
	child.parent, child.slot = a, len(a.children)
	a.children = append(a.children, child)
	for lane := range a.lines {
		a.lines[lane].open(child.slot)
	}
	child.rerank()
	a.setNeed(a.leastNeed())
}

func (a *account) disown(child *account) {
	child.leaveLine()
	a.children = swapOut(a.children, child.slot, func(moved *account) {
		if moved != child {
			moved.leaveLine()
			moved.slot = child.slot
			moved.requeue()
		}
	})
	a.setNeed(a.leastNeed())
	child.parent = nil
}

// refresh works the queues' shares out as memory and cores.
func (p *partition) refresh() {
	if p.stale {
		p.stale = false
		all := exact(p.total.Max(yarn.Resource{MemoryMB: 1, Cores: 1})) // fractions need a whole
		p.root.resize(all, all)
	}
}

func (a *account) resize(guaranteed, limit amount) {
	total := a.partition.total
	a.guaranteed, a.limit = guaranteed.rounded().Min(total), limit.rounded().Min(total)
	a.shares = Shares{guaranteed.memoryMB / float64(max(total.MemoryMB, 1)), limit.memoryMB / float64(max(total.MemoryMB, 1))}
	a.rerank()
	if a.queue.IsLeaf() {
		for _, child := range a.children {
			child.rerank()
		}
		return
	}
	for i, part := range a.queue.divide(a.partition.label, guaranteed, limit) {
		a.children[i].resize(part.guaranteed, part.limit)
	}
}

// unguaranteed puts a queue that has no guarantee behind every queue that has one.
const unguaranteed = 1e12

// ratioOf says how well off the account would be with an amount: as a
// fraction of a queue's guarantee, or for an application, of the partition.
func (a *account) ratioOf(r yarn.Resource) float64 {
	switch {
	case a.claim != nil:
		if a.parent != nil && a.parent.queue.FIFO {
			return 0
		}
		return r.ShareOf(a.partition.total)
	case a.guaranteed == nothing:
		return unguaranteed * (1 + r.ShareOf(a.partition.total))
	}
	return r.ShareOf(a.guaranteed)
}

func (a *account) rerank() {
	a.ratio = a.ratioOf(a.used)
	a.requeue()
}

// diverge returns the siblings below which two different claims lie.
func diverge(a, b *account) (*account, *account) {
	for a.parent != b.parent {
		if a.parent.queue.depth >= b.parent.queue.depth {
			a = a.parent
		} else {
			b = b.parent
		}
	}
	return a, b
}

// charge changes the tallies from a claim up to the root.
func (c *claim) charge(change tally) {
	if leaf := c.parent; leaf != nil {
		leaf.chargeUser(c.app.User, change.used)
	}
	c.account.charge(change)
}

func (a *account) chargeUser(user string, change yarn.Resource) {
	if a.users == nil {
		return
	}
	if a.users[user] = a.users[user].Plus(change); a.users[user] == nothing {
		delete(a.users, user)
	}
}

func (a *account) charge(change tally) {
	for ; a != nil; a = a.parent {
		a.add(change)
		a.rerank()
	}
}

func (a *account) waits() bool { return a.need != boundless }

// setNeed passes a change in what is wanted up the tree.
func (a *account) setNeed(need yarn.Resource) {
	for a.need != need {
		a.need = need
		if a.requeue(); a.parent == nil {
			return
		}
		a, need = a.parent, a.parent.leastNeed()
	}
}

func (a *account) eachClaim(visit func(*claim)) {
	if a.claim != nil {
		visit(a.claim)
	}
	for _, child := range a.children {
		child.eachClaim(visit)
	}
}

// An amount is memory and cores before rounding, so that errors do not add up down the tree.
type amount struct{ memoryMB, cores float64 }

func exact(r yarn.Resource) amount { return amount{float64(r.MemoryMB), float64(r.Cores)} }

func (a amount) times(f float64) amount { return amount{a.memoryMB * f, a.cores * f} }

func (a amount) min(o amount) amount {
	return amount{min(a.memoryMB, o.memoryMB), min(a.cores, o.cores)}
}

// rounded rounds down, but not to nothing.
func (a amount) rounded() yarn.Resource {
	round := func(f float64) int64 { return int64(max(math.Floor(f+1e-6), min(math.Ceil(f), 1))) }
	return yarn.Resource{MemoryMB: round(a.memoryMB), Cores: round(a.cores)}
}
