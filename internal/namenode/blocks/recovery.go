package blocks

import (
	"slices"

	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// SettleLength returns the length at which an abandoned block is finished,
// given the replicas of its last pipeline and the length that its writer had
// reported as acknowledged. There must be at least one replica.
//
// Every replica holds all that was acknowledged, unless its worker lost what it
// had not synced. So the shortest will do, but only among those that reach the
// acknowledged length, and a worker that never stopped is believed over one
// that did. A finalized replica has seen the writer's last packet, unless a
// longer one has its stamp: then it missed an append that took no new stamp.
func SettleLength(replicas []*workerpb.Replica, acknowledged int64) int64 {
	missedAppend := func(r *workerpb.Replica) bool {
		return r.State == workerpb.Replica_FINALIZED &&
			slices.ContainsFunc(replicas, func(other *workerpb.Replica) bool { return other.Stamp == r.Stamp && other.Length > r.Length })
	}
	var longest int64
	for _, state := range []workerpb.Replica_State{workerpb.Replica_FINALIZED, workerpb.Replica_WRITING, workerpb.Replica_INTERRUPTED} {
		var lengths []int64
		for _, r := range replicas {
			if longest = max(longest, r.Length); r.State == state && r.Length >= acknowledged && !missedAppend(r) {
				lengths = append(lengths, r.Length)
			}
		}
		if len(lengths) > 0 {
			return slices.Min(lengths)
		}
	}
	return longest
}
