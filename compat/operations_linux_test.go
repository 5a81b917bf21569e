//go:build compat

package compat

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
)

var formerProgram = flag.String("operations.from", "", "an older howdah for TestOperationsUnderLoad to begin with, which makes its restarts an upgrade")

const (
	// The kept files fill a fifth of each worker, so that an empty one is out of balance.
	operationsDiskBytes = 384 << 20
	keptFolder          = "/kept"
	// loadTime is how long the load gets between two steps.
	loadTime = 2 * time.Second
)

// TestOperationsUnderLoad follows the manual's procedures while Go and Java clients
// write and run jobs. After each, a set of files must be as it was at the start.
func TestOperationsUnderLoad(t *testing.T) {
	long(t)
	first := howdah(t)
	if *formerProgram != "" {
		first = harness.Howdah(*formerProgram)
	}
	o := &operator{t: t, Fleet: deploy(t, first, harness.Plan{
		Masters: 3, Workers: 4, Racks: 2, DiskBytes: operationsDiskBytes, SpareHosts: []string{"master4", "worker5"},
		Settings: []string{"dfs.blocksize=4m", "yarn.nodemanager.resource.cpu-vcores=1"},
	})}
	o.storeKeptFiles()

	load := startLoad(t, o.Fleet, "serving", 1)
	o.step("restart every process", o.restartInTurn)
	o.step("balance", o.balance)
	o.step("decommission", o.decommission)
	o.step("replace a master's disk", o.replaceDisk)
	o.step("replace a master's host", o.replaceHost)
	load.finishUnharmed()

	check(t, o.FetchSettings(t.Context()))
	load = startLoad(t, o.Fleet, "majority", 2)
	o.step("recover from a lost majority", o.loseMajority)
	load.finish() // calls may fail while no master leads

	// A restore takes back what this load was promised after the backup, so it is not asked.
	load = startLoad(t, o.Fleet, "rolled-back", 3)
	o.step("restore a backup", o.restore)
	load.crash()
	load = startLoad(t, o.Fleet, "restored", 4)
	o.step("read what was being written during the backup", func() { o.digest("/rolled-back/data/*/*/*") })
	load.finishUnharmed()
	check(t, awaitHealthy(t, o.Fleet))
}

// An operator types the manual's commands.
type operator struct {
	*harness.Fleet
	t *testing.T
	// What the kept files hold, by SHA-256, and their checksums by HDFS.
	keptDigest, keptChecksums string
}

func (o *operator) run(args ...string) string {
	o.t.Helper()
	return output(o.t, o.Operator(o.t.Context(), args...))
}

func (o *operator) step(name string, do func()) {
	time.Sleep(loadTime)
	began := time.Now()
	o.t.Logf("%s %s", began.Format("15:04:05.000"), name)
	do()
	o.t.Logf("that took %v", time.Since(began).Round(time.Millisecond))
	if digest := o.digest(keptFolder + "/*"); digest != o.keptDigest {
		o.t.Fatalf("%s: the kept files now have the SHA-256 %s, not %s", name, digest, o.keptDigest)
	}
	if checksums := o.run("fs", "-checksum", keptFolder+"/*"); checksums != o.keptChecksums {
		o.t.Fatalf("%s: the checksums were\n%s\nand now are\n%s", name, o.keptChecksums, checksums)
	}
	check(o.t, awaitHealthy(o.t, o.Fleet))
	time.Sleep(loadTime)
}

