package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

// The index's keys.
const (
	blockKey   = 'b' // and a block id: its entry
	segmentKey = 's' // and a segment number: the bytes of its records that entries refer to
	summaryKey = 'p' // the position up to which the journal is applied, replicas, their bytes, highest
	scannerKey = 'c' // the scanner's progress
)

func key(kind byte, number uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), kind), number)
}

// A change replaces a block's entry. before is nil for a new block.
type change struct{ before, after *entry }

// An index is the state that the committed part of a disk's journal leads to.
// The journal is its only write-ahead log: a crash takes it back to some earlier
// position, and if it is removed it is rebuilt.
type index struct {
	disk   *disk
	db     *pebble.DB
	wedged chan struct{} // see indexLogger.Fatalf

	// highest is at least the highest block id. Ids rise, so most new blocks need no lookup.
	highest atomic.Uint64

	mu          sync.Mutex
	applied     position
	replicas    int64
	lengthBytes int64
	liveBytes   map[uint64]int64 // by segment
}

func openIndex(d *disk) (*index, error) {
	x := &index{disk: d, wedged: make(chan struct{}, 1), liveBytes: map[uint64]int64{}}
	options := &pebble.Options{
		FS:                          d.fs,
		DisableWAL:                  true,
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   16 << 20, // memtables count against it
		MemTableSize:                2 << 20,
		MemTableStopWritesThreshold: 4,
		MaxOpenFiles:                128,
		Logger:                      indexLogger{x},
		EventListener: &pebble.EventListener{
			DataCorruption: func(info pebble.DataCorruptionInfo) { _ = x.fail(info.Details) },
			BackgroundError: func(err error) {
				d.config.Log.Warn("cannot save the replica index", "dir", d.dir, "error", d.explain(err))
				time.Sleep(100 * time.Millisecond) // Pebble tries again at once
			},
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	if err := d.fs.MkdirAll(d.path(indexDir), 0o700); err != nil {
		return nil, err
	}
	opened := make(chan error, 1)
	go func() {
		var err error
		x.db, err = pebble.Open(d.path(indexDir), options)
		opened <- err
	}()
	select {
	case err := <-opened:
		if err != nil {
			return nil, x.advise(err)
		}
		return x, x.load()
	case <-d.failed:
		return nil, d.err()
	}
}

func (x *index) advise(err error) error {
	if errors.Is(err, errMalformed) || pebble.IsCorruptionError(err) {
		return fmt.Errorf("replica index: %w (remove %s to have it rebuilt)", err, x.disk.path(indexDir))
	}
	return fmt.Errorf("replica index: %w", err)
}

// fail explains an error of the index. Damage to it fails the disk.
func (x *index) fail(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errMalformed), pebble.IsCorruptionError(err):
		return x.disk.fail(x.advise(err))
	}
	return x.disk.explain(x.advise(err))
}

func (x *index) load() error {
	err := x.read([]byte{summaryKey}, func(in *numbers) {
		x.applied, x.replicas, x.lengthBytes = position{in.next(), in.size()}, in.size(), in.size()
		x.highest.Store(in.next())
	})
	if err != nil {
		return err
	}
	return x.scan(segmentKey, 0, func(segment uint64, value []byte) (bool, error) {
		x.liveBytes[segment] = (&numbers{rest: value}).size()
		return true, nil
	})
}

// read calls parse with the value of a key, if it has one.
func (x *index) read(key []byte, parse func(*numbers)) error {
	if err := x.disk.err(); err != nil {
		return err
	}
	value, closer, err := x.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return x.fail(err)
	}
	defer closer.Close()
	parse(&numbers{rest: value})
	return nil
}

// get returns a block's entry, or nil.
func (x *index) get(block uint64) (e *entry, err error) {
	if block > x.highest.Load() {
		return nil, nil
	}
	var parseErr error
	err = x.read(key(blockKey, block), func(in *numbers) { e, parseErr = x.parse(in.rest) })
	return e, errors.Join(err, x.fail(parseErr))
}

func (x *index) parse(value []byte) (*entry, error) {
	e, _, err := parseEntry(value)
	if err == nil {
		e.Disk = x.disk.identity.Disk
	}
	return e, err
}

