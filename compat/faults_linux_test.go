//go:build compat

package compat

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
)

var (
	faultTime = flag.Duration("faults.for", 90*time.Second, "how long TestFaults goes on with its faults; every kind happens at least once")
	faultSeed = flag.Uint64("faults.seed", 0, "the seed of its faults and its load, which fixes their order but not their timing; 0 draws one")
	faultLogs = flag.String("faults.logs", "", "a folder in which to keep its logs")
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
	t.Cleanup(func() { keepLogs(t, fleet) })
	finish := startLoad(t, fleet, seed)

	n := newNemesis(t, fleet, seed)
	for began := time.Now(); (time.Since(began) < *faultTime || !n.dealtAll) && !t.Failed(); {
		n.round()
	}

	report := finish()
	for _, violation := range report.Violations {
		t.Error(violation)
	}
	maps.Copy(report.Counts, n.counts)
	for _, name := range slices.Sorted(maps.Keys(report.Counts)) {
		t.Logf("%12d %s", report.Counts[name], name)
	}
	for _, language := range []string{"Go", "Java"} {
		for _, work := range []string{"namespace calls", "creates", "appends"} {
			if report.Counts[language+" "+work] == 0 {
				t.Errorf("no %s %s succeeded, so the run shows nothing", language, work)
			}
		}
	}
	n.checkAlive()
	check(t, n.awaitHealthy(3*time.Minute))
}

type loadReport struct {
	Counts     map[string]int64
	Violations []string
}

// startLoad runs ./faultload on the client's host, as a user with a token.
func startLoad(t *testing.T, fleet *harness.Fleet, seed uint64) (finish func() loadReport) {
	ctx, program, tokenFile := t.Context(), filepath.Join(fleet.Dir, "faultload"), filepath.Join(fleet.Dir, "token")
	output(t, exec.CommandContext(ctx, "go", "build", "-o", program, "./faultload"))
	output(t, fleet.Operator(ctx, "token", "create", tokenFile))
	puppet := harness.OnHosts(java(t).Command(ctx, fleet.ConfDir, "Puppet").Args)
	puppet = slices.Insert(puppet, 1, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx256m")
	load := exec.CommandContext(ctx, program, append([]string{fmt.Sprint(seed), string(howdah(t))}, puppet...)...)
	load.Env = append(os.Environ(), "HADOOP_CONF_DIR="+fleet.ConfDir, "HADOOP_TOKEN_FILE_LOCATION="+tokenFile)
	log, err := os.Create(filepath.Join(fleet.Dir, "load.log"))
	check(t, err)
	defer log.Close()
	load.Stderr = log
	stdin, err := load.StdinPipe()
	check(t, err)
	stdout, err := load.StdoutPipe()
	check(t, err)
	check(t, fleet.Client.Command(load).Start())
	t.Cleanup(func() { _ = load.Wait() }) // the test's context has ended it by then
	lines := bufio.NewReader(stdout)
	next := func() []byte {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("the load has ended: %s", said[max(0, len(said)-4000):])
		}
		return line
	}
	next()
	return func() (report loadReport) {
		stdin.Close()
		check(t, json.Unmarshal(next(), &report))
		return report
	}
}

func keepLogs(t *testing.T, fleet *harness.Fleet) {
	if *faultLogs == "" {
		return
	}
	logs, _ := filepath.Glob(filepath.Join(fleet.Dir, "*.log"))
	check(t, os.MkdirAll(*faultLogs, 0o700))
	output(t, exec.Command("cp", append(logs, *faultLogs)...))
}

// awaitHealthy waits until fsck finds every block whole and fully replicated, across racks.
func (n *nemesis) awaitHealthy(patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		text, err := harness.Output(n.fleet.Operator(n.t.Context(), "fsck", "/"))
		words := strings.Join(strings.Fields(text), " ")
		lacks := func(line string) bool { return !strings.Contains(words, line) }
		if err == nil && !slices.ContainsFunc([]string{"is HEALTHY", "Under-replicated blocks: 0 ", "Mis-replicated blocks: 0 ", "Corrupt blocks: 0 "}, lacks) {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v fsck still says: %v\n%s", patience, err, text) //nolint:errorlint // it may be nil
		}
	}
}
