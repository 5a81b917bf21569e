package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

// A Resumption describes the replica that a writer expects to go on with.
type Resumption struct {
	Block uint64
	// The replica's stamp must be at least Stamp. It becomes NewStamp, which must
	// be higher, unless the replica is finalized: some clients append under the old one.
	Stamp, NewStamp      uint64
	MinLength, MaxLength int64
}

// Resume reopens a replica for an append, or after its pipeline broke. The new
// stamp is durable when it returns.
func (s *Store) Resume(r Resumption) (*Writer, error) {
	sl, err := s.lock(r.Block)
	if err != nil {
		return nil, err
	}
	w, err := sl.attach(sl.resume(r))
	if err == nil {
		w.Acknowledge(r.MinLength)
	}
	return w, err
}

// Refinalize durably restamps and finalizes a replica whose pipeline broke as it was closed.
func (s *Store) Refinalize(r Resumption) (Replica, error) {
	return s.change(r.Block, func(sl *slot) error {
		if err := sl.takeOver(r); err != nil {
			return err
		}
		return sl.amend(func(e *entry) { e.Stamp, e.State = r.NewStamp, Finalized })
	})
}

// BeginRecovery stops the replica's writer, durably refuses any later one with
// a stamp up to the one given, and describes the replica. While a disk is out
// of service it never says [ErrNotFound], on which synced bytes may be given up.
func (s *Store) BeginRecovery(block, stamp uint64) (Replica, error) {
	return s.change(block, func(sl *slot) error {
		if have := sl.stamp(); have > stamp || sl.entry != nil && sl.entry.fence > stamp {
			return sl.conflict("it has seen a newer stamp than %d", stamp)
		}
		if err := sl.stopWriter("its lease is being recovered"); err != nil {
			return err
		}
		if sl.entry == nil {
			return s.checkEveryDisk()
		}
		return sl.amend(func(e *entry) { e.fence = stamp })
	})
}

// FinishRecovery durably cuts a replica to a length, restamps and finalizes it.
func (s *Store) FinishRecovery(block, stamp uint64, length int64) (Replica, error) {
	return s.change(block, func(sl *slot) error {
		e, err := sl.current()
		switch {
		case err != nil:
			return err
		case e.fence != stamp || sl.stamp() > stamp || sl.writer != nil:
			return sl.conflict("its latest recovery is not the one with stamp %d", stamp)
		case length < 0 || length > e.Length:
			return sl.conflict("it has %d bytes, so it cannot be cut to %d", e.Length, length)
		}
		e.Stamp, e.State = stamp, Finalized
		if err := sl.cut(e, length); err != nil {
			return sl.noteDamage(err)
		}
		return sl.settle()
	})
}

// cut logs e with a length that may be shorter. A file keeps the bytes cut off,
// so that recovery needs no room on the disk.
func (sl *slot) cut(e entry, length int64) error {
	if length == e.Length {
		return sl.put(sl.disk, e, e.packed(), nil)
	}
	r, err := sl.disk.read(&e)
	if err != nil {
		return err
	}
	defer r.Close()
	e.Length = length
	if e.file == 0 {
		return sl.put(sl.disk, e, nil, (*r.packed)[:length])
	}
	if e.tailSum, err = r.TailSum(length); err != nil {
		return err
	}
	return sl.put(sl.disk, e, nil, nil)
}

// Clone durably makes a finalized replica of a new block from the first length
// bytes of another block's.
func (s *Store) Clone(source, sourceStamp, block, stamp uint64, length int64) (Replica, error) {
	r, err := s.Read(source, sourceStamp)
	if err != nil {
		return Replica{}, err
	}
	defer r.Close()
	w, err := s.Create(NewReplica{Block: block, Stamp: stamp, Scheme: r.Scheme, Disk: r.Disk, Copy: true})
	if err != nil {
		return Replica{}, err
	}
	defer w.Close()
	if err := r.Each(0, length, func(data []byte) error { return w.do(func(d *draft) error { return d.write(Piece{Data: data}) }) }); err != nil {
		return Replica{}, err
	}
	return w.Finalize(length)
}

// change applies a step to a block and describes its replica.
func (s *Store) change(block uint64, step func(*slot) error) (Replica, error) {
	sl, err := s.lock(block)
	if err != nil {
		return Replica{}, err
	}
	defer sl.unlock()
	if err := step(sl); err != nil {
		return Replica{}, err
	}
	e, err := sl.current()
	return e.Replica, err
}

// takeOver stops an older writer and checks that the replica is as expected.
func (sl *slot) takeOver(r Resumption) error {
	keepsStamp := sl.writer == nil && sl.entry != nil && sl.entry.State == Finalized && sl.entry.Stamp == r.NewStamp
	if have := sl.stamp(); have >= r.NewStamp && !keepsStamp {
		return sl.conflict("its stamp is %d, which is not older than %d", have, r.NewStamp)
	}
	if err := sl.stopWriter(fmt.Sprintf("a writer with stamp %d took over", r.NewStamp)); err != nil {
		return err
	}
	e, err := sl.current()
	switch {
	case err != nil:
		return err
	case e.Damaged:
		return fmt.Errorf("block %d: %w", sl.block, ErrCorrupt)
	case e.Stamp < r.Stamp:
		return sl.conflict("its stamp is %d, older than the writer's %d", e.Stamp, r.Stamp)
	case e.fence > r.NewStamp || e.fence == r.NewStamp && !keepsStamp:
		return sl.conflict("it is being recovered with stamp %d", e.fence)
	case e.Length < r.MinLength || e.Length > r.MaxLength:
		return sl.conflict("it has %d bytes and the writer expects %d to %d", e.Length, r.MinLength, r.MaxLength)
	}
	return nil
}

