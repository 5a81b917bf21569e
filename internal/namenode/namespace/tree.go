package namespace

import (
	"cmp"
	"math"
	"slices"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// The steps from which every change of the tree is made. A path holds its
// inodes as they were, so after a change through one path any other must be walked again.

// maxRootNames is the name quota that the root shows when it has none, as in Apache.
const maxRootNames = math.MaxInt64

func (t *txn) save(n node) {
	if n.born = t.epoch; n.Dir {
		n.Inode = new(*n.Inode)
		t.share(n)
	} else {
		t.set(n.key(), n.seenBy, n.Inode)
	}
}

// share saves a folder, which must not be changed afterwards.
func (t *txn) share(dir node) {
	t.scratch = appendNameKey(t.scratch[:0], entryRow, dir.parent, dir.name)
	t.preserve(t.scratch, dir.seenBy)
	t.tx.Keep(t.scratch, (*liveEntry)(dir.Inode))
}

// propagate adds delta to the totals of ancestors. Under a snapshot it renews
// them even for no delta: a diff skips any folder whose row is the same.
func (t *txn) propagate(ancestors []node, delta Totals) {
	for i := range ancestors {
		if dir := &ancestors[i]; delta != (Totals{}) || len(dir.seenBy) > 0 && dir.born != t.epoch {
			dir.Inode = new(*dir.Inode)
			dir.below, dir.born = dir.below.plus(delta, 1), t.epoch
			t.share(*dir)
		}
	}
}

// update changes the inode at p, whatever the quotas say, and returns by how much it grew.
func (t *txn) update(p *path, change func(*Inode)) Totals {
	n := p.last()
	before := n.Totals()
	change(n.Inode)
	t.save(n)
	delta := n.Totals().plus(before, -1)
	t.propagate(p.nodes[:len(p.nodes)-1], delta)
	return delta
}

// grow is update within quotas.
func (t *txn) grow(p *path, change func(*Inode)) error {
	delta := t.update(p, change)
	return p.checkGrowth(0, delta)
}

// checkGrowth checks the quotas of p's ancestors from a depth on, after they
// have grown by delta. A command that fails is undone, so late is soon enough.
func (p *path) checkGrowth(from int, delta Totals) error {
	for depth := len(p.nodes) - 2; depth >= from; depth-- {
		dir := p.nodes[depth]
		used := dir.Totals()
		if names := used.Files + used.Dirs; dir.NameQuota != NoQuota && delta.Files+delta.Dirs > 0 && names > dir.NameQuota {
			return ipc.Errorf(hdfspb.NSQuotaExceededException,
				"The NameSpace quota (directories and files) of directory %s is exceeded: quota=%d file count=%d",
				p.prefix(depth), dir.NameQuota, names)
		}
		if dir.SpaceQuota != NoQuota && delta.Space > 0 && used.Space > dir.SpaceQuota {
			return ipc.Errorf(hdfspb.DSQuotaExceededException,
				"The DiskSpace quota of %s is exceeded: quota = %d B but diskspace consumed = %d B",
				p.prefix(depth), dir.SpaceQuota, used.Space)
		}
	}
	return nil
}

// attach makes n the first missing name of p, which the caller checks.
func (t *txn) attach(p *path, n *Inode) error {
	depth, parent := len(p.nodes)-1, p.last()
	l := link{parent.ID, p.names[depth]}
	if n.Totals().snapshottable > 0 && p.snapshottableDepth() >= 0 {
		return ipc.Errorf(hdfspb.SnapshotException,
			"%s would put a snapshottable directory inside another, which is not allowed", p)
	}
	parent.Children++
	parent.Mtime = t.time
	t.propagate(p.nodes, n.Totals())
	p.push(n, l)
	t.save(p.last())
	t.set(key(parentRow, n.ID), nil, &l)
	return nil
}

// detach takes the inode at p out of the tree, with all below it, and leaves p missing.
func (t *txn) detach(p *path) (*Inode, error) {
	n := p.last()
	if n.Totals().snapshots > 0 {
		return nil, errHasSnapshots(p)
	}
	t.remove(n.key(), n.seenBy)
	t.remove(key(parentRow, n.ID), n.seenBy)
	// Wherever it goes, the snapshots that saw it here go on seeing it.
	n.pins = slices.DeleteFunc(slices.Clone(n.seenBy), func(p pin) bool {
		_, exists := t.latestSnapshot(p.root, 0, p.epoch)
		return !exists
	})
	p.nodes = p.nodes[:len(p.nodes)-1]
	p.own()
	parent := p.last()
	parent.Children--
	parent.Mtime = t.time
	t.propagate(p.nodes, Totals{}.plus(n.Totals(), -1))
	p.own()
	return n.Inode, nil
}

func errHasSnapshots(p *path) error {
	if !p.last().Snapshottable {
		return errSnapshot("The directory %s cannot be deleted since a directory below it is snapshottable and already has snapshots", p)
	}
	return errSnapshot("The directory %s cannot be deleted since %[1]s is snapshottable and already has snapshots", p)
}

// newModes are a new inode's permissions with and without the caller's umask.
type newModes struct {
	masked   Mode
	unmasked *hdfspb.FsPermission // nil if the caller applied no umask
}

// underACL returns the mode that limits a default ACL, which takes the umask's place.
func (m newModes) underACL() Mode {
	if m.unmasked == nil {
		return m.masked
	}
	return modeOf(m.unmasked)
}

// add makes n, a new inode, the first missing name of p.
func (t *txn) add(p *path, n *Inode, modes newModes) error {
	parent := p.last()
	t.lastInode++
	n.ID, n.Owner, n.Group, n.Mode, n.Mtime = t.lastInode, t.user.Name, parent.Group, modes.masked, t.time
	if defaults := parent.ACL.scope(defaultScope); len(defaults) > 0 {
		n.inherit(defaults, modes.underACL())
	}
	if err := cmp.Or(p.checkNextName(), t.attach(p, n)); err != nil {
		return err
	}
	return p.checkGrowth(0, n.Totals())
}

func (t *txn) addDir(p *path, modes newModes) error {
	if err := t.add(p, &Inode{Dir: true, NameQuota: NoQuota, SpaceQuota: NoQuota}, modes); err != nil {
		return err
	}
	t.created(p, false)
	return nil
}

// addParents makes p's missing ancestors, in which their owner can always create.
func (t *txn) addParents(p *path, modes newModes) error {
	modes.masked = modes.masked&^Sticky | 0o300
	for !p.parentExists() {
		if err := t.addDir(p, modes); err != nil {
			return err
		}
	}
	return nil
}

// addInheritedParents gives the new ancestors the mode of the last existing one.
func (t *txn) addInheritedParents(p *path) error {
	return t.addParents(p, newModes{masked: p.last().Mode})
}

func (p *path) mustHaveParent() error {
	if p.parentExists() {
		return nil
	}
	return ipc.Errorf(hdfspb.FileNotFoundException, "Parent directory doesn't exist: %s", p.prefix(len(p.names)-1))
}

func (t *txn) mkdirs(r *hdfspb.MkdirsRequest) error {
	p, err := t.resolve(r.GetSrc(), toCreate)
	switch {
	case err != nil || p.isDir():
		return err
	case p.exists():
		return ipc.Errorf(hdfspb.FileAlreadyExistsException, "Path is not a directory: %s", p)
	}
	if err := t.checkCreate(p); err != nil {
		return err
	}
	if err := p.mustHaveParent(); err != nil && !r.GetCreateParent() {
		return err
	}
	modes := newModes{modeOf(r.Masked), r.Unmasked}
	if err := t.addParents(p, modes); err != nil {
		return err
	}
	return t.addDir(p, modes)
}

func (t *txn) delete(r *hdfspb.DeleteRequest) error {
	p, err := t.resolve(r.GetSrc(), toChange)
	if err = cmp.Or(refuseReservedDir(r.GetSrc()), err); err == nil {
		err = t.checkRemoveAll(p)
	}
	switch {
	case err != nil || !p.exists():
		return err
	case p.last().Children > 0 && !r.GetRecursive():
		return ipc.Errorf(hdfspb.PathIsNotEmptyDirectoryException, "`%s is non empty': Directory is not empty", p)
	case p.isRoot():
		return nil
	}
	t.result.OK = true
	t.event(hdfspb.EventType_EVENT_UNLINK, &hdfspb.UnlinkEvent{Path: new(p.String()), Timestamp: &t.time})
	return t.discard(p)
}

// checkRemoveAll adds the verdict of [View.CheckRemoveTree] to checkRemove's.
func (t *txn) checkRemoveAll(p *path) error {
	if err := t.checkRemove(p); err != nil || t.command.Denied == "" {
		return err
	}
	return ipc.Errorf(ipc.AccessControlException, "%s", t.command.Denied)
}
