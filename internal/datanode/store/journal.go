package store

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A journal is a disk's series of records. Only its last segment is written,
// and each run starts a new one, so a torn tail is never written over.
type journal struct {
	disk *disk
	framer
	segments segments

	mu        sync.Mutex
	file      vfs.File // the last segment
	end       position
	changes   []change // logged, and not yet being committed
	logged    uint64   // a count of records
	committed uint64   // of which so many are synced and in the index
	// One caller at a time commits, for everyone who has logged before it starts.
	committing chan struct{} // closed when it has
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// openJournal brings the index up to date and starts a segment.
func openJournal(d *disk) (*journal, error) {
	j := &journal{disk: d, framer: newFramer(d.identity.Salt), segments: segments{disk: d}}
	numbers, err := j.segments.load()
	if err != nil {
		return nil, err
	}
	from := d.index.applied
	last := from.segment
	for _, number := range numbers {
		last = max(last, number)
		if number > from.segment {
			err = j.replay(position{number, 0})
		} else if number == from.segment {
			err = j.replay(from)
		}
		if err != nil {
			return nil, fmt.Errorf("replay %s: %w", j.segments.path(number), err)
		}
	}
	return j, j.startSegment(last + 1)
}

func (j *journal) replay(from position) error {
	// If only the process died, the tail may still be in memory alone.
	tail, err := j.segments.readTail(from, true)
	if err != nil {
		return err
	}
	return j.eachRecord(tail, from, func(e *entry) error {
		before, err := j.disk.index.get(e.Block)
		if err != nil {
			return err
		}
		earlier, own := e.records[:len(e.records)-1], e.records[len(e.records)-1]
		if len(earlier) > 0 && !slices.Equal(earlier, before.packed()) {
			return nil // it builds on a record that did not reach the disk
		}
		return j.disk.index.apply([]change{{before, e}}, position{own.segment, own.offset + own.bytes})
	})
}

func (j *journal) startSegment(number uint64) error {
	file, err := j.disk.fs.Create(j.segments.path(number), vfs.WriteCategoryUnspecified)
	if err != nil {
		return j.disk.explain(err)
	}
	if err := j.disk.syncDir(j.disk.path(journalDir)); err != nil {
		return errors.Join(err, file.Close())
	}
	if j.file != nil {
		j.file.Close()
		j.segments.seal(j.end)
	}
	j.file, j.end = file, position{number, 0}
	return nil
}

// log writes a record of the change, with data, and adds it to after.records.
// It returns the ticket for commit.
func (j *journal) log(c change, data []byte) (ticket uint64, err error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	record := appendRecord((*buffer)[:0], c.after, data)
	*buffer = record

	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.disk.err(); err != nil {
		return 0, err
	}
	j.place(record, j.end)
	if _, err := j.file.WriteAt(record, j.end.offset); err != nil {
		return 0, j.disk.explain(err)
	}
	c.after.records = append(c.after.records, extent{j.end, int64(len(record)), int64(len(data))})
	j.end.offset += int64(len(record))
	j.changes = append(j.changes, c)
	j.logged++
	return j.logged, nil
}

// commit returns once the record with the ticket is on disk and in the index.
func (j *journal) commit(ticket uint64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.committed < ticket {
		if err := j.disk.err(); err != nil {
			return err
		}
		if j.committing == nil {
			j.lead()
			continue
		}
		done := j.committing
		j.mu.Unlock()
		select {
		case <-done:
		case <-j.disk.failed:
		}
		j.mu.Lock()
	}
	return nil
}

func (j *journal) commitAll() error { return j.commit(j.lastTicket()) }

func (j *journal) lastTicket() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.logged
}

// lead commits all that is logged, or fails the disk. It is called with mu held
// and lets go of it meanwhile.
func (j *journal) lead() {
	done := make(chan struct{})
	j.committing = done
	changes, upTo, logged := j.changes, j.end, j.logged
	j.changes = make([]change, 0, min(len(changes), 256))
	j.mu.Unlock()
	err := j.disk.fail(j.file.SyncData())
	if err == nil {
		err = j.disk.index.apply(changes, upTo)
	}
	j.mu.Lock()
	if err == nil {
		j.committed = logged
		j.rollIfFull()
	}
	j.committing = nil
	close(done)
}

// rollIfFull starts a new segment. If there is no room for one, the old one goes on.
func (j *journal) rollIfFull() {
	if j.end.offset < j.disk.config.segmentBytes {
		return
	}
	// Later commits sync only the new segment.
	if j.committed < j.logged && j.disk.fail(j.file.SyncData()) != nil {
		return
	}
	if err := j.startSegment(j.end.segment + 1); err != nil {
		j.disk.config.Log.Warn("cannot start a journal segment", "dir", j.disk.dir, "error", err)
	}
}

// appendData appends the replica's bytes that a record holds to b.
func (j *journal) appendData(b []byte, record extent) ([]byte, error) {
	start := len(b)
	b = slices.Grow(b, int(record.bytes))[:start+int(record.bytes)]
	if err := j.segments.readAt(b[start:], record.position); err != nil {
		return nil, damageIfLost(err)
	}
	body := j.body(b[start:], record.position)
	if int64(len(body)) != record.bytes-recordHeaderBytes {
		return nil, fmt.Errorf("%w: the record at byte %d of %s fails its checksum", ErrCorrupt, record.offset, j.segments.path(record.segment))
	}
	return append(b[:start], body[int64(len(body))-record.dataBytes:]...), nil
}

func (j *journal) close() error {
	j.segments.closeAll()
	if j.file == nil {
		return nil
	}
	return j.file.Close()
}
