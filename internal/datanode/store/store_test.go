package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

const testPackedBytes = 3000

func testConfig(fs vfs.FS, dirs ...string) Config {
	return Config{FS: fs, Dirs: dirs, Log: slog.New(slog.DiscardHandler), OnDamage: func(Replica) {}, packedBytes: testPackedBytes, segmentBytes: 5000}
}

// openQuiet opens a store that does nothing in the background.
func openQuiet(fs vfs.FS, dirs ...string) (*Store, error) { return open(testConfig(fs, dirs...)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func plain(block uint64) NewReplica {
	return NewReplica{Block: block, Stamp: 1, Scheme: checksum.Default}
}

func put(s *Store, r NewReplica, data []byte) (Replica, error) {
	w, err := s.Create(r)
	if err != nil {
		return Replica{}, err
	}
	defer w.Close()
	if err := w.Write(r.Scheme, Piece{Data: data, Sums: r.Scheme.Append(nil, data)}); err != nil {
		return Replica{}, err
	}
	return w.Finalize(int64(len(data)))
}

func get(s *Store, block uint64) (replica Replica, data []byte, err error) {
	r, err := s.Read(block, 0)
	if err != nil {
		return Replica{}, nil, err
	}
	defer r.Close()
	err = r.Each(0, r.Length, func(piece []byte) error {
		data = append(data, piece...)
		return nil
	})
	return r.Replica, data, err
}

func expect(t *testing.T, s *Store, block uint64, want []byte) {
	t.Helper()
	if _, got, err := get(s, block); err != nil || !bytes.Equal(got, want) {
		t.Errorf("block %d has %d bytes that are not the %d written: %v", block, len(got), len(want), err)
	}
}

func readFile(fs vfs.FS, path string) []byte {
	file := must(fs.Open(path))
	defer file.Close()
	return must(io.ReadAll(file))
}

func overwrite(fs vfs.FS, path string, offset int, data []byte) {
	file := must(fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified))
	defer file.Close()
	must(file.WriteAt(data, int64(offset)))
}

func folderBytes(fs vfs.FS, dir string) (total int64) {
	for _, name := range must(fs.List(dir)) {
		total += must(fs.Stat(fs.PathJoin(dir, name))).Size()
	}
	return total
}

func compact(t *testing.T, s *Store) {
	c := compactor{store: s, disk: s.disks[0], stuck: map[uint64]int64{}}
	for more := true; more; {
		var err error
		if more, err = c.round(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

func TestLargeReplicaHasHadoopsFiles(t *testing.T) {
	fs, data := vfs.NewMem(), noise(1, 5000)
	s := must(openQuiet(fs, "/d"))
	defer s.Close()
	must(put(s, plain(7), data))
	const path = "/d/blocks/00/blk_7_100000001"
	if !bytes.Equal(readFile(fs, path), data) || !bytes.Equal(readFile(fs, path+".meta"), checksum.Default.Append([]byte{0, 1, 2, 0, 0, 2, 0}, data)) {
		t.Error("the files are not the block and its checksums")
	}
	check(t, s.Delete(maps.All(map[uint64]uint64{7: 1})))
	if left := must(fs.List("/d/blocks/00")); len(left) > 0 {
		t.Errorf("deleting left %v", left)
	}
}

func TestCompactionFreesGarbageBesideReadersAndWriters(t *testing.T) {
	fs := vfs.NewMem()
	s := must(openQuiet(fs, "/d"))
	content := func(block uint64) []byte { return noise(byte(block), 1000+int(block%10)*300) }
	var clients sync.WaitGroup
	for first := range uint64(4) {
		clients.Go(func() {
			for block := 1 + 100*first; block <= 100*(first+1); block++ {
				must(put(s, plain(block), content(block)))
				expect(t, s, 1+100*first, content(1+100*first))
				if block%9 != (1+100*first)%9 {
					must(0, s.Delete(maps.All(map[uint64]uint64{block: 1})))
				}
				if first == 0 {
					compact(t, s)
				}
			}
		})
	}
	clients.Wait()
	compact(t, s)
	usage := s.Usage()[0]
	if held := folderBytes(fs, "/d/journal"); usage.Replicas != 48 || held > 2*usage.UsedBytes {
		t.Errorf("%d replicas of %d bytes hold %d bytes of journal", usage.Replicas, usage.UsedBytes, held)
	}
	check(t, s.Close())

	check(t, fs.RemoveAll("/d/index"))
	s = must(openQuiet(fs, "/d"))
	defer s.Close()
	for i := range uint64(48) {
		block := 1 + i/12*100 + i%12*9
		expect(t, s, block, content(block))
	}
}

func TestStartReadsOnlyTheJournalsTail(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := must(openQuiet(disk, "/d"))
	defer s.Close()
	for block := range uint64(200) {
		must(put(s, plain(block+1), noise(1, 2000)))
	}
	compact(t, s)
	opened := 0
	again := must(openQuiet(errorfs.Wrap(disk.CrashClone(vfs.CrashCloneCfg{}), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpOpen && strings.Contains(op.Path, journalDir) {
			opened++
		}
		return nil
	})), "/d"))
	defer again.Close()
	if replicas := again.Usage()[0].Replicas; replicas != 200 || opened > 1 {
		t.Errorf("found %d replicas by reading %d segments", replicas, opened)
	}
}

func TestDamagedRecordCostsOnlyItsReplica(t *testing.T) {
	fs := vfs.NewMem()
	s := must(openQuiet(fs, "/d"))
	for block := range uint64(8) {
		must(put(s, plain(block+1), noise(byte(block+1), 800)))
	}
	overwrite(fs, "/d/journal/0000000001", 1000, []byte("rot"))
	check(t, s.Delete(maps.All(map[uint64]uint64{1: 1, 3: 1, 4: 1, 5: 1, 6: 1})))
	if _, _, err := get(s, 2); !errors.Is(err, ErrCorrupt) || !must(s.Inspect(2)).Damaged {
		t.Errorf("reading the damaged replica: %v", err)
	}
	compact(t, s)
	check(t, s.Close())
	check(t, fs.RemoveAll("/d/index"))
	s = must(openQuiet(fs, "/d"))
	defer s.Close()
	expect(t, s, 7, noise(7, 800))
	expect(t, s, 8, noise(8, 800))
	if _, _, err := get(s, 2); err == nil {
		t.Error("the damaged replica reads")
	}
}

func TestTornChecksumOfAPartialChunkLosesNothing(t *testing.T) {
	disk, data := vfs.NewCrashableMem(), noise(1, 4300)
	s := must(openQuiet(disk, "/d"))
	defer s.Close()
	w := must(s.Create(plain(1)))
	defer w.Close()
	check(t, errors.Join(w.Write(checksum.Scheme{}, Piece{Data: data[:4200]}), w.Sync()))
	left := disk.CrashClone(vfs.CrashCloneCfg{})
	// The sum of a longer chunk reached the disk, and its bytes did not.
	overwrite(left, "/d/blocks/00/blk_1_100000001.meta", 7+8*4, checksum.Default.Append(nil, data[4096:]))
	again := must(openQuiet(left, "/d"))
	defer again.Close()
	expect(t, again, 1, data[:4200])
}

func TestScannerFindsDamage(t *testing.T) {
	fs, found := vfs.NewMem(), make(chan Replica, 9)
	s := must(openQuiet(fs, "/d"))
	for block, size := range []int{100, 100, 5000, 5000, 5000} {
		must(put(s, plain(uint64(block+1)), noise(1, size)))
	}
	check(t, s.Close())
	overwrite(fs, "/d/journal/0000000001", 50, []byte("rot"))
	overwrite(fs, "/d/blocks/00/blk_3_100000001", 4999, []byte{0})
	check(t, fs.Remove("/d/blocks/00/blk_5_100000003"))
	overwrite(fs, "/d/blocks/00/blk_6_100000004", 0, []byte("a copy that was cut short"))
	config := testConfig(fs, "/d")
	config.ScanPeriod, config.ScanBytesPerSecond, config.OnDamage = time.Hour, 1<<30, func(r Replica) { found <- r }
	s = must(Open(config))
	defer s.Close()
	for _, want := range []uint64{1, 3, 5} {
		if got := <-found; got.Block != want || !got.Damaged {
			t.Fatalf("the scanner reported %+v; want block %d", got, want)
		}
	}
	if _, err := fs.Stat("/d/blocks/00/blk_6_100000004"); err == nil {
		t.Error("a stray file was not swept up")
	}
	overwrite(fs, "/d/blocks/00/blk_3_100000001", 0, noise(1, 5000))
	if r := must(s.Verify(3, func(int) error { return nil })); r.Damaged {
		t.Error("a replica that reads well again is still called damaged")
	}
}

func TestFailedFsyncFailsOnlyItsDisk(t *testing.T) {
	var broken atomic.Bool
	s := must(openQuiet(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && strings.HasPrefix(op.Path, "/bad") && broken.Swap(false) {
			return syscall.EIO
		}
		return nil
	})), "/good", "/bad"))
	defer s.Close()
	onBad := func(block uint64) NewReplica {
		return NewReplica{Block: block, Stamp: 1, Scheme: checksum.Default, Disk: s.Usage()[1].Disk}
	}
	earlier := must(s.Create(onBad(1)))
	defer earlier.Close()
	broken.Store(true)
	if _, err := put(s, onBad(2), []byte("abc")); !errors.Is(err, ErrDiskFailed) {
		t.Fatalf("a write whose fsync failed: %v", err)
	}
	if err := earlier.Sync(); !errors.Is(err, ErrDiskFailed) {
		t.Errorf("the next fsync would succeed, but must not be believed: %v", err)
	}
	if r, err := put(s, onBad(2), []byte("abc")); err != nil || r.Disk != s.Usage()[0].Disk || s.Usage()[1].Err == nil {
		t.Errorf("the next write gave %+v, %v", r, err)
	}
}

