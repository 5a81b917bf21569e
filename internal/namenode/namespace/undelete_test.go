package namespace

import (
	"testing"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

func TestOwnerCannotRestoreFromAFolderThatIsClosedToIt(t *testing.T) {
	w := newWorld(t)
	w.must(w.mkdir("/tmp", 0o777))
	w.must(w.mkdir("/project", 0o777))
	w.must(w.as(alice).mkdir("/project/data", 0o777))
	w.must(w.run(&pb.Command{Change: &pb.Command_SetPermission{SetPermission: &hdfspb.SetPermissionRequest{Src: new("/project"), Permission: Mode(0o700).Proto()}}}))
	w.must(w.write(createCommand("/project/data/secret"), 10, true))
	w.must(w.delete("/project/data"))
	if _, err := w.as(alice).restore("/project/data", "/tmp/data"); !ipc.Is(err, ipc.AccessControlException) {
		t.Errorf("got %v", err)
	}
	w.must(w.restore("/project/data", ""))
}
