package namespace

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// MaxSnapshots is how many snapshots a folder may have, as in Apache.
const MaxSnapshots = 65536

type snapshot struct {
	epoch uint64
	mtime int64
}

func (s *snapshot) fields(c *codec) {
	number(c, &s.epoch)
	number(c, &s.mtime)
}

func errSnapshot(format string, args ...any) error {
	return ipc.Errorf(hdfspb.SnapshotException, format, args...)
}

func (v View) snapshot(root uint64, name string) (*snapshot, bool) {
	value, found := v.rows.Get(nameKey(snapshotRow, root, name))
	if !found {
		return nil, false
	}
	return decode[snapshot](value), true
}

// snapshotRoot returns root as a snapshot of it shows it. A folder that has
// snapshots cannot move, so its row is still where it was.
func (v View) snapshotRoot(root node, s *snapshot) *Inode {
	n := v.inode(root.link, s.epoch)
	n.Mtime, n.Snapshottable = s.mtime, false
	return n
}

// snapshots yields the snapshots of root that come after a name.
func (v View) snapshots(root node, after string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for k, value := range v.rows.Scan(kv.After(nameKey(snapshotRow, root.ID, after)), key(snapshotRow, root.ID+1)) {
			s := decode[snapshot](value)
			if !yield(Entry{v.snapshotRoot(root, s), keyName(k), s.epoch}) {
				return
			}
		}
	}
}

// resolveRoot resolves a folder whose snapshots are to be allowed or listed.
// Apache takes such a path literally, and says plainly if a file is in the way.
func (v View) resolveRoot(text string, why intent) (*path, error) {
	if strings.HasPrefix(text, "/"+reservedDir+"/") {
		return nil, ipc.Errorf(hdfspb.FileNotFoundException, "Directory does not exist: %s", text)
	}
	p, err := v.resolve(text, why)
	if v.user.Super && ipc.Is(err, ipc.AccessControlException) {
		err = ipc.Errorf(hdfspb.ParentNotDirectoryException, "%s", ipc.AsException(err).Message)
	}
	return p, err
}

// Snapshots returns the snapshots of a folder.
func (v View) Snapshots(text string) ([]Entry, error) {
	p, err := v.resolveRoot(text, toRead)
	if err == nil {
		err = v.check(p, Read)
	}
	if err == nil {
		err = p.mustBeSnapshottable()
	}
	if err != nil {
		return nil, err
	}
	return slices.Collect(v.snapshots(p.last(), "")), nil
}

// SnapshottableDirs returns those that the user owns, named by their whole paths.
func (v View) SnapshottableDirs() (dirs []Entry) {
	for k := range kv.Prefix(v.rows, key(snapshottableRow)) {
		if p, found := v.byID(keyNumber(k, 0)); found && v.checkOwner(p) == nil {
			dirs = append(dirs, Entry{p.last().Inode, p.String(), now})
		}
	}
	return dirs
}

func (p *path) mustBeSnapshottable() error {
	err := p.mustBeDir()
	if err == nil && !p.last().HasSnapshotDir() {
		err = errSnapshot("Directory is not a snapshottable directory: %s", p)
	}
	return err
}

func (t *txn) setSnapshottable(text string, allow bool) error {
	if err := t.CheckSuperuser(); err != nil {
		return err
	}
	p, err := t.resolveRoot(text, toChange)
	if err == nil {
		err = p.mustBeDir()
	}
	switch {
	case err != nil || p.last().Snapshottable == allow:
		return err
	case !allow && p.last().Snapshots > 0:
		return errSnapshot("The directory %s has snapshot(s). Please redo the operation after removing all the snapshots.", p)
	case !allow:
		t.tx.Delete(key(snapshottableRow, p.last().ID))
	case p.last().below.snapshottable > 0 || p.snapshottableDepth() >= 0:
		return errSnapshot("Nested snapshottable directories not allowed: path=%s has one above or below it", p)
	default:
		t.tx.Set(key(snapshottableRow, p.last().ID), nil)
	}
	t.update(p, func(n *Inode) { n.Snapshottable = allow })
	return nil
}

