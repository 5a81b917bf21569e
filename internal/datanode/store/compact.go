package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"
)

// compactSegments bounds a round of compaction, and so the room that it needs.
const compactSegments = 4

// maintain runs a disk's upkeep until ctx ends.
func (s *Store) maintain(ctx context.Context, d *disk) {
	c := compactor{store: s, disk: d, stuck: map[uint64]int64{}}
	tidy := uint64(math.MaxUint64) // the journal's ticket when there was last nothing to do
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-d.failed:
			return
		case <-tick:
		}
		ticket, err := d.journal.lastTicket(), d.measure()
		for more := ticket != tidy; more && err == nil && ctx.Err() == nil; {
			more, err = c.round(ctx)
		}
		if err == nil {
			tidy = ticket
		} else if ctx.Err() == nil {
			s.config.Log.Warn("disk upkeep failed", "dir", d.dir, "error", err)
		}
	}
}

// A compactor frees the segments that are at least half garbage. It logs their
// live records again, so each byte of garbage costs at most one of copying.
type compactor struct {
	store *Store
	disk  *disk
	// stuck has the live bytes that could not be moved out of a segment, since
	// they are damaged. It is tried again when that figure changes.
	stuck map[uint64]int64
	saved uint64 // the newest segment that was sealed when the index was last saved
}

// round frees some segments, and reports whether more may be due.
func (c *compactor) round(ctx context.Context) (more bool, err error) {
	journal, index := c.disk.journal, c.disk.index
	sizes := journal.segments.sealedSizes()
	// From here on the index counts every record of those segments.
	if err := journal.commitAll(); err != nil {
		return false, err
	}
	var newest uint64
	var empty []uint64
	evacuated := 0
	for _, segment := range slices.Sorted(maps.Keys(sizes)) {
		newest = segment
		if live := index.live(segment); live > 0 && live*2 <= sizes[segment] && live != c.stuck[segment] && err == nil {
			if more = evacuated == compactSegments; !more {
				evacuated++
				err = c.evacuate(segment)
			}
		}
		if index.live(segment) == 0 {
			empty = append(empty, segment)
		}
	}
	// Saving after each new segment also bounds what a start must replay.
	if len(empty) == 0 && newest == c.saved {
		return more, err
	}
	// The index must never again need these segments, not even for their deletions.
	if err := index.save(ctx); err != nil {
		return false, err
	}
	c.saved = newest
	for _, segment := range empty {
		delete(c.stuck, segment)
		err = errors.Join(err, journal.segments.remove(segment))
	}
	return more, err
}

// evacuate moves the live records of a segment to the end of the journal.
func (c *compactor) evacuate(segment uint64) error {
	start := position{segment, 0}
	content, err := c.disk.journal.segments.readTail(start, false)
	if err != nil {
		return err
	}
	var moved batch
	err = c.disk.journal.eachRecord(content, start, func(e *entry) error {
		moved.add(c.store, e.Block, func(sl *slot) error { return c.move(sl, segment) })
		return moved.err
	})
	if err = cmp.Or(moved.settle(), err); err == nil {
		c.stuck[segment] = c.disk.index.live(segment)
	}
	return err
}

func (c *compactor) move(sl *slot, segment uint64) error {
	if sl.entry == nil || sl.disk != c.disk || !slices.ContainsFunc(sl.entry.records, func(x extent) bool { return x.segment == segment }) {
		return nil
	}
	data := buffers.Get().(*[]byte)
	defer buffers.Put(data)
	err := sl.noteDamage(c.disk.readPacked(data, sl.entry.packed()))
	if errors.Is(err, ErrCorrupt) {
		return nil // it holds the segment until the master has replaced it
	}
	if err != nil {
		return err
	}
	return sl.put(c.disk, *sl.entry, nil, *data)
}
