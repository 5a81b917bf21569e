package namenode

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// The calls of ClientProtocol that read the namespace.

const eventsPerPage = 1000

func (n *NameNode) GetFileInfo(ctx context.Context, r *hdfspb.GetFileInfoRequest) (*hdfspb.GetFileInfoResponse, error) {
	e, err := ask(ctx, n, func(v namespace.View) (namespace.Entry, error) { return v.Stat(r.GetSrc()) })
	if e.Inode == nil {
		return &hdfspb.GetFileInfoResponse{}, err
	}
	return &hdfspb.GetFileInfoResponse{Fs: fileStatus(e.Inode, "")}, err
}

// GetFileLinkInfo is GetFileInfo, since there are no symbolic links.
func (n *NameNode) GetFileLinkInfo(ctx context.Context, r *hdfspb.GetFileLinkInfoRequest) (*hdfspb.GetFileLinkInfoResponse, error) {
	info, err := n.GetFileInfo(ctx, &hdfspb.GetFileInfoRequest{Src: r.Src})
	return &hdfspb.GetFileLinkInfoResponse{Fs: info.Fs}, err
}

func (n *NameNode) GetLocatedFileInfo(ctx context.Context, r *hdfspb.GetLocatedFileInfoRequest) (*hdfspb.GetLocatedFileInfoResponse, error) {
	return n.locatedInfo(ctx, r, false)
}

// open serves [hdfspb.OpenMethod].
func (n *NameNode) open(ctx context.Context, r *hdfspb.GetLocatedFileInfoRequest) (*hdfspb.GetLocatedFileInfoResponse, error) {
	r.NeedBlockToken = new(true)
	response, err := n.locatedInfo(ctx, r, true)
	if located := response.GetFs().GetLocations(); located.GetIsLastBlockComplete() {
		located.LastBlock = nil // it is in the list
	}
	return response, err
}

func (n *NameNode) locatedInfo(ctx context.Context, r *hdfspb.GetLocatedFileInfoRequest, terse bool) (*hdfspb.GetLocatedFileInfoResponse, error) {
	status, err := ask(ctx, n, func(v namespace.View) (*hdfspb.HdfsFileStatus, error) {
		e, err := v.Stat(r.GetSrc())
		if e.Inode == nil {
			return nil, err
		}
		access := noAccess
		if r.GetNeedBlockToken() && !e.Dir {
			if !v.MayRead(e) {
				return nil, v.CheckAccess(r.GetSrc(), namespace.Read)
			}
			access = readAccess
			n.noteRead(e)
		}
		locator := n.locator(ctx, access)
		locator.terse = terse
		return locator.status(v, e), nil
	})
	return &hdfspb.GetLocatedFileInfoResponse{Fs: status}, err
}

func (l locator) status(v namespace.View, e namespace.Entry) *hdfspb.HdfsFileStatus {
	status := fileStatus(e.Inode, e.Name)
	if !e.Dir {
		status.Locations = l.file(v, e, 0, math.MaxInt64)
	}
	return status
}

func (n *NameNode) GetBlockLocations(ctx context.Context, r *hdfspb.GetBlockLocationsRequest) (*hdfspb.GetBlockLocationsResponse, error) {
	offset, length := int64(r.GetOffset()), int64(r.GetLength())
	if offset < 0 || length < 0 {
		return nil, ipc.Errorf(ipc.IllegalArgumentException, "Negative offset or length is not supported. File: %s", r.GetSrc())
	}
	located, err := ask(ctx, n, func(v namespace.View) (*hdfspb.LocatedBlocks, error) {
		file, err := v.File(r.GetSrc(), namespace.Read)
		if err != nil {
			return nil, err
		}
		n.noteRead(file)
		return n.locator(ctx, readAccess).file(v, file, offset, length), nil
	})
	return &hdfspb.GetBlockLocationsResponse{Locations: located}, err
}

// noteRead has a file's access time renewed in the background, so that no read waits for the log.
func (n *NameNode) noteRead(file namespace.Entry) {
	if step := conf.AccessTimeStep.Get(n.conf); step > 0 && !file.InSnapshot() && time.Since(time.UnixMilli(file.Atime)) > step {
		n.toMarkRead.add(file.ID)
	}
}

func (n *NameNode) markRead() error {
	for files := range slices.Chunk(n.toMarkRead.take(), 64) {
		if n.safe.check() != nil {
			break
		}
		if _, err := n.do(&pb.Command{Change: &pb.Command_MarkRead{MarkRead: &pb.MarkRead{Files: files}}}); err != nil {
			return err
		}
	}
	return nil
}

func (n *NameNode) file(ctx context.Context, path string) (namespace.Entry, error) {
	return ask(ctx, n, func(v namespace.View) (namespace.Entry, error) { return v.File(path, 0) })
}

func (n *NameNode) existing(ctx context.Context, path string) (namespace.Entry, error) {
	return ask(ctx, n, func(v namespace.View) (namespace.Entry, error) { return v.Existing(path) })
}

func (n *NameNode) IsFileClosed(ctx context.Context, r *hdfspb.IsFileClosedRequest) (*hdfspb.IsFileClosedResponse, error) {
	file, err := n.file(ctx, r.GetSrc())
	if err != nil {
		return nil, err
	}
	return &hdfspb.IsFileClosedResponse{Result: new(file.Lease == nil || file.InSnapshot())}, nil
}

