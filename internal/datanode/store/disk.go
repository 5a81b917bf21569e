package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// headroomBytes is never given to replicas, so that a full disk can still
// record deletions, compact its journal and start.
const headroomBytes = 128 << 20

// A disk is one data folder.
type disk struct {
	config   *Config
	fs       vfs.FS
	dir      string
	lock     io.Closer
	identity identity
	index    *index
	journal  *journal

	logsSyncs atomic.Bool // its format lets a small sync go to the journal

	firstFile uint64        // file numbers below this are from earlier runs
	lastFile  atomic.Uint64 // the latest given out
	dirReady  [blockDirs]atomic.Bool

	measuring sync.Mutex // or an older measurement could replace a newer
	capacity  atomic.Int64
	room      atomic.Int64 // bytes that replicas may still take; an estimate between measurements

	failOnce sync.Once
	failure  error
	failed   chan struct{} // closed after failure is set
}

func (d *disk) path(names ...string) string {
	return d.fs.PathJoin(append([]string{d.dir}, names...)...)
}

func (d *disk) open() (err error) {
	if err := d.measure(); err != nil {
		return err
	}
	if d.index, err = openIndex(d); err != nil {
		return err
	}
	if d.journal, err = openJournal(d); err != nil {
		return err
	}
	// No two runs start in the same segment, so no file number is used twice.
	d.firstFile = d.journal.end.segment << 32
	d.lastFile.Store(d.firstFile)
	return nil
}

func (d *disk) close() error {
	var errs []error
	if d.journal != nil {
		if d.err() == nil {
			// Saving the index only shortens the next start, so a full disk may not hold up this stop.
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			errs = append(errs, d.index.save(ctx))
			cancel()
		}
		errs = append(errs, d.journal.close())
	}
	if d.index != nil {
		errs = append(errs, d.index.close())
	}
	if d.lock != nil {
		errs = append(errs, d.lock.Close())
	}
	return errors.Join(errs...)
}

func (d *disk) err() error {
	select {
	case <-d.failed:
		return d.failure
	default:
		return nil
	}
}

// fail takes the disk out of service, unless cause is nil. Every fsync's result
// comes here: after a failed one the system may have dropped the bytes and
// marked them clean, so a retry that succeeds proves nothing.
func (d *disk) fail(cause error) error {
	if cause == nil {
		return nil
	}
	d.failOnce.Do(func() {
		d.failure = fmt.Errorf("%s: %w: %w; check the disk and restart the worker", d.dir, ErrDiskFailed, cause)
		d.config.Log.Error("disk failed", "dir", d.dir, "error", cause)
		close(d.failed)
		if d.config.OnDiskFailure != nil {
			d.config.OnDiskFailure()
		}
	})
	return d.failure
}

// explain classifies the result of an attempt to change the disk.
func (d *disk) explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		d.room.Store(0)
		return d.full()
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.EROFS):
		return d.fail(err)
	}
	return err
}

func (d *disk) full() error {
	return fmt.Errorf("%s: %w; delete files or add disks", d.dir, ErrFull)
}

// syncDir fails the disk if the fsync fails, but not if the folder cannot be
// opened, which a lack of descriptors can cause.
func (d *disk) syncDir(path string) error {
	dir, err := d.fs.OpenDir(path)
	if err != nil {
		return d.explain(err)
	}
	defer dir.Close()
	return d.fail(dir.Sync())
}

// take sets aside room for so many bytes of replicas.
func (d *disk) take(bytes int) error {
	if err := d.err(); err != nil {
		return err
	}
	if d.room.Add(-int64(bytes)) > 0 {
		return nil
	}
	if err := d.measure(); err != nil {
		return err
	}
	if d.room.Load() <= int64(bytes) {
		return d.full()
	}
	return nil
}

func (d *disk) measure() error {
	d.measuring.Lock()
	defer d.measuring.Unlock()
	usage, err := d.fs.GetDiskUsage(d.dir)
	if errors.Is(err, vfs.ErrUnsupported) { // a disk in memory has no size
		usage.TotalBytes, usage.AvailBytes = 1<<40, 1<<40
	} else if err != nil {
		return d.explain(err)
	}
	d.capacity.Store(max(0, int64(usage.TotalBytes)-d.config.ReservedBytes))
	d.room.Store(int64(usage.AvailBytes) - d.config.ReservedBytes - headroomBytes)
	return nil
}
