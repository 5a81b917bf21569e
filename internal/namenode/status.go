package namenode

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// The calls of ClientProtocol about the cluster as a whole.

const (
	packetBytes     = 64 << 10
	fileBufferBytes = 4096

	corruptPerPage   = 100
	openFilesPerPage = 1000
)

func (n *NameNode) GetServerDefaults(context.Context, *hdfspb.GetServerDefaultsRequest) (*hdfspb.GetServerDefaultsResponse, error) {
	return &hdfspb.GetServerDefaultsResponse{ServerDefaults: &hdfspb.FsServerDefaults{
		BlockSize:        new(uint64(conf.BlockSize.Get(n.conf))),
		BytesPerChecksum: new(uint32(conf.BytesPerChecksum.Get(n.conf))),
		WritePacketSize:  new(uint32(packetBytes)),
		Replication:      new(uint32(conf.Replication.Get(n.conf))),
		FileBufferSize:   new(uint32(fileBufferBytes)),
		TrashInterval:    new(uint64(conf.TrashInterval.Get(n.conf) / time.Minute)),
		ChecksumType:     hdfspb.ChecksumType_CHECKSUM_CRC32C.Enum(),
		KeyProviderUri:   new(""),
		PolicyId:         hotPolicy.PolicyId,
	}}, nil
}

// Msync has nothing to wait for: every read sees every acknowledged change.
func (n *NameNode) Msync(context.Context, *hdfspb.MsyncRequest) (*hdfspb.MsyncResponse, error) {
	return &hdfspb.MsyncResponse{}, nil
}

func (n *NameNode) GetEnclosingRoot(context.Context, *hdfspb.GetEnclosingRootRequest) (*hdfspb.GetEnclosingRootResponse, error) {
	return &hdfspb.GetEnclosingRootResponse{EnclosingRootPath: new("/")}, nil
}

// readable counts a block's good replicas that are not lost.
func (n *NameNode) readable(b *namespace.Block) int {
	return len(blocks.NoWorseThan(n.roster.Copies(b, namespace.Good, time.Now()), blocks.Stale))
}

// health adds what lost disks mean to the counters, which know only the log.
func (n *NameNode) health(v namespace.View) (counters *namespace.Counters, missingOnlyReplica int64) {
	counters = v.Counters()
	n.lostDisks(func(worker, disk uint32) {
		for held := range v.HeldOn(worker, disk, 0) {
			b := v.Block(held.Block)
			listed := n.roster.Copies(b, namespace.Good, time.Now())
			first := slices.IndexFunc(listed, func(c blocks.Copy) bool { return c.Health == blocks.Dead })
			if first < 0 || listed[first].Number != worker {
				continue // counted with another disk
			}
			readable := n.readable(b)
			if readable < b.Want && len(listed) >= b.Want {
				counters.LowRedundancy++
			}
			if readable == 0 {
				if counters.Unreadable++; b.Want == 1 {
					missingOnlyReplica++
				}
			}
		}
	})
	return counters, missingOnlyReplica
}

func (n *NameNode) GetFsStats(ctx context.Context, _ *hdfspb.GetFsStatusRequest) (*hdfspb.GetFsStatsResponse, error) {
	var capacity, used, remaining uint64
	for _, w := range n.reported(hdfspb.DatanodeReportType_LIVE) {
		capacity, used, remaining = capacity+w.Info.GetCapacity(), used+w.Info.GetDfsUsed(), remaining+w.Info.GetRemaining()
	}
	return ask(ctx, n, func(v namespace.View) (*hdfspb.GetFsStatsResponse, error) {
		c, missingOnlyReplica := n.health(v)
		deleted := min(used, uint64(c.DeletedSpace)) // gives way, and so counts as free
		return &hdfspb.GetFsStatsResponse{
			Capacity: &capacity, Used: new(used - deleted), Remaining: new(remaining + deleted),
			UnderReplicated: new(uint64(c.LowRedundancy)), CorruptBlocks: new(uint64(c.Corrupt)), MissingBlocks: new(uint64(c.Unreadable)),
			MissingReplOneBlocks: new(uint64(missingOnlyReplica)), BlocksInFuture: new(uint64(0)), PendingDeletionBlocks: new(uint64(c.Tombstones)),
		}, nil
	})
}

func (n *NameNode) GetFsReplicatedBlockStats(ctx context.Context, _ *hdfspb.GetFsReplicatedBlockStatsRequest) (*hdfspb.GetFsReplicatedBlockStatsResponse, error) {
	s, err := n.GetFsStats(ctx, nil)
	if err != nil {
		return nil, err
	}
	return &hdfspb.GetFsReplicatedBlockStatsResponse{
		LowRedundancy: s.UnderReplicated, CorruptBlocks: s.CorruptBlocks, MissingBlocks: s.MissingBlocks,
		MissingReplOneBlocks: s.MissingReplOneBlocks, BlocksInFuture: s.BlocksInFuture, PendingDeletionBlocks: s.PendingDeletionBlocks,
	}, nil
}

