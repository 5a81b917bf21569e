package store

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
)

// A slot is a block that is in use. Its lock orders all that happens to the
// replica, and it holds the entry while that is ahead of the index: a slot is
// dropped only when every record logged through it is committed.
type slot struct {
	store *Store
	block uint64
	users int // guarded by store.slotsMu

	mu        sync.Mutex
	loaded    bool
	disk      *disk
	entry     *entry // as last logged; nil if there is none
	writer    *Writer
	unsettled []receipt
}

// A receipt stands for a record that may not be committed yet.
type receipt struct {
	disk     *disk
	ticket   uint64
	obsolete uint64 // the file that it makes obsolete, if any
}

// lock returns a block's slot, locked, having salvaged what a crash left of its replica.
func (s *Store) lock(block uint64) (*slot, error) {
	sl, err := s.lockAsIs(block)
	if err != nil {
		return nil, err
	}
	if sl.entry != nil && sl.entry.State == Writing && sl.writer == nil {
		if err := sl.salvage(); err != nil {
			sl.unlock()
			return nil, err
		}
	}
	return sl, nil
}

func (s *Store) lockAsIs(block uint64) (*slot, error) {
	s.slotsMu.Lock()
	sl := s.slots[block]
	if sl == nil {
		sl = &slot{store: s, block: block}
		s.slots[block] = sl
	}
	sl.users++
	s.slotsMu.Unlock()
	sl.mu.Lock()
	if sl.disk != nil && sl.disk.err() != nil {
		if sl.writer != nil {
			sl.writer.abandon(sl.disk.err())
		}
		sl.loaded, sl.disk, sl.entry, sl.unsettled = false, nil, nil, nil
	}
	if err := sl.load(); err != nil {
		sl.unlock()
		return nil, err
	}
	return sl, nil
}

func (sl *slot) load() error {
	if sl.loaded {
		return nil
	}
	// A disk that failed and came back may hold an older replica than another disk.
	for _, d := range sl.store.disks {
		e, err := d.index.get(sl.block)
		if err != nil && d.err() == nil {
			return err
		}
		if e != nil && (sl.entry == nil || e.outranks(sl.entry)) {
			sl.disk, sl.entry = d, e
		}
	}
	sl.loaded = true
	return nil
}

// outranks chooses between two disks' replicas of one block. Of two with one
// stamp, the longer has had an append that took no new stamp.
func (e *entry) outranks(other *entry) bool {
	if order := cmp.Or(cmp.Compare(e.Stamp, other.Stamp), cmp.Compare(e.Length, other.Length)); order != 0 {
		return order > 0
	}
	if e.Damaged != other.Damaged {
		return other.Damaged
	}
	return e.State > other.State
}

// unlock gives up the slot.
func (sl *slot) unlock() {
	if sl.writer == nil {
		_ = sl.settle() // an error has failed the disk; callers who promise anything settle first
	}
	sl.mu.Unlock()
	sl.store.slotsMu.Lock()
	defer sl.store.slotsMu.Unlock()
	if sl.users--; sl.users == 0 {
		delete(sl.store.slots, sl.block)
	}
}

// put logs e as the replica's entry on a disk. Its packed bytes are those of
// the earlier records, then data.
func (sl *slot) put(d *disk, e entry, earlier []extent, data []byte) error {
	e.Block, e.Disk, e.records = sl.block, d.identity.Disk, earlier
	ticket, err := d.journal.log(change{sl.entry, &e}, data)
	if err != nil {
		return err
	}
	r := receipt{disk: d, ticket: ticket}
	if sl.entry != nil && sl.entry.file != e.file {
		r.obsolete = sl.entry.file
	}
	sl.unsettled = append(sl.unsettled, r)
	if sl.disk, sl.entry = d, &e; e.State == deleted {
		sl.entry = nil
	}
	return nil
}

// amend durably changes the entry, but not the replica's bytes.
func (sl *slot) amend(edit func(*entry)) error {
	e := *sl.entry
	edit(&e)
	if err := sl.put(sl.disk, e, e.packed(), nil); err != nil {
		return err
	}
	return sl.settle()
}

// settle commits what was logged, and only then frees what that replaced.
func (sl *slot) settle() error {
	unsettled := sl.unsettled
	sl.unsettled = nil
	for _, r := range unsettled {
		if err := r.disk.journal.commit(r.ticket); err != nil {
			return err
		}
		if r.obsolete != 0 {
			r.disk.removeFiles(sl.block, r.obsolete)
		}
	}
	return nil
}

// current returns the replica as a reader may have it now.
func (sl *slot) current() (entry, error) {
	if w := sl.writer; w != nil && !w.draft.private {
		return w.draft.snapshot()
	}
	if sl.entry == nil {
		return entry{}, fmt.Errorf("block %d: %w", sl.block, ErrNotFound)
	}
	return *sl.entry, nil
}

// stamp returns the replica's stamp, or zero.
func (sl *slot) stamp() (stamp uint64) {
	if sl.entry != nil {
		stamp = sl.entry.Stamp
	}
	if sl.writer != nil {
		stamp = max(stamp, sl.writer.draft.Stamp)
	}
	return stamp
}

func (sl *slot) conflict(format string, args ...any) error {
	return fmt.Errorf("block %d: %w: %s", sl.block, ErrConflict, fmt.Sprintf(format, args...))
}

func (sl *slot) delete(upToStamp uint64) error {
	if sl.stamp() > upToStamp {
		return nil
	}
	if sl.writer != nil {
		sl.writer.abandon(sl.conflict("it was deleted"))
	}
	if sl.entry == nil {
		return nil
	}
	err := sl.put(sl.disk, entry{}, nil, nil)
	if errors.Is(err, ErrFull) && sl.entry.file != 0 {
		sl.disk.removeFiles(sl.block, sl.entry.file) // makes room for the record
		err = sl.put(sl.disk, entry{}, nil, nil)
	}
	return err
}

// A batch changes many blocks with few fsyncs.
type batch struct {
	held []*slot // in use, but not locked
	err  error   // the first
}

func (b *batch) add(s *Store, block uint64, change func(*slot) error) {
	sl, err := s.lockAsIs(block)
	if err != nil {
		b.err = cmp.Or(b.err, err)
		return
	}
	b.err = cmp.Or(b.err, change(sl))
	sl.mu.Unlock()
	if b.held = append(b.held, sl); len(b.held) == 1024 {
		_ = b.settle() // kept in b.err
	}
}

func (b *batch) settle() error {
	for _, sl := range b.held {
		sl.mu.Lock()
		b.err = cmp.Or(b.err, sl.settle())
		sl.unlock()
	}
	b.held = b.held[:0]
	return b.err
}
