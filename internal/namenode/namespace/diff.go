package namespace

import (
	"bytes"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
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
	p, err := v.resolve(text, toRead)
	if err == nil {
		err = p.mustBeDir()
	}
	if err != nil {
		return nil, false, err
	}
	from, fromEpoch, err := v.sideOfDiff(p, first)
	if err != nil {
		return nil, false, err
	}
	to, toEpoch, err := v.sideOfDiff(p, second)
	if err != nil {
		return nil, false, err
	}
	if forward = fromEpoch <= toEpoch; !forward {
		from, to, fromEpoch, toEpoch = to, from, toEpoch, fromEpoch
	}
	d := differ{View: v, top: p.last().ID, earlier: fromEpoch, later: toEpoch, renamed: map[uint64]bool{}}
	if d.compare("", from, to); len(d.found) > maxDifferences {
		return nil, false, ipc.Errorf(ipc.IOException, "%s has over %d differences; compare its subdirectories one by one", p, maxDifferences)
	}
	return slices.DeleteFunc(d.found, func(f Difference) bool { return f.Kind == Created && d.renamed[f.ID] }), forward, nil
}

// sideOfDiff returns the folder at p as a snapshot has it, if the user may read all of it.
func (v View) sideOfDiff(p *path, name string) (*Inode, uint64, error) {
	depth := slices.IndexFunc(p.nodes, func(dir node) bool { return dir.Snapshottable })
	if depth < 0 || p.inSnapshots {
		return nil, 0, errSnapshot("Directory is neither snapshottable nor under a snap root: %s", p)
	}
	dir, epoch := p.last().Inode, uint64(now)
	if name != "" {
		root := p.nodes[depth]
		s, found := v.snapshot(root.ID, name)
		if !found {
			return nil, 0, errSnapshot("Cannot find the snapshot of directory %s with name %s", p.prefix(depth), name)
		}
		names, found := v.namesOf(dir.ID, root.ID, s.epoch)
		if !found {
			return nil, 0, ipc.Errorf(hdfspb.FileNotFoundException, "%s is not in the snapshot %s", p, name)
		}
		dir, epoch = v.descend(v.inode(root.link, s.epoch), names, s.epoch), s.epoch
	}
	return dir, epoch, v.checkTree(p.String(), dir, epoch, Read)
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
	found          []Difference
	renamed        map[uint64]bool
}

// compare compares two versions of one inode.
func (d *differ) compare(name string, was, is *Inode) {
	if was.born == is.born || len(d.found) > maxDifferences {
		return
	}
	if !was.Dir {
		if !d.sameAttributes(was, is) || !d.sameBytes(was, is) {
			d.found = append(d.found, Difference{Kind: Modified, Path: name, ID: was.ID})
		}
		return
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
	var deeper []func()
	for childName, child := range d.children(was.ID, "", d.earlier) {
		counterpart := d.inode(link{is.ID, childName}, d.later)
		if counterpart == nil || counterpart.ID != child.ID {
			move := Difference{Kind: Removed, Path: within(childName), ID: child.ID, Dir: was.ID}
			counterpart = nil
			if names, found := d.namesOf(child.ID, d.top, d.later); found && len(names) > 0 {
				move.Kind, move.Target, d.renamed[child.ID] = Renamed, strings.Join(names, "/"), true
				counterpart = d.descend(&Inode{ID: d.top}, names, d.later)
			}
			moves = append(moves, move)
		}
		if counterpart != nil && counterpart.born != child.born {
			deeper = append(deeper, func() { d.compare(within(childName), child, counterpart) })
		}
	}
	if len(moves) > 0 || !d.sameAttributes(was, is) {
		d.found = append(append(d.found, Difference{Kind: Modified, Path: name, ID: was.ID, Dir: was.ID}), moves...)
	}
	for _, compare := range deeper {
		compare()
	}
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
