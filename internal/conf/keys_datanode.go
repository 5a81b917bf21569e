package conf

import "time"

// The DataNode's settings.
var (
	SocketTimeout         = duration("dfs.client.socket-timeout", "60s", time.Millisecond, "How long a peer on the block stream may be silent. Workers use it too.")
	DiskReserved          = size("dfs.datanode.du.reserved", "0", "Space on each of a worker's disks that blocks may not take.")
	MaxTransfers          = integer("dfs.datanode.max.transfer.threads", "4096", "Connections that a worker's block port serves at once. It refuses further ones.")
	ScanPeriod            = duration("dfs.datanode.scan.period.hours", "504", time.Hour, "How often a worker checks all its replicas against their checksums. A negative value turns that off.")
	ScanRate              = size("dfs.block.scanner.volume.bytes.per.second", "8m", "How fast that check reads each disk. 0 turns it off.")
	DropCacheBehindWrites = boolean("dfs.datanode.drop.cache.behind.writes", "false", "Whether a worker on Linux drops large blocks from the page cache as it writes them.")
	DataNodeName          = text("dfs.datanode.hostname", "", "The name by which a worker is known to clients that ask for names. Empty is its IP address.")
	DataNodeByName        = boolean("dfs.datanode.use.datanode.hostname", "false", "Whether workers dial each other by host name, not by IP address.")
)
