package namenode

import (
	"context"
	"time"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// Stats are counts for monitoring.
type Stats struct {
	*hdfspb.GetFsStatsResponse
	Workers              map[string]int // by health: live, stale or dead
	Blocks, Transactions int64
}

// Stats returns the counts of the moment.
func (n *NameNode) Stats(ctx context.Context) (stats Stats, err error) {
	names := map[blocks.Health]string{blocks.Live: "live", blocks.Stale: "stale", blocks.Dead: "dead"}
	stats.Workers = map[string]int{"live": 0, "stale": 0, "dead": 0}
	for _, w := range n.reported(hdfspb.DatanodeReportType_ALL) {
		stats.Workers[names[n.roster.Health(w, time.Now())]]++
	}
	if stats.GetFsStatsResponse, err = n.GetFsStats(ipc.WithCall(ctx, &ipc.Call{User: n.self.Name}), nil); err != nil {
		return stats, err
	}
	err = n.inspect(func(v namespace.View) {
		stats.Blocks, stats.Transactions = v.Counters().Blocks, v.Counters().LastTransaction
	})
	return stats, err
}
