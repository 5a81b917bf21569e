package limits

import (
	"path"
	"path/filepath"
	"runtime"
	"strconv"
)

// Available cuts a machine's memory and cores down to what this process's
// cgroups, of either version, and its processor affinity allow.
func Available(machineBytes int64) (memoryBytes int64, cores int) {
	return available("/", machineBytes, runtime.NumCPU())
}

func available(root string, memoryBytes int64, cores int) (int64, int) {
	groups := memberships(root)
	for _, controller := range []string{"", "memory", "cpu"} {
		group, member := groups[controller]
		// Inside Docker only the top of the mount may exist, and it is then our own group.
		for ; member; group, member = path.Dir(group), group != path.Dir(group) {
			in := func(file string) string { return filepath.Join(root, cgroupMount, controller, group, file) }
			if limit := max(number(in("memory.max")), number(in("memory.limit_in_bytes"))); limit > 0 {
				memoryBytes = min(memoryBytes, limit)
			}
			quota, period := number(in("cpu.cfs_quota_us")), number(in("cpu.cfs_period_us"))
			if both := words(in("cpu.max")); len(both) == 2 {
				quota = number(in("cpu.max"))
				period, _ = strconv.ParseInt(both[1], 10, 64)
			}
			if quota > 0 && period > 0 {
				cores = min(cores, int((quota+period-1)/period))
			}
		}
	}
	return memoryBytes, cores
}
