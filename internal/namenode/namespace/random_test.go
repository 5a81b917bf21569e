package namespace

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// A chaos changes a small tree at random, under two snapshottable folders and beside them.
type chaos struct {
	*world
	random    *rand.Rand
	snapshots map[[2]string]string // what each held when it was taken
	succeeded map[string]int
}

var snapshotRoots = []string{"/s", "/t"}

func (c *chaos) path() string {
	path := []string{"/s", "/t", "/u"}[c.random.IntN(3)]
	for range 1 + c.random.IntN(3) {
		path += "/" + []string{"a", "é", "a\x00"}[c.random.IntN(3)]
	}
	return path
}

func (c *chaos) truncate(path string) (*Result, error) {
	truncate := &pb.Truncate{Request: &hdfspb.TruncateRequest{Src: &path, NewLength: new(uint64(c.random.IntN(5) * 50)), ClientName: new("client")}}
	command := &pb.Command{Change: &pb.Command_Truncate{Truncate: truncate}}
	result, err := c.run(command)
	if cut, needed := errors.AsType[*CutError](err); needed {
		clone := c.must(c.run(&pb.Command{Change: &pb.Command_ReserveBlock{}})).Extent.Block
		truncate.Source, truncate.SourceStamp, truncate.Clone = cut.Extent.Block.ID, cut.Extent.Block.Stamp, clone.ID
		if c.random.IntN(5) > 0 { // else the master crashed in between
			return c.must(c.run(command)), nil
		}
	}
	return result, err
}

func (c *chaos) recover(path string) (*Result, error) {
	file, err := c.view().ToRecover(path)
	if err != nil || file.Lease == nil {
		return nil, errors.New("not open")
	}
	e := c.must(c.run(&pb.Command{Change: &pb.Command_BeginRecovery{BeginRecovery: &pb.BeginRecovery{File: file.ID, Holder: "client"}}})).Extent
	if e == nil {
		return nil, nil
	}
	finish := &pb.FinishRecovery{File: file.ID, Stamp: e.Block.Issued, Length: e.Length + c.random.Int64N(2)}
	return c.run(&pb.Command{Change: &pb.Command_FinishRecovery{FinishRecovery: finish}})
}

func (c *chaos) operations() map[string]func(path string) (*Result, error) {
	size := func() int64 { return c.random.Int64N(3 * testBlockBytes) }
	xattr := func() *hdfspb.XAttr {
		return &hdfspb.XAttr{Namespace: hdfspb.XAttr_USER.Enum(), Name: new(fmt.Sprint(c.random.IntN(2))), Value: fmt.Append(nil, c.time)}
	}
	snapshot := func() [2]string { return [2]string{snapshotRoots[c.random.IntN(2)], fmt.Sprint(c.random.IntN(3))} }
	return map[string]func(string) (*Result, error){
		"mkdir":    func(p string) (*Result, error) { return c.mkdir(p, 0o755) },
		"create":   func(p string) (*Result, error) { return c.write(createCommand(p), size(), true) },
		"open":     func(p string) (*Result, error) { return c.write(createCommand(p), size(), false) },
		"delete":   c.delete,
		"truncate": c.truncate,
		"recover":  c.recover,
		"rename":   func(p string) (*Result, error) { return c.run(renameCommand(p, c.path())) },
		"restore":  func(p string) (*Result, error) { return c.restore(p, c.path()) },
		"append": func(p string) (*Result, error) {
			return c.write(&pb.Command{Change: &pb.Command_Append{Append: &hdfspb.AppendRequest{Src: &p, ClientName: new("client")}}}, size(), true)
		},
		"replace": func(p string) (*Result, error) {
			return c.run(&pb.Command{Change: &pb.Command_Rename2{Rename2: &hdfspb.Rename2Request{Src: &p, Dst: new(c.path()), OverwriteDest: new(true)}}})
		},
		"concat": func(p string) (*Result, error) {
			_, _ = c.write(createCommand(p+"2"), size(), true) // concat says if it failed
			return c.run(&pb.Command{Change: &pb.Command_Concat{Concat: &hdfspb.ConcatRequest{Trg: &p, Srcs: []string{p + "2"}}}})
		},
		"chmod": func(p string) (*Result, error) {
			return c.run(&pb.Command{Change: &pb.Command_SetPermission{SetPermission: &hdfspb.SetPermissionRequest{Src: &p, Permission: Mode(c.random.IntN(0o777)).Proto()}}})
		},
		"setrep": func(p string) (*Result, error) {
			return c.run(&pb.Command{Change: &pb.Command_SetReplication{SetReplication: &hdfspb.SetReplicationRequest{Src: &p, Replication: new(1 + c.random.Uint32N(4))}}})
		},
		"setfattr": func(p string) (*Result, error) {
			return c.run(&pb.Command{Change: &pb.Command_SetXattr{SetXattr: &hdfspb.SetXAttrRequest{Src: &p, XAttr: xattr(), Flag: new(uint32(3))}}})
		},
		"rmfattr": func(p string) (*Result, error) {
			return c.run(&pb.Command{Change: &pb.Command_RemoveXattr{RemoveXattr: &hdfspb.RemoveXAttrRequest{Src: &p, XAttr: xattr()}}})
		},
		"snapshot": func(string) (*Result, error) {
			s := snapshot()
			if _, taken := c.snapshots[s]; taken {
				delete(c.snapshots, s)
				return c.deleteSnapshot(s[0], s[1])
			}
			c.snapshots[s] = c.dump(s[0])
			return c.snapshot(s[0], s[1])
		},
		"sweep": func(string) (*Result, error) {
			if c.random.IntN(4) == 0 {
				c.sweep()
			}
			return nil, nil
		},
	}
}

