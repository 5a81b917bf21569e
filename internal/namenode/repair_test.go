package namenode_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/howdah-dev/howdah/internal/cli/admin"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// hasty has a silent worker dead after two seconds.
func hasty(more ...string) map[string]string {
	settings := map[string]string{"dfs.heartbeat.interval": "200ms", "dfs.namenode.heartbeat.recheck-interval": "1ms"}
	for pair := range slices.Chunk(more, 2) {
		settings[pair[0]] = pair[1]
	}
	return settings
}

// address is that of a worker of a local cluster, by its number.
func address(worker int) string { return fmt.Sprint("127.0.0.", worker+1) }

func (s *site) putMany(dir string, count, size int) map[string][]byte {
	files := map[string][]byte{}
	for i := range count {
		path := fmt.Sprint(dir, "/", i)
		files[path] = s.put(path, size+i)
	}
	return files
}

func (s *site) expectAll(files map[string][]byte) {
	s.Helper()
	for path, data := range files {
		s.expect(path, data)
	}
}

func (s *site) dfsadmin(args ...string) string {
	s.Helper()
	var out bytes.Buffer
	if code := admin.DFSAdmin.Run(s.Context(), s.Conf, args, &out, &out); code != 0 {
		s.Fatalf("dfsadmin %v exits with %d: %s", args, code, &out)
	}
	return out.String()
}

func (s *site) awaitState(worker int, state string) {
	s.Helper()
	s.eventually(address(worker)+" is "+state, func() bool {
		return strings.Contains(s.dfsadmin("-printTopology"), "("+address(worker)+") "+state+"\n")
	})
}

func (s *site) setService(action workerpb.SetServiceRequest_Action, name string) (string, error) {
	var out bytes.Buffer
	err := admin.SetService(s.Context(), s.Conf, &workerpb.SetServiceRequest{Action: action, Workers: []string{name}, MaintenanceMs: time.Hour.Milliseconds()}, true, &out)
	return out.String(), err
}

func (s *site) workers(kind hdfspb.DatanodeReportType) []*hdfspb.DatanodeInfo {
	report, err := s.calls.GetDatanodeReport(s.Context(), &hdfspb.GetDatanodeReportRequest{Type: &kind})
	s.must(err)
	return report.Di
}

func TestSmallBlocksOutliveTheirWorkersInTurn(t *testing.T) {
	s := start(t, clustertest.Options{Workers: 4, Settings: hasty("dfs.replication", "2")})
	files := s.putMany("/small", 100, 1000)
	for dead := 1; dead <= 3; dead++ {
		s.Stop(fmt.Sprint("worker-", dead))
		s.eventually("the blocks are whole", func() bool {
			return dead == 3 || len(s.workers(hdfspb.DatanodeReportType_DEAD)) == dead && s.stats().GetUnderReplicated() == 0
		})
	}
	s.expectAll(files)
}

func TestScannerFindsDamageThatNobodyReads(t *testing.T) {
	s := start(t, clustertest.Options{Settings: map[string]string{"dfs.datanode.scan.period.hours": "1s"}})
	data := s.put("/f", 500_000)
	s.must(os.WriteFile(s.blockFiles("1")[0], make([]byte, len(data)), 0o600))
	s.eventually("the replica is replaced", func() bool {
		return slices.ContainsFunc(s.blockFiles("1"), func(name string) bool { held, _ := os.ReadFile(name); return bytes.Equal(held, data) })
	})
}

func TestWorkerCarriesOnWithoutAFailedDisk(t *testing.T) {
	var broken atomic.Bool
	s := start(t, clustertest.Options{Settings: hasty("dfs.datanode.data.dir", "data,second", "dfs.datanode.failed.volumes.tolerated", "1"), Disk: func(node string) vfs.FS {
		return errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if broken.Load() && node == "worker-1" && strings.Contains(op.Path, "second") && !strings.Contains(op.Path, "index") {
				return syscall.EIO
			}
			return nil
		}))
	}})
	files := s.putMany("/before", 6, 300_000)
	broken.Store(true)
	s.eventually("its other disk has every block", func() bool {
		held, _ := filepath.Glob(s.folder("1", "data/*/blocks/*/*.meta"))
		return len(held) == len(files) && s.stats().GetUnderReplicated() == 0
	})
	s.Stop("worker-1")
	s.Up()
	s.Stop("worker-2", "worker-3")
	s.expectAll(files)
}

