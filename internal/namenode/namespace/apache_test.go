package namespace

import (
	"slices"
	"testing"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// What Apache HDFS answers in corners that the differential test in compat/ found.

func (w *world) setACL(path string, spec ACL) (*Result, error) {
	return w.run(&pb.Command{Change: &pb.Command_SetAcl{SetAcl: &hdfspb.SetAclRequest{Src: &path, AclSpec: spec.Proto()}}})
}

func (w *world) stat(path string) Entry {
	w.Helper()
	e, err := w.view().Existing(path)
	w.must(nil, err)
	return e
}

// eventsOf runs a command and returns its events.
func (w *world) eventsOf(c *pb.Command) (events []*hdfspb.Event) {
	w.Helper()
	next := w.view().Counters().LastTransaction + 1
	w.must(w.run(c))
	for _, batch := range w.view().Events(next, 100) {
		events = append(events, batch.Events...)
	}
	return events
}

func TestRenameIntoAFolderNeedsToEnterIt(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/tmp", 0o777))
	w.must(w.mkdir("/tmp/closed", 0o776))
	w.must(w.as(alice).mkdir("/tmp/a", 0o755))
	w.refused(ipc.AccessControlException)(w.as(alice).run(renameCommand("/tmp/a", "/tmp/closed")))
}

func TestDefaultMaskAloneIsNoACL(t *testing.T) {
	w := newWorld(t)
	w.must(w.write(createCommand("/f"), 0, true))
	w.must(w.setACL("/f", ACL{{Scope: defaultScope, Type: maskEntry, Access: all}}))
	if acl := w.stat("/f").ACL; len(acl) > 0 {
		t.Errorf("the file has the ACL %v", acl)
	}
}

func TestParentsMadeUnderADefaultACLCanBeWrittenIn(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/d", 0o777))
	w.must(w.setACL("/d", ACL{{Scope: defaultScope, Type: userEntry, Access: all}}))
	w.must(w.mkdir("/d/parent/child", Sticky|0o455))
	if parent, child := w.stat("/d/parent").Mode, w.stat("/d/parent/child").Mode; parent != 0o755 || child != Sticky|0o455 {
		t.Errorf("the parent's mode is %o and the child's %o", parent, child)
	}
}

func TestEventsAreApaches(t *testing.T) {
	w := newWorld(t)
	created := unmarshal[hdfspb.CreateEvent](w.eventsOf(createCommand("/open"))[0].Contents)
	if created.ErasureCoded == nil {
		t.Error("a new file's event does not say that it is replicated")
	}
	w.must(w.write(createCommand("/f"), 50, true))
	path, keep := new("/f"), new(uint64(1<<64-1))
	last := w.view().LastExtent(w.stat("/f")).Block
	clone := w.must(w.run(&pb.Command{Change: &pb.Command_ReserveBlock{ReserveBlock: &pb.ReserveBlock{}}})).Extent.Block
	cut := &pb.Truncate{Request: &hdfspb.TruncateRequest{Src: path, NewLength: new(uint64(7)), ClientName: new("client")}, Source: last.ID, SourceStamp: last.Stamp, Clone: clone.ID}
	for _, c := range []struct {
		command *pb.Command
		want    []hdfspb.EventType
	}{
		{&pb.Command{Change: &pb.Command_SetPermission{SetPermission: &hdfspb.SetPermissionRequest{Src: path, Permission: Mode(0o644).Proto()}}}, nil},
		{&pb.Command{Change: &pb.Command_SetOwner{SetOwner: &hdfspb.SetOwnerRequest{Src: path, Username: &superuser.Name}}}, nil},
		{&pb.Command{Change: &pb.Command_SetTimes{SetTimes: &hdfspb.SetTimesRequest{Src: path, Mtime: keep, Atime: keep}}}, nil},
		{renameCommand("/f", "/f"), []hdfspb.EventType{hdfspb.EventType_EVENT_RENAME}},
		{&pb.Command{Change: &pb.Command_Truncate{Truncate: cut}}, []hdfspb.EventType{hdfspb.EventType_EVENT_TRUNCATE, hdfspb.EventType_EVENT_CLOSE}},
	} {
		if got := w.eventsOf(c.command); !slices.EqualFunc(got, c.want, func(e *hdfspb.Event, kind hdfspb.EventType) bool { return e.GetType() == kind }) {
			t.Errorf("%T gave %v, want %v", c.command.Change, got, c.want)
		}
	}
	removed := w.eventsOf(&pb.Command{Change: &pb.Command_RemoveAcl{RemoveAcl: &hdfspb.RemoveAclRequest{Src: path}}})
	if entries := unmarshal[hdfspb.MetadataUpdateEvent](removed[0].Contents).Acls; len(entries) > 0 {
		t.Errorf("removing an ACL lists %v", entries)
	}
}

func TestFaultsAreReportedInApachesOrder(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/closed", 0o700))
	w.must(w.mkdir("/full", 0o755))
	w.must(w.write(createCommand("/f"), 0, true))
	w.must(w.run(&pb.Command{Change: &pb.Command_SetQuota{SetQuota: &hdfspb.SetQuotaRequest{Path: new("/full"), NamespaceQuota: new(uint64(1)), StoragespaceQuota: new(uint64(0))}}}))

	_, err := w.as(alice).view().File("/closed", Read)
	w.refused(hdfspb.FileNotFoundException)(nil, err)
	_, err = w.view().XAttrs("/.reserved/.inodes/1", []*hdfspb.XAttr{{Namespace: hdfspb.XAttr_SYSTEM.Enum(), Name: new("x")}})
	w.refused(ipc.AccessControlException)(nil, err)
	_, _, err = w.view().Diff("/full/none", "s", "")
	w.refused(hdfspb.SnapshotException)(nil, err)
	_, _, err = w.as(alice).view().Diff("/closed", "s", "")
	w.refused(ipc.AccessControlException)(nil, err)
	w.refused(hdfspb.InvalidPathException)(w.snapshot("/full", "a:b"))
	w.refused(hdfspb.InvalidPathException)(w.snapshot("/full", ".snapshot"))
	w.refused(hdfspb.ParentNotDirectoryException)(w.allowSnapshots("/f/d"))
	w.refused(hdfspb.NSQuotaExceededException)(w.run(renameCommand("/f", "/full/.snapshot")))
	w.refused(hdfspb.HadoopIllegalArgumentException)(w.run(renameCommand("/f", "/closed/.snapshot")))

	again := createCommand("/f")
	again.GetCreate().CreateFlag, again.GetCreate().Replication = new(uint32(hdfspb.CreateFlag_CREATE)), new(uint32(0))
	w.refused(ipc.IOException)(w.run(again))
	w.refused(ipc.AccessControlException)(nil, w.as(alice).view().CheckCreatePath(again.GetCreate()))
}

func TestReservedNamesOfTheRoot(t *testing.T) {
	w := newWorld(t)
	for path, want := range map[string]int64{"/.reserved": 2, "/.snapshot": 0} {
		if _, total, err := w.view().List(path, ""); err != nil || total != want || !w.stat(path).Dir {
			t.Errorf("%s lists %d entries: %v", path, total, err)
		}
	}
	w.refused(hdfspb.SnapshotException)(w.snapshot("/", "s"))
	w.refused(hdfspb.InvalidPathException)(w.delete("/.reserved"))
	w.refused(hdfspb.InvalidPathException)(w.run(createCommand("/.reserved/f")))
	w.refused(hdfspb.FileNotFoundException)(w.allowSnapshots("/.reserved/raw"))
	w.must(w.allowSnapshots("/"))
	if path := w.must(w.snapshot("/.reserved/raw", "s")).Path; path != "/.reserved/raw/.snapshot/s" {
		t.Errorf("the snapshot is at %s", path)
	}
}

func TestAppendToANewBlockIsRefusedAtOnceWithoutRoom(t *testing.T) {
	w := newWorld(t)
	w.must(w.write(createCommand("/f"), 1, true))
	appendWithin := func(space uint64) (*Result, error) {
		w.must(w.run(&pb.Command{Change: &pb.Command_SetQuota{SetQuota: &hdfspb.SetQuotaRequest{Path: new("/"), NamespaceQuota: new(uint64(9)), StoragespaceQuota: &space}}}))
		return w.run(&pb.Command{Change: &pb.Command_Append{Append: &hdfspb.AppendRequest{Src: new("/f"), ClientName: new("client"), Flag: new(uint32(hdfspb.CreateFlag_NEW_BLOCK))}}})
	}
	w.refused(hdfspb.DSQuotaExceededException)(appendWithin(3*testBlockBytes - 1))
	w.must(appendWithin(3 * testBlockBytes))
	if space := w.stat("/").Totals().Space; space != 3 {
		t.Errorf("%d bytes are taken, want 3", space)
	}
}

func TestBlockOfADeletedFileGetsNoNewPipeline(t *testing.T) {
	w := newWorld(t)
	block := w.must(w.addBlock(w.must(w.run(createCommand("/f"))).Inode.ID, nil)).Extent
	w.must(w.delete("/f"))
	request := &hdfspb.UpdateBlockForPipelineRequest{Block: blockOf(block, 0), ClientName: new("client")}
	w.refused(ipc.IOException)(w.run(&pb.Command{Change: &pb.Command_IssueStamp{IssueStamp: request}}))
}
