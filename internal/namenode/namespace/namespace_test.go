package namespace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/undeletepb"
)

// refused returns a check that a command failed with an exception class.
func (w *world) refused(class string) func(*Result, error) {
	return func(_ *Result, err error) {
		w.Helper()
		if !ipc.Is(err, class) {
			w.Errorf("got %v, want %s", err, class)
		}
	}
}

func TestRetryGetsTheFirstAnswerForTenMinutes(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/a", 0o755))
	call := func(id uint32) bool {
		command := renameCommand("/a", "/b")
		command.Call = &pb.Call{Client: []byte("client"), Id: id}
		return w.must(w.run(command)).OK
	}
	if !call(5) {
		t.Fatal("the rename failed")
	}
	w.time += generationMs
	if call(6) || call(4) || !call(5) {
		t.Error("a retry and a new call were not told apart")
	}
}

func TestRetriedAddBlockAndCompleteChangeNothing(t *testing.T) {
	w := newWorld(t)
	file := w.must(w.run(createCommand("/f"))).Inode.ID
	var previous *hdfspb.ExtendedBlock
	for range 2 {
		first, again := w.must(w.addBlock(file, previous)).Extent, w.must(w.addBlock(file, previous)).Extent
		if first.Block.ID != again.Block.ID {
			t.Fatal("a retry made another block")
		}
		previous = blockOf(first, testBlockBytes)
	}
	w.must(w.complete(file, previous))
	w.must(w.complete(file, previous))
	previous.NumBytes = new(uint64(7))
	w.refused(hdfspb.LeaseExpiredException)(w.complete(file, previous))
	if e, _ := w.view().Stat("/f"); e.Length != 2*testBlockBytes || e.Lease != nil {
		t.Errorf("the file is %+v", e.Inode)
	}
}

func TestLeaseIsNotHadByItsNameAlone(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/tmp", 0o777))
	file := w.must(w.as(alice).run(createCommand("/tmp/f"))).Inode.ID
	w.refused(hdfspb.LeaseExpiredException)(w.as(bob).addBlock(file, nil))
	w.must(w.as(alice).run(renameCommand("/tmp/f", "/tmp/g")))
	w.must(w.as(alice).addBlock(file, nil))
	w.must(w.delete("/tmp"))
	w.refused(hdfspb.FileNotFoundException)(w.as(alice).addBlock(file, nil))
}

func TestPermissions(t *testing.T) {
	w := newWorld(t)
	denied := w.refused(ipc.AccessControlException)
	denied(w.as(alice).mkdir("/mine", 0o755))
	w.must(w.mkdir("/tmp", 0o777|Sticky))
	w.must(w.mkdir("/open", 0o777))
	for _, dir := range []string{"/tmp/a", "/open/a"} {
		w.must(w.as(alice).mkdir(dir, 0o777))
		w.must(w.as(alice).mkdir(dir+"/private/x", 0o700))
		denied(w.as(bob).delete(dir))
		_, err := w.as(bob).view().Stat(dir + "/private/x")
		denied(nil, err)
		w.must(w.as(alice).delete(dir))
	}
}

func TestQuotaFailureLeavesNothingBehind(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/q", 0o755))
	quota := &hdfspb.SetQuotaRequest{Path: new("/q"), NamespaceQuota: new(uint64(3)), StoragespaceQuota: new(uint64(3 * testBlockBytes))}
	w.must(w.run(&pb.Command{Change: &pb.Command_SetQuota{SetQuota: quota}}))
	w.refused(hdfspb.NSQuotaExceededException)(w.mkdir("/q/a/b/c", 0o755))
	if left := w.dump("/q"); left != "" {
		t.Errorf("left %s", left)
	}
	w.must(w.write(createCommand("/q/a"), 1, true))
	w.refused(hdfspb.DSQuotaExceededException)(w.write(createCommand("/q/b"), 1, true))
	w.must(w.run(renameCommand("/q/a", "/q/c"))) // a full folder can still be tidied
}

