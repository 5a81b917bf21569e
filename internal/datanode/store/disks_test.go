package store

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// openWithout opens the disks /a and /b, of which the one named is broken.
func openWithout(fs vfs.FS, broken string) *Store {
	config := testConfig(errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasPrefix(op.Path, broken) {
			return syscall.EIO
		}
		return nil
	})), "/a", "/b")
	config.ToleratedDisks = 1
	return must(open(config))
}

func TestRecoveryIsNotToldOfNoReplicaWhileADiskIsLeftOut(t *testing.T) {
	fs := vfs.NewMem()
	s := must(openQuiet(fs, "/a", "/b"))
	if _, err := s.BeginRecovery(7, 2); !errors.Is(err, ErrNotFound) {
		t.Errorf("with every disk: %v", err)
	}
	check(t, s.Close())
	s = openWithout(fs, "/a")
	defer s.Close()
	if _, err := s.BeginRecovery(7, 2); !errors.Is(err, ErrDiskFailed) {
		t.Errorf("with a disk left out: %v", err)
	}
}

func TestDiskThatComesBackDoesNotHideABetterReplica(t *testing.T) {
	fs, data := vfs.NewMem(), noise(1, 5000)
	check(t, must(openQuiet(fs, "/a", "/b")).Close())
	s := openWithout(fs, "/b")
	must(put(s, plain(7), data))
	must(put(s, plain(8), data[:100]))
	must(s.change(7, func(sl *slot) error { return sl.amend(func(e *entry) { e.Damaged = true }) }))
	check(t, s.Close())

	s = openWithout(fs, "/a")
	must(put(s, plain(7), data))
	must(put(s, plain(8), data))
	check(t, s.Close())

	s = must(openQuiet(fs, "/a", "/b"))
	defer s.Close()
	for _, block := range []uint64{7, 8} {
		if r := must(s.Inspect(block)); r.Damaged || r.Length != int64(len(data)) {
			t.Errorf("the worker answers with %+v", r)
		}
	}
}
