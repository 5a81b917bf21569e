package webhdfs

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strconv"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const trashName = ".Trash"

type fileStatus struct {
	AccessTime       int64  `json:"accessTime"`
	HasACL           bool   `json:"aclBit,omitempty"`
	BlockSize        uint64 `json:"blockSize"`
	Children         int32  `json:"childrenNum"`
	ID               uint64 `json:"fileId"`
	Group            string `json:"group"`
	Length           uint64 `json:"length"`
	ModificationTime int64  `json:"modificationTime"`
	Owner            string `json:"owner"`
	Name             string `json:"pathSuffix"`
	Permission       string `json:"permission"`
	Replication      uint32 `json:"replication"`
	Snapshottable    bool   `json:"snapshotEnabled,omitempty"`
	StoragePolicy    int    `json:"storagePolicy"` // 0 is none
	Type             string `json:"type"`
}

func newFileStatus(s *hdfspb.HdfsFileStatus) fileStatus {
	kind := "FILE"
	if s.GetFileType() == hdfspb.HdfsFileStatus_IS_DIR {
		kind = "DIRECTORY"
	}
	return fileStatus{
		AccessTime: int64(s.GetAccessTime()), ModificationTime: int64(s.GetModificationTime()),
		BlockSize: s.GetBlocksize(), Replication: s.GetBlockReplication(), Length: s.GetLength(), Children: s.GetChildrenNum(),
		ID: s.GetFileId(), Name: string(s.GetPath()), Type: kind,
		Owner: s.GetOwner(), Group: s.GetGroup(), Permission: octal(s.GetPermission()),
		HasACL:        s.GetFlags()&uint32(hdfspb.HdfsFileStatus_HAS_ACL) != 0,
		Snapshottable: s.GetFlags()&uint32(hdfspb.HdfsFileStatus_SNAPSHOT_ENABLED) != 0,
	}
}

func octal(p *hdfspb.FsPermission) string { return strconv.FormatUint(uint64(p.GetPerm()&0o1777), 8) }

func (r *request) stat(name string) (*hdfspb.HdfsFileStatus, error) {
	response, err := r.nameNode.GetFileInfo(r.ctx, &hdfspb.GetFileInfoRequest{Src: &name})
	if err == nil && response.Fs == nil {
		err = notFound(name)
	}
	return response.GetFs(), err
}

func (r *request) fileStatus() (any, error) {
	status, err := r.stat(r.path)
	return object{"FileStatus": newFileStatus(status)}, err
}

func (r *request) linkTarget() (any, error) {
	if _, err := r.stat(r.path); err != nil {
		return nil, err
	}
	return nil, ipc.Errorf(ipc.IOException, "Path %s is not a symbolic link", r.path)
}

func (r *request) page(after string) (*hdfspb.DirectoryListing, error) {
	response, err := r.nameNode.GetListing(r.ctx, &hdfspb.GetListingRequest{Src: &r.path, StartAfter: []byte(after), NeedLocation: new(false)})
	if err == nil && response.DirList == nil {
		err = ipc.Errorf(hdfspb.FileNotFoundException, "File %s does not exist.", r.path) // Python's hdfs reads these words
	}
	return response.GetDirList(), err
}

// list holds one page at a time, however large the directory.
func (r *request) list() (any, error) {
	page, err := r.page("")
	return stream(func(w http.ResponseWriter) error {
		text := []byte(`{"FileStatuses":{"FileStatus":[`)
		for separator := "\n"; ; text = text[:0] {
			for _, status := range page.PartialListing {
				text = append(append(text, separator...), marshal(newFileStatus(status))...)
				separator = ",\n"
			}
			if _, err := w.Write(text); err != nil {
				return err
			}
			if page.GetRemainingEntries() == 0 {
				_, err := io.WriteString(w, "\n]}}\n")
				return err
			}
			if page, err = r.page(string(page.PartialListing[len(page.PartialListing)-1].Path)); err != nil {
				return err
			}
		}
	}), err
}

func (r *request) listBatch() (any, error) {
	page, err := r.page(r.Get("startafter"))
	return object{"DirectoryListing": object{
		"partialListing":   object{"FileStatuses": object{"FileStatus": each(page.GetPartialListing(), newFileStatus)}},
		"remainingEntries": page.GetRemainingEntries(),
	}}, err
}