func TestNamesAreListedInApachesOrder(t *testing.T) {
	w := newWorld(t)
	want := []string{"é", "A", "a", "a b", "aa"}
	for _, name := range slices.Backward(want) {
		w.must(w.mkdir("/"+name, 0o755))
	}
	entries, _, _ := w.view().List("/", "")
	var got []string
	for e := range entries {
		got = append(got, e.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestIllegalNames(t *testing.T) {
	w := newWorld(t)
	for path, class := range map[string]string{
		"relative": hdfspb.InvalidPathException, "/a:b": hdfspb.InvalidPathException, "/a/../b": hdfspb.InvalidPathException,
		"/a//b": hdfspb.InvalidPathException, "/\xff": hdfspb.InvalidPathException,
		"/a/.snapshot": hdfspb.HadoopIllegalArgumentException, "/.reserved": hdfspb.HadoopIllegalArgumentException,
		"/" + strings.Repeat("x", 256): hdfspb.PathComponentTooLongException, strings.Repeat("/x", 1001): ipc.IOException,
	} {
		w.refused(class)(w.mkdir(path, 0o755))
	}
	w.checkEmpty()
}

func TestUndelete(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/tmp", 0o777))
	owner := w.as(alice)
	owner.must(owner.write(createCommand("/tmp/d/f"), 250, true))
	before := w.dump("/tmp")
	owner.must(owner.delete("/tmp/d"))
	for user, want := range map[*pb.User]int{alice: 1, bob: 0, superuser: 1} {
		if page, _ := w.as(user).view().Deleted(&undeletepb.ListDeletedRequest{Under: "/"}, 10); len(page.Entries) != want {
			t.Errorf("%s sees %v", user.Name, page.Entries)
		}
	}
	w.refused(hdfspb.FileNotFoundException)(w.as(bob).restore("/tmp/d", ""))
	if _, err := owner.restore("/tmp/d/f", ""); err == nil || !strings.Contains(err.Error(), "/tmp/d was") {
		t.Errorf("a file inside a deleted folder: %v", err)
	}
	owner.must(owner.restore("/tmp/d", ""))
	owner.must(owner.write(createCommand("/tmp/d/f"), 1, true)) // an overwrite
	w.refused(hdfspb.FileAlreadyExistsException)(owner.restore("/tmp/d/f", ""))
	owner.must(owner.run(renameCommand("/tmp/d/f", "/tmp/new")))
	owner.must(owner.restore("/tmp/d/f", ""))
	owner.must(owner.delete("/tmp/new"))
	if after := w.dump("/tmp"); after != before {
		t.Errorf("restored\n%s of\n%s", after, before)
	}
}

func TestOldestDeletionsGiveWayFirst(t *testing.T) {
	w := newWorld(t)
	for _, path := range []string{"/old", "/new"} {
		w.must(w.write(createCommand(path), 10, true))
		w.must(w.delete(path))
	}
	w.must(w.run(&pb.Command{Change: &pb.Command_Sweep{Sweep: &pb.Sweep{BeforeMs: w.time + 1, KeepBytes: 30}}}))
	w.refused(hdfspb.FileNotFoundException)(w.restore("/old", ""))
	w.must(w.restore("/new", ""))
}

func TestLargeTreeIsSweptInBoundedSteps(t *testing.T) {
	w := newWorld(t)
	for i := range 3 * sweepRows {
		w.must(w.write(createCommand(fmt.Sprint("/s/big/", i)), 1, true))
	}
	w.must(w.write(createCommand("/s/big/long"), 2*sweepRows*testBlockBytes, true))
	w.must(w.allowSnapshots("/s"))
	w.must(w.snapshot("/s", "x"))
	before := w.dump("/s")
	w.must(w.delete("/s/big"))
	if steps := w.sweep(); steps < 5 || w.view().Counters().Tombstones > 0 || w.dump("/s/.snapshot/x") != before {
		t.Errorf("in %d steps the sweep harmed the snapshot, or was not bounded", steps)
	}
	w.must(w.deleteSnapshot("/s", "x"))
	w.must(w.delete("/s"))
	w.sweep()
	w.checkEmpty()
	if got := w.view().Counters().Tombstones; got != 3*5*sweepRows {
		t.Errorf("%d tombstones", got)
	}
}

func TestSnapshotOfOneFolderKeepsNothingOfAnother(t *testing.T) {
	w := newWorld(t)
	w.must(w.write(createCommand("/other/f"), 1, true))
	w.must(w.mkdir("/s", 0o755))
	w.must(w.allowSnapshots("/s"))
	w.must(w.snapshot("/s", "x"))
	w.must(w.delete("/other"))
	if w.sweep(); w.view().Counters().Blocks != 0 {
		t.Error("the block was kept")
	}
}

func TestDiff(t *testing.T) {
	w := newWorld(t)
	for _, path := range []string{"/s/same/f", "/s/d/gone", "/s/d/moved", "/s/d/replaced"} {
		w.must(w.write(createCommand(path), 1, true))
	}
	w.must(w.allowSnapshots("/s"))
	w.must(w.snapshot("/s", "before"))
	w.must(w.delete("/s/d/gone"))
	w.must(w.mkdir("/s/new", 0o755))
	w.must(w.run(renameCommand("/s/d/moved", "/s/new/here")))
	w.must(w.write(createCommand("/s/d/replaced"), 1, true))
	differences, forward, err := w.view().Diff("/s", "before", "")
	var got []string
	for _, d := range differences {
		got = append(got, strings.TrimSpace(fmt.Sprint(d.Kind, " ", d.Path, " ", d.Target)))
	}
	if want := []string{"M", "+ new", "M d", "+ d/replaced", "- d/gone", "R d/moved new/here", "- d/replaced"}; err != nil || !forward || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	w.must(w.snapshot("/s", "after"))
	w.must(w.delete("/s/same"))
	for path, want := range map[string]Totals{"/": {Files: 3, Dirs: 1, Length: 3, Space: 9}, "/s/new": {}} {
		if _, held, _ := w.view().Summarized(path, true); held != want {
			t.Errorf("snapshots hold %+v of %s, want %+v", held, path, want)
		}
	}
}

func TestLastGoodReplicaIsNeverRemoved(t *testing.T) {
	w := newWorld(t)
	w.must(w.write(createCommand("/f"), 1, true))
	file, _ := w.view().Stat("/f")
	b := w.view().LastExtent(file).Block
	var changes pb.ReplicaChanges
	for worker := range uint32(3) {
		changes.Changes = append(changes.Changes, &pb.ReplicaChange{Kind: pb.ReplicaChange_REMOVE, Block: b.ID, Stamp: b.Stamp, Length: b.Length, Replica: &pb.Replica{Worker: worker + 1}})
	}
	// Nor is a block of which the log knows nothing.
	changes.Changes = append(changes.Changes, &pb.ReplicaChange{Kind: pb.ReplicaChange_REMOVE, Block: b.ID + 1, Replica: &pb.Replica{Worker: 3}})
	w.must(w.run(&pb.Command{Change: &pb.Command_ChangeReplicas{ChangeReplicas: &changes}}))
	if left := w.view().Block(b.ID).Replicas; len(left) != 1 || len(w.view().ToDelete(3, 0, 10)) > 0 {
		t.Errorf("left %v", left)
	}
}
