package namespace

import (
	"cmp"
	"slices"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// rename is the older call: it moves into a folder, and says false for most faults.
func (t *txn) rename(r *hdfspb.RenameRequest) error {
	src, dst, err := t.resolvePair(r.GetSrc(), r.GetDst())
	if err != nil {
		return err
	}
	if dst.isDir() && !src.isRoot() {
		if err := t.check(dst, Execute); err != nil {
			return err
		}
		dst = t.walk(append(slices.Clip(dst.names), src.names[len(src.names)-1]))
	}
	if err := t.checkMove(src, dst); err != nil || !src.exists() || src.isRoot() {
		return err
	}
	switch {
	case src.last().Totals().snapshots > 0:
		return errHasSnapshots(src)
	case slices.Equal(src.names, dst.names):
		t.result.OK = true
		t.renamed(src, dst)
		return nil
	case src.holds(dst) || dst.exists() || !dst.parentExists() || refuseReservedDir(dst.String()) != nil:
		return nil
	}
	t.result.OK = true
	return t.move(src, dst)
}

// rename2 is the newer call: dst is the new name, and every fault is an error.
func (t *txn) rename2(r *hdfspb.Rename2Request) error {
	src, dst, err := t.resolvePair(r.GetSrc(), r.GetDst())
	if err == nil {
		err = t.checkMove(src, dst)
	}
	switch {
	case err != nil:
		return err
	case !src.exists():
		return ipc.Errorf(hdfspb.FileNotFoundException, "rename source %s is not found.", src)
	case src.isRoot():
		return ipc.Errorf(ipc.IOException, "rename source cannot be the root")
	case src.last().Totals().snapshots > 0:
		return errHasSnapshots(src)
	case slices.Equal(src.names, dst.names):
		return ipc.Errorf(hdfspb.FileAlreadyExistsException, "The source %s and destination %s are the same", src, dst)
	case src.holds(dst):
		return ipc.Errorf(ipc.IOException, "Rename destination %s is a directory or file under source %s", dst, src)
	case refuseReservedDir(dst.String()) != nil:
		return refuseReservedDir(dst.String())
	case dst.isRoot():
		return ipc.Errorf(ipc.IOException, "rename destination cannot be the root")
	case !dst.parentExists():
		return ipc.Errorf(hdfspb.FileNotFoundException, "rename destination parent %s not found.", dst)
	case !dst.exists():
	case dst.last().Dir != src.last().Dir:
		return ipc.Errorf(ipc.IOException, "Source %s and destination %s must both be directories", src, dst)
	case !r.GetOverwriteDest():
		return ipc.Errorf(hdfspb.FileAlreadyExistsException, "rename destination %s already exists", dst)
	case dst.last().Children > 0:
		return ipc.Errorf(ipc.IOException, "rename destination directory is not empty: %s", dst)
	default:
		// Apache forgets this check, and lets anyone replace a file in a sticky folder.
		if err := t.checkRemove(dst); err != nil {
			return err
		}
	}
	return t.move(src, dst)
}

func (t *txn) resolvePair(from, to string) (src, dst *path, err error) {
	if src, err = t.resolve(from, toChange); err == nil {
		dst, err = t.resolve(to, toCreate)
	}
	return src, dst, err
}

func (t *txn) checkMove(src, dst *path) error {
	if err := t.checkRemoveAll(src); err != nil {
		return err
	}
	return t.checkCreate(dst)
}

// holds reports whether q is below p.
func (p *path) holds(q *path) bool {
	return len(q.names) > len(p.names) && slices.Equal(q.names[:len(p.names)], p.names)
}

// move takes constant time, however large the tree. What is at dst is deleted.
func (t *txn) move(src, dst *path) error {
	shared := 0 // ancestors of both, whose totals the move leaves alone
	for shared < min(len(src.names), len(dst.names)) && src.nodes[shared].ID == dst.nodes[shared].ID {
		shared++
	}
	t.renamed(src, dst)
	n, err := t.detach(src)
	if err != nil {
		return err
	}
	growth := n.Totals()
	if dst = t.walk(dst.names); dst.exists() {
		growth = growth.plus(dst.last().Totals(), -1)
		if err := t.discard(dst); err != nil {
			return err
		}
	}
	badName := dst.checkNextName()
	if err := t.attach(dst, n); err != nil || ipc.Is(badName, hdfspb.PathComponentTooLongException) {
		return cmp.Or(err, badName)
	}
	return cmp.Or(dst.checkGrowth(shared, growth), badName) // in Apache's order
}
