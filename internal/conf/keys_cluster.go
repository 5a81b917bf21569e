package conf

// Where masters and workers listen, and what a worker offers.
var (
	NameNodeAddress        = text("dfs.namenode.rpc-address", "127.0.0.1:8020", "Where a master serves HDFS.")
	NameNodeHTTPAddress    = text("dfs.namenode.http-address", "127.0.0.1:9870", "Where a master serves HTTP.")
	ResourceManagerAddress = text("yarn.resourcemanager.address", "127.0.0.1:8032", "Where a master serves YARN's clients and workers.")
	SchedulerAddress       = text("yarn.resourcemanager.scheduler.address", "127.0.0.1:8030", "Where a master serves ApplicationMasters.")

	DataNodeAddress     = text("dfs.datanode.address", "127.0.0.1:9866", "Where a worker serves blocks. Its host is the worker's name.")
	DataNodeRPCAddress  = text("dfs.datanode.ipc.address", "127.0.0.1:9867", "Where a worker answers calls about blocks.")
	DataNodeHTTPAddress = text("dfs.datanode.http.address", "127.0.0.1:9864", "Where a worker serves HTTP.")
	NodeManagerAddress  = text("yarn.nodemanager.address", "127.0.0.1:0", "Where a worker is asked to start containers. Port 0 is any free one.")

	DataDirs     = list("dfs.datanode.data.dir", "data", "A worker's folders for blocks, one on each disk. A relative one lies in the worker's own folder.")
	NodeMemoryMB = integer("yarn.nodemanager.resource.memory-mb", "-1", "Memory that a worker offers to containers. -1 is four fifths of the machine's.")
	NodeCores    = integer("yarn.nodemanager.resource.cpu-vcores", "-1", "Cores that a worker offers to containers. -1 is all of the machine's.")
)