// snapshotsToChange resolves a snapshottable folder that the user owns, and checks any new name of a snapshot.
func (t *txn) snapshotsToChange(text, newName string) (*path, error) {
	p, err := t.owned(text)
	switch {
	case err != nil:
		return nil, err
	case !validName(newName):
		return nil, ipc.Errorf(hdfspb.InvalidPathException, "Invalid path name Invalid snapshot name: %s", newName)
	}
	return p, cmp.Or(p.checkNewName(len(p.names), newName), p.mustBeSnapshottable())
}

// nameSnapshot gives s a name that none of p's snapshots has.
func (t *txn) nameSnapshot(p *path, name string, s *snapshot) error {
	if _, taken := t.snapshot(p.last().ID, name); taken {
		return errSnapshot("Failed to add snapshot: there is already a snapshot with the same name %q.", name)
	}
	s.mtime = t.time
	t.tx.Set(nameKey(snapshotRow, p.last().ID, name), encode(s))
	return nil
}

// createSnapshot takes constant time.
func (t *txn) createSnapshot(r *hdfspb.CreateSnapshotRequest) error {
	p, err := t.snapshotsToChange(r.GetSnapshotRoot(), r.GetSnapshotName())
	if ipc.Is(err, hdfspb.HadoopIllegalArgumentException) { // Apache's class for a reserved name, in this call alone
		err = ipc.Errorf(hdfspb.InvalidPathException, "Invalid path name Invalid snapshot name: %s", r.GetSnapshotName())
	}
	if err != nil {
		return err
	}
	root, name := p.last(), r.GetSnapshotName()
	if name == "" {
		name = time.UnixMilli(t.time).UTC().Format("s20060102-150405.000")
	}
	if !root.Snapshottable {
		return errSnapshot("Failed to add snapshot: snapshots of %s have not been allowed", p)
	}
	if root.Snapshots == MaxSnapshots {
		return errSnapshot("Failed to add snapshot: %s has the limit of %d", p, MaxSnapshots)
	}
	if err := t.nameSnapshot(p, name, &snapshot{epoch: t.epoch}); err != nil {
		return err
	}
	t.update(p, func(n *Inode) {
		n.Snapshots, n.Mtime, n.pins = n.Snapshots+1, t.time, n.pins.with(pins{{n.ID, t.epoch}})
	})
	t.tx.Set(key(epochRow, root.ID, ^t.epoch), nil)
	t.epoch++
	t.result.Path = join(r.GetSnapshotRoot(), snapshotDir+"/"+name)
	return nil
}

// takeSnapshot removes a snapshot's name, and returns the snapshot.
func (t *txn) takeSnapshot(action, text, name, newName string) (*path, *snapshot, error) {
	p, err := t.snapshotsToChange(text, newName)
	if err != nil {
		return nil, nil, err
	}
	s, found := t.snapshot(p.last().ID, name)
	if !found {
		return nil, nil, errSnapshot("Cannot %s snapshot %s from path %s: the snapshot does not exist.", action, name, p)
	}
	t.tx.Delete(nameKey(snapshotRow, p.last().ID, name))
	return p, s, nil
}

func (t *txn) renameSnapshot(r *hdfspb.RenameSnapshotRequest) error {
	if r.GetSnapshotNewName() == "" {
		return ipc.Errorf(ipc.IOException, "a snapshot's new name must not be empty")
	}
	p, s, err := t.takeSnapshot("rename", r.GetSnapshotRoot(), r.GetSnapshotOldName(), r.GetSnapshotNewName())
	if err != nil {
		return err
	}
	return t.nameSnapshot(p, r.GetSnapshotNewName(), s)
}

// deleteSnapshot takes constant time, and leaves its rows to a sweep.
func (t *txn) deleteSnapshot(r *hdfspb.DeleteSnapshotRequest) error {
	p, s, err := t.takeSnapshot("delete", r.GetSnapshotRoot(), r.GetSnapshotName(), "")
	if err != nil {
		return err
	}
	root := p.last().ID
	t.tx.Delete(key(epochRow, root, ^s.epoch))
	t.tx.Set(key(deadSnapshotRow, root, s.epoch), nil)
	t.update(p, func(n *Inode) {
		if n.Snapshots, n.Mtime = n.Snapshots-1, t.time; n.Snapshots == 0 {
			n.pins = slices.DeleteFunc(slices.Clone(n.pins), func(p pin) bool { return p.root == root })
		}
	})
	return nil
}
