package scheduler

import (
	"errors"
	"fmt"

	"github.com/howdah-dev/howdah/internal/yarn"
)

var errOwnerOnly = errors.New("the workers do not run as root, so they start containers only for the cluster's owner: " +
	"submit as the user who started the cluster")

// Largest returns the most memory and the most cores that any node has.
func (s *Scheduler) Largest() yarn.Resource {
	var largest yarn.Resource
	for kind := range s.shapes {
		largest = largest.Max(kind.capacity)
	}
	return largest
}

// Check explains why no node could hold a container, even if it were empty.
// With no nodes at all it objects to nothing, since any size may yet join.
func (s *Scheduler) Check(size yarn.Resource, guest bool) error {
	if len(s.nodes) == 0 {
		return nil
	}
	var largest yarn.Resource
	for kind := range s.shapes {
		if guest && !kind.switchesUser {
			continue
		}
		if size.FitsIn(kind.capacity) {
			return nil
		}
		if c := kind.capacity; c.MemoryMB > largest.MemoryMB || c.MemoryMB == largest.MemoryMB && c.Cores > largest.Cores {
			largest = c
		}
	}
	if largest == (yarn.Resource{}) {
		return errOwnerOnly
	}
	return fmt.Errorf("no worker can hold a container of %v: the largest offers %v; ask for less, or add a larger worker", size, largest)
}

// Why says what an attempt waits for, or returns "" if it wants nothing.
// It describes the state after [Scheduler.Place].
func (s *Scheduler) Why(id yarn.AttemptID) string {
	app := s.apps[id]
	d := app.next()
	if d == nil {
		return ""
	}
	if len(s.nodes) == 0 {
		return "no worker is live; it will run when one joins"
	}
	if err := s.Check(d.Size, app.guest); err != nil {
		return err.Error()
	}
	if s.pools[yarn.Anywhere].lightest(d.Size, &application{guest: app.guest}, nil) != nil {
		return fmt.Sprintf("there is room for a container of %v only on workers that the application has ruled out, "+
			"by strict locality or by exclusion", d.Size)
	}
	return fmt.Sprintf("no worker has %v free; the cluster has %v, of which this application holds %v and others %v",
		d.Size, s.total, app.used, s.used.Minus(app.used))
}
