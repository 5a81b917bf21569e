package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// MaxRows bounds the asks and exclusions that one attempt may have outstanding.
const MaxRows = 100_000

// A Kind is what the containers of one request have in common.
type Kind struct {
	Priority  int32 // lower is more urgent
	RequestID int64
	Size      yarn.Resource // positive in both memory and cores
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
	preferred []row // sorted by location; every count is positive
}

type application struct {
	id       yarn.AttemptID
	guest    bool
	used     yarn.Resource
	demands  []*demand // most urgent first
	rows     int       // demands, and their preferred locations
	excluded map[string]bool
	share    float64
	index    int // in Scheduler.waiting
}

// Ask records an attempt's asks, and changes to the hosts and racks that it
// will not use. If that could take it past [MaxRows], nothing changes.
func (s *Scheduler) Ask(id yarn.AttemptID, asks []Ask, exclude, include []string) error {
	app := s.apps[id]
	rows := app.rows + len(app.excluded) + len(exclude)
	for _, ask := range asks {
		rows += min(ask.Count, 1)
	}
	if rows > MaxRows {
		return fmt.Errorf("%v would have %d asks and exclusions outstanding, and the limit is %d: ask for fewer kinds or locations at a time",
			id, rows, MaxRows)
	}
	for _, ask := range asks {
		s.smallest = s.smallest.Min(ask.Size)
		app.set(ask)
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
	s.requeue(app)
	return nil
}

// set replaces one row, and keeps no row or demand that asks for nothing.
func (a *application) set(ask Ask) {
	at, found := slices.BinarySearchFunc(a.demands, ask.Kind, func(d *demand, k Kind) int { return d.compare(k) })
	if !found {
		a.demands = slices.Insert(a.demands, at, &demand{Kind: ask.Kind})
		a.rows++
	}
	d, r := a.demands[at], row{ask.Location, ask.Count, ask.Relax}
	switch i, found := d.find(r.location); {
	case r.location == yarn.Anywhere:
		d.total = r
	case found && r.count > 0:
		d.preferred[i] = r
	case found:
		d.preferred = slices.Delete(d.preferred, i, i+1)
		a.rows--
	case r.count > 0:
		d.preferred = slices.Insert(d.preferred, i, r)
		a.rows++
	}
	if d.total.count == 0 && len(d.preferred) == 0 {
		a.demands = slices.Delete(a.demands, at, at+1)
		a.rows--
	}
}

func (d *demand) find(location string) (int, bool) {
	return slices.BinarySearchFunc(d.preferred, location, func(r row, l string) int { return cmp.Compare(r.location, l) })
}

// granted counts down the rows that a container on n has met. The last
// container takes the remaining preferences with it.
func (a *application) granted(d *demand, n *node) {
	if d.total.count == 1 {
		a.rows -= len(d.preferred)
		d.preferred = nil
	}
	for _, location := range []string{n.ID.Host, n.Rack} {
		if i, found := d.find(location); found {
			a.set(Ask{d.Kind, location, d.preferred[i].count - 1, d.preferred[i].relax})
		}
	}
	a.set(Ask{d.Kind, yarn.Anywhere, d.total.count - 1, d.total.relax})
}

// next returns the most urgent demand that still wants a container, or nil.
func (a *application) next() *demand {
	for _, d := range a.demands {
		if d.total.count > 0 {
			return d
		}
	}
	return nil
}

func (a *application) wants() bool { return a.next() != nil }

func (a *application) mayUse(n *node) bool {
	return (n.SwitchesUser || !a.guest) && !a.excluded[n.ID.Host] && !a.excluded[n.Rack]
}

// byShare is a heap: the smallest share first, and then the oldest.
type byShare []*application

const notWaiting = -1

func (h byShare) Len() int { return len(h) }

func (h byShare) Less(i, j int) bool {
	if h[i].share != h[j].share {
		return h[i].share < h[j].share
	}
	return h[i].id.Application.Compare(h[j].id.Application) < 0
}

func (h byShare) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byShare) Push(x any) {
	app := x.(*application)
	app.index = len(*h)
	*h = append(*h, app)
}

func (h *byShare) Pop() any {
	end := len(*h) - 1
	app := (*h)[end]
	*h, app.index = (*h)[:end], notWaiting
	return app
}
