package webhdfs

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// The permissions of a request that names none. No umask applies.
const (
	directoryPermission = 0o755
	filePermission      = 0o644
)

func or(given, fallback int64) int64 {
	if given == unset {
		return fallback
	}
	return given
}

func permission(bits int64) *hdfspb.FsPermission {
	return &hdfspb.FsPermission{Perm: new(uint32(bits))}
}

func (r *request) mkdirs() (any, error) {
	masked := or(r.permission, directoryPermission)
	return boolean(r.nameNode.Mkdirs(r.ctx, &hdfspb.MkdirsRequest{
		Src: &r.path, Masked: permission(masked), Unmasked: permission(or(r.unmasked, masked)), CreateParent: new(true),
	}))
}

func (r *request) rename() (any, error) {
	to := r.Get("destination")
	if !strings.HasPrefix(to, "/") {
		return nil, invalidParameter("destination", "%q is not an absolute path.", to)
	}
	if to = normalize(to); len(r.renameOptions) == 0 {
		return boolean(r.nameNode.Rename(r.ctx, &hdfspb.RenameRequest{Src: &r.path, Dst: &to}))
	}
	return done(r.nameNode.Rename2(r.ctx, &hdfspb.Rename2Request{
		Src: &r.path, Dst: &to,
		OverwriteDest: new(slices.Contains(r.renameOptions, "OVERWRITE")), MoveToTrash: new(slices.Contains(r.renameOptions, "TO_TRASH")),
	}))
}

func (r *request) delete() (any, error) {
	return boolean(r.nameNode.Delete(r.ctx, &hdfspb.DeleteRequest{Src: &r.path, Recursive: &r.recursive}))
}

func (r *request) concat() (any, error) {
	return done(r.nameNode.Concat(r.ctx, &hdfspb.ConcatRequest{Trg: &r.path, Srcs: strings.Split(r.Get("sources"), ",")}))
}

func (r *request) truncate() (any, error) {
	return boolean(r.nameNode.Truncate(r.ctx, &hdfspb.TruncateRequest{
		Src: &r.path, NewLength: new(uint64(r.newLength)), ClientName: new("DFSClient_webhdfs_" + rand.Text()),
	}))
}

func (r *request) setReplication() (any, error) {
	replicas := cmp.Or(int(r.replication), conf.Replication.Get(r.server.config.Conf))
	return boolean(r.nameNode.SetReplication(r.ctx, &hdfspb.SetReplicationRequest{Src: &r.path, Replication: new(uint32(replicas))}))
}

func (r *request) setOwner() (any, error) {
	owner, group := r.optional("owner"), r.optional("group")
	if owner == nil && group == nil {
		return nil, illegalArgument("Both owner and group are empty.")
	}
	return done(r.nameNode.SetOwner(r.ctx, &hdfspb.SetOwnerRequest{Src: &r.path, Username: owner, Groupname: group}))
}

func (r *request) setPermission() (any, error) {
	return done(r.nameNode.SetPermission(r.ctx, &hdfspb.SetPermissionRequest{Src: &r.path, Permission: permission(or(r.permission, directoryPermission))}))
}

func (r *request) setTimes() (any, error) {
	return done(r.nameNode.SetTimes(r.ctx, &hdfspb.SetTimesRequest{Src: &r.path, Mtime: new(uint64(r.modificationTime)), Atime: new(uint64(r.accessTime))}))
}

func (r *request) setQuota() (any, error) {
	return done(r.nameNode.SetQuota(r.ctx, &hdfspb.SetQuotaRequest{
		Path: &r.path, NamespaceQuota: new(uint64(r.nameQuota)), StoragespaceQuota: new(uint64(r.spaceQuota)),
	}))
}