type sizedFS struct {
	vfs.FS
	free *atomic.Uint64
}

func (fs sizedFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: fs.free.Load(), TotalBytes: 1 << 30}, nil
}

func TestFullDiskStillRecoversAndDeletes(t *testing.T) {
	fs := sizedFS{vfs.NewMem(), new(atomic.Uint64)}
	fs.free.Store(headroomBytes + 6000)
	s := must(openQuiet(fs, "/d"))
	defer s.Close()
	data, w := noise(1, 10_000), must(s.Create(plain(1)))
	check(t, w.Write(checksum.Scheme{}, Piece{Data: data[:5000]}))
	fs.free.Store(headroomBytes)
	if err := w.Write(checksum.Scheme{}, Piece{Data: data}); !errors.Is(err, ErrFull) {
		t.Fatalf("writing past the room: %v", err)
	}
	check(t, w.Close())
	if _, err := s.Create(plain(2)); !errors.Is(err, ErrFull) {
		t.Errorf("creating without room: %v", err)
	}
	must(s.BeginRecovery(1, 2))
	must(s.FinishRecovery(1, 2, 4500))
	expect(t, s, 1, data[:4500])
	check(t, s.Delete(maps.All(map[uint64]uint64{1: 2})))
	fs.free.Store(1 << 30)
	must(put(s, plain(2), data))
}

