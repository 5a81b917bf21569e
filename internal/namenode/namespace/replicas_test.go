package namespace

import (
	"slices"
	"testing"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// Workers wait for unfinished blocks before they leave.
func TestASnapshotsBlockStaysUnfinishedThoughItsFileIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.must(w.write(createCommand("/d/f"), 1, true))
	w.must(w.allowSnapshots("/d"))
	w.must(w.snapshot("/d", "s"))
	w.must(w.write(&pb.Command{Change: &pb.Command_Append{Append: &hdfspb.AppendRequest{Src: new("/d/f"), ClientName: new("client")}}}, 1, false))
	w.must(w.write(createCommand("/scratch"), 1, false))
	expect := func(when string, want int) {
		if got := slices.Collect(w.view().Unfinished()); len(got) != want || got[0].Length != 1 {
			t.Errorf("%s, %+v are unfinished; want %d", when, got, want)
		}
	}
	expect("while both are open", 2)
	w.must(w.delete("/d/f"))
	w.must(w.delete("/scratch"))
	expect("once they are deleted", 1)
	w.sweep()
	expect("once they are purged", 1)
}

func TestABlockThatWasFlushedBeforeASnapshotStaysUnfinished(t *testing.T) {
	w := newWorld(t)
	file := w.must(w.write(createCommand("/d/f"), 1, false)).Inode.ID
	w.must(w.run(&pb.Command{Change: &pb.Command_Fsync{Fsync: &hdfspb.FsyncRequest{Src: new(""), FileId: &file, Client: new("client"), LastBlockLength: new(int64(1))}}}))
	w.must(w.allowSnapshots("/d"))
	w.must(w.snapshot("/d", "s"))
	w.must(w.delete("/d/f"))
	if got := slices.Collect(w.view().Unfinished()); len(got) != 1 {
		t.Errorf("%+v are unfinished", got)
	}
}
