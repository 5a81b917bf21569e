//go:build compat

package compat

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
)

var (
	faultTime = flag.Duration("faults.for", 90*time.Second, "how long TestFaults goes on with its faults; every kind happens at least once")
	faultSeed = flag.Uint64("faults.seed", 0, "the seed of its faults and its load, which fixes their order but not their timing; 0 draws one")
)

const faultDiskBytes = 1 << 30

// The cluster notices in seconds what takes it minutes by default.
var faultSettings = []string{
	"dfs.heartbeat.interval=500ms",
	"dfs.namenode.heartbeat.recheck-interval=1s", // dead after 7 s
	"dfs.client.socket-timeout=3000",
	"dfs.datanode.socket.write.timeout=3000",
	"dfs.datanode.scan.period.hours=10s",
	"dfs.block.scanner.volume.bytes.per.second=32m",
	"dfs.namenode.lease-hard-limit-sec=90",
	"dfs.client.retry.window.base=500",
	"dfs.client.write.exclude.nodes.cache.expiry.interval.millis=5000",
	"howdah.undelete.retention=20s",
	"howdah.certificate.lifetime=5m",
	"howdah.job.executor.timeout=15s",
	"yarn.am.liveness-monitor.expiry-interval-ms=60000",
	"yarn.nodemanager.resource.cpu-vcores=1",
}

// TestFaults has Go and Java clients write, append, rename and run jobs while
// masters and workers suffer, two faults at a time.
func TestFaults(t *testing.T) {
	seed := *faultSeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("-faults.seed %d", seed)
	fleet := deployHowdah(t, harness.Plan{Masters: 3, Workers: 6, Racks: 2, DiskBytes: faultDiskBytes, Settings: faultSettings})
	load := startLoad(t, fleet, "load", seed)

	n := newNemesis(t, fleet, seed)
	for began := time.Now(); (time.Since(began) < *faultTime || !n.dealtAll) && !t.Failed(); {
		n.round()
	}

	load.finish()
	logCounts(t, n.counts)
	n.checkAlive()
	check(t, awaitHealthy(t, fleet))
}