func TestDecommissionAndRecommission(t *testing.T) {
	s := start(t, clustertest.Options{Workers: 2, Settings: map[string]string{"dfs.replication": "1"}})
	files := s.putMany("/d", 12, 300_000)
	if _, err := s.setService(workerpb.SetServiceRequest_DECOMMISSION, "nobody"); err == nil || !strings.Contains(err.Error(), `no worker is called "nobody"`) {
		t.Errorf("an unknown worker: %v", err)
	}
	if out, err := s.setService(workerpb.SetServiceRequest_DECOMMISSION, address(1)); err != nil || !strings.HasSuffix(out, ": Decommissioned\n") {
		t.Fatal(out, err)
	}
	s.Stop()
	s.Up()
	s.dfsadmin("-refreshNodes") // the files did not take it out, and so do not bring it back
	if report := s.dfsadmin("-report"); strings.Count(report, "Decommission Status : Decommissioned\n") != 1 {
		t.Error(report)
	}
	files["/later"] = s.put("/later", 300_000)
	s.Stop("worker-1")
	s.expectAll(files)

	s.Up()
	_, err := s.setService(workerpb.SetServiceRequest_RECOMMISSION, address(1))
	s.must(err)
	s.eventually("its old replicas are counted, and the surplus is deleted", func() bool { return len(s.blockFiles("*")) == len(files) })
	s.expectAll(files)
}

func TestMaintenanceCopiesOnlyLastReplicas(t *testing.T) {
	s := start(t, clustertest.Options{Workers: 3, Settings: hasty("dfs.replication", "2")})
	files := s.putMany("/d", 6, 300_000)
	if out, err := s.setService(workerpb.SetServiceRequest_MAINTAIN, address(2)); err != nil || !strings.HasSuffix(out, ": In Maintenance\n") {
		t.Fatal(out, err)
	}
	s.Stop("worker-2")
	s.eventually("it is dead", func() bool { return strings.Contains(s.dfsadmin("-report"), "Dead datanodes (1)") })
	if report := s.dfsadmin("-report"); !strings.Contains(report, "In maintenance datanodes (1)") || !strings.Contains(report, "Under replicated blocks: 0\n") {
		t.Error(report)
	}
	s.expectAll(files)
}

func TestHostsFiles(t *testing.T) {
	included, excluded := filepath.Join(t.TempDir(), "included"), filepath.Join(t.TempDir(), "excluded")
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(included, "")
	write(excluded, "# none yet\n")
	s := start(t, clustertest.Options{Settings: hasty("dfs.replication", "2", "dfs.hosts", included, "dfs.hosts.exclude", excluded)})
	files := s.putMany("/d", 6, 1000)
	write(excluded, address(1)+" # "+address(2))
	s.dfsadmin("-refreshNodes")
	s.awaitState(1, "Decommissioned")
	s.awaitState(2, "In Service")
	write(excluded, "")
	s.dfsadmin("-refreshNodes")
	s.awaitState(1, "In Service")

	write(included, address(1)+"\n"+address(2))
	s.dfsadmin("-refreshNodes")
	s.eventually("the third is no longer of the cluster", func() bool { return len(s.workers(hdfspb.DatanodeReportType_ALL)) == 2 })
	s.expectAll(files)

	s.must(os.Remove(excluded))
	if _, err := s.calls.RefreshNodes(t.Context(), &hdfspb.RefreshNodesRequest{}); err == nil || !strings.Contains(err.Error(), "nothing was changed: dfs.hosts.exclude") {
		t.Errorf("with a file missing: %v", err)
	}
}

func TestBalancerFillsAnEmptyWorker(t *testing.T) {
	s := start(t, clustertest.Options{Workers: 2, Racks: 1, Settings: hasty("dfs.replication", "1"), Disk: func(node string) vfs.FS {
		if node == "master-1" {
			return vfs.Default
		}
		return smallDisk{vfs.Default}
	}})
	s.Stop("worker-2")
	files := s.putMany("/d", 20, 500_000)
	s.Up()
	balance := func(args ...string) (int, string) {
		var out bytes.Buffer
		return admin.Balancer(t.Context(), s.Conf, args, &out, &out), out.String()
	}
	for args, want := range map[string]int{"-threshold 0": 255, "-asService": 255, "-include nobody": 252, "-excludeTarget " + address(2): 254, "-threshold 50": 0} {
		if code, out := balance(strings.Fields(args)...); code != want || len(s.blockFiles("2")) > 0 {
			t.Errorf("balancer %s exits with %d, not %d, or has moved blocks: %s", args, code, want, out)
		}
	}

	const bandwidth = 4 << 20
	s.dfsadmin("-setBalancerBandwidth", fmt.Sprint(bandwidth))
	began := time.Now()
	code, out := balance("-threshold", "10")
	moved := len(s.blockFiles("2"))
	if code != 0 || !strings.Contains(out, "The cluster is balanced. Exiting...\n") || moved < 7 || moved > 13 || len(s.blockFiles("*")) != len(files) {
		t.Errorf("the balancer has moved %d blocks, and exits with %d: %s", moved, code, out)
	}
	// A loaded machine can only be slower.
	if took := time.Since(began); took.Seconds() < float64(moved-1)*500_000/bandwidth {
		t.Errorf("%d blocks were moved in %v", moved, took)
	}
	s.expectAll(files)
}
