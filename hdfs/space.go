package hdfs

import (
	"context"
	"math"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// Values of a quota that are not limits.
const (
	NoQuota   = -1
	KeepQuota = math.MaxInt64 // for [Client.SetQuota]: leave it as it is
)

// Totals count what a tree holds, its top included.
type Totals struct {
	Files, Directories int64
	Length             int64 // in bytes
	SpaceConsumed      int64 // in bytes, with every replica
}

// Summary is a tree's totals and the quotas set on its top.
type Summary struct {
	Totals
	InSnapshots         Totals // the part that only snapshots hold
	NameQuota           int64  // on files and directories together
	SpaceQuota          int64  // on SpaceConsumed
	TypeQuotas          map[string]TypeQuota
	ErasureCodingPolicy string
}

// TypeQuota is a quota on one type of storage, such as "SSD". Only Apache Hadoop has these.
type TypeQuota struct{ Limit, Used int64 }

// Summary totals a file or a tree.
func (c *Client) Summary(ctx context.Context, name string) (Summary, error) {
	response, err := c.namenode.GetContentSummary(ctx, &hdfspb.GetContentSummaryRequest{Path: c.abs(name)})
	if err != nil {
		return Summary{}, pathError("summarize", name, err)
	}
	s := response.Summary
	summary := Summary{
		Totals:              Totals{int64(s.GetFileCount()), int64(s.GetDirectoryCount()), int64(s.GetLength()), int64(s.GetSpaceConsumed())},
		InSnapshots:         Totals{int64(s.GetSnapshotFileCount()), int64(s.GetSnapshotDirectoryCount()), int64(s.GetSnapshotLength()), int64(s.GetSnapshotSpaceConsumed())},
		NameQuota:           int64(s.GetQuota()),
		SpaceQuota:          int64(s.GetSpaceQuota()),
		TypeQuotas:          map[string]TypeQuota{},
		ErasureCodingPolicy: s.GetErasureCodingPolicy(),
	}
	for _, q := range s.GetTypeQuotaInfos().GetTypeQuotaInfo() {
		summary.TypeQuotas[q.GetType().String()] = TypeQuota{int64(q.GetQuota()), int64(q.GetConsumed())}
	}
	return summary, nil
}

// SetQuota limits the names below a directory, and their bytes with every replica.
func (c *Client) SetQuota(ctx context.Context, name string, names, spaceBytes int64) error {
	_, err := c.namenode.SetQuota(ctx, &hdfspb.SetQuotaRequest{Path: c.abs(name), NamespaceQuota: new(uint64(names)), StoragespaceQuota: new(uint64(spaceBytes))})
	return pathError("set quota", name, err)
}

// Space is the size of a whole file system, in bytes.
type Space struct{ Capacity, Used, Remaining int64 }

// Space adds up the disks of the live workers.
func (c *Client) Space(ctx context.Context) (Space, error) {
	s, err := c.namenode.GetFsStats(ctx, &hdfspb.GetFsStatusRequest{})
	return Space{int64(s.GetCapacity()), int64(s.GetUsed()), int64(s.GetRemaining())}, pathError("measure", "/", err)
}

// TrashInterval returns how long the trash keeps things: the cluster's word, or
// else the client's own fs.trash.interval. Zero means that there is no trash.
func (c *Client) TrashInterval(ctx context.Context) (time.Duration, error) {
	response, err := c.namenode.GetServerDefaults(ctx, &hdfspb.GetServerDefaultsRequest{})
	interval := time.Duration(response.GetServerDefaults().GetTrashInterval()) * time.Minute
	if interval == 0 && conf.TrashInterval.IsSet(c.conf) {
		interval = conf.TrashInterval.Get(c.conf)
	}
	return interval, pathError("find the trash of", "/", err)
}
