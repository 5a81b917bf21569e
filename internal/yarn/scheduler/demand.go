package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// MaxRows bounds the asks and exclusions that one application may have outstanding.
const MaxRows = 100_000

// A Kind is what the containers of one request have in common.
type Kind struct {
	Priority  int32 // lower is more urgent
	RequestID int64
	Size      yarn.Resource // positive in both memory and cores
	Master    bool          // it runs the application's master
}

func (k Kind) compare(o Kind) int {
	return cmp.Or(cmp.Compare(k.Priority, o.Priority), cmp.Compare(k.RequestID, o.RequestID),
		cmp.Compare(k.Size.MemoryMB, o.Size.MemoryMB), cmp.Compare(k.Size.Cores, o.Size.Cores))
}

// An Ask replaces the number of containers of a kind that are wanted at a
// location. The count at [yarn.Anywhere] is the total; counts at hosts and
// racks say where they would be best. Each grant counts down.
type Ask struct {
	Kind
	Location string
	Count    int
	// Relax, if false on a rack or on the total, allows only the narrower
	// locations that other asks name.
	Relax bool
	// Label names the nodes that may meet it.
	Label string
}

type row struct {
	location string
	count    int
	relax    bool
}

// A demand is the asks of one kind.
type demand struct {
	Kind
	total     row
	preferred []row     // sorted by location; every count is positive
	since     time.Time // its total has been positive ever since
	holds     []*hold
	failedIn  uint64 // the round in which it could not be placed
}

// Ask records the application's asks, and changes to the hosts and racks that
// it will not use. If that could take it past [MaxRows], nothing changes.
func (app *App) Ask(now time.Time, asks []Ask, exclude, include []string) error {
	if len(asks)+len(exclude)+len(include) == 0 {
		return nil
	}
	rows := app.rows + len(app.excluded) + len(exclude)
	for _, ask := range asks {
		rows += min(ask.Count, 1)
	}
	if rows > MaxRows {
		return fmt.Errorf("%v would have %d asks and exclusions outstanding, and the limit is %d: ask for fewer kinds or locations at a time",
			app.ID, rows, MaxRows)
	}
	app.scheduler.now, app.scheduler.changed = now, true
	for _, ask := range asks {
		// A kind is wanted under one label at a time.
		for _, other := range app.claims {
			if other.partition.label != ask.Label {
				other.set(ask.Kind, row{location: ask.Location})
			}
		}
		app.claim(ask.Label).set(ask.Kind, row{ask.Location, ask.Count, ask.Relax})
	}
	if app.excluded == nil && len(exclude) > 0 {
		app.excluded = map[string]bool{}
	}
	for _, location := range exclude {
		app.excluded[location] = true
	}
	for _, location := range include {
		delete(app.excluded, location)
	}
	app.demandsChanged()
	return nil
}

// Reset forgets the asks and exclusions of an attempt that is over.
func (app *App) Reset() {
	for _, c := range app.claims {
		for _, d := range c.demands {
			d.total.count = 0
		}
		c.demands = nil
	}
	app.rows, app.excluded, app.scheduler.changed = 0, nil, true
	app.demandsChanged()
}

func (app *App) demandsChanged() {
	for _, c := range app.claims {
		if c.held != nothing {
			c.partition.dropHolds(func(h *hold) bool {
				return h.claim == c && (len(h.demand.holds) > h.demand.total.count || !c.mayHold(h.demand, h.node))
			})
		}
		c.restate()
	}
}

// restate tells the tree the least that the claim wants.
func (c *claim) restate() {
	need, lane := boundless, mastersLane
	for _, d := range c.demands {
		if d.total.count > 0 {
			if need = need.Min(d.Size); !d.Master || c.app.Errand {
				lane = mainLane
			}
		}
	}
	if !c.waits() {
		c.since = c.partition.now
	}
	c.partition.smallest = c.partition.smallest.Min(need)
	if lane != c.lane {
		c.leaveLine()
		c.lane = lane
		c.requeue()
	}
	c.setNeed(need)
}

// set replaces one row, and keeps no row or demand that asks for nothing.
func (c *claim) set(kind Kind, r row) {
	at, found := slices.BinarySearchFunc(c.demands, kind, func(d *demand, k Kind) int { return d.compare(k) })
	if !found {
		c.demands = slices.Insert(c.demands, at, &demand{Kind: kind})
		c.app.rows++
	}
	d := c.demands[at]
	switch i, found := d.find(r.location); {
	case r.location == yarn.Anywhere:
		if d.total.count == 0 {
			d.since = c.partition.now
		}
		d.total = r
	case found && r.count > 0:
		d.preferred[i] = r
	case found:
		d.preferred = slices.Delete(d.preferred, i, i+1)
		c.app.rows--
	case r.count > 0:
		d.preferred = slices.Insert(d.preferred, i, r)
		c.app.rows++
	}
	if d.total.count == 0 && len(d.preferred) == 0 {
		if at == 0 { // as it mostly is, and many demands are then met in linear time
			c.demands[0], c.demands = nil, c.demands[1:]
		} else {
			c.demands = slices.Delete(c.demands, at, at+1)
		}
		c.app.rows--
	}
}

func (d *demand) find(location string) (int, bool) {
	return slices.BinarySearchFunc(d.preferred, location, func(r row, l string) int { return cmp.Compare(r.location, l) })
}

// countDown follows a grant on n. The last container takes the remaining preferences with it.
func (c *claim) countDown(d *demand, n *node) {
	if d.total.count == 1 {
		c.app.rows -= len(d.preferred)
		d.preferred = nil
		c.set(d.Kind, row{location: yarn.Anywhere})
		// More of the same size leave the claim's need as it is.
		if next := c.next(); next == nil || next.Size != d.Size {
			c.restate()
		}
		return
	}
	d.total.count--
	for _, location := range [...]string{n.ID.Host, n.Rack} {
		if i, found := d.find(location); found {
			c.set(d.Kind, row{location, d.preferred[i].count - 1, d.preferred[i].relax})
		}
	}
}

// next returns the most urgent demand that still wants a container, or nil.
func (c *claim) next() *demand {
	for _, d := range c.demands {
		if d.total.count > 0 {
			return d
		}
	}
	return nil
}

// accepts reports whether the demand would take n once it has stopped waiting for a better one.
func (d *demand) accepts(n *node) bool {
	if d.total.relax {
		return true
	}
	_, onHost := d.find(n.ID.Host)
	i, onRack := d.find(n.Rack)
	return onHost || onRack && d.preferred[i].relax
}