// reported returns the workers of a kind. None is ever decommissioning or in maintenance.
func (n *NameNode) reported(kind hdfspb.DatanodeReportType) []*blocks.Worker {
	return slices.DeleteFunc(n.roster.All(), func(w *blocks.Worker) bool {
		is := hdfspb.DatanodeReportType_LIVE
		if n.roster.Health(w, time.Now()) == blocks.Dead {
			is = hdfspb.DatanodeReportType_DEAD
		}
		return kind != is && kind != hdfspb.DatanodeReportType_ALL
	})
}

// LiveWorkers returns the workers that are neither stale nor dead.
func (n *NameNode) LiveWorkers() (live []*hdfspb.DatanodeInfo) {
	for _, w := range n.roster.All() {
		if n.roster.Health(w, time.Now()) == blocks.Live {
			live = append(live, w.Info)
		}
	}
	return live
}

func (n *NameNode) GetDatanodeReport(ctx context.Context, r *hdfspb.GetDatanodeReportRequest) (*hdfspb.GetDatanodeReportResponse, error) {
	response := &hdfspb.GetDatanodeReportResponse{}
	for _, w := range n.reported(r.GetType()) {
		response.Di = append(response.Di, w.Info)
	}
	return response, n.checkSuperuser(ctx)
}

func (n *NameNode) GetDatanodeStorageReport(ctx context.Context, r *hdfspb.GetDatanodeStorageReportRequest) (*hdfspb.GetDatanodeStorageReportResponse, error) {
	response := &hdfspb.GetDatanodeStorageReportResponse{}
	for _, w := range n.reported(r.GetType()) {
		report := &hdfspb.DatanodeStorageReport{DatanodeInfo: w.Info}
		for _, d := range w.Report {
			report.StorageReports = append(report.StorageReports, &hdfspb.StorageReport{
				StorageUuid: &d.Id, Storage: &hdfspb.DatanodeStorage{StorageUuid: &d.Id}, Failed: &d.Failed, Capacity: new(uint64(d.CapacityBytes)),
				DfsUsed: new(uint64(d.UsedBytes)), BlockPoolUsed: new(uint64(d.UsedBytes)), Remaining: new(uint64(d.FreeBytes)),
			})
		}
		response.DatanodeStorageReports = append(response.DatanodeStorageReports, report)
	}
	return response, n.checkSuperuser(ctx)
}

// GetSlowDatanodeReport lists none, like Apache's without its peer statistics.
func (n *NameNode) GetSlowDatanodeReport(ctx context.Context, _ *hdfspb.GetSlowDatanodeReportRequest) (*hdfspb.GetSlowDatanodeReportResponse, error) {
	return &hdfspb.GetSlowDatanodeReportResponse{}, n.checkSuperuser(ctx)
}

// ListCorruptFileBlocks walks the tree, but only if some block is unreadable. Its cookie is the last path.
func (n *NameNode) ListCorruptFileBlocks(ctx context.Context, r *hdfspb.ListCorruptFileBlocksRequest) (*hdfspb.ListCorruptFileBlocksResponse, error) {
	page := &hdfspb.CorruptFileBlocks{Cookie: new(r.GetCookie())}
	err := n.view(ctx, func(v namespace.View) error {
		if err := v.CheckSuperuser(); err != nil {
			return err
		}
		if counters, _ := n.health(v); counters.Unreadable == 0 {
			return nil
		}
		return v.Files(r.GetPath(), r.GetCookie(), func(path string, file namespace.Entry) bool {
			for e := range v.Extents(file, 0) {
				if e.Block.File == 0 && n.readable(e.Block) == 0 {
					page.Files, page.Cookie = append(page.Files, path), &path
				}
			}
			return len(page.Files) < corruptPerPage
		})
	})
	return &hdfspb.ListCorruptFileBlocksResponse{Corrupt: page}, err
}

func (n *NameNode) ListOpenFiles(ctx context.Context, r *hdfspb.ListOpenFilesRequest) (*hdfspb.ListOpenFilesResponse, error) {
	response := &hdfspb.ListOpenFilesResponse{HasMore: new(false), Types: r.Types}
	under := strings.TrimSuffix(r.GetPath(), "/") + "/"
	return response, n.view(ctx, func(v namespace.View) error {
		if err := v.CheckSuperuser(); err != nil || len(r.Types) > 0 && !slices.Contains(r.Types, hdfspb.OpenFilesType_ALL_OPEN_FILES) {
			return err
		}
		for path, file := range v.OpenFiles(uint64(max(r.GetId(), 0))) {
			if *response.HasMore = len(response.Entries) == openFilesPerPage; *response.HasMore {
				break
			}
			if strings.HasPrefix(path+"/", under) {
				response.Entries = append(response.Entries, &hdfspb.OpenFilesBatchResponse{
					Id: new(int64(file.ID)), Path: &path, ClientName: &file.Lease.Holder, ClientMachine: &file.Lease.Machine,
				})
			}
		}
		return nil
	})
}
