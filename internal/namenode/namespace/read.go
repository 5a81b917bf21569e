package namespace

import (
	"iter"
	"slices"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
)

// An Entry is an inode as a path led to it: live, or in a snapshot.
type Entry struct {
	*Inode
	Name  string // in its folder, if it comes from listing one
	Epoch uint64
}

// InSnapshot reports whether e is in a snapshot, where nothing is being written.
func (e Entry) InSnapshot() bool { return e.Epoch != now }

func (p *path) entry() Entry { return Entry{Inode: p.last().Inode, Epoch: p.epoch} }

func (v View) childRows(dir uint64, after string, epoch uint64) iter.Seq2[[]byte, version] {
	return v.scan(kv.After(nameKey(entryRow, dir, after)), key(entryRow, dir+1), epoch)
}

// children yields the inodes of a folder that come after a name.
func (v View) children(dir uint64, after string, epoch uint64) iter.Seq2[string, *Inode] {
	return func(yield func(string, *Inode) bool) {
		for k, entry := range v.childRows(dir, after, epoch) {
			if !yield(keyName(k), inodeOf(entry)) {
				return
			}
		}
	}
}

// Stat returns what is at a path. If there is nothing, its Inode is nil.
func (v View) Stat(text string) (Entry, error) {
	p, err := v.resolve(text, toRead)
	switch {
	case v.user.Super && ipc.Is(err, ipc.AccessControlException): // a file is in the way
		return Entry{}, nil
	case err != nil:
		return Entry{}, err
	case p.exists():
		return p.entry(), nil
	case p.isReservedDir():
		return Entry{Inode: &Inode{Dir: true, Mode: Sticky | 0o770}, Epoch: now}, nil
	case p.listsSnapshots() && p.inSnapshots && p.epoch == now && p.parentExists():
		return Entry{Inode: &Inode{Dir: true}, Epoch: now}, nil
	}
	return Entry{}, nil
}

// Existing is Stat for a path that must exist.
func (v View) Existing(text string) (Entry, error) {
	e, err := v.Stat(text)
	if err == nil && e.Inode == nil {
		_, err = v.existing(text, toRead)
	}
	return e, err
}

// File returns a file on which the user has some access.
func (v View) File(text string, access Access) (Entry, error) {
	p, err := v.file(text, toRead, 0)
	if err != nil {
		return Entry{}, err
	}
	return p.entry(), v.check(p, access)
}

// MayRead reports whether the user may read e's bytes.
func (v View) MayRead(e Entry) bool { return v.may(e.Inode, Read) }

// Extents yields a file's extents from the one that holds offset.
func (v View) Extents(e Entry, offset int64) iter.Seq[*Extent] {
	return v.extents(e.Inode, offset, e.Epoch)
}

// LastExtent returns nil for a file without blocks.
func (v View) LastExtent(e Entry) *Extent { return v.lastExtent(e.Inode, e.Epoch) }

// List yields a folder's entries that come after a name, or a file alone, and
// says how many there are in all. It returns nil if there is nothing at the path.
func (v View) List(text, after string) (iter.Seq[Entry], int64, error) {
	entries, total, err := v.Skim(text, after)
	if entries == nil {
		return nil, total, err
	}
	return func(yield func(Entry) bool) {
		for e := range entries {
			if e.Inode = new(*e.Inode); !yield(e) {
				return
			}
		}
	}, total, err
}

// Skim is List for a caller that keeps no entry's Inode, which the next one overwrites.
func (v View) Skim(text, after string) (entries iter.Seq[Entry], total int64, err error) {
	p, err := v.resolve(text, toRead)
	switch {
	case err != nil:
		return nil, 0, err
	case p.isReservedDir():
		return v.reservedEntries(after), 2, nil
	case p.listsSnapshots():
		p.names = p.names[:len(p.names)-1]
		if err := p.mustBeSnapshottable(); err != nil {
			return nil, 0, err
		}
		return v.snapshots(p.last(), after), p.last().Snapshots, nil
	case !p.exists():
		return nil, 0, nil
	case !p.isDir():
		return func(yield func(Entry) bool) { yield(p.entry()) }, 1, nil
	}
	return func(yield func(Entry) bool) {
		if p.last().Children == 0 {
			return
		}
		var child Inode
		for k, entry := range v.childRows(p.last().ID, after, p.epoch) {
			if child = (Inode{}); !yield(Entry{child.read(entry.born, string(entry.body)), keyName(k), p.epoch}) {
				return
			}
		}
	}, p.last().Children, v.check(p, Read|Execute)
}

// reservedEntries are what /.reserved shows: the two other ways to spell a path.
func (v View) reservedEntries(after string) iter.Seq[Entry] {
	cluster, _ := v.Cluster() // the NameNode read it when it started
	dir := &Inode{Dir: true, Mode: 0o770, Group: cluster.GetSupergroup()}
	return slices.Values(slices.DeleteFunc([]Entry{{dir, ".inodes", now}, {dir, "raw", now}}, func(e Entry) bool { return e.Name <= after }))
}

// Summarized returns an inode whose totals the user may know: it must be able to
// list every folder below. For a superuser that takes constant time. With
// snapshots it also counts what only they still hold, which takes a diff of each.
func (v View) Summarized(text string, snapshots bool) (top *Inode, held Totals, err error) {
	p, err := v.existing(text, toRead)
	if err == nil {
		top = p.last().Inode
		err = v.checkTree(p.String(), top, p.epoch, Read|Execute)
	}
	if err == nil && snapshots {
		held = v.heldBySnapshots(p)
	}
	return top, held, err
}

// Files yields the path of each file at or below a path that comes after
// another such path, in the order of listings. It is for superusers.
func (v View) Files(text, after string, yield func(string, Entry) bool) error {
	p, err := v.existing(text, toRead)
	if err != nil {
		return err
	}
	resume, _ := v.splitPath(after)
	v.walkFiles(p.String(), p.entry(), resume[min(len(resume), len(p.names)):], after != "", yield)
	return nil
}

func (v View) walkFiles(name string, e Entry, resume []string, resuming bool, yield func(string, Entry) bool) bool {
	if !e.Dir {
		return resuming || yield(name, e)
	}
	after := ""
	if len(resume) > 0 {
		after = resume[0]
		if child := v.inode(link{e.ID, after}, e.Epoch); child != nil && !v.walkFiles(join(name, after), Entry{child, after, e.Epoch}, resume[1:], true, yield) {
			return false
		}
	}
	for childName, child := range v.children(e.ID, after, e.Epoch) {
		if !v.walkFiles(join(name, childName), Entry{child, childName, e.Epoch}, nil, false, yield) {
			return false
		}
	}
	return true
}
