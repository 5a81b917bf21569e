package namespace

import (
	"fmt"

	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// A View is the namespace at one moment, as one user may see it.
type View struct {
	rows kv.Reader
	user *pb.User
}

// NewView reads rows as user.
func NewView(rows kv.Reader, user *pb.User) View { return View{rows, user} }

// Counters are the numbers that nearly every command changes.
type Counters struct {
	version             uint64
	lastInode           uint64
	lastBlock           uint64
	epoch               uint64
	generation          uint64 // of remembered results
	generationStartedMs int64

	LastTransaction int64
	DeletedSpace    int64 // of trees that can be restored
	Blocks          int64
	LowRedundancy   int64 // blocks with fewer good replicas than they should have
	Corrupt         int64 // blocks with a corrupt replica
	Unreadable      int64 // blocks with no good replica
	Tombstones      int64
}

func (n *Counters) fields(c *codec) {
	if number(c, &n.version); n.version > FormatVersion {
		return
	}
	number(c, &n.lastInode, &n.lastBlock, &n.epoch, &n.generation)
	number(c, &n.generationStartedMs, &n.LastTransaction, &n.DeletedSpace)
	number(c, &n.Blocks, &n.LowRedundancy, &n.Corrupt, &n.Unreadable, &n.Tombstones)
}

// Counters returns the totals. Before the first command they are zero.
func (v View) Counters() *Counters {
	value, found := v.rows.Get(key(countersRow))
	if !found {
		return &Counters{}
	}
	return decode[Counters](value)
}

// Cluster returns the cluster's identity, or nil before the first command.
func (v View) Cluster() (*pb.Cluster, error) {
	if version := v.Counters().version; version > FormatVersion {
		return nil, errNewer(version)
	}
	value, found := v.rows.Get(key(clusterRow))
	if !found {
		return nil, nil
	}
	return unmarshal[pb.Cluster](value), nil
}

func errNewer(version uint64) error {
	return fmt.Errorf("the namespace has format %d and this Howdah reads %d; run a newer Howdah", version, FormatVersion)
}

// A Result is what a command that succeeded has to say. Most fill in little of it.
type Result struct {
	OK     bool
	Path   string
	Inode  *Inode
	Extent *Extent
	Count  int64

	// Never repeated to a retry.
	Cursor     []byte   // where the next step of a sweep starts; nil at the end
	Repair     []uint64 // blocks that now lack replicas, or have too many
	Finished   uint64   // the block that the workers in the command's Replicas now hold
	Tombstoned bool     // workers have replicas to delete
}

func (r *Result) fields(c *codec) {
	c.flags(&r.OK)
	c.text(&r.Path)
	number(c, &r.Count)
	if present(c, &r.Inode) {
		r.Inode.fields(c)
	}
	if present(c, &r.Extent) {
		number(c, &r.Extent.Offset, &r.Extent.Length)
		if !present(c, &r.Extent.Block) {
			panic(errShortRow)
		}
		number(c, &r.Extent.Block.ID)
		r.Extent.Block.fields(c)
	}
}

// A txn is one command being applied.
type txn struct {
	View
	*Counters
	tx      kv.Tx
	command *pb.Command
	time    int64
	calls   usedCalls // of the command's client
	result  Result
	events  []*hdfspb.Event
	scratch []byte // for a key
}

// Machine applies encoded [pb.Command]s. Each gives a *[Result] or an error.
type Machine struct{}

// Apply implements the consensus package's Machine.
func (Machine) Apply(tx kv.Tx, encoded []byte) any {
	command := unmarshal[pb.Command](encoded)
	v := View{tx, command.User}
	t := &txn{View: v, Counters: v.Counters(), tx: tx, command: command, time: command.TimeMs}
	if version := max(uint64(command.Version), t.version); version > FormatVersion {
		panic(kv.Fault{Err: errNewer(version)}) // skipping the command would lose it
	}
	if first, found := t.rememberedResult(); found {
		return first
	}
	if err := t.apply(); err != nil {
		return err
	}
	t.remember()
	t.logEvents()
	tx.Set(key(countersRow), encode(t.Counters))
	return &t.result
}

func (t *txn) apply() error {
	switch c := t.command.Change.(type) {
	case *pb.Command_Create:
		return t.create(c.Create)
	case *pb.Command_AddBlock:
		return t.addBlock(c.AddBlock)
	case *pb.Command_Complete:
		return t.complete(c.Complete)
	case *pb.Command_Mkdirs:
		return t.mkdirs(c.Mkdirs)
	case *pb.Command_Rename:
		return t.rename(c.Rename)
	case *pb.Command_Delete:
		return t.delete(c.Delete)
	case *pb.Command_Rename2:
		return t.rename2(c.Rename2)
	case *pb.Command_MoveAll:
		return t.moveAll(c.MoveAll)
	case *pb.Command_Append:
		return t.append(c.Append)
	case *pb.Command_AbandonBlock:
		return t.abandonBlock(c.AbandonBlock)
	case *pb.Command_Fsync:
		return t.fsync(c.Fsync)
	case *pb.Command_IssueStamp:
		return t.issueStamp(c.IssueStamp)
	case *pb.Command_UpdatePipeline:
		return t.updatePipeline(c.UpdatePipeline)
	case *pb.Command_Concat:
		return t.concat(c.Concat)
	case *pb.Command_Truncate:
		return t.truncate(c.Truncate)
	case *pb.Command_SetPermission:
		return t.setPermission(c.SetPermission)
	case *pb.Command_SetOwner:
		return t.setOwner(c.SetOwner)
	case *pb.Command_SetTimes:
		return t.setTimes(c.SetTimes)
	case *pb.Command_SetReplication:
		return t.setReplication(c.SetReplication)
	case *pb.Command_SetQuota:
		return t.setQuota(c.SetQuota)
	case *pb.Command_ModifyAcl:
		return t.changeACL(c.ModifyAcl.GetSrc(), c.ModifyAcl.AclSpec, ACL.merge)
	case *pb.Command_RemoveAclEntries:
		return t.changeACL(c.RemoveAclEntries.GetSrc(), c.RemoveAclEntries.AclSpec, ACL.without)
	case *pb.Command_RemoveDefaultAcl:
		return t.changeACL(c.RemoveDefaultAcl.GetSrc(), nil, ACL.withoutDefaults)
	case *pb.Command_RemoveAcl:
		return t.setACL(c.RemoveAcl.GetSrc(), nil)
	case *pb.Command_SetAcl:
		return t.setACL(c.SetAcl.GetSrc(), c.SetAcl.AclSpec)
	case *pb.Command_SetXattr:
		return t.setXAttr(c.SetXattr)
	case *pb.Command_RemoveXattr:
		return t.removeXAttr(c.RemoveXattr)
	case *pb.Command_AllowSnapshot:
		return t.setSnapshottable(c.AllowSnapshot.GetSnapshotRoot(), true)
	case *pb.Command_DisallowSnapshot:
		return t.setSnapshottable(c.DisallowSnapshot.GetSnapshotRoot(), false)
	case *pb.Command_CreateSnapshot:
		return t.createSnapshot(c.CreateSnapshot)
	case *pb.Command_RenameSnapshot:
		return t.renameSnapshot(c.RenameSnapshot)
	case *pb.Command_DeleteSnapshot:
		return t.deleteSnapshot(c.DeleteSnapshot)
	case *pb.Command_Restore:
		return t.restore(c.Restore)
	case *pb.Command_Purge:
		return t.purge(c.Purge)
	case *pb.Command_ReplaceFiles:
		return t.replaceFiles(c.ReplaceFiles)
	case *pb.Command_Format:
		t.format(c.Format)
	case *pb.Command_Reincarnate:
		t.reincarnate(c.Reincarnate)
	case *pb.Command_AdoptBlock:
		t.adoptBlock(c.AdoptBlock)
	case *pb.Command_SafeMode:
		return t.setSafeMode(c.SafeMode)
	case *pb.Command_SetBlockKeys:
		return t.setBlockKeys(c.SetBlockKeys)
	case *pb.Command_Register:
		t.register(c.Register)
	case *pb.Command_BeginRecovery:
		t.beginRecovery(c.BeginRecovery)
	case *pb.Command_FinishRecovery:
		t.finishRecovery(c.FinishRecovery)
	case *pb.Command_ReserveBlock:
		t.reserveBlock()
	case *pb.Command_ChangeReplicas:
		t.changeReplicas(c.ChangeReplicas)
	case *pb.Command_ForgetTombstones:
		t.forgetTombstones(c.ForgetTombstones)
	case *pb.Command_MarkRead:
		t.markRead(c.MarkRead)
	case *pb.Command_Sweep:
		t.sweep(c.Sweep)
	default:
		return fmt.Errorf("unknown command %T", c)
	}
	return nil
}

// A block id is an incarnation above a counter, and stays positive in Java.
const blockCounterBits = 47

// format makes the root, once.
func (t *txn) format(cluster *pb.Cluster) {
	if t.version != 0 {
		return
	}
	*t.Counters = Counters{version: FormatVersion, lastInode: RootID, lastBlock: uint64(uint16(cluster.Incarnation)) << blockCounterBits, epoch: 1}
	t.tx.Set(key(clusterRow), marshal(cluster))
	root := &Inode{ID: RootID, Dir: true, Mode: 0o755, Owner: t.user.Name, Group: cluster.Supergroup, Mtime: t.time}
	root.NameQuota, root.SpaceQuota = maxRootNames, NoQuota
	t.save(node{Inode: root})
}
