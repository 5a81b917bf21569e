package store

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

var errWriterDone = errors.New("the replica's writer has finished")

// A Writer appends to a replica. A replica has at most one: a newer stamp, a
// recovery or a deletion stops it, and its calls fail from then on.
type Writer struct {
	slot  *slot
	acked atomic.Int64

	// Guarded by the slot's lock.
	draft draft
	err   error // why it has stopped
}

// A NewReplica describes a replica to create.
type NewReplica struct {
	Block, Stamp uint64
	Scheme       checksum.Scheme // without checksums, the default is stored
	Disk         string          // preferred
	// A Copy comes from another worker. It is invisible, and lost in a crash,
	// until it is finalized or paused. Then it replaces a replica of the same or an older stamp.
	Copy bool
	// A Spare is not the replica that readers are sent to first, so it need not be cached.
	Spare bool
}

// Create starts a replica.
func (s *Store) Create(r NewReplica) (*Writer, error) {
	sl, err := s.lock(r.Block)
	if err != nil {
		return nil, err
	}
	d, err := sl.create(r)
	return sl.attach(d, err)
}

func (sl *slot) create(r NewReplica) (draft, error) {
	if r.Scheme.Type == checksum.None {
		r.Scheme = checksum.Default
	}
	if have := sl.stamp(); have > r.Stamp || have == r.Stamp && (sl.entry != nil || sl.writer != nil) && !r.Copy {
		return draft{}, sl.conflict("it exists with stamp %d", have)
	}
	if err := sl.stopWriter(fmt.Sprintf("a writer with stamp %d took over", r.Stamp)); err != nil {
		return draft{}, err
	}
	disk := sl.disk // one record can replace another only on the same disk
	if e := sl.entry; e == nil {
		var err error
		if disk, err = sl.store.chooseDisk(r.Disk); err != nil {
			return draft{}, err
		}
	} else if r.Stamp < e.fence {
		return draft{}, sl.conflict("it is being recovered with stamp %d", e.fence)
	} else if !r.Copy {
		// A writer may start again with a new stamp when its first pipeline could not be built.
		if e.Length > 0 {
			return draft{}, sl.conflict("it exists with stamp %d and %d bytes", e.Stamp, e.Length)
		}
		if err := sl.delete(e.Stamp); err != nil {
			return draft{}, err
		}
	}
	replica := Replica{Block: r.Block, Stamp: r.Stamp, State: Writing, Disk: disk.identity.Disk}
	return draft{entry: entry{Replica: replica, scheme: r.Scheme}, slot: sl, disk: disk, private: r.Copy, spare: r.Spare}, nil
}

// attach unlocks the slot, and unless there is an error passes it to a Writer of the draft.
func (sl *slot) attach(d draft, err error) (*Writer, error) {
	if err != nil {
		sl.unlock()
		return nil, err
	}
	w := &Writer{slot: sl, draft: d}
	sl.writer = w
	sl.mu.Unlock()
	return w, nil
}

func (w *Writer) do(step func(*draft) error) error {
	w.slot.mu.Lock()
	defer w.slot.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	return step(&w.draft)
}

// A Piece is some bytes of a block.
type Piece struct {
	Offset int64
	Data   []byte
	Sums   []byte // of its chunks, and checked against them; or nil
}

// Write stores pieces, summed by scheme, and may change the slice. Bytes that
// the replica has are skipped; a gap is an error.
func (w *Writer) Write(scheme checksum.Scheme, pieces ...Piece) error {
	return w.do(func(d *draft) error {
		fresh, end := pieces[:0], d.Length
		for _, p := range pieces {
			have := end - p.Offset
			if have < 0 {
				return w.slot.conflict("it has %d bytes, so it cannot take more at offset %d", end, p.Offset)
			}
			if have >= int64(len(p.Data)) {
				continue
			}
			if have > 0 || scheme != d.scheme || end != scheme.ChunkStart(end) {
				p = Piece{Offset: end, Data: p.Data[have:]}
			}
			fresh, end = append(fresh, p), end+int64(len(p.Data))
		}
		return d.write(fresh...)
	})
}

// Flush hands the bytes to the system.
func (w *Writer) Flush() error { return w.do((*draft).flush) }

// Sync makes the bytes durable, except those of a copy.
func (w *Writer) Sync() error {
	return w.do(func(d *draft) error {
		if d.private {
			return nil
		}
		return d.sync()
	})
}

// Acknowledge records the length that the whole pipeline has, which is the
// length that readers are told. Any goroutine may call it.
func (w *Writer) Acknowledge(length int64) {
	if length > w.acked.Load() {
		w.acked.Store(length)
	}
}

// Finalize durably ends the replica, which must have the length given.
func (w *Writer) Finalize(length int64) (Replica, error) { return w.end(Finalized, length) }

// Pause is Finalize for a replica that another Writer will resume.
func (w *Writer) Pause(length int64) (Replica, error) { return w.end(Paused, length) }

func (w *Writer) end(state State, length int64) (r Replica, err error) {
	err = w.do(func(d *draft) error {
		if d.Length != length {
			return w.slot.conflict("it has %d bytes, but its writer ends it at %d", d.Length, length)
		}
		if e := w.slot.entry; e != nil && e.State == Finalized && state != Finalized && e.Stamp == d.Stamp {
			return w.slot.conflict("it is finalized already")
		}
		if err := d.save(state); err != nil {
			return err
		}
		r = w.slot.entry.Replica
		w.abandon(errWriterDone)
		return nil
	})
	return r, err
}

// Close frees the Writer. If the replica has not ended it is paused; a copy is dropped.
func (w *Writer) Close() error {
	sl := w.slot
	sl.mu.Lock()
	defer sl.unlock()
	if w.err != nil {
		return nil
	}
	return sl.stopWriter("its writer was closed")
}

// stopWriter pauses the replica if it has a Writer. If that fails, what is left
// on disk is salvaged as after a crash.
func (sl *slot) stopWriter(why string) (err error) {
	w := sl.writer
	if w == nil {
		return nil
	}
	if !w.draft.private {
		err = w.draft.save(Paused)
	}
	w.abandon(sl.conflict("%s", why))
	return err
}

func (w *Writer) abandon(why error) {
	w.draft.close()
	w.err, w.slot.writer = why, nil
}
