package namespace

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// Access is a set of the three permission bits.
type Access uint8

// The permission bits.
const (
	Execute Access = 1 << iota
	Write
	Read
	all = Read | Write | Execute
)

func (a Access) String() string {
	return [...]string{"NONE", "EXECUTE", "WRITE", "WRITE_EXECUTE", "READ", "READ_EXECUTE", "READ_WRITE", "ALL"}[a&all]
}

func (a Access) grants(wanted Access) bool { return a&wanted == wanted }

// Mode is the permissions of owner, group and others, and the sticky bit. Under
// an ACL, the group's bits are the mask.
type Mode uint16

// Sticky lets only its owner, or the folder's, remove a folder's child.
const Sticky Mode = 0o1000

func modeOf(p *hdfspb.FsPermission) Mode { return Mode(p.GetPerm()) & (Sticky | 0o777) }

func (m Mode) owner() Access { return Access(m>>6) & all }
func (m Mode) group() Access { return Access(m>>3) & all }
func (m Mode) other() Access { return Access(m) & all }

func (m Mode) with(owner, group, other Access) Mode {
	return m&Sticky | Mode(owner)<<6 | Mode(group)<<3 | Mode(other)
}

// describe spells an inode as Apache's denials do: "/a":alice:staff:drwxr-xr-t.
func describe(name string, n *Inode) string {
	mode := []byte(fs.FileMode(n.Mode & 0o777).String())
	if n.Dir {
		mode[0] = 'd'
	}
	if n.Mode&Sticky != 0 {
		mode[9] = "Tt"[n.Mode&1]
	}
	return strings.Join([]string{`"` + name + `"`, n.Owner, n.Group, string(mode)}, ":")
}

func (v View) inGroup(group string) bool { return slices.Contains(v.user.Groups, group) }

// may applies POSIX's rules: the first class that the user is in decides.
func (v View) may(n *Inode, wanted Access) bool {
	switch {
	case v.user.Super:
		return true
	case v.user.Name == n.Owner:
		return n.Mode.owner().grants(wanted)
	}
	entries, mask := n.ACL.scope(accessScope), n.Mode.group()
	if len(entries) == 0 {
		entries = ACL{{Type: groupEntry, Access: mask}}
	}
	inAGroup := false
	for _, e := range entries {
		switch {
		case e.Type == userEntry && e.Name == v.user.Name:
			return (e.Access & mask).grants(wanted)
		case e.Type == groupEntry && (e.Name == "" && v.inGroup(n.Group) || e.Name != "" && v.inGroup(e.Name)):
			if (e.Access & mask).grants(wanted) {
				return true
			}
			inAGroup = true
		}
	}
	return !inAGroup && n.Mode.other().grants(wanted)
}

func (v View) denied(name string, n *Inode, wanted Access) error {
	return ipc.Errorf(ipc.AccessControlException, "Permission denied: user=%s, access=%v, inode=%s", v.user.Name, wanted, describe(name, n))
}

func (v View) checkAt(p *path, depth int, wanted Access) error {
	if depth < 0 || depth >= len(p.nodes) || v.may(p.nodes[depth].Inode, wanted) {
		return nil
	}
	return v.denied(p.prefix(depth), p.nodes[depth].Inode, wanted)
}

// check checks access to p, if it exists.
func (v View) check(p *path, wanted Access) error { return v.checkAt(p, len(p.names), wanted) }

// checkCreate checks that the user may write in p's deepest existing ancestor.
func (v View) checkCreate(p *path) error {
	return v.checkAt(p, min(len(p.nodes), len(p.names))-1, Write)
}

// checkRemove checks that the user may take p out of its parent.
func (v View) checkRemove(p *path) error {
	parent := len(p.names) - 1
	if p.exists() && !p.isRoot() {
		if err := v.checkSticky(p.prefix(parent), p.nodes[parent].Inode, p.last().name, p.last().Inode); err != nil {
			return err
		}
	}
	return v.checkAt(p, parent, Write)
}

func (v View) checkSticky(dirName string, dir *Inode, name string, child *Inode) error {
	if dir.Mode&Sticky == 0 || v.user.Super || v.user.Name == dir.Owner || v.user.Name == child.Owner {
		return nil
	}
	return ipc.Errorf(ipc.AccessControlException, "Permission denied by sticky bit: user=%s, path=%s, parent=%s",
		v.user.Name, describe(join(dirName, name), child), describe(dirName, dir))
}

func join(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

func (v View) checkOwner(p *path) error {
	if v.user.Super || v.user.Name == p.last().Owner {
		return nil
	}
	return ipc.Errorf(ipc.AccessControlException, "Permission denied. user=%s is not the owner of inode=%s", v.user.Name, p)
}

// owned resolves, for a change, a path that the user must own.
func (v View) owned(text string) (*path, error) {
	p, err := v.existing(text, toChange)
	if err == nil {
		err = v.checkOwner(p)
	}
	return p, err
}

// CheckSuperuser refuses all but superusers.
func (v View) CheckSuperuser() error {
	if v.user.Super {
		return nil
	}
	return ipc.Errorf(ipc.AccessControlException, "Access denied for user %s. Superuser privilege is required", v.user.Name)
}

// CheckAccess reports whether the user has some access to a path.
func (v View) CheckAccess(text string, wanted Access) error {
	p, err := v.existing(text, toRead)
	if err != nil {
		return err
	}
	return v.check(p, wanted)
}

// CheckRemoveTree checks that the user may empty every folder below a path. It
// takes as long as the tree is large, so it runs on a View before the command
// is logged, and the command carries its verdict.
func (v View) CheckRemoveTree(text string) error {
	p, err := v.resolve(text, toChange)
	if err != nil || !p.exists() {
		return nil // the command itself will say what is wrong
	}
	return v.checkTree(p.String(), p.last().Inode, now, all)
}

// checkTree checks access to every folder of a tree. To remove a tree, it is
// the access to folders that are not empty, and the sticky bit, that count.
func (v View) checkTree(name string, dir *Inode, epoch uint64, wanted Access) error {
	removing := wanted == all
	if v.user.Super || !dir.Dir || removing && dir.Children == 0 {
		return nil
	}
	if !v.may(dir, wanted) {
		return v.denied(name, dir, wanted)
	}
	sticky := removing && dir.Mode&Sticky != 0
	if dir.below.Dirs == 0 && !sticky {
		return nil
	}
	for childName, child := range v.children(dir.ID, "", epoch) {
		if sticky {
			if err := v.checkSticky(name, dir, childName, child); err != nil {
				return err
			}
		}
		if child.Dir {
			if err := v.checkTree(join(name, childName), child, epoch, wanted); err != nil {
				return err
			}
		}
	}
	return nil
}