func (sl *slot) resume(r Resumption) (draft, error) {
	if err := sl.takeOver(r); err != nil {
		return draft{}, err
	}
	d := draft{entry: *sl.entry, slot: sl, disk: sl.disk, promised: true}
	d.Stamp, d.State = r.NewStamp, Writing
	d.fence = 0 // so that a repeat of the last recovery cannot cut what is added
	err := d.reopenFiles()
	if err == nil {
		err = d.save(Writing)
	}
	if err != nil {
		d.close()
	}
	return d, sl.noteDamage(err)
}

// reopenFiles opens the replica's files to append. If they hold more than the
// replica, after a crash or a cut, the replica is copied instead: a later
// salvage could take that surplus for data.
func (d *draft) reopenFiles() error {
	if d.file == 0 {
		return nil
	}
	r, err := d.disk.read(&d.entry)
	if err != nil {
		return err
	}
	defer r.Close()
	data, sums, err := r.files.surplus(&d.entry)
	if err != nil {
		return err
	}
	if data == 0 && sums == 0 {
		d.files, err = d.disk.openToWrite(&d.entry)
		return err
	}
	d.private, d.Length = true, 0
	return r.Each(0, r.Length, func(data []byte) error { return d.write(Piece{Data: data}) })
}

// salvage settles a replica whose writer was cut off. Its files may hold good
// bytes beyond the synced length, which the writer may have flushed for readers.
func (sl *slot) salvage() error {
	e := *sl.entry
	if e.file != 0 {
		synced := e
		err := sl.disk.extend(&e)
		if err == nil && e.Length < synced.Length+synced.packedBytes() {
			e = synced
			err = sl.disk.appendLogged(&e)
		}
		if err != nil && synced.packedBytes() > 0 {
			e = synced // whose records stay, since they may be all there is of those bytes
		}
		switch {
		case err == nil:
			e.records = nil
		case errors.Is(err, ErrCorrupt) && e.Length == 0:
			e.file = 0 // the files never reached the disk, and nothing was promised
		case errors.Is(err, ErrCorrupt):
			e.Damaged = true
		default:
			return err
		}
	}
	e.State = Interrupted
	return sl.amend(func(logged *entry) { *logged = e })
}

// appendLogged lengthens e's files, durably, by the bytes that its records hold.
func (d *disk) appendLogged(e *entry) error {
	logged := buffers.Get().(*[]byte)
	defer buffers.Put(logged)
	if err := d.readPacked(logged, e.packed()); err != nil {
		return err
	}
	files, err := d.openToWrite(e)
	if err != nil {
		return err
	}
	defer files.close()
	if err = files.write(Piece{Data: *logged}); err == nil {
		err = files.sync()
	}
	e.Length, e.tailSum = files.length, files.tailSum
	return err
}

// extend lengthens e over the bytes that match their sums, and syncs them.
func (d *disk) extend(e *entry) error {
	files, err := d.openToRead(e)
	if err != nil {
		return err
	}
	defer files.close()
	data := make([]byte, e.scheme.WholeChunks(verifyBytes))
	sums := make([]byte, e.scheme.SumsBytes(len(data)))
	for start := e.scheme.ChunkStart(e.Length); ; start += int64(len(data)) {
		dataBytes, dataErr := files.data.ReadAt(data, start)
		sumsBytes, sumsErr := files.sums.ReadAt(sums, sumOffset(e.scheme, start))
		for _, err := range []error{dataErr, sumsErr} {
			if err != nil && !errors.Is(err, io.EOF) {
				return damageIfLost(err)
			}
		}
		good, tailSum := matchingPrefix(e.scheme, data[:dataBytes], sums[:sumsBytes])
		if start+int64(good) > e.Length {
			e.Length, e.tailSum = start+int64(good), tailSum
		}
		if good < len(data) {
			break
		}
	}
	if err := d.fail(files.data.SyncData()); err != nil {
		return err
	}
	if err := d.fail(files.sums.SyncData()); err != nil {
		return err
	}
	return d.syncDir(d.blockDirPath(blockDir(e.Block)))
}

// matchingPrefix returns how much of data matches sums, and the sum of its last
// chunk if that is partial. The last sum may be that of fewer bytes than its chunk now has.
func matchingPrefix(scheme checksum.Scheme, data, sums []byte) (length int, tailSum uint32) {
	for ; len(data) > 0 && len(sums) >= checksum.SumBytes; sums = sums[checksum.SumBytes:] {
		chunk, want := data[:min(len(data), scheme.ChunkBytes)], binary.BigEndian.Uint32(sums)
		if len(chunk) == scheme.ChunkBytes && scheme.Type.Extend(0, chunk) == want {
			length, data = length+len(chunk), data[len(chunk):]
			continue
		}
		partial := 0
		for i, sum := 0, uint32(0); i < len(chunk); i++ {
			if sum = scheme.Type.Extend(sum, chunk[i:i+1]); sum == want {
				partial, tailSum = i+1, want
			}
		}
		return length + partial, tailSum
	}
	return length, 0
}
