package namespace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/movepb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

func (w *world) moveAll(moves ...*movepb.Move) (*Result, error) {
	return w.run(&pb.Command{Change: &pb.Command_MoveAll{MoveAll: &movepb.MoveAllRequest{Moves: moves}}})
}

func entriesOf(from, to string) *movepb.Move { return &movepb.Move{Src: from, Dst: to, Entries: true} }

func TestMoveAllMakesEveryMoveOrNone(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/t", 0o777))
	w.must(w.mkdir("/private/inner", 0o700))
	for _, name := range []string{"/t/old", "/t/_SUCCESS", "/t/_stage/new/fresh"} {
		w.must(w.as(alice).write(createCommand(name), 10, true))
	}
	before, clearing := w.dump("/"), entriesOf("/t", "/t/_stage/old")
	for class, last := range map[string]*movepb.Move{
		hdfspb.FileNotFoundException:      {Src: "/t/missing", Dst: "/t/found"},
		hdfspb.FileAlreadyExistsException: {Src: "/t/_stage/new/fresh", Dst: "/t/_SUCCESS"},
		ipc.AccessControlException:        entriesOf("/private", "/t"),
	} {
		if _, err := w.as(alice).moveAll(clearing, last); !ipc.Is(err, class) || w.dump("/") != before {
			t.Errorf("%v gave %v, want %s and no change:\n%s", last, err, class, w.dump("/"))
		}
	}
	w.must(w.as(alice).moveAll(clearing, entriesOf("/t/_stage/new", "/t")))
	for name, want := range map[string]bool{"/t/old": false, "/t/_stage/old/old": true, "/t/fresh": true, "/t/_SUCCESS": true} {
		if found, err := w.view().Stat(name); err != nil || (found.Inode != nil) != want {
			t.Errorf("%s: found %v, %v; want it there: %v", name, found.Inode, err, want)
		}
	}
}

func TestAShortMoveAllCannotTakeUnboundedWork(t *testing.T) {
	const entries = 500
	w, deep := newWorld(t), strings.Repeat("/"+strings.Repeat("n", 250), 30)
	for i := range entries {
		w.must(w.mkdir(fmt.Sprint("/hidden/_", i), 0o755))
		w.must(w.mkdir(fmt.Sprint(deep, "/a/", i), 0o755))
	}
	thereAndBack := []*movepb.Move{entriesOf(deep+"/a", deep+"/b"), entriesOf(deep+"/b", deep+"/a")}
	for want, moves := range map[string][]*movepb.Move{
		"hidden files": slices.Repeat([]*movepb.Move{entriesOf("/hidden", "/to")}, maxPassed/entries+1),
		"paths take":   slices.Repeat(thereAndBack, maxEventBytes/(4*entries*len(deep))+1),
	} {
		if _, err := w.moveAll(moves...); !ipc.Is(err, ipc.IllegalArgumentException) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want a refusal about %q", err, want)
		}
	}
}
