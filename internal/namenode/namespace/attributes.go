package namespace

import (
	"cmp"
	"math"
	"slices"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

func (t *txn) setPermission(r *hdfspb.SetPermissionRequest) error {
	p, err := t.owned(r.GetSrc())
	if err = cmp.Or(refuseReservedDir(r.GetSrc()), err); err != nil || p.last().Mode == modeOf(r.Permission) {
		return err
	}
	t.update(p, func(n *Inode) { n.Mode = modeOf(r.Permission) })
	t.changed(p, hdfspb.MetadataUpdateType_META_TYPE_PERMS, &hdfspb.MetadataUpdateEvent{Perms: p.last().Mode.Proto()})
	return nil
}

// Proto converts m to its wire form.
func (m Mode) Proto() *hdfspb.FsPermission { return &hdfspb.FsPermission{Perm: new(uint32(m))} }

func (t *txn) setOwner(r *hdfspb.SetOwnerRequest) error {
	p, err := t.owned(r.GetSrc())
	owner, group := r.GetUsername(), r.GetGroupname()
	switch err = cmp.Or(refuseReservedDir(r.GetSrc()), err); {
	case err != nil:
		return err
	case max(len(owner), len(group)) > maxNameBytes:
		return ipc.Errorf(ipc.IllegalArgumentException, "the name of an owner or group is over the limit of %d bytes", maxNameBytes)
	case t.user.Super:
	case owner != "" && owner != t.user.Name:
		return ipc.Errorf(ipc.AccessControlException, "User %s is not a super user (non-super user cannot change owner).", t.user.Name)
	case group != "" && !t.inGroup(group):
		return ipc.Errorf(ipc.AccessControlException, "User %s does not belong to %s", t.user.Name, group)
	}
	if owner, group = cmp.Or(owner, p.last().Owner), cmp.Or(group, p.last().Group); owner == p.last().Owner && group == p.last().Group {
		return nil
	}
	t.update(p, func(n *Inode) { n.Owner, n.Group = owner, group })
	t.changed(p, hdfspb.MetadataUpdateType_META_TYPE_OWNER, &hdfspb.MetadataUpdateEvent{OwnerName: r.Username, GroupName: r.Groupname})
	return nil
}

func (t *txn) setTimes(r *hdfspb.SetTimesRequest) error {
	p, err := t.existing(r.GetSrc(), toChange)
	if err == nil {
		err = t.check(p, Write)
	}
	if err == nil {
		t.updateTimes(p, int64(r.GetMtime()), int64(r.GetAtime()))
	}
	return err
}

// updateTimes keeps a time that is given as negative.
func (t *txn) updateTimes(p *path, mtime, atime int64) {
	if mtime < 0 && atime < 0 {
		return
	}
	t.update(p, func(n *Inode) {
		if mtime >= 0 {
			n.Mtime = mtime
		}
		if atime >= 0 {
			n.Atime = atime
		}
	})
	t.changed(p, hdfspb.MetadataUpdateType_META_TYPE_TIMES, &hdfspb.MetadataUpdateEvent{Mtime: &mtime, Atime: &atime})
}

func (t *txn) markRead(r *pb.MarkRead) {
	for _, id := range r.Files {
		if p, found := t.byID(id); found {
			t.updateTimes(p, -1, t.time)
		}
	}
}

// setReplication says OK if the path is a file.
func (t *txn) setReplication(r *hdfspb.SetReplicationRequest) error {
	if err := checkReplication(r.GetSrc(), r.GetReplication()); err != nil {
		return err
	}
	p, err := t.resolve(r.GetSrc(), toChange)
	if err == nil {
		err = t.check(p, Write)
	}
	if err != nil || p.mustBeFile() != nil {
		return err
	}
	want := int(r.GetReplication())
	for _, e := range slices.Collect(t.extents(p.last().Inode, 0, now)) {
		t.changeBlock(e.Block.ID, func(b *Block) { b.Want = want })
	}
	t.result.OK = true
	t.changed(p, hdfspb.MetadataUpdateType_META_TYPE_REPLICATION, &hdfspb.MetadataUpdateEvent{Replication: new(int32(want))})
	return t.grow(p, func(n *Inode) { n.Replication = want })
}

// keepQuota in a request leaves a quota as it is.
const keepQuota = math.MaxInt64

func (t *txn) setQuota(r *hdfspb.SetQuotaRequest) error {
	if err := t.CheckSuperuser(); err != nil {
		return err
	}
	p, err := t.resolve(r.GetPath(), toChange)
	names, space := int64(r.GetNamespaceQuota()), int64(r.GetStoragespaceQuota())
	switch {
	case err != nil:
		return err
	case min(names, space) < NoQuota:
		return ipc.Errorf(ipc.IllegalArgumentException, "Illegal value for nsQuota or ssQuota : %d and %d", names, space)
	case r.StorageType != nil:
		return ipc.Errorf(ipc.UnsupportedOperationException, "Howdah does not support quotas by storage type")
	}
	if err := p.mustBeDir(); err != nil {
		return err
	}
	t.update(p, func(n *Inode) {
		switch {
		case names == NoQuota && p.isRoot():
			n.NameQuota = maxRootNames
		case names != keepQuota:
			n.NameQuota = names
		}
		if space != keepQuota {
			n.SpaceQuota = space
		}
	})
	return nil
}