func (r *request) contentSummary() (any, error) {
	response, err := r.nameNode.GetContentSummary(r.ctx, &hdfspb.GetContentSummaryRequest{Path: &r.path})
	s := response.GetSummary()
	return object{"ContentSummary": object{
		"length": s.GetLength(), "fileCount": s.GetFileCount(), "directoryCount": s.GetDirectoryCount(), "spaceConsumed": s.GetSpaceConsumed(),
		"quota": int64(s.GetQuota()), "spaceQuota": int64(s.GetSpaceQuota()), "typeQuota": object{}, "ecPolicy": s.GetErasureCodingPolicy(),
		"snapshotLength": s.GetSnapshotLength(), "snapshotFileCount": s.GetSnapshotFileCount(),
		"snapshotDirectoryCount": s.GetSnapshotDirectoryCount(), "snapshotSpaceConsumed": s.GetSnapshotSpaceConsumed(),
	}}, err
}

func (r *request) quotaUsage() (any, error) {
	response, err := r.nameNode.GetQuotaUsage(r.ctx, &hdfspb.GetQuotaUsageRequest{Path: &r.path})
	u := response.GetUsage()
	return object{"QuotaUsage": object{
		"fileAndDirectoryCount": u.GetFileAndDirectoryCount(), "spaceConsumed": u.GetSpaceConsumed(),
		"quota": int64(u.GetQuota()), "spaceQuota": int64(u.GetSpaceQuota()), "typeQuota": object{},
	}}, err
}

func (r *request) homeDirectory() (any, error) { return object{"Path": r.client.Home()}, nil }

func (r *request) trashRoot() (any, error) {
	return object{"Path": path.Join(r.client.Home(), trashName)}, nil
}

func (r *request) trashRoots() (any, error) {
	homes := []string{r.client.Home()}
	if r.allUsers {
		homes = nil
		for home, err := range r.client.List(r.ctx, path.Dir(r.client.Home())) {
			if errors.Is(err, fs.ErrNotExist) {
				break
			} else if err != nil {
				return nil, err
			}
			if home.IsDir() {
				homes = append(homes, home.Path)
			}
		}
	}
	roots := []object{}
	for _, home := range homes {
		trash := path.Join(home, trashName)
		status, err := r.stat(trash)
		if ipc.Is(err, hdfspb.FileNotFoundException) || r.allUsers && ipc.Is(err, ipc.AccessControlException) {
			continue
		} else if err != nil {
			return nil, err
		}
		s := newFileStatus(status)
		roots = append(roots, object{
			"path": trash, "isdir": s.Type == "DIRECTORY", "length": s.Length, "block_replication": s.Replication, "blocksize": s.BlockSize,
			"modification_time": s.ModificationTime, "access_time": s.AccessTime, "permission": s.Permission, "owner": s.Owner, "group": s.Group,
		})
	}
	return object{"Paths": roots}, nil
}

func (r *request) serverDefaults() (any, error) {
	response, err := r.nameNode.GetServerDefaults(r.ctx, &hdfspb.GetServerDefaultsRequest{})
	d := response.GetServerDefaults()
	return object{"FsServerDefaults": object{
		"blockSize": d.GetBlockSize(), "replication": d.GetReplication(), "trashInterval": d.GetTrashInterval(),
		"bytesPerChecksum": d.GetBytesPerChecksum(), "checksumType": int(d.GetChecksumType()),
		"writePacketSize": d.GetWritePacketSize(), "fileBufferSize": d.GetFileBufferSize(),
		"encryptDataTransfer": d.GetEncryptDataTransfer(), "keyProviderUri": d.GetKeyProviderUri(), "defaultStoragePolicyId": d.GetPolicyId(),
	}}, err
}

func (r *request) space() (any, error) {
	space, err := r.client.Space(r.ctx)
	return object{"FsStatus": object{"capacity": space.Capacity, "used": space.Used, "remaining": space.Remaining}}, err
}

func newStoragePolicy(p *hdfspb.BlockStoragePolicy) object {
	return object{
		"id": p.GetPolicyId(), "name": p.GetName(), "storageTypes": each(p.GetCreationPolicy().GetStorageTypes(), hdfspb.StorageType.String),
		"creationFallbacks": []string{}, "replicationFallbacks": []string{}, "copyOnCreateFile": false,
	}
}

func (r *request) storagePolicy() (any, error) {
	response, err := r.nameNode.GetStoragePolicy(r.ctx, &hdfspb.GetStoragePolicyRequest{Path: &r.path})
	return object{"BlockStoragePolicy": newStoragePolicy(response.GetStoragePolicy())}, err
}

func (r *request) storagePolicies() (any, error) {
	response, err := r.nameNode.GetStoragePolicies(r.ctx, &hdfspb.GetStoragePoliciesRequest{})
	return object{"BlockStoragePolicies": object{"BlockStoragePolicy": each(response.GetPolicies(), newStoragePolicy)}}, err
}

func (r *request) erasureCodingPolicy() (any, error) {
	_, err := r.nameNode.GetErasureCodingPolicy(r.ctx, &hdfspb.GetErasureCodingPolicyRequest{Src: &r.path})
	return object(nil), err // JSON's null
}