// each visits the entries of the blocks above after, until visit returns false.
func (x *index) each(after uint64, visit func(*entry) bool) error {
	if after == math.MaxUint64 {
		return nil
	}
	return x.scan(blockKey, after+1, func(_ uint64, value []byte) (bool, error) {
		e, err := x.parse(value)
		return err == nil && visit(e), err
	})
}

func (x *index) scan(kind byte, from uint64, visit func(number uint64, value []byte) (more bool, err error)) error {
	if err := x.disk.err(); err != nil {
		return err
	}
	rows, err := x.db.NewIter(&pebble.IterOptions{LowerBound: key(kind, from), UpperBound: []byte{kind + 1}})
	if err != nil {
		return x.fail(err)
	}
	defer rows.Close()
	for rows.First(); rows.Valid(); rows.Next() {
		if more, err := visit(binary.BigEndian.Uint64(rows.Key()[1:]), rows.Value()); !more {
			return x.fail(err)
		}
	}
	return x.fail(rows.Error())
}

// apply makes the changes that the journal holds, durably, up to a position.
func (x *index) apply(changes []change, upTo position) error {
	batch := x.db.NewBatch()
	defer batch.Close()
	var value []byte
	var segments []uint64
	// Set and Delete fail only in an indexed batch.
	x.mu.Lock()
	for _, c := range changes {
		segments = x.count(c.after, 1, x.count(c.before, -1, segments))
		if c.after.State == deleted {
			_ = batch.Delete(key(blockKey, c.after.Block), nil)
		} else {
			x.highest.Store(max(x.highest.Load(), c.after.Block))
			value = c.after.append(value[:0])
			_ = batch.Set(key(blockKey, c.after.Block), value, nil)
		}
	}
	for _, segment := range segments {
		if live := x.liveBytes[segment]; live > 0 {
			_ = batch.Set(key(segmentKey, segment), appendNumbers(value[:0], uint64(live)), nil)
		} else {
			delete(x.liveBytes, segment)
			_ = batch.Delete(key(segmentKey, segment), nil)
		}
	}
	x.applied = upTo
	_ = batch.Set([]byte{summaryKey}, appendNumbers(value[:0], upTo.segment, uint64(upTo.offset), uint64(x.replicas), uint64(x.lengthBytes), x.highest.Load()), nil)
	x.mu.Unlock()
	return x.disk.fail(batch.Commit(pebble.NoSync))
}

// count adds an entry to the totals, or takes it off, and notes the segments touched.
func (x *index) count(e *entry, sign int64, segments []uint64) []uint64 {
	if e == nil || e.State == deleted {
		return segments
	}
	x.replicas += sign
	x.lengthBytes += sign * e.Length
	for _, record := range e.records {
		x.liveBytes[record.segment] += sign * record.bytes
		if !slices.Contains(segments, record.segment) {
			segments = append(segments, record.segment)
		}
	}
	return segments
}

func (x *index) totals() (replicas, lengthBytes int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.replicas, x.lengthBytes
}

func (x *index) live(segment uint64) int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.liveBytes[segment]
}

// save returns once the index will not need the journal so far after a crash.
func (x *index) save(ctx context.Context) error {
	// A change shows in the totals just before its batch is committed.
	if err := x.disk.journal.commitAll(); err != nil {
		return err
	}
	saved, err := x.db.AsyncFlush()
	if err != nil {
		return x.fail(err)
	}
	select {
	case <-saved:
		return nil
	case <-x.disk.failed:
		return x.disk.err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (x *index) close() error {
	closed := make(chan error, 1)
	go func() { closed <- x.db.Close() }()
	select {
	case err := <-closed:
		return err
	case <-x.wedged:
		return nil
	}
}

type indexLogger struct{ *index }

func (indexLogger) Infof(string, ...any) {}

func (l indexLogger) Errorf(format string, args ...any) {
	l.disk.config.Log.Warn("replica index", "dir", l.disk.dir, "error", fmt.Sprintf(format, args...))
}

// Fatalf must not return, and by default ends the process. One bad disk should
// not take the others with it, so only the calling goroutine stops.
func (l indexLogger) Fatalf(format string, args ...any) {
	_ = l.disk.fail(l.advise(fmt.Errorf(format, args...)))
	l.wedged <- struct{}{}
	select {}
}
