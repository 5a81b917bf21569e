package conf

import (
	"errors"
	"strconv"
	"time"
)

// Settings of containers' limits and logs.
var (
	MemoryCheck         = boolean("yarn.nodemanager.pmem-check-enabled", "true", "Whether a container that uses more memory than it was granted is killed.")
	MemoryCheckInterval = duration("yarn.nodemanager.container-monitor.interval-ms", "500ms", time.Millisecond, "How often a worker with no cgroup of its own measures its containers.")
	DiskCheckInterval   = duration("yarn.nodemanager.disk-health-checker.interval-ms", "2s", time.Millisecond, "How often a worker checks the disk that its containers use.")
	DiskMaxPercent      = define("number", "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "99", "How full that disk may be before the worker takes no more containers.", parsePercent)
	DiskMinFreeMB       = integer("yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb", "0", "The free space below which it takes no more.")

	LogCheck          = boolean("yarn.nodemanager.container-log-monitor.enable", "true", "Whether a container whose logs grow past their limit is killed.")
	LogCheckInterval  = duration("yarn.nodemanager.container-log-monitor.interval-ms", "5s", time.Millisecond, "How often a worker measures each container's logs.")
	ContainerLogBytes = size("yarn.nodemanager.container-log-monitor.total-size-limit-bytes", "10g", "The most that one container's logs may hold.")

	LogAggregation      = boolean("yarn.log-aggregation-enable", "true", "Whether an application's logs are copied to HDFS when it ends.")
	AggregatedLogDir    = text("yarn.nodemanager.remote-app-log-dir", "/tmp/logs", "The folder on HDFS that they go to.")
	AggregatedLogSuffix = text("yarn.nodemanager.remote-app-log-dir-suffix", "logs", "Part of the name of each user's folder there.")
	AggregatedLogLife   = duration("yarn.log-aggregation.retain-seconds", "7d", time.Second, "How long logs stay on HDFS; -1 keeps them.")
)

func parsePercent(s string) (float64, error) {
	if percent, err := strconv.ParseFloat(s, 64); err == nil && percent >= 0 && percent <= 100 {
		return percent, nil
	}
	return 0, errors.New("write a number from 0 to 100")
}
