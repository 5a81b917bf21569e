package store

import "slices"

// A draft is a replica that is growing. Its slot must be locked for every call.
//
// It begins packed: bytes gather in pending and each flush logs them as a
// record. When it outgrows that, it moves to files, and is logged only when synced.
type draft struct {
	entry // but for file, tailSum and records, which come from files and the slot
	slot  *slot
	disk  *disk
	// A private draft is a copy. It leaves the slot's entry alone until it is saved.
	private bool
	// Once promised, some bytes have been called durable, and must stay so through a move.
	promised bool
	spare    bool // see [NewReplica]

	pending *[]byte
	files   *fileWriter
}

func (d *draft) pendingBytes() []byte {
	if d.pending == nil {
		return nil
	}
	return *d.pending
}

// logged returns the records that hold the bytes before the pending ones.
func (d *draft) logged() []extent {
	if d.private || d.files != nil {
		return nil
	}
	return d.slot.entry.packed()
}

// write appends pieces. One with sums must start a chunk.
func (d *draft) write(pieces ...Piece) error {
	size := 0
	for _, p := range pieces {
		size += len(p.Data)
	}
	if size == 0 {
		return nil
	}
	if err := d.disk.take(size); err != nil {
		return err
	}
	if d.files == nil && (d.Length+int64(size) > d.disk.config.packedBytes || len(d.logged()) >= maxPackedRecords) {
		if err := d.moveToFiles(); err != nil {
			return err
		}
	}
	if d.files != nil {
		if err := d.files.write(pieces...); err != nil {
			return err
		}
	} else {
		if d.pending == nil {
			d.pending = buffers.Get().(*[]byte)
			*d.pending = (*d.pending)[:0]
		}
		for _, p := range pieces {
			*d.pending = append(*d.pending, p.Data...)
		}
	}
	d.Length += int64(size)
	return nil
}

func (d *draft) moveToFiles() error {
	packed := buffers.Get().(*[]byte)
	defer buffers.Put(packed)
	if err := d.disk.readPacked(packed, d.logged()); err != nil {
		return d.slot.noteDamage(err)
	}
	files, err := d.disk.createFiles(d.Block, d.scheme)
	if err != nil {
		return err
	}
	if d.spare {
		files.caching.allowance = &d.slot.store.spareCache
	}
	*packed = append(*packed, d.pendingBytes()...)
	if err = files.write(Piece{Data: *packed}); err == nil && !d.private {
		err = d.switchTo(files)
	}
	if err != nil {
		files.remove()
		return err
	}
	d.files = files
	d.dropPending()
	return nil
}

// switchTo logs that the bytes are in files from now on.
func (d *draft) switchTo(files *fileWriter) error {
	if d.promised {
		return d.logSynced(files, Writing)
	}
	if err := files.flush(); err != nil {
		return err
	}
	e := d.entry
	e.file, e.Length = files.number, 0
	return d.slot.put(d.disk, e, nil, nil)
}

func (d *draft) logSynced(files *fileWriter, state State) error {
	if err := files.sync(); err != nil {
		return err
	}
	e := d.entry
	e.State, e.file, e.tailSum = state, files.number, files.tailSum
	return d.slot.put(d.disk, e, nil, nil)
}

func (d *draft) logPacked(state State) error {
	e := d.entry
	e.State, e.file, e.tailSum = state, 0, 0
	if err := d.slot.put(d.disk, e, d.logged(), d.pendingBytes()); err != nil {
		return err
	}
	d.dropPending()
	return nil
}

// flush hands every byte to the system.
func (d *draft) flush() error {
	if d.files != nil {
		return d.files.flush()
	}
	if d.pending == nil || d.private {
		return nil
	}
	return d.logPacked(Writing)
}

// log makes the draft the slot's replica. It is durable once the slot has settled.
func (d *draft) log(state State) (err error) {
	// Some clients append without a new stamp, so a copy that was long on its way may be out of date.
	if e := d.slot.entry; d.private && e != nil && e.Stamp == d.Stamp && e.State == Finalized && e.Length > d.Length {
		return d.slot.conflict("it has %d bytes, and the copy only %d", e.Length, d.Length)
	}
	if d.files != nil {
		err = d.logSynced(d.files, state)
	} else {
		err = d.logPacked(state)
	}
	if err == nil {
		d.private, d.promised = false, true
	}
	return err
}

// save makes the draft the slot's replica, durably.
func (d *draft) save(state State) error {
	if err := d.log(state); err != nil {
		return err
	}
	return d.slot.settle()
}

// sync makes the bytes durable. If few have come since the files were synced it
// logs those, which takes one fsync in place of three.
func (d *draft) sync() error {
	e := d.slot.entry
	if d.files == nil || !d.disk.logsSyncs.Load() || e.Length == 0 ||
		d.Length-e.Length > d.disk.config.packedBytes || len(e.records) >= maxPackedRecords {
		return d.save(Writing)
	}
	if err := d.files.flush(); err != nil {
		return err
	}
	from := e.Length + e.packedBytes()
	fresh := buffers.Get().(*[]byte)
	defer buffers.Put(fresh)
	*fresh = slices.Grow((*fresh)[:0], int(d.Length-from))[:d.Length-from]
	if len(*fresh) > 0 {
		if _, err := d.files.data.ReadAt(*fresh, from); err != nil {
			return d.slot.noteDamage(damageIfLost(err))
		}
		if err := d.slot.put(d.disk, *e, e.packed(), *fresh); err != nil {
			return err
		}
	}
	return d.slot.settle()
}

// snapshot returns an entry by which every byte can be read.
func (d *draft) snapshot() (entry, error) {
	err := d.flush()
	e := d.entry
	e.file, e.records = 0, d.logged()
	if d.files != nil {
		e.file, e.tailSum = d.files.number, d.files.tailSum
	}
	return e, err
}

func (d *draft) dropPending() {
	if d.pending != nil {
		buffers.Put(d.pending)
		d.pending = nil
	}
}

// close frees the draft. What was logged stays.
func (d *draft) close() {
	d.dropPending()
	if d.files != nil && d.private {
		d.files.remove()
	} else if d.files != nil {
		d.files.close()
	}
	d.files = nil
}
