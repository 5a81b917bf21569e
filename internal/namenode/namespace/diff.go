package namespace

import (
	"bytes"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// maxDifferences keeps a report within one RPC reply.
const maxDifferences = 500_000

// A Difference is an inode that changed from an earlier state to a later one.
// Paths are relative to the folder that is compared, and are the earlier state's
// but for Target and the last name of what was created.
type Difference struct {
	Kind   DifferenceKind
	Path   string
	Target string // of a rename
	ID     uint64
	Dir    uint64 // the modified folder that lost or gained the inode; for Modified, ID if it is one

	was *Inode // if Removed
}

// DifferenceKind is Hadoop's label of a Difference.
type DifferenceKind string

// The kinds of Difference.
const (
	Modified DifferenceKind = "M"
	Created  DifferenceKind = "+"
	Removed  DifferenceKind = "-"
	Renamed  DifferenceKind = "R"
)

// Reversed returns d as it looks from the later state to the earlier.
func (d Difference) Reversed() Difference {
	switch d.Kind {
	case Created:
		d.Kind = Removed
	case Removed:
		d.Kind = Created
	case Renamed:
		d.Path, d.Target = d.Target, d.Path
	}
	return d
}

// Diff compares a folder in two snapshots, of itself or an ancestor; the name ""
// is the present. The differences lead from the earlier to the later, and
// forward says whether that is from first to second. The time it takes follows
// the size of the folders that changed, not of the tree.
func (v View) Diff(text, first, second string) (differences []Difference, forward bool, err error) {
	p, err := v.topOfDiff(text)
	if err != nil {
		return nil, false, err
	}
	from, fromEpoch, err := v.sideOfDiff(p, first)
	to, toEpoch, toErr := v.sideOfDiff(p, second)
	if err == nil || ipc.Is(toErr, ipc.AccessControlException) {
		err = toErr
	}
	if err != nil {
		return nil, false, err
	}
	if forward = fromEpoch <= toEpoch; !forward {
		from, to, fromEpoch, toEpoch = to, from, toEpoch, fromEpoch
	}
	renamed := map[uint64]bool{}
	d := differ{View: v, top: p.last().ID, earlier: fromEpoch, later: toEpoch, yield: func(found Difference) bool {
		if differences = append(differences, found); found.Kind == Renamed {
			renamed[found.ID] = true
		}
		return len(differences) <= maxDifferences
	}}
	if !d.compare("", from, to) {
		return nil, false, ipc.Errorf(ipc.IOException, "%s has over %d differences; compare its subdirectories one by one", p, maxDifferences)
	}
	return slices.DeleteFunc(differences, func(f Difference) bool { return f.Kind == Created && renamed[f.ID] }), forward, nil
}

// topOfDiff resolves a folder whose .snapshot the user may reach, at or below a snapshottable one.
func (v View) topOfDiff(text string) (*path, error) {
	p, err := v.resolve(text, toRead)
	if err == nil {
		_, err = v.resolve(join(text, snapshotDir), toRead)
	}
	switch {
	case err != nil:
		return nil, err
	case p.parentExists() && (p.inSnapshots || p.snapshottableDepth() < 0 && !p.last().HasSnapshotDir()):
		return nil, errSnapshot("Directory is neither snapshottable nor under a snap root: %s", p)
	}
	return p, p.mustBeDir()
}

// sideOfDiff returns the folder at p as a snapshot has it, if the user may read all of it.
func (v View) sideOfDiff(p *path, name string) (*Inode, uint64, error) {
	depth := max(p.snapshottableDepth(), 0)
	dir, epoch := p.last().Inode, uint64(now)
	if name != "" {
		root := p.nodes[depth]
		s, found := v.snapshot(root.ID, name)
		if !found {
			return nil, 0, errSnapshot("Cannot find the snapshot of directory %s with name %s", p.prefix(depth), name)
		}
		if dir, epoch = v.inSnapshotOf(root, dir.ID, s.epoch), s.epoch; dir == nil {
			return nil, 0, ipc.Errorf(hdfspb.FileNotFoundException, "%s is not in the snapshot %s", p, name)
		}
	}
	return dir, epoch, v.checkTree(p.String(), dir, epoch, Read)
}

// snapshottableDepth returns the depth of p's snapshottable folder, or -1.
func (p *path) snapshottableDepth() int {
	return slices.IndexFunc(p.nodes, func(dir node) bool { return dir.Snapshottable })
}

// inSnapshotOf returns an inode as root's snapshot of an epoch has it, or nil.
func (v View) inSnapshotOf(root node, id, epoch uint64) *Inode {
	names, found := v.namesOf(id, root.ID, epoch)
	if !found {
		return nil
	}
	return v.descend(v.inode(root.link, epoch), names, epoch)
}

func (v View) descend(n *Inode, names []string, epoch uint64) *Inode {
	for _, name := range names {
		n = v.inode(link{n.ID, name}, epoch)
	}
	return n
}

type differ struct {
	View
	top            uint64
	earlier, later uint64
	yield          func(Difference) bool // the target of a rename is also yielded as Created
}

// compare compares two versions of one inode, and reports whether to go on.
func (d *differ) compare(name string, was, is *Inode) bool {
	if was.born == is.born {
		return true
	}
	if !was.Dir {
		return d.sameAttributes(was, is) && d.sameBytes(was, is) || d.yield(Difference{Kind: Modified, Path: name, ID: was.ID})
	}
	within := func(child string) string { return strings.TrimPrefix(name+"/"+child, "/") }
	var moves []Difference
	for childName, child := range d.children(is.ID, "", d.later) {
		if child.born <= d.earlier {
			continue
		}
		if old := d.inode(link{was.ID, childName}, d.earlier); old == nil || old.ID != child.ID {
			moves = append(moves, Difference{Kind: Created, Path: within(childName), ID: child.ID, Dir: was.ID})
		}
	}
	var deeper []func() bool
	for childName, child := range d.children(was.ID, "", d.earlier) {
		counterpart := d.inode(link{is.ID, childName}, d.later)
		if counterpart == nil || counterpart.ID != child.ID {
			move := Difference{Kind: Removed, Path: within(childName), ID: child.ID, Dir: was.ID, was: child}
			counterpart = nil
			if names, found := d.namesOf(child.ID, d.top, d.later); found && len(names) > 0 {
				move.Kind, move.Target = Renamed, strings.Join(names, "/")
				counterpart = d.descend(&Inode{ID: d.top}, names, d.later)
			}
			moves = append(moves, move)
		}
		if counterpart != nil && counterpart.born != child.born {
			deeper = append(deeper, func() bool { return d.compare(within(childName), child, counterpart) })
		}
	}
	if len(moves) > 0 || !d.sameAttributes(was, is) {
		moves = slices.Insert(moves, 0, Difference{Kind: Modified, Path: name, ID: was.ID, Dir: was.ID})
	}
	return !slices.ContainsFunc(moves, func(move Difference) bool { return !d.yield(move) }) &&
		!slices.ContainsFunc(deeper, func(compare func() bool) bool { return !compare() })
}

// sameAttributes leaves out times, as Apache does.
func (d *differ) sameAttributes(was, is *Inode) bool {
	return was.Mode == is.Mode && was.Owner == is.Owner && was.Group == is.Group && slices.Equal(was.ACL, is.ACL) &&
		was.Replication == is.Replication && was.NameQuota == is.NameQuota && was.SpaceQuota == is.SpaceQuota &&
		slices.EqualFunc(d.xattrs(was, d.earlier), d.xattrs(is, d.later), func(a, b *hdfspb.XAttr) bool {
			return bytes.Equal(marshal(a), marshal(b))
		})
}

// sameBytes need look only at the last block, since any truncation replaces it.
func (d *differ) sameBytes(was, is *Inode) bool {
	if was.Length != is.Length || was.Blocks != is.Blocks {
		return false
	}
	return was.Blocks == 0 || d.lastExtent(was, d.earlier).Block.ID == d.lastExtent(is, d.later).Block.ID
}

// heldBySnapshots counts what has been removed from below p and is still in a snapshot.
func (v View) heldBySnapshots(p *path) (held Totals) {
	if p.inSnapshots || !p.isDir() {
		return held
	}
	if depth := p.snapshottableDepth(); depth >= 0 {
		return v.heldBelow(p.nodes[depth], p.last().Inode)
	}
	if p.last().below.snapshots == 0 {
		return held
	}
	for k := range kv.Prefix(v.rows, key(snapshottableRow)) {
		if root, found := v.byID(keyNumber(k, 0)); found && p.holds(root) {
			held = held.plus(v.heldBelow(root.last(), root.last().Inode), 1)
		}
	}
	return held
}

// heldBelow compares each snapshot of root with the next, from the present back.
func (v View) heldBelow(root node, dir *Inode) (held Totals) {
	d := differ{View: v, top: dir.ID, later: now, yield: func(found Difference) bool {
		if found.Kind == Removed {
			held = held.plus(found.was.Totals(), 1)
		}
		return true
	}}
	for k := range kv.Prefix(v.rows, key(epochRow, root.ID)) {
		d.earlier = ^keyNumber(k, 1)
		if was := v.inSnapshotOf(root, dir.ID, d.earlier); was != nil {
			d.compare("", was, dir)
			d.later, dir = d.earlier, was
		}
	}
	return held
}
