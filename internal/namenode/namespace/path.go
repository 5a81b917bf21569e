package namespace

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// Apache's limits on a new path.
const (
	maxNameBytes = 255
	maxPathChars = 8000
	maxPathDepth = 1000
)

const (
	snapshotDir = ".snapshot"
	reservedDir = ".reserved"
)

// A node is an inode on a path.
type node struct {
	*Inode
	link
	seenBy pins // its own pins and its ancestors'
}

// A path is resolved as far as it exists.
type path struct {
	names []string
	nodes []node // the root, and then one for each name that exists
	epoch uint64 // of the snapshot that it leads into, or now

	inSnapshots bool // it goes through the .snapshot of a folder that has one
}

func (p *path) String() string { return p.prefix(len(p.names)) }

// prefix spells the path of nodes[depth].
func (p *path) prefix(depth int) string { return "/" + strings.Join(p.names[:depth], "/") }

func (p *path) exists() bool       { return len(p.nodes) > len(p.names) }
func (p *path) parentExists() bool { return len(p.nodes) >= len(p.names) }
func (p *path) isRoot() bool       { return len(p.names) == 0 }
func (p *path) isDir() bool        { return p.exists() && p.last().Dir }

// last returns the deepest node that exists.
func (p *path) last() node { return p.nodes[len(p.nodes)-1] }

// listsSnapshots reports whether p is the .snapshot of a folder.
func (p *path) listsSnapshots() bool {
	return !p.isRoot() && p.names[len(p.names)-1] == snapshotDir && !p.exists()
}

func (p *path) push(n *Inode, l link) {
	var inherited pins
	if len(p.nodes) > 0 {
		inherited = p.last().seenBy
	}
	p.nodes = append(p.nodes, node{n, l, inherited.with(n.pins)})
}

// own gives p a copy of its last folder, which may then be changed. The others are shared.
func (p *path) own() {
	last := &p.nodes[len(p.nodes)-1]
	last.Inode = unshared(last.Inode)
}

// unshared returns n, or a copy if it is a folder, since only those are shared.
func unshared(n *Inode) *Inode {
	if n != nil && n.Dir {
		return new(*n)
	}
	return n
}

// A liveEntry is the value of an entry row. Those of folders are kept decoded.
type liveEntry Inode

func (e *liveEntry) Encode() []byte { return encodeVersion(e.born, (*Inode)(e)) }

func decodeEntry(value []byte) (_ kv.Decoded, keep bool) {
	entry := parseVersion(value)
	// A row that was got, and not scanned, never changes.
	n := new(Inode).read(entry.born, unsafe.String(unsafe.SliceData(entry.body), len(entry.body)))
	return (*liveEntry)(n), n.Dir
}

// sharedInode returns the inode of an entry's key, or nil. If that is a folder it must not be changed.
func (v View) sharedInode(k []byte, epoch uint64) *Inode {
	if live, found := v.rows.Load(k, decodeEntry).(*liveEntry); found && live.born <= epoch {
		return (*Inode)(live)
	}
	if old, found := v.former(k, epoch); found {
		return inodeOf(old)
	}
	return nil
}

func (v View) inode(l link, epoch uint64) *Inode { return unshared(v.sharedInode(l.key(), epoch)) }

func inodeOf(entry version) *Inode { return new(Inode).read(entry.born, string(entry.body)) }

func (n *Inode) read(born uint64, body string) *Inode {
	n.born = born
	n.fields(&codec{reading: true, in: body}) // which decode would have to allocate
	return n
}

// An intent says what a path is resolved for.
type intent int

const (
	toRead intent = iota
	toChange
	toCreate
)

// resolve follows a path as far as it exists, and checks that the user may get there.
func (v View) resolve(text string, why intent) (*path, error) {
	if !strings.HasPrefix(text, "/") {
		return nil, ipc.Errorf(hdfspb.InvalidPathException, "Invalid path name %s: it does not start with /", text)
	}
	if why == toCreate {
		if err := checkNewPath(text); err != nil {
			return nil, err
		}
	}
	names, err := v.splitPath(text)
	if err != nil {
		return nil, err
	}
	if isRaw(text) && why != toRead {
		if err := v.CheckSuperuser(); err != nil {
			return nil, err
		}
	}
	p := v.walk(names)
	for depth, n := range p.nodes[:min(len(p.nodes), len(p.names))] {
		if !n.Dir {
			class := ipc.AccessControlException
			if why == toCreate {
				class = hdfspb.ParentNotDirectoryException
			}
			return nil, ipc.Errorf(class, "%s (is not a directory)", p.prefix(depth))
		}
		if err := v.checkAt(p, depth, Execute); err != nil {
			return nil, err
		}
	}
	if p.inSnapshots && why != toRead {
		return nil, ipc.Errorf(hdfspb.SnapshotAccessControlException, "Modification on a read-only snapshot is disallowed")
	}
	return p, nil
}

// splitPath also translates /.reserved/raw/PATH and /.reserved/.inodes/ID/PATH.
func (v View) splitPath(text string) (names []string, err error) {
	names = slices.DeleteFunc(strings.Split(text, "/"), func(name string) bool { return name == "" })
	switch {
	case len(names) < 2 || names[0] != reservedDir:
	case names[1] == "raw":
		return names[2:], nil
	case names[1] == ".inodes" && len(names) > 2:
		id, _ := strconv.ParseUint(names[2], 10, 64) // no inode is 0
		start, found := v.namesOf(id, RootID, now)
		if !found {
			return nil, ipc.Errorf(hdfspb.FileNotFoundException, "File for given inode path does not exist: %s", text)
		}
		return append(start, names[3:]...), nil
	}
	return names, nil
}

