package namespace

// RootID is the inode number of "/", as in Apache.
const RootID = 16385

// NoQuota is the quota of a folder that has none.
const NoQuota = -1

// An Inode is a file or a folder.
type Inode struct {
	ID           uint64
	Dir          bool
	Mode         Mode
	Owner, Group string
	Mtime, Atime int64 // ms since 1970
	ACL          ACL   // the entries that Mode does not imply
	xattrs       int
	pins         pins // snapshots of this folder, or that saw the inode where it was before

	// Of a file.
	Replication int
	BlockSize   int64
	Length      int64 // of an unfinished last block, only as much as its writer has reported
	Blocks      int
	LastOffset  int64  // where the last block starts
	Writing     bool   // the last block is unfinished
	Lease       *Lease // nil if the file is closed

	// Of a folder. Its totals are in this row, which every change below reads
	// anyway on its way down.
	Children              int64
	below                 Totals
	NameQuota, SpaceQuota int64
	Snapshottable         bool
	Snapshots             int64

	born uint64 // the epoch of this version; stored in front of the row
}

// A Lease is the right to write a file.
type Lease struct {
	Holder  string // the client's name, or RecoveryHolder
	User    string
	Machine string
}

// RecoveryHolder holds the lease of a file that has been taken from its writer.
const RecoveryHolder = "HDFS_NameNode"

// Totals count a tree.
type Totals struct {
	Files, Dirs   int64
	Length        int64
	Space         int64 // with replicas, and an unfinished block at its full size
	snapshottable int64
	snapshots     int64
}

func (a Totals) plus(b Totals, sign int64) Totals {
	return Totals{
		a.Files + sign*b.Files, a.Dirs + sign*b.Dirs, a.Length + sign*b.Length, a.Space + sign*b.Space,
		a.snapshottable + sign*b.snapshottable, a.snapshots + sign*b.snapshots,
	}
}

// HasSnapshotDir reports whether a folder has a .snapshot. As in Apache, the root always does.
func (n *Inode) HasSnapshotDir() bool { return n.Snapshottable || n.ID == RootID }

// Totals counts the inode and all below it.
func (n *Inode) Totals() Totals {
	if n.Dir {
		self := Totals{Dirs: 1, snapshots: n.Snapshots}
		if n.Snapshottable {
			self.snapshottable = 1
		}
		return n.below.plus(self, 1)
	}
	reserved := n.Length
	if n.Writing {
		reserved = max(reserved, n.LastOffset+n.BlockSize)
	}
	return Totals{Files: 1, Length: n.Length, Space: reserved * int64(n.Replication)}
}

func (n *Inode) fields(c *codec) {
	c.flags(&n.Dir, &n.Writing, &n.Snapshottable)
	number(c, &n.ID)
	number(c, &n.Mode)
	c.text(&n.Owner, &n.Group)
	number(c, &n.Mtime, &n.Atime)
	number(c, &n.xattrs)
	for i := range sized(c, &n.ACL) {
		n.ACL[i].fields(c)
	}
	for i := range sized(c, &n.pins) {
		number(c, &n.pins[i].root, &n.pins[i].epoch)
	}
	if n.Dir {
		t := &n.below
		number(c, &n.Children, &t.Files, &t.Dirs, &t.Length, &t.Space, &t.snapshottable, &t.snapshots)
		number(c, &n.NameQuota, &n.SpaceQuota, &n.Snapshots)
		return
	}
	number(c, &n.Replication, &n.Blocks)
	number(c, &n.BlockSize, &n.Length, &n.LastOffset)
	if present(c, &n.Lease) {
		c.text(&n.Lease.Holder, &n.Lease.User, &n.Lease.Machine)
	}
}

// A link is where an inode is.
type link struct {
	parent uint64
	name   string
}

func (l *link) fields(c *codec) {
	number(c, &l.parent)
	c.text(&l.name)
}

func (l link) key() []byte { return nameKey(entryRow, l.parent, l.name) }