func TestFoldersThatDoNotBelongAreRefused(t *testing.T) {
	fs := vfs.NewMem()
	for _, dir := range []string{"/a", "/b", "/newer", "/nameless"} {
		s := must(openQuiet(fs, dir))
		check(t, errors.Join(s.Join("cluster"), s.Close()))
	}
	overwrite(fs, "/newer/identity.json", 0, []byte(`{"version": 3}`))
	check(t, fs.Remove("/nameless/identity.json"))
	must(vfs.Clone(fs, fs, "/a", "/twin"))
	for want, dirs := range map[string][]string{
		"give each worker its own": {"/a", "/b"}, "copies of one disk": {"/a", "/twin"}, "has format 3": {"/newer"},
		"no identity.json": {"/nameless"}, "another worker using it": {"/a", "/a"}, "at least one": {},
	} {
		if _, err := openQuiet(fs, dirs...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v; want %q", dirs, err, want)
		}
	}
	s := must(openQuiet(fs, "/added", "/a"))
	defer s.Close()
	if s.Cluster() != "cluster" || s.Join("other") == nil {
		t.Error("an added disk did not join the cluster of the others")
	}
}

func TestStaleRequestsChangeNothing(t *testing.T) {
	s := must(openQuiet(vfs.NewMem(), "/d"))
	defer s.Close()
	must(put(s, NewReplica{Block: 1, Stamp: 5, Scheme: checksum.Default}, []byte("abc")))
	must(s.BeginRecovery(1, 8))
	errOf := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"create again":       errOf(s.Create(NewReplica{Block: 1, Stamp: 9})),
		"older copy":         errOf(s.Create(NewReplica{Block: 1, Stamp: 4, Copy: true})),
		"fenced append":      errOf(s.Resume(Resumption{1, 5, 7, 3, 3})),
		"fenced, same stamp": errOf(s.Resume(Resumption{1, 5, 5, 3, 3})),
		"missed an append":   errOf(s.Resume(Resumption{1, 6, 9, 3, 3})),
		"short of the acks":  errOf(s.Refinalize(Resumption{1, 5, 9, 4, 4})),
		"older recovery":     errOf(s.BeginRecovery(1, 7)),
		"unbegun recovery":   errOf(s.FinishRecovery(1, 9, 3)),
		"recovery lengthens": errOf(s.FinishRecovery(1, 8, 4)),
		"clone lengthens":    errOf(s.Clone(1, 5, 2, 9, 4)),
	} {
		if !errors.Is(err, ErrConflict) {
			t.Errorf("%s: %v", name, err)
		}
	}
	check(t, s.Delete(maps.All(map[uint64]uint64{1: 4})))
	if _, err := s.Read(1, 6); !errors.Is(err, ErrNotFound) {
		t.Errorf("reading with a newer stamp: %v", err)
	}
	expect(t, s, 1, []byte("abc"))
}