// isRaw reports whether a path is given under /.reserved/raw.
func isRaw(text string) bool { return strings.HasPrefix(text+"/", "/"+reservedDir+"/raw/") }

func (p *path) isReservedDir() bool { return len(p.names) == 1 && p.names[0] == reservedDir }

func refuseReservedDir(text string) error {
	if text != "/"+reservedDir {
		return nil
	}
	return ipc.Errorf(hdfspb.InvalidPathException, "Invalid path name %s: it is reserved", text)
}

// walk looks names up, without regard to permissions.
func (v View) walk(names []string) *path {
	p, k := &path{names: names, nodes: make([]node, 0, min(len(names), maxPathDepth)+1), epoch: now}, key(entryRow)
	step := func(l link) bool {
		k = appendNameKey(k[:0], entryRow, l.parent, l.name)
		n := v.sharedInode(k, p.epoch)
		if n != nil {
			p.push(n, l)
		}
		return n != nil
	}
	step(link{})
	for !p.exists() && p.last().Dir {
		depth, dir := len(p.nodes)-1, p.last()
		if p.names[depth] == snapshotDir && dir.HasSnapshotDir() && !p.inSnapshots {
			if p.inSnapshots = true; !v.enterSnapshot(p) {
				break
			}
			continue
		}
		if !step(link{dir.ID, p.names[depth]}) {
			break
		}
	}
	p.own()
	return p
}

// enterSnapshot follows ".snapshot/NAME", which it treats as one name.
func (v View) enterSnapshot(p *path) bool {
	depth, root := len(p.nodes)-1, p.last()
	if depth+1 == len(p.names) {
		return false
	}
	name := p.names[depth+1]
	p.names = slices.Concat(p.names[:depth], []string{snapshotDir + "/" + name}, p.names[depth+2:])
	s, found := v.snapshot(root.ID, name)
	if found {
		p.epoch = s.epoch
		p.push(v.snapshotRoot(root, s), link{root.ID, name})
	}
	return found
}

// namesOf returns the path from top down to an inode, if it was below top at the epoch.
func (v View) namesOf(id, top, epoch uint64) (names []string, found bool) {
	for id != top {
		entry, found := v.get(key(parentRow, id), epoch)
		if !found {
			return nil, false
		}
		l := decode[link](entry.body)
		id, names = l.parent, append(names, l.name)
	}
	slices.Reverse(names)
	return names, true
}

// byID resolves an inode that is in the tree, without regard to permissions.
func (v View) byID(id uint64) (*path, bool) {
	names, found := v.namesOf(id, RootID, now)
	if !found {
		return nil, false
	}
	return v.walk(names), true
}

// existing resolves a path that must exist.
func (v View) existing(text string, why intent) (*path, error) {
	p, err := v.resolve(text, why)
	if err == nil {
		err = p.mustExist()
	}
	return p, err
}

func (p *path) mustExist() error {
	if p.exists() {
		return nil
	}
	return ipc.Errorf(hdfspb.FileNotFoundException, "File/Directory %s does not exist.", p)
}

// file resolves a path that must be a file on which the user has some access.
func (v View) file(text string, why intent, access Access) (*path, error) {
	p, err := v.resolve(text, why)
	if err == nil {
		err = v.check(p, access)
	}
	if err == nil {
		err = p.mustBeFile()
	}
	return p, err
}

func (p *path) mustBeFile() error {
	switch {
	case !p.exists():
		return ipc.Errorf(hdfspb.FileNotFoundException, "File does not exist: %s", p)
	case p.last().Dir:
		return ipc.Errorf(hdfspb.FileNotFoundException, "Path is not a file: %s", p)
	}
	return nil
}

func (p *path) mustBeDir() error {
	switch {
	case !p.exists():
		return ipc.Errorf(hdfspb.FileNotFoundException, "Directory does not exist: %s", p)
	case !p.last().Dir:
		return ipc.Errorf(hdfspb.PathIsNotDirectoryException, "`%s': Is not a directory", p)
	}
	return nil
}

func checkNewPath(text string) error {
	if utf8.RuneCountInString(text) > maxPathChars || strings.Count(strings.TrimSuffix(text, "/"), "/") > maxPathDepth {
		return ipc.Errorf(ipc.IOException, "Pathname too long.  Limit %d characters, %d levels.", maxPathChars, maxPathDepth)
	}
	valid := utf8.ValidString(text) && !strings.Contains(text, "//")
	for name := range strings.SplitSeq(text, "/") {
		valid = valid && validName(name)
	}
	if !valid {
		return ipc.Errorf(hdfspb.InvalidPathException, "Invalid path name Invalid file name: %s", text)
	}
	return nil
}

func validName(name string) bool {
	return name != "." && name != ".." && !strings.ContainsAny(name, ":/")
}

// checkNextName checks the first missing name of p.
func (p *path) checkNextName() error { return p.checkNewName(len(p.nodes)-1, p.names[len(p.nodes)-1]) }

// checkNewName checks a name that is to be made in the folder at p.nodes[depth].
func (p *path) checkNewName(depth int, name string) error {
	switch {
	case name == snapshotDir, name == reservedDir && depth == 0:
		return ipc.Errorf(hdfspb.HadoopIllegalArgumentException, "%q is a reserved name.", name)
	case len(name) > maxNameBytes:
		return ipc.Errorf(hdfspb.PathComponentTooLongException,
			"The maximum path component name limit of %s in directory %s is exceeded: limit=%d length=%d",
			name, p.prefix(depth), maxNameBytes, len(name))
	}
	return nil
}