func (n *NameNode) GetPreferredBlockSize(ctx context.Context, r *hdfspb.GetPreferredBlockSizeRequest) (*hdfspb.GetPreferredBlockSizeResponse, error) {
	file, err := n.file(ctx, r.GetFilename())
	if err != nil {
		return nil, err
	}
	return &hdfspb.GetPreferredBlockSizeResponse{Bsize: new(uint64(file.BlockSize))}, nil
}

func (n *NameNode) summarize(ctx context.Context, path string, snapshots bool) (*hdfspb.ContentSummary, error) {
	return ask(ctx, n, func(v namespace.View) (*hdfspb.ContentSummary, error) {
		top, held, err := v.Summarized(path, snapshots)
		if err != nil {
			return nil, err
		}
		live, names, space, policy := top.Totals(), top.NameQuota, top.SpaceQuota, ""
		if !top.Dir {
			names, space, policy = namespace.NoQuota, namespace.NoQuota, "Replicated"
		}
		number := func(n int64) *uint64 { return new(uint64(n)) }
		return &hdfspb.ContentSummary{
			Length: number(live.Length + held.Length), SnapshotLength: number(held.Length),
			FileCount: number(live.Files + held.Files), SnapshotFileCount: number(held.Files),
			DirectoryCount: number(live.Dirs + held.Dirs), SnapshotDirectoryCount: number(held.Dirs),
			SpaceConsumed: number(live.Space + held.Space), SnapshotSpaceConsumed: number(held.Space),
			Quota: number(names), SpaceQuota: number(space), ErasureCodingPolicy: &policy,
		}, nil
	})
}

func (n *NameNode) GetContentSummary(ctx context.Context, r *hdfspb.GetContentSummaryRequest) (*hdfspb.GetContentSummaryResponse, error) {
	summary, err := n.summarize(ctx, r.GetPath(), true)
	return &hdfspb.GetContentSummaryResponse{Summary: summary}, err
}

// GetQuotaUsage leaves out what only snapshots hold, as quotas do.
func (n *NameNode) GetQuotaUsage(ctx context.Context, r *hdfspb.GetQuotaUsageRequest) (*hdfspb.GetQuotaUsageResponse, error) {
	s, err := n.summarize(ctx, r.GetPath(), false)
	if err != nil {
		return nil, err
	}
	return &hdfspb.GetQuotaUsageResponse{Usage: &hdfspb.QuotaUsage{
		FileAndDirectoryCount: new(s.GetFileCount() + s.GetDirectoryCount()), Quota: s.Quota, SpaceConsumed: s.SpaceConsumed, SpaceQuota: s.SpaceQuota,
	}}, nil
}

func (n *NameNode) CheckAccess(ctx context.Context, r *hdfspb.CheckAccessRequest) (*hdfspb.CheckAccessResponse, error) {
	return &hdfspb.CheckAccessResponse{}, n.view(ctx, func(v namespace.View) error { return v.CheckAccess(r.GetPath(), namespace.Access(r.GetMode())) })
}

func (n *NameNode) GetAclStatus(ctx context.Context, r *hdfspb.GetAclStatusRequest) (*hdfspb.GetAclStatusResponse, error) {
	e, err := n.existing(ctx, r.GetSrc())
	if err != nil {
		return nil, err
	}
	return &hdfspb.GetAclStatusResponse{Result: &hdfspb.AclStatus{
		Owner: &e.Owner, Group: &e.Group, Sticky: new(e.Mode&namespace.Sticky != 0), Entries: e.ACL.Proto(), Permission: e.Mode.Proto(),
	}}, nil
}

func (n *NameNode) GetXAttrs(ctx context.Context, r *hdfspb.GetXAttrsRequest) (*hdfspb.GetXAttrsResponse, error) {
	xattrs, err := ask(ctx, n, func(v namespace.View) ([]*hdfspb.XAttr, error) { return v.XAttrs(r.GetSrc(), r.XAttrs) })
	return &hdfspb.GetXAttrsResponse{XAttrs: xattrs}, err
}

func (n *NameNode) ListXAttrs(ctx context.Context, r *hdfspb.ListXAttrsRequest) (*hdfspb.ListXAttrsResponse, error) {
	all, err := n.GetXAttrs(ctx, &hdfspb.GetXAttrsRequest{Src: r.Src})
	return &hdfspb.ListXAttrsResponse{XAttrs: all.XAttrs}, err
}

func (n *NameNode) GetCurrentEditLogTxid(ctx context.Context, _ *hdfspb.GetCurrentEditLogTxidRequest) (*hdfspb.GetCurrentEditLogTxidResponse, error) {
	last, err := ask(ctx, n, func(v namespace.View) (int64, error) { return v.Counters().LastTransaction, v.CheckSuperuser() })
	return &hdfspb.GetCurrentEditLogTxidResponse{Txid: &last}, err
}

func (n *NameNode) GetEditsFromTxid(ctx context.Context, r *hdfspb.GetEditsFromTxidRequest) (*hdfspb.GetEditsFromTxidResponse, error) {
	events := &hdfspb.EventsList{FirstTxid: new(int64(-1)), LastTxid: new(int64(-1))}
	err := n.view(ctx, func(v namespace.View) error {
		events.SyncTxid = &v.Counters().LastTransaction
		if events.Batch = v.Events(r.GetTxid(), eventsPerPage); len(events.Batch) > 0 {
			events.FirstTxid, events.LastTxid = events.Batch[0].Txid, events.Batch[len(events.Batch)-1].Txid
		}
		return v.CheckSuperuser()
	})
	return &hdfspb.GetEditsFromTxidResponse{EventsList: events}, err
}