func (o *operator) digest(pattern string) string {
	cat, hash := o.Operator(o.t.Context(), "fs", "-cat", pattern), sha256.New()
	cat.Stdout = hash
	output(o.t, cat)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// storeKeptFiles stores 100 MiB, in files from empty to several blocks long.
func (o *operator) storeKeptFiles() {
	dir, hash, random := filepath.Join(o.Dir, "kept"), sha256.New(), rand.NewChaCha8([32]byte{})
	check(o.t, os.Mkdir(dir, 0o755))
	for i := range 40 {
		data := make([]byte, i*i*i)
		if i%4 == 3 {
			data = make([]byte, 10<<20+i)
		}
		_, err := io.ReadFull(io.TeeReader(random, hash), data)
		check(o.t, err)
		check(o.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d", i)), data, 0o644))
	}
	o.run("fs", "-put", dir, keptFolder)
	check(o.t, os.RemoveAll(dir))
	o.keptDigest, o.keptChecksums = fmt.Sprintf("%x", hash.Sum(nil)), o.run("fs", "-checksum", keptFolder+"/*")
}

// keptOn counts a worker's replicas of the kept files.
func (o *operator) keptOn(worker *harness.Node) int {
	return strings.Count(o.run("fsck", keptFolder, "-files", "-blocks", "-locations"), "["+worker.IP+":")
}

func (o *operator) start(nodes ...*harness.Node) {
	for _, node := range nodes {
		check(o.t, node.Start(""))
	}
	check(o.t, o.AwaitLive(o.t.Context(), nodes...))
}

func (o *operator) leader() *harness.Node {
	leader, err := o.Leader(o.t.Context())
	check(o.t, err)
	return leader
}

func (o *operator) nameOf(node *harness.Node) string {
	status, err := o.Status(o.t.Context())
	check(o.t, err)
	return status[node.IP].Name
}

func (o *operator) join(role, host, rack string) *harness.Node {
	node := o.NewNode(role, host)
	node.Rack = rack
	check(o.t, node.AddDisk(o.t.Context(), node.Dir, operationsDiskBytes))
	check(o.t, node.Join(o.t.Context()))
	check(o.t, o.AwaitLive(o.t.Context(), node))
	return node
}

func (o *operator) remove(node *harness.Node) {
	name := o.nameOf(node)
	o.Drop(node)
	o.run("cluster", "remove", name)
	<-node.Exited()
}

func (o *operator) restartInTurn() {
	o.Install(howdah(o.t))
	for _, node := range o.Nodes() {
		node.Stop(syscall.SIGTERM)
		o.start(node)
		time.Sleep(loadTime)
	}
	o.run("haadmin", "-upgrade")
}

func (o *operator) balance() {
	fresh := o.join("worker", "worker5", "/rack-1")
	if n := o.keptOn(fresh); n != 0 {
		o.t.Fatalf("the new worker has %d of the kept replicas before the balancer has run", n)
	}
	o.run("dfsadmin", "-setBalancerBandwidth", "20m")
	o.t.Log(o.run("balancer", "-threshold", "10"))
	moved := o.keptOn(fresh)
	if o.t.Logf("%d kept replicas have moved to the new worker", moved); moved == 0 {
		o.t.Fail()
	}
	// On a full disk deleted files are purged at once, and no restore could bring them back.
	for _, worker := range o.Workers {
		check(o.t, worker.ResizeDisk(o.t.Context(), worker.Dir, 8*operationsDiskBytes))
	}
}

// decommission takes away a worker, whose disk is then of no help to any reader.
func (o *operator) decommission() {
	leaving := o.Workers[0]
	if o.keptOn(leaving) == 0 {
		o.t.Fatal("the worker has nothing to hand over")
	}
	o.run("decommission", "--wait", leaving.IP)
	o.remove(leaving)
	if text := strings.Join(strings.Fields(o.run("fsck", keptFolder)), " "); !strings.Contains(text, "Under-replicated blocks: 0 ") || o.keptOn(leaving) != 0 {
		o.t.Errorf("the decommission ended before the replicas were elsewhere: %s", text)
	}
}

func (o *operator) replaceDisk() {
	leader := o.leader()
	o.wipe(leader)
	o.start(leader)
}

// replaceHost removes the leader. The load has never heard of the new master, which therefore must not succeed it.
func (o *operator) replaceHost() {
	o.join("master", "master4", "")
	o.remove(o.leader())
}

// wipe kills masters, and moves their state away.
func (o *operator) wipe(masters ...*harness.Node) {
	for _, master := range masters {
		master.Stop(syscall.SIGKILL)
	}
	for _, master := range masters {
		check(o.t, os.RemoveAll(master.Path(filepath.Join(master.Dir, "state"))))
	}
}

// loseMajority spares the leader, whose log has all that was acknowledged.
func (o *operator) loseMajority() {
	survivor := o.leader()
	lost := slices.DeleteFunc(slices.Clone(o.Masters), func(m *harness.Node) bool { return m == survivor })
	o.wipe(lost...)
	time.Sleep(loadTime)
	survivor.Stop(syscall.SIGTERM)
	o.t.Log(output(o.t, survivor.Howdah(o.t.Context(), "haadmin", "-inspect", survivor.Dir)))
	output(o.t, survivor.Howdah(o.t.Context(), "haadmin", "-recover", survivor.Dir))
	o.start(survivor)
	o.start(lost...)
	o.checkVoters()
}

func (o *operator) restore() {
	backup := filepath.Join(o.Dir, "backup")
	o.run("haadmin", "-backup", backup)
	o.run("haadmin", "-inspect", backup)
	o.run("fs", "-touchz", "/after-the-backup")
	o.run("fs", "-rm", "-r", "-skipTrash", keptFolder)
	time.Sleep(loadTime)

	o.wipe(o.Masters...)
	first := o.Masters[1]
	output(o.t, first.Howdah(o.t.Context(), "haadmin", "-restore", backup, first.Dir))
	o.start(first)
	o.start(o.Masters[0], o.Masters[2])
	if strings.Contains(o.run("fs", "-ls", "/"), "after-the-backup") {
		o.t.Error("the restored cluster has a file that the backup cannot have")
	}
	o.checkVoters()
}

// checkVoters shows that the masters that have joined can do without the one that took them in.
func (o *operator) checkVoters() {
	leader := o.leader()
	leader.Stop(syscall.SIGKILL)
	o.run("fs", "-ls", "/")
	o.start(leader)
}
