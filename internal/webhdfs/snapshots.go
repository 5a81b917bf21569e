package webhdfs

import (
	"path"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

func (r *request) allowSnapshot() (any, error) { return nil, r.client.AllowSnapshots(r.ctx, r.path) }

func (r *request) disallowSnapshot() (any, error) {
	return nil, r.client.DisallowSnapshots(r.ctx, r.path)
}

func (r *request) createSnapshot() (any, error) {
	snapshot, err := r.client.CreateSnapshot(r.ctx, r.path, r.Get("snapshotname"))
	return object{"Path": snapshot}, err
}

func (r *request) renameSnapshot() (any, error) {
	return nil, r.client.RenameSnapshot(r.ctx, r.path, r.Get("oldsnapshotname"), r.Get("snapshotname"))
}

func (r *request) deleteSnapshot() (any, error) {
	return nil, r.client.DeleteSnapshot(r.ctx, r.path, r.Get("snapshotname"))
}

func (r *request) snapshots() (any, error) {
	response, err := r.nameNode.GetSnapshotListing(r.ctx, &hdfspb.GetSnapshotListingRequest{SnapshotRoot: &r.path})
	return object{"SnapshotList": each(response.GetSnapshotList().GetSnapshotListing(), func(s *hdfspb.SnapshotStatus) object {
		return object{
			"snapshotID": s.GetSnapshotID(), "deletionStatus": "ACTIVE", "dirStatus": newFileStatus(s.DirStatus),
			"fullPath": path.Join("/", string(s.ParentFullpath), ".snapshot", string(s.DirStatus.Path)),
		}
	})}, err
}

func (r *request) snapshottableDirectories() (any, error) {
	response, err := r.nameNode.GetSnapshottableDirListing(r.ctx, &hdfspb.GetSnapshottableDirListingRequest{})
	directories := response.GetSnapshottableDirList().GetSnapshottableDirListing()
	return object{"SnapshottableDirectoryList": each(directories, func(d *hdfspb.SnapshottableDirectoryStatus) object {
		return object{
			"snapshotNumber": d.GetSnapshotNumber(), "snapshotQuota": d.GetSnapshotQuota(),
			"parentFullPath": string(d.ParentFullpath), "dirStatus": newFileStatus(d.DirStatus),
		}
	})}, err
}

var changeNames = map[string]string{"+": "CREATE", "-": "DELETE", "M": "MODIFY", "R": "RENAME"}

// withPaths adds a change's path, and its new one if it was renamed.
func withPaths(change object, source, target []byte) object {
	if change["sourcePath"] = string(source); target != nil {
		change["targetPath"] = string(target)
	}
	return change
}

func (r *request) snapshotDiff() (any, error) {
	response, err := r.nameNode.GetSnapshotDiffReport(r.ctx, &hdfspb.GetSnapshotDiffReportRequest{
		SnapshotRoot: &r.path, FromSnapshot: new(r.Get("oldsnapshotname")), ToSnapshot: new(r.Get("snapshotname")),
	})
	diff := response.GetDiffReport()
	return object{"SnapshotDiffReport": object{
		"snapshotRoot": diff.GetSnapshotRoot(), "fromSnapshot": diff.GetFromSnapshot(), "toSnapshot": diff.GetToSnapshot(),
		"diffList": each(diff.GetDiffReportEntries(), func(e *hdfspb.SnapshotDiffReportEntry) object {
			return withPaths(object{"type": changeNames[e.GetModificationLabel()]}, e.Fullpath, e.TargetPath)
		}),
	}}, err
}

func (r *request) snapshotDiffListing() (any, error) {
	response, err := r.nameNode.GetSnapshotDiffReportListing(r.ctx, &hdfspb.GetSnapshotDiffReportListingRequest{
		SnapshotRoot: &r.path, FromSnapshot: new(r.Get("oldsnapshotname")), ToSnapshot: new(r.Get("snapshotname")),
		Cursor: &hdfspb.SnapshotDiffReportCursor{StartPath: []byte(r.Get("snapshotdiffstartpath")), Index: new(int32(r.diffIndex))},
	})
	entry := func(e *hdfspb.SnapshotDiffReportListingEntry) object {
		return withPaths(object{"dirId": e.GetDirId(), "fileId": e.GetFileId(), "isReference": e.GetIsReference()}, e.Fullpath, e.TargetPath)
	}
	diff := response.GetDiffReport()
	return object{"SnapshotDiffReportListing": object{
		"lastPath": string(diff.GetCursor().GetStartPath()), "lastIndex": diff.GetCursor().GetIndex(), "isFromEarlier": diff.GetIsFromEarlier(),
		"modifyList": each(diff.GetModifiedEntries(), entry),
		"createList": each(diff.GetCreatedEntries(), entry),
		"deleteList": each(diff.GetDeletedEntries(), entry),
	}}, err
}
