package namespace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/compactpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// replaceFiles deletes the old files and gives the merged one its name. It allows
// nothing that those deletes and that rename would not, but does all or none.
func (t *txn) replaceFiles(r *compactpb.ReplaceFilesRequest) error {
	merged, err := t.pinned(r.Path, r.Merged)
	if err != nil {
		return err
	}
	model := merged.last().Inode
	for _, pin := range r.Old {
		p, err := t.pinned(r.Path, pin)
		if err != nil {
			return err
		}
		if old := p.last(); old.Owner != model.Owner || old.Group != model.Group || old.Mode != model.Mode || !slices.Equal(old.ACL, model.ACL) {
			return ipc.Errorf(compactpb.ChangedException, "%s has another owner, group, mode or ACL than the file that would replace it", p)
		}
		t.event(hdfspb.EventType_EVENT_UNLINK, &hdfspb.UnlinkEvent{Path: new(p.String()), Timestamp: &t.time})
		if err := t.discard(p); err != nil {
			return err
		}
	}
	// This fails, and so undoes the rest, if the merged file was among the old.
	return cmp.Or(checkPlainName(r.Dst), t.rename2(&hdfspb.Rename2Request{Src: new(merged.String()), Dst: new(join(r.Path, r.Dst))}))
}

// pinned finds a file that the user may remove, if it is still as it was listed.
func (t *txn) pinned(dir string, pin *compactpb.Pin) (*path, error) {
	p, err := t.resolve(join(dir, pin.GetName()), toChange)
	if err = cmp.Or(checkPlainName(pin.GetName()), err); err == nil {
		err = t.checkRemove(p)
	}
	switch {
	case err != nil:
		return nil, err
	case !p.exists() || p.last().Dir || p.last().ID != pin.Id:
		return nil, ipc.Errorf(compactpb.ChangedException, "%s was deleted, moved or replaced", p)
	case p.last().Lease != nil:
		return nil, ipc.Errorf(compactpb.ChangedException, "%s is being written", p)
	case p.last().Length != pin.Length || p.last().Mtime != pin.ModifiedMs:
		return nil, ipc.Errorf(compactpb.ChangedException, "%s was changed", p)
	}
	return p, nil
}

func checkPlainName(name string) error {
	if name == "" || strings.Contains(name, "/") {
		return ipc.Errorf(hdfspb.InvalidPathException, "%q is not the name of a file within a folder", name)
	}
	return nil
}
