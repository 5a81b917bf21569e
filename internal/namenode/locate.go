package namenode

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// aclBit in a mode tells older clients that there is an ACL.
const aclBit = 1 << 12

// fileStatus makes two allocations, not one for each field: a listing has a thousand of these.
func fileStatus(n *namespace.Inode, name string) *hdfspb.HdfsFileStatus {
	s := &struct {
		status                          hdfspb.HdfsFileStatus
		permission                      hdfspb.FsPermission
		kind                            hdfspb.HdfsFileStatus_FileType
		length, mtime, atime, blockSize uint64
		mode, replication, flags        uint32
		children                        int32
	}{
		length: uint64(n.Length), mtime: uint64(n.Mtime), atime: uint64(n.Atime), blockSize: uint64(n.BlockSize),
		replication: uint32(n.Replication), children: int32(n.Children),
	}
	s.kind, s.mode, s.flags = traits(n)
	s.permission.Perm = &s.mode
	s.status = hdfspb.HdfsFileStatus{
		FileType: &s.kind, Path: append([]byte{}, name...), Length: &s.length, Permission: &s.permission, Owner: &n.Owner, Group: &n.Group,
		ModificationTime: &s.mtime, AccessTime: &s.atime, BlockReplication: &s.replication, Blocksize: &s.blockSize,
		FileId: &n.ID, ChildrenNum: &s.children, Flags: &s.flags,
	}
	return &s.status
}

// traits returns the parts of a status that are not an inode's fields as they stand.
func traits(n *namespace.Inode) (kind hdfspb.HdfsFileStatus_FileType, mode, flags uint32) {
	kind, mode = hdfspb.HdfsFileStatus_IS_FILE, uint32(n.Mode)
	if n.Dir {
		kind = hdfspb.HdfsFileStatus_IS_DIR
	}
	if len(n.ACL) > 0 {
		flags, mode = uint32(hdfspb.HdfsFileStatus_HAS_ACL), mode|aclBit
	}
	if n.HasSnapshotDir() {
		flags |= uint32(hdfspb.HdfsFileStatus_SNAPSHOT_ENABLED)
	}
	return kind, mode, flags
}

// A locator tells one caller where blocks are.
type locator struct {
	*NameNode
	user   string
	reader *blocks.Worker // on the caller's host, or nil
	access []hdfspb.AccessMode
	now    time.Time
	terse  bool // leave out the workers' statistics, which are most of a location's bytes
	fresh  bool // the block has just been added
}

func (n *NameNode) locator(ctx context.Context, access []hdfspb.AccessMode) locator {
	call := ipc.CallFrom(ctx)
	return locator{n, call.User, n.roster.At(call.Remote.Addr()), access, time.Now(), slices.Equal(access, writeAccess), false}
}

// file locates the blocks that hold a range of a file.
func (l locator) file(v namespace.View, file namespace.Entry, offset, length int64) *hdfspb.LocatedBlocks {
	unfinished, size := file.Writing && !file.InSnapshot(), file.Length
	if unfinished {
		size = file.LastOffset // the client asks a worker for the rest
	}
	located := &hdfspb.LocatedBlocks{
		FileLength:          new(uint64(size)),
		UnderConstruction:   new(file.Lease != nil && !file.InSnapshot()),
		IsLastBlockComplete: new(!unfinished && file.Blocks > 0),
	}
	for e := range v.Extents(file, offset) {
		if offset < e.Offset+e.Length && e.Length > 0 || unfinished && offset <= e.Offset {
			located.Blocks = append(located.Blocks, l.toRead(e))
			if e.Offset == file.LastOffset {
				located.LastBlock = located.Blocks[len(located.Blocks)-1]
			}
		}
		if e.Offset+e.Length-offset >= length {
			break
		}
	}
	if located.LastBlock == nil && file.Blocks > 0 {
		located.LastBlock = l.toRead(v.LastExtent(file))
	}
	return located
}

// toRead offers corrupt replicas only if there are no others: most of their bytes are right.
func (l locator) toRead(e *namespace.Extent) *hdfspb.LocatedBlock {
	copies := blocks.NoWorseThan(l.roster.Copies(e.Block, namespace.Good, l.now), blocks.Stale)
	corrupt := len(copies) == 0
	if corrupt {
		copies = blocks.NoWorseThan(l.roster.Copies(e.Block, namespace.Corrupt, l.now), blocks.Stale)
	}
	blocks.SortForReader(copies, l.reader, cachedOn(e.Block), rand.IntN)
	located := l.block(e, copies)
	*located.Corrupt = corrupt && len(copies) > 0
	return located
}

// cachedOn returns the number of the worker that is likeliest to have a block
// in memory, or 0. A small block, or one that was given more replicas because
// many will read it, is better read from all.
func cachedOn(b *namespace.Block) uint32 {
	const minBytes, maxReplicas = 16 << 20, 3
	if b.Length < minBytes || len(b.Replicas) == 0 || len(b.Replicas) > maxReplicas {
		return 0
	}
	return b.Replicas[workerpb.Cached(b.ID, len(b.Replicas))].Worker
}

func (l locator) block(e *namespace.Extent, copies []blocks.Copy) *hdfspb.LocatedBlock {
	located := &hdfspb.LocatedBlock{
		B:            &hdfspb.ExtendedBlock{PoolId: &l.poolID, BlockId: &e.Block.ID, GenerationStamp: &e.Block.Stamp, NumBytes: new(uint64(e.Length))},
		Offset:       new(uint64(e.Offset)),
		Corrupt:      new(false),
		BlockToken:   l.token(e.Block, copies),
		Locs:         make([]*hdfspb.DatanodeInfo, len(copies)),
		IsCached:     make([]bool, len(copies)),
		StorageTypes: make([]hdfspb.StorageType, len(copies)),
		StorageIDs:   make([]string, len(copies)),
	}
	for i, c := range copies {
		located.Locs[i], located.StorageTypes[i], located.StorageIDs[i] = c.Info, hdfspb.StorageType_DISK, c.DiskID(c.Disk)
		if l.terse {
			located.Locs[i] = &hdfspb.DatanodeInfo{Id: c.Id, Location: &c.Rack}
		}
	}
	return located
}