func TestAppendMayKeepItsStamp(t *testing.T) {
	s := must(openQuiet(vfs.NewMem(), "/d"))
	defer s.Close()
	must(put(s, NewReplica{Block: 1, Stamp: 5, Scheme: checksum.Default}, []byte("abc")))
	must(s.BeginRecovery(1, 8))
	must(s.FinishRecovery(1, 8, 2))
	same := Resumption{1, 8, 8, 2, 2}
	w := must(s.Resume(same))
	defer w.Close()
	if _, err := s.Resume(same); !errors.Is(err, ErrConflict) {
		t.Errorf("a second writer with that stamp: %v", err)
	}
	check(t, w.do(func(d *draft) error { return d.write(Piece{Offset: 2, Data: []byte("de")}) }))
	must(w.Finalize(4))
	w.Close()
	if _, err := s.FinishRecovery(1, 8, 2); !errors.Is(err, ErrConflict) {
		t.Errorf("a repeat of the recovery: %v", err)
	}
	expect(t, s, 1, []byte("abde"))
}

// FuzzRecords checks that no bytes, not even a record's, hide the record behind them or pass for one.
func FuzzRecords(f *testing.F) {
	framer, e := newFramer("salt"), &entry{Replica: Replica{Block: 7, Length: 3, State: Finalized}, scheme: checksum.Default}
	misplaced := appendRecord(nil, e, []byte("abc"))
	framer.place(misplaced, position{2, 0})
	f.Add(misplaced)
	f.Add(e.append(nil))
	f.Fuzz(func(t *testing.T, junk []byte) {
		if parsed, _, err := parseEntry(junk); err == nil {
			if again, _, err := parseEntry(parsed.append(nil)); err != nil || fmt.Sprint(again) != fmt.Sprint(parsed) {
				t.Errorf("%v came back as %v: %v", parsed, again, err)
			}
		}
		segment := appendRecord(bytes.Clone(junk), e, []byte("abc"))
		framer.place(segment[len(junk):], position{1, int64(len(junk))})
		var found []Replica
		check(t, framer.eachRecord(segment, position{1, 0}, func(e *entry) error {
			found = append(found, e.Replica)
			return nil
		}))
		if len(found) != 1 || found[0] != e.Replica {
			t.Errorf("found %v", found)
		}
	})
}
