package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/howdah-dev/howdah/internal/wait"
)

// seekBytes is what the scanner counts for finding a replica, however small.
const seekBytes = 64 << 10

// scan sweeps a disk once, and then checks its replicas, over and over, until ctx ends.
func (s *Store) scan(ctx context.Context, d *disk) {
	err := s.sweep(ctx, d)
	for ctx.Err() == nil && d.err() == nil {
		if err != nil {
			s.config.Log.Warn("disk scan failed", "dir", d.dir, "error", err)
			_ = wait.Sleep(ctx, time.Minute)
		}
		if s.config.ScanPeriod <= 0 || s.config.ScanBytesPerSecond <= 0 {
			return
		}
		err = s.scanOnce(ctx, d)
	}
}

// scanOnce waits until a pass is due and makes it. Its progress is kept in the
// index, so a worker that restarts often still reaches its last replica.
func (s *Store) scanOnce(ctx context.Context, d *disk) error {
	var startedUnix, after uint64
	if err := d.index.read([]byte{scannerKey}, func(in *numbers) { startedUnix, after = in.next(), in.next() }); err != nil {
		return err
	}
	if after == 0 {
		due := time.Unix(int64(startedUnix), 0).Add(s.config.ScanPeriod)
		if err := wait.Sleep(ctx, min(time.Until(due), s.config.ScanPeriod)); err != nil {
			return err
		}
		startedUnix = uint64(time.Now().Unix()) + 1
	}
	pace := func(bytes int) error {
		return wait.Sleep(ctx, time.Duration(bytes)*time.Second/time.Duration(s.config.ScanBytesPerSecond))
	}
	for {
		var next uint64 // zero ends the pass
		if err := d.index.each(after, func(e *entry) bool { next = e.Block; return false }); err != nil {
			return err
		}
		if after = next; after != 0 {
			if err := pace(seekBytes); err != nil {
				return err
			}
			if _, err := s.Verify(after, pace); err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
		}
		if err := d.index.db.Set([]byte{scannerKey}, appendNumbers(nil, startedUnix, after), pebble.NoSync); err != nil || after == 0 {
			return err
		}
	}
}

// sweep removes the files that earlier runs left without an entry: copies that
// were cut short, and files whose removal was.
func (s *Store) sweep(ctx context.Context, d *disk) error {
	for dir := range uint64(blockDirs) {
		names, err := d.fs.List(d.blockDirPath(dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, name := range names {
			var block, file uint64
			if _, err := fmt.Sscanf(strings.TrimSuffix(name, sumsSuffix), fileNameFormat, &block, &file); err != nil || file >= d.firstFile {
				continue
			}
			// No entry comes to refer to an old file, and the index holds only committed ones.
			e, err := d.index.get(block)
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			if e == nil || e.file != file {
				s.config.Log.Info("removing a file that is part of no replica", "dir", d.dir, "file", name)
				d.removeFiles(block, file)
			}
		}
	}
	return nil
}