// checkBlocks recounts every block's references from the rows that make them.
func (c *chaos) checkBlocks() {
	references := map[uint64]int{}
	for _, value := range kv.Prefix(c.rows, key(extentRow)) {
		references[decode[extentValue](parseVersion(value).body).block]++
	}
	for _, value := range kv.Prefix(c.rows, []byte{historyRow, extentRow}) {
		_, old := parseHistory(value)
		references[decode[extentValue](old.body).block]++
	}
	var blocks int64
	for k, value := range kv.Prefix(c.rows, key(blockRow)) {
		if b, id := decode[Block](value), keyNumber(k, 0); b.references != references[id] && b.File != RootID {
			c.Fatalf("block %d counts %d references and has %d", id, b.references, references[id])
		}
		blocks++
	}
	if counted := c.view().Counters().Blocks; blocks != counted {
		c.Fatalf("%d blocks are counted as %d", blocks, counted)
	}
}

// checkDiff wants differences whenever the contents differ.
func (c *chaos) checkDiff(s [2]string, then string) {
	differences, _, err := c.view().Diff(s[0], s[1], "")
	if current := c.dump(s[0]); err != nil || current != then && len(differences) == 0 {
		c.Fatalf("the diff of %v is empty (%v) between\n%s and\n%s", s, err, then, current)
	}
}

// Snapshots never change, totals and references always add up, and when all is
// deleted no row is left behind.
func TestRandomChanges(t *testing.T) {
	succeeded := map[string]int{}
	for seed := range uint64(8) {
		c := &chaos{newWorld(t), rand.New(rand.NewPCG(seed, 0)), map[[2]string]string{}, succeeded}
		for _, root := range snapshotRoots {
			c.must(c.mkdir(root, 0o755))
			c.must(c.allowSnapshots(root))
		}
		operations := c.operations()
		names := slices.Sorted(maps.Keys(operations))
		for step := range 1000 {
			name := names[c.random.IntN(len(names))]
			if _, err := operations[name](c.path()); err == nil {
				succeeded[name]++
			}
			if step%25 != 0 {
				continue
			}
			c.dump("/")
			c.checkBlocks()
			for s, then := range c.snapshots {
				if got := c.dump(s[0] + "/.snapshot/" + s[1]); got != then {
					t.Fatalf("seed %d, step %d: snapshot %v was\n%s and is\n%s", seed, step, s, then, got)
				}
				c.checkDiff(s, then)
			}
		}
		for s := range c.snapshots {
			c.must(c.deleteSnapshot(s[0], s[1]))
		}
		for _, dir := range []string{"/s", "/t", "/u"} {
			c.must(c.delete(dir))
		}
		c.sweep()
		c.checkEmpty()
		for _, name := range names {
			if seed == 7 && succeeded[name] < 5 {
				t.Errorf("%s succeeded only %d times", name, succeeded[name])
			}
		}
	}
}

func (w *world) checkEmpty() {
	w.Helper()
	for k := range w.rows.Scan([]byte{0}, []byte{0xff}) {
		if !strings.Contains("cmnz", string(k[:1])) && string(k) != string(link{}.key()) {
			w.Fatalf("the row %q is left", k)
		}
	}
	if n := w.view().Counters(); n.Blocks|n.DeletedSpace|n.LowRedundancy|n.Corrupt|n.Unreadable != 0 {
		w.Fatalf("the counters are left at %+v", n)
	}
}

// No text can make resolving a path panic, and what was made is found by the same text.
func FuzzPath(f *testing.F) {
	for _, seed := range []string{"/a/b", "/s/.snapshot/x/y", "/.reserved/.inodes/16385/s", "/.reserved/raw/", "a:b", "/s/.snapshot"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		w := newWorld(t)
		w.must(w.mkdir("/s/y", 0o755))
		w.must(w.allowSnapshots("/s"))
		w.must(w.snapshot("/s", "x"))
		_, _, _ = w.view().List(path, "")
		_, err := w.mkdir(path, 0o755)
		if e, _ := w.view().Stat(path); err == nil && e.Inode == nil {
			t.Errorf("%q was made and is not found", path)
		}
	})
}

// A damaged row is a fault of the store, never a crash or a huge allocation.
func FuzzRows(f *testing.F) {
	f.Add(encode(&Inode{Owner: "alice", ACL: ACL{{Name: "bob"}}, Lease: &Lease{}}))
	f.Add([]byte("0\x00001000")) // a result whose extent has no block
	f.Fuzz(func(_ *testing.T, value []byte) {
		var err error
		for _, r := range []row{&Inode{}, &Block{}, &Result{}, &deletion{}} {
			func() {
				defer kv.Catch(&err)
				r.fields(&codec{reading: true, in: string(value)})
			}()
		}
	})
}
