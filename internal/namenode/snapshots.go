package namenode

import (
	"context"
	"path"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// The calls of ClientProtocol about snapshots.

func (n *NameNode) AllowSnapshot(ctx context.Context, r *hdfspb.AllowSnapshotRequest) (*hdfspb.AllowSnapshotResponse, error) {
	_, err := n.change(ctx, &pb.Command{Change: &pb.Command_AllowSnapshot{AllowSnapshot: r}})
	return &hdfspb.AllowSnapshotResponse{}, err
}

func (n *NameNode) DisallowSnapshot(ctx context.Context, r *hdfspb.DisallowSnapshotRequest) (*hdfspb.DisallowSnapshotResponse, error) {
	_, err := n.change(ctx, &pb.Command{Change: &pb.Command_DisallowSnapshot{DisallowSnapshot: r}})
	return &hdfspb.DisallowSnapshotResponse{}, err
}

func (n *NameNode) RenameSnapshot(ctx context.Context, r *hdfspb.RenameSnapshotRequest) (*hdfspb.RenameSnapshotResponse, error) {
	_, err := n.changeOnce(ctx, &pb.Command{Change: &pb.Command_RenameSnapshot{RenameSnapshot: r}})
	return &hdfspb.RenameSnapshotResponse{}, err
}

func (n *NameNode) CreateSnapshot(ctx context.Context, r *hdfspb.CreateSnapshotRequest) (*hdfspb.CreateSnapshotResponse, error) {
	result, err := n.changeOnce(ctx, &pb.Command{Change: &pb.Command_CreateSnapshot{CreateSnapshot: r}})
	if err != nil {
		return nil, err
	}
	return &hdfspb.CreateSnapshotResponse{SnapshotPath: &result.Path}, nil
}

func (n *NameNode) DeleteSnapshot(ctx context.Context, r *hdfspb.DeleteSnapshotRequest) (*hdfspb.DeleteSnapshotResponse, error) {
	_, err := n.changeOnce(ctx, &pb.Command{Change: &pb.Command_DeleteSnapshot{DeleteSnapshot: r}})
	n.sweepDue.raise()
	return &hdfspb.DeleteSnapshotResponse{}, err
}

func (n *NameNode) GetSnapshottableDirListing(ctx context.Context, _ *hdfspb.GetSnapshottableDirListingRequest) (*hdfspb.GetSnapshottableDirListingResponse, error) {
	dirs, err := ask(ctx, n, func(v namespace.View) ([]namespace.Entry, error) { return v.SnapshottableDirs(), nil })
	if len(dirs) == 0 {
		return &hdfspb.GetSnapshottableDirListingResponse{}, err
	}
	listing := &hdfspb.SnapshottableDirectoryListing{}
	for _, dir := range dirs {
		parent, name := path.Split(dir.Name)
		listing.SnapshottableDirListing = append(listing.SnapshottableDirListing, &hdfspb.SnapshottableDirectoryStatus{
			DirStatus: fileStatus(dir.Inode, name), ParentFullpath: []byte(path.Clean(parent)),
			SnapshotQuota: new(uint32(namespace.MaxSnapshots)), SnapshotNumber: new(uint32(dir.Snapshots)),
		})
	}
	return &hdfspb.GetSnapshottableDirListingResponse{SnapshottableDirList: listing}, err
}

func (n *NameNode) GetSnapshotListing(ctx context.Context, r *hdfspb.GetSnapshotListingRequest) (*hdfspb.GetSnapshotListingResponse, error) {
	snapshots, err := ask(ctx, n, func(v namespace.View) ([]namespace.Entry, error) { return v.Snapshots(r.GetSnapshotRoot()) })
	listing := &hdfspb.SnapshotListing{}
	for _, s := range snapshots {
		listing.SnapshotListing = append(listing.SnapshotListing, &hdfspb.SnapshotStatus{
			DirStatus: fileStatus(s.Inode, s.Name), ParentFullpath: []byte(r.GetSnapshotRoot()), SnapshotID: new(uint32(s.Epoch - 1)), IsDeleted: new(false),
		})
	}
	return &hdfspb.GetSnapshotListingResponse{SnapshotList: listing}, err
}

func (n *NameNode) diff(ctx context.Context, root, from, to string) (differences []namespace.Difference, forward bool, err error) {
	err = n.view(ctx, func(v namespace.View) error {
		differences, forward, err = v.Diff(root, from, to)
		return err
	})
	return differences, forward, err
}

func (n *NameNode) GetSnapshotDiffReport(ctx context.Context, r *hdfspb.GetSnapshotDiffReportRequest) (*hdfspb.GetSnapshotDiffReportResponse, error) {
	differences, forward, err := n.diff(ctx, r.GetSnapshotRoot(), r.GetFromSnapshot(), r.GetToSnapshot())
	report := &hdfspb.SnapshotDiffReport{SnapshotRoot: r.SnapshotRoot, FromSnapshot: r.FromSnapshot, ToSnapshot: r.ToSnapshot}
	for _, d := range differences {
		if !forward {
			d = d.Reversed()
		}
		entry := &hdfspb.SnapshotDiffReportEntry{Fullpath: append([]byte{}, d.Path...), ModificationLabel: new(string(d.Kind))}
		if d.Kind == namespace.Renamed {
			entry.TargetPath = []byte(d.Target)
		}
		report.DiffReportEntries = append(report.DiffReportEntries, entry)
	}
	return &hdfspb.GetSnapshotDiffReportResponse{DiffReport: report}, err
}

// GetSnapshotDiffReportListing answers in one page.
func (n *NameNode) GetSnapshotDiffReportListing(ctx context.Context, r *hdfspb.GetSnapshotDiffReportListingRequest) (*hdfspb.GetSnapshotDiffReportListingResponse, error) {
	differences, forward, err := n.diff(ctx, r.GetSnapshotRoot(), r.GetFromSnapshot(), r.GetToSnapshot())
	page := &hdfspb.SnapshotDiffReportListing{IsFromEarlier: &forward, Cursor: &hdfspb.SnapshotDiffReportCursor{StartPath: []byte{}, Index: new(int32(-1))}}
	for _, d := range differences {
		entry := &hdfspb.SnapshotDiffReportListingEntry{Fullpath: append([]byte{}, d.Path...), FileId: &d.ID, DirId: &d.Dir, IsReference: new(false)}
		switch d.Kind {
		case namespace.Modified: // here a "reference" is a folder
			entry.DirId, *entry.IsReference = &d.ID, d.Dir != 0
			page.ModifiedEntries = append(page.ModifiedEntries, entry)
		case namespace.Created:
			page.CreatedEntries = append(page.CreatedEntries, entry)
		case namespace.Renamed:
			entry.TargetPath, *entry.IsReference = []byte(d.Target), true
			fallthrough
		default:
			page.DeletedEntries = append(page.DeletedEntries, entry)
		}
	}
	return &hdfspb.GetSnapshotDiffReportListingResponse{DiffReport: page}, err
}
