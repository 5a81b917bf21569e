package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

// verifyBytes is how much is read and checked at a time.
const verifyBytes = 256 << 10

// A Reader reads a replica as it was when opened, whatever happens to it later.
type Reader struct {
	Replica
	Scheme checksum.Scheme
	// Visible is the length that the whole pipeline had acknowledged.
	Visible int64

	store   *Store // nil while the caller holds the slot
	file    uint64
	tailSum uint32
	packed  *[]byte
	files   filePair
}

// Read opens the replica of a block, if its stamp is no older than the one given.
func (s *Store) Read(block, stamp uint64) (*Reader, error) {
	sl, err := s.lock(block)
	if err != nil {
		return nil, err
	}
	defer sl.unlock()
	r, err := sl.read()
	if err != nil {
		return nil, err
	}
	if r.Stamp < stamp {
		r.Close()
		return nil, fmt.Errorf("block %d: %w with stamp %d; this one has %d", block, ErrNotFound, stamp, r.Stamp)
	}
	if w := sl.writer; w != nil && !w.draft.private {
		r.Visible = min(r.Length, w.acked.Load())
	}
	r.store = s
	return r, nil
}

func (sl *slot) read() (*Reader, error) {
	e, err := sl.current()
	if err != nil {
		return nil, err
	}
	r, err := sl.store.disk(e.Disk).read(&e)
	return r, sl.noteDamage(err)
}

