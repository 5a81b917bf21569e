package store

import (
	"bytes"
	"errors"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

func TestSmallSyncsGoToTheJournalOnceUpgraded(t *testing.T) {
	const records, recordBytes = 64, 100
	for upgraded, wantPerRecord := range map[bool][2]float64{false: {2, 3}, true: {1, 1.25}} {
		var fsyncs atomic.Int64
		disk := vfs.NewCrashableMem()
		config := testConfig(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileSyncData {
				fsyncs.Add(1)
			}
			return nil
		})), "/data")
		config.segmentBytes = 1 << 20
		s := must(open(config))
		if upgraded {
			check(t, s.Upgrade())
		}
		w, data := must(s.Create(plain(1))), noise(1, 2*testPackedBytes+records*recordBytes)
		length := 2 * testPackedBytes
		check(t, errors.Join(w.Write(checksum.Default, Piece{Data: data[:length]}), w.Sync()))
		fsyncs.Store(0)
		for ; length < len(data); length += recordBytes {
			check(t, errors.Join(w.Write(checksum.Default, Piece{Offset: int64(length), Data: data[length:][:recordBytes]}), w.Sync()))
			after := must(openQuiet(disk.CrashClone(vfs.CrashCloneCfg{}), "/data"))
			replica, got, err := get(after, 1)
			if err != nil || replica.Damaged || !bytes.Equal(got, data[:length+recordBytes]) {
				t.Fatalf("a power cut after %d synced bytes left %+v: %v", length+recordBytes, replica, err)
			}
			if version := after.disks[0].identity.Version; upgraded != (version == loggedSyncVersion) {
				t.Fatalf("upgraded is %t, and the disk has format %d", upgraded, version)
			}
			check(t, after.Close())
		}
		if got := float64(fsyncs.Load()) / records; got < wantPerRecord[0] || got > wantPerRecord[1] {
			t.Errorf("upgraded is %t: %v fsyncs a record; want within %v", upgraded, got, wantPerRecord)
		}
		check(t, errors.Join(w.Close(), s.Close()))
	}
}

// A replica that lacks synced bytes must not pass as whole, or recovery would cut the others to its length.
func TestUnreadableDiskCostsNoSyncedBytes(t *testing.T) {
	const inFile = 2 * testPackedBytes
	disk, data := vfs.NewCrashableMem(), noise(1, inFile+100)
	s := must(openQuiet(disk, "/data"))
	check(t, s.Upgrade())
	w := must(s.Create(plain(1)))
	check(t, errors.Join(w.Write(checksum.Default, Piece{Data: data[:inFile]}), w.Sync()))
	check(t, errors.Join(w.Write(checksum.Default, Piece{Offset: inFile, Data: data[inFile:]}), w.Sync()))
	for _, unreadable := range []string{"file", "journal"} {
		var faulty atomic.Bool
		after := must(openQuiet(errorfs.Wrap(disk.CrashClone(vfs.CrashCloneCfg{}), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if faulty.Load() && op.Kind == errorfs.OpFileReadAt && strings.Contains(op.Path, map[string]string{"file": "/blocks/", "journal": "/journal/"}[unreadable]) {
				return syscall.EIO
			}
			return nil
		})), "/data"))
		faulty.Store(true)
		replica := must(after.Verify(1, func(int) error { return nil }))
		if !replica.Damaged {
			t.Errorf("with its %s unreadable, the replica is %+v", unreadable, replica)
		}
		faulty.Store(false)
		if replica = must(after.Verify(1, func(int) error { return nil })); replica.Damaged {
			t.Errorf("once its %s can be read, the replica is %+v", unreadable, replica)
		}
		expect(t, after, 1, data)
		check(t, after.Close())
	}
	check(t, errors.Join(w.Close(), s.Close()))
}
