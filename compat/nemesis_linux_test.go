//go:build compat

package compat

import (
	"io/fs"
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

// A fault is done to the cluster. Whatever it does, [nemesis.heal] undoes.
type fault struct {
	name   string
	inject func(*nemesis)
	// lasting faults are held until the workers concerned have been declared dead.
	lasting bool
}

var masterFaults = []fault{
	{name: "kill the leader", inject: func(n *nemesis) { n.kill(n.leader) }},
	{name: "kill every master", inject: func(n *nemesis) { n.kill(n.fleet.Masters...) }},
	{name: "kill a follower", inject: func(n *nemesis) { n.kill(n.followers()[0]) }},
	{name: "pause the leader", inject: func(n *nemesis) { n.leader.Signal(syscall.SIGSTOP) }},
	{name: "cut the leader off from all", inject: func(n *nemesis) { check(n.t, n.fleet.Isolate(n.t.Context(), n.leader.Host)) }},
	{name: "cut the leader off from the other masters", inject: func(n *nemesis) {
		check(n.t, n.fleet.Cut(n.t.Context(), hostsOf(n.leader), hostsOf(n.followers()...)))
	}},
	{name: "make the leader deaf to one follower", inject: func(n *nemesis) {
		check(n.t, n.fleet.Mute(n.t.Context(), hostsOf(n.followers()[0]), hostsOf(n.leader)))
	}},
	{name: "fill the leader's disk", inject: func(n *nemesis) {
		n.fill(n.leader)
		n.mayEnd[n.leader] = true
	}},
	{name: "rotate the authority", inject: func(n *nemesis) { output(n.t, n.fleet.Operator(n.t.Context(), "cluster", "rotate")) }},
}

var workerFaults = []fault{
	{name: "kill a worker", inject: func(n *nemesis) { n.kill(n.workers(1)...) }},
	{name: "kill every worker", inject: func(n *nemesis) { n.kill(n.fleet.Workers...) }},
	{name: "pause a worker", inject: func(n *nemesis) { n.workers(1)[0].Signal(syscall.SIGSTOP) }},
	{name: "cut a worker off from all", inject: func(n *nemesis) { check(n.t, n.fleet.Isolate(n.t.Context(), hostsOf(n.workers(1)...)...)) }},
	{name: "cut the racks apart", inject: func(n *nemesis) {
		check(n.t, n.fleet.Cut(n.t.Context(), hostsOf(n.rack("/rack-1")...), hostsOf(n.rack("/rack-2")...)))
	}},
	{name: "cut a worker off from the masters", lasting: true, inject: func(n *nemesis) {
		check(n.t, n.fleet.Cut(n.t.Context(), hostsOf(n.workers(1)...), hostsOf(n.fleet.Masters...)))
	}},
	{name: "lose a rack", lasting: true, inject: func(n *nemesis) {
		rack := n.rack(n.workers(1)[0].Rack)
		check(n.t, n.fleet.Isolate(n.t.Context(), hostsOf(rack...)...)) // so that its death is silent
		n.kill(rack...)
	}},
	{name: "fill two workers' disks", inject: func(n *nemesis) { n.fill(n.workers(2)...) }},
	{name: "flip bits on a worker's disk", inject: (*nemesis).flipBits},
}

// A nemesis deals faults from two shuffled decks, one of each at a time.
type nemesis struct {
	t      *testing.T
	fleet  *harness.Fleet
	random *rand.Rand
	counts map[string]int64

	decks    [2][]fault
	dealtAll bool
	leader   *harness.Node // when the round began
	mayEnd   map[*harness.Node]bool
	filled   []*harness.Node
	flipped  bool // in this round
}

func newNemesis(t *testing.T, fleet *harness.Fleet, seed uint64) *nemesis {
	return &nemesis{t: t, fleet: fleet, random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int64{}, mayEnd: map[*harness.Node]bool{}}
}

func shuffled[T any](random *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func (n *nemesis) round() {
	var err error
	n.leader, err = n.fleet.Leader(n.t.Context())
	check(n.t, err)
	var dealt []fault
	for i, all := range [][]fault{workerFaults, masterFaults} {
		if len(n.decks[i]) == 0 {
			n.decks[i] = shuffled(n.random, all)
		}
		dealt, n.decks[i] = append(dealt, n.decks[i][0]), n.decks[i][1:]
	}
	n.dealtAll = n.dealtAll || len(n.decks[0])+len(n.decks[1]) == 0
	hold := time.Second + time.Duration(n.random.Int64N(int64(4*time.Second)))
	for _, f := range dealt {
		n.t.Logf("%s %s (%s leads)", time.Now().Format("15:04:05.000"), f.name, n.leader.Name)
		f.inject(n)
		n.counts["faults: "+f.name]++
		if f.lasting {
			hold = 10 * time.Second
		}
		time.Sleep(time.Duration(n.random.Int64N(int64(time.Second))))
	}
	time.Sleep(hold)
	n.heal()
	time.Sleep(2 * time.Second) // in which clients get somewhere
}

func (n *nemesis) heal() {
	n.checkAlive()
	n.t.Logf("%s heal", time.Now().Format("15:04:05.000"))
	check(n.t, n.fleet.Heal(n.t.Context()))
	for _, node := range n.filled {
		check(n.t, node.FreeDisk(n.t.Context(), node.Dir, faultDiskBytes))
	}
	n.filled = nil
	for _, node := range n.fleet.Nodes() {
		node.Signal(syscall.SIGCONT)
		if n.mayEnd[node] {
			node.Stop(syscall.SIGKILL) // one that has run out of room may be on its way out
			check(n.t, node.Start(""))
		}
	}
	clear(n.mayEnd)
	check(n.t, n.fleet.AwaitLive(n.t.Context(), n.fleet.Nodes()...))
	if n.flipped {
		n.awaitScan()
	}
}

// checkAlive fails if a process has ended that was given no cause.
func (n *nemesis) checkAlive() {
	for _, node := range n.fleet.Nodes() {
		if !node.Running() && !n.mayEnd[node] {
			n.t.Fatalf("the %s on %s has ended by itself", node.Role, node.Name)
		}
	}
}

func hostsOf(nodes ...*harness.Node) (hosts []*harness.Host) {
	for _, node := range nodes {
		hosts = append(hosts, node.Host)
	}
	return hosts
}

func (n *nemesis) workers(count int) []*harness.Node {
	return shuffled(n.random, n.fleet.Workers)[:count]
}

func (n *nemesis) followers() []*harness.Node {
	return slices.DeleteFunc(shuffled(n.random, n.fleet.Masters), func(m *harness.Node) bool { return m == n.leader })
}

func (n *nemesis) rack(name string) []*harness.Node {
	return slices.DeleteFunc(slices.Clone(n.fleet.Workers), func(w *harness.Node) bool { return w.Rack != name })
}

// kill takes the hosts' containers too.
func (n *nemesis) kill(nodes ...*harness.Node) {
	for _, node := range nodes {
		n.mayEnd[node] = true
		node.Stop(syscall.SIGKILL)
		node.Signal(syscall.SIGKILL)
	}
}

// fill leaves no free byte on the nodes' disks.
func (n *nemesis) fill(nodes ...*harness.Node) {
	for _, node := range nodes {
		check(n.t, node.FillDisk(n.t.Context(), node.Dir))
		n.filled = append(n.filled, node)
	}
}

// flipBits damages one worker's replicas and their checksums. A block must have
// other replicas for that to be fair, so it first waits until every block has.
func (n *nemesis) flipBits() {
	check(n.t, awaitHealthy(n.t, n.fleet))
	worker := n.workers(1)[0]
	var files []string
	_ = filepath.WalkDir(worker.Path(filepath.Join(worker.Dir, "data")), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && (strings.Contains(path, "/blocks/") || strings.Contains(path, "/journal/")) {
			files = append(files, path)
		}
		return nil // files come and go
	})
	for _, path := range shuffled(n.random, files)[:min(len(files), 12)] {
		if n.flipBit(path) == nil {
			n.counts["bits flipped"]++
		}
	}
	n.flipped = true
}

func (n *nemesis) flipBit(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	one, at := make([]byte, 1), n.random.Int64N(max(info.Size(), 1))
	if _, err := file.ReadAt(one, at); err != nil {
		return err
	}
	one[0] ^= 1 << n.random.IntN(8)
	_, err = file.WriteAt(one, at)
	return err
}

// awaitScan lets the damage be found and mended before the next faults, which
// could otherwise leave a writer with a damaged replica as its only one.
func (n *nemesis) awaitScan() {
	n.flipped = false
	time.Sleep(10 * time.Second)
	check(n.t, awaitHealthy(n.t, n.fleet))
}