func (d *disk) read(e *entry) (r *Reader, err error) {
	r = &Reader{Replica: e.Replica, Scheme: e.scheme, Visible: e.Length, file: e.file, tailSum: e.tailSum}
	if e.file == 0 {
		r.packed = buffers.Get().(*[]byte)
		if err := d.readPacked(r.packed, e.packed()); err != nil {
			return nil, err
		}
		return r, nil
	}
	if r.files, err = d.openToRead(e); err != nil {
		return nil, err
	}
	surplus, _, err := r.files.surplus(e)
	if err == nil && surplus < 0 {
		err = fmt.Errorf("%w: %s lacks its last %d bytes", ErrCorrupt, d.filePath(e.Block, e.file), -surplus)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (d *disk) readPacked(into *[]byte, records []extent) (err error) {
	*into = (*into)[:0]
	for _, record := range records {
		if *into, err = d.journal.appendData(*into, record); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the Reader.
func (r *Reader) Close() {
	if r.packed != nil {
		buffers.Put(r.packed)
	} else {
		r.files.close()
	}
}

// Source returns the replica's bytes if they were packed, checked already.
// Otherwise it returns the file that has them, unchecked, and perhaps more.
func (r *Reader) Source() (packed []byte, file vfs.File) {
	if r.packed != nil {
		return *r.packed, nil
	}
	return nil, r.files.data
}

// Files is a replica as another process would need it.
type Files struct {
	Data, Sums          uintptr // descriptors, which are open only for reading
	SumsOffset, TailSum uint32
}

// Files returns those of a replica that is finalized and has files of its own. They are valid until Close.
func (r *Reader) Files() (_ Files, has bool) {
	if r.packed != nil || r.State != Finalized || r.Damaged || r.files.data.Fd() == vfs.InvalidFd {
		return Files{}, false
	}
	return Files{r.files.data.Fd(), r.files.sums.Fd(), sumsHeaderBytes, r.tailSum}, true
}

// ChunkEnd rounds an offset up to the end of its chunk, within the replica.
func (r *Reader) ChunkEnd(offset int64) int64 {
	return min(r.Length, r.Scheme.ChunkStart(offset+int64(r.Scheme.ChunkBytes)-1))
}

// AppendSums appends the sums of the chunks that make up the bytes from start to end.
func (r *Reader) AppendSums(sums []byte, start, end int64) ([]byte, error) {
	if r.packed != nil {
		return r.Scheme.Append(sums, (*r.packed)[start:end]), nil
	}
	wholeEnd := r.Scheme.ChunkStart(end)
	if size := r.Scheme.SumsBytes(int(wholeEnd - start)); size > 0 {
		sums = slices.Grow(sums, size)[:len(sums)+size]
		if _, err := r.files.sums.ReadAt(sums[len(sums)-size:], sumOffset(r.Scheme, start)); err != nil {
			return nil, r.noteDamage(damageIfLost(err))
		}
	}
	if wholeEnd < end {
		sums = binary.BigEndian.AppendUint32(sums, r.tailSum)
	}
	return sums, nil
}

// Each checks the bytes from start, a chunk's, up to end, and passes them to
// use, piece by piece. A piece is valid until use returns.
func (r *Reader) Each(start, end int64, use func(data []byte) error) error {
	if end < start || end > r.Length {
		return fmt.Errorf("block %d: %w: it has %d bytes, not %d", r.Block, ErrConflict, r.Length, end)
	}
	if r.packed != nil {
		return use((*r.packed)[start:end])
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	step := int64(r.Scheme.WholeChunks(verifyBytes))
	for ; start < end; start += step {
		size := r.ChunkEnd(min(end, start+step)) - start
		*buffer = slices.Grow((*buffer)[:0], int(size)+r.Scheme.SumsBytes(int(size)))
		data := (*buffer)[:size]
		if _, err := r.files.data.ReadAt(data, start); err != nil {
			return r.noteDamage(damageIfLost(err))
		}
		sums, err := r.AppendSums(data[size:], start, start+size)
		if err != nil {
			return err
		}
		if err := r.Scheme.Verify(data, sums, start); err != nil {
			return r.noteDamage(fmt.Errorf("block %d: %w: %w", r.Block, ErrCorrupt, err))
		}
		if err := use(data[:min(size, end-start)]); err != nil {
			return err
		}
	}
	return nil
}

// TailSum returns the sum that the last chunk would have if the replica ended
// at length, or zero if that is a whole number of chunks.
func (r *Reader) TailSum(length int64) (sum uint32, err error) {
	err = r.Each(r.Scheme.ChunkStart(length), length, func(data []byte) error {
		sum = r.Scheme.Type.Extend(0, data)
		return nil
	})
	return sum, err
}

// noteDamage is slot.noteDamage, unless the replica has been replaced meanwhile.
func (r *Reader) noteDamage(cause error) error {
	if r.store != nil && errors.Is(cause, ErrCorrupt) {
		r.ifUnchanged(func(sl *slot) { _ = sl.noteDamage(cause) })
	}
	return cause
}

func (r *Reader) ifUnchanged(do func(*slot)) {
	if sl, err := r.store.lock(r.Block); err == nil {
		defer sl.unlock()
		if sl.entry != nil && sl.entry.Disk == r.Disk && sl.entry.file == r.file {
			do(sl)
		}
	}
}

// noteDamage marks and reports the replica if cause is damage, and returns cause.
func (sl *slot) noteDamage(cause error) error {
	if !errors.Is(cause, ErrCorrupt) || sl.entry == nil || sl.entry.Damaged {
		return cause
	}
	sl.store.config.Log.Error("replica is damaged", "block", sl.block, "dir", sl.disk.dir, "error", cause)
	if w := sl.writer; w != nil && !w.draft.private {
		w.draft.Damaged = true
	}
	report := sl.entry.Replica
	report.Damaged = true
	sl.store.config.OnDamage(report)
	return errors.Join(cause, sl.amend(func(e *entry) { e.Damaged = true }))
}

// clearDamage has a replica salvaged again if that had failed, since it then lacks synced bytes that its records hold.
func (e *entry) clearDamage() {
	if e.Damaged = false; e.State == Interrupted && e.file != 0 && e.packedBytes() > 0 {
		e.State = Writing
	}
}

// Verify reads a replica through, calling pace with the size of each piece, and
// describes it. Damage is not an error: it shows in the description.
func (s *Store) Verify(block uint64, pace func(bytes int) error) (Replica, error) {
	r, err := s.Read(block, 0)
	if err == nil {
		defer r.Close()
		if err = r.Each(0, r.Length, func(data []byte) error { return pace(len(data)) }); err == nil && r.Damaged {
			// The fault has passed, as that of a loose cable does.
			r.ifUnchanged(func(sl *slot) { err = sl.amend((*entry).clearDamage) })
		}
	}
	damaged := errors.Is(err, ErrCorrupt)
	if err != nil && !damaged {
		return Replica{}, err
	}
	replica, err := s.Inspect(block)
	replica.Damaged = replica.Damaged || damaged
	return replica, err
}
