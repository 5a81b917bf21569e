package conf

import (
	"slices"
	"strings"
)

// Settings of repair, draining and balancing.
var (
	RepairStreams       = integer("dfs.namenode.replication.max-streams", "2", "How many copies for repair a worker sends at once, and how many it receives. Small blocks share one.")
	UrgentRepairStreams = integer("dfs.namenode.replication.max-streams-hard-limit", "4", "The same, for blocks that have one replica left.")
	RepairBandwidth     = size("dfs.datanode.data.transfer.bandwidthPerSec", "0", "Bytes a second that a worker sends for repair. 0 is no limit.")
	BalancerBandwidth   = size("dfs.datanode.balance.bandwidthPerSec", "100m", "Bytes a second that a worker sends for the balancer.")
	ToleratedDisks      = integer("dfs.datanode.failed.volumes.tolerated", "0", "With how many broken disks a worker still starts; -1 is all but one. A running worker goes on until its last has failed.")
	MaintenanceReplicas = integer("dfs.namenode.maintenance.replication.min", "1", "Replicas that a block must have on other workers before one goes into maintenance.")

	HostsFile         = text("dfs.hosts", "", "A file on each master that lists the workers that may join. If it is empty, all may.")
	ExcludedHostsFile = text("dfs.hosts.exclude", "", "A file on each master that lists the workers to decommission.")
	HostsProvider     = text("dfs.namenode.hosts.provider.classname", "", "If it ends in CombinedHostFileManager, dfs.hosts is JSON and gives each worker's state.")
)

// HostList returns the words of a hosts file. One that starts with # begins a comment.
func HostList(text string) (hosts []string) {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		hosts = append(hosts, words...)
	}
	return hosts
}
