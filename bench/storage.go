package main

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/howdah-dev/howdah/compat/harness"
)

func metadata(l *lab) error {
	folders := l.scaled(500)
	steps := []string{"mkdir", "create", "stat", "open", "list", "rename", "delete"}
	costs, err := l.load([]*setup{howdahCluster, apacheHDFS}, folders, steps...)
	for _, step := range steps {
		calls := folders * filesPerFolder
		if step == "list" {
			calls = folders * listingsPerFolder
		}
		l.compareCosts(costs, step, apacheHDFS, rate(calls), comparison{work: fmt.Sprintf("%s, %d clients", step, clients), unit: perSecond, target: 3})
	}
	if err != nil {
		return err
	}
	calls := folders * filesPerFolder
	least, err := roundTripLimit(calls)
	line := comparison{work: fmt.Sprintf("stat, %d clients", clients), peer: "Bare loopback round trips", unit: perSecond, theirs: float64(calls) / least}
	l.compareCosts(costs, "stat", nil, rate(calls), line)
	return err
}

func smallFiles(l *lab) error {
	folders := l.scaled(1000)
	costs, err := l.load([]*setup{howdahCluster, apacheSynced, apacheHDFS}, folders, "write-small", "read-small")
	files := folders * filesPerFolder
	write := fmt.Sprintf("Write %d files of 4 KB", files)
	read := fmt.Sprintf("Read %d files of 4 KB", files)
	l.compareCosts(costs, "write-small", apacheSynced, rate(files), comparison{work: write, unit: perSecond, target: 10})
	l.compareCosts(costs, "write-small", apacheHDFS, rate(files), comparison{work: write, unit: perSecond, target: 3})
	l.compareCosts(costs, "read-small", apacheHDFS, rate(files), comparison{work: read, unit: perSecond, target: 3})
	return err
}

func largeFile(l *lab) error {
	pieces := l.scaled(2048)
	costs, err := l.load([]*setup{howdahCluster, apacheSynced, apacheHDFS}, pieces, "write-large", "read-large")
	if err != nil {
		return err
	}
	limits, err := machineLimits(l.dir, pieces)
	if err != nil {
		return err
	}
	sizeMB := float64(pieces) * pieceBytes / 1e6
	speed := func(c cost) float64 { return sizeMB / c.seconds }
	cpu := func(c cost) float64 { return c.serverCPU }
	write := fmt.Sprintf("Write a file of %d MiB", pieces)
	read := fmt.Sprintf("Read a file of %d MiB", pieces)

	l.compareCosts(costs, "write-large", apacheSynced, cpu, comparison{work: write + ", server CPU", unit: seconds, target: 2})
	l.compareCosts(costs, "write-large", apacheHDFS, cpu, comparison{work: write + ", server CPU", unit: seconds})
	l.compareCosts(costs, "write-large", apacheSynced, speed, comparison{work: write, unit: megabytesPerSecond})
	l.compareCosts(costs, "write-large", apacheHDFS, speed, comparison{work: write, unit: megabytesPerSecond})
	l.compareCosts(costs, "write-large", nil, speed, comparison{write, limits.write.name, megabytesPerSecond, 0, sizeMB / limits.write.seconds, 0.8})
	l.compareCosts(costs, "write-large", nil, speed, comparison{write, limits.pipeline.name, megabytesPerSecond, 0, sizeMB / limits.pipeline.seconds, 0})

	l.compareCosts(costs, "read-large", apacheHDFS, cpu, comparison{work: read + ", server CPU", unit: seconds, target: 2})
	l.compareCosts(costs, "read-large", apacheHDFS, speed, comparison{work: read, unit: megabytesPerSecond})
	l.compareCosts(costs, "read-large", nil, speed, comparison{read, limits.read.name, megabytesPerSecond, 0, sizeMB / limits.read.seconds, 0.8})
	return nil
}

func listCommand(l *lab) error {
	if err := l.stopClusters(); err != nil {
		return err
	}
	line := comparison{work: "`fs -ls`, each system's own command", unit: seconds, target: 50}
	return l.compareClusters(line, apacheHDFS, func(s *setup, cluster *harness.Cluster) (float64, error) {
		const entries = 20
		dir := "/" + l.newName()
		mkdir := []string{"-mkdir", "-p"}
		for i := range entries {
			mkdir = append(mkdir, fmt.Sprint(dir, "/", i))
		}
		if _, err := harness.Output(l.shell(s, cluster, mkdir...)); err != nil {
			return 0, err
		}
		return typical(s.name, func() (float64, error) {
			return timed(func() error {
				listing, err := harness.Output(l.shell(s, cluster, "-ls", dir))
				if err == nil && strings.Count(listing, dir+"/") != entries {
					err = fmt.Errorf("wrong listing of %d entries:\n%s", entries, listing)
				}
				return err
			})
		})
	})
}

// A trial is one step, by one client library, on one cluster.
type trial struct {
	setup   *setup
	library *library
	step    string
}

// A cost is what a trial took, in seconds.
type cost struct{ seconds, serverCPU float64 }

func rate(calls int) func(cost) float64 {
	return func(c cost) float64 { return float64(calls) / c.seconds }
}

// compareCosts adds a line for each library. With no peer, the line brings its own figure to compare with.
func (l *lab) compareCosts(costs map[trial]cost, step string, peer *setup, figure func(cost) float64, template comparison) {
	for _, library := range libraries {
		line := template
		line.work += ", " + library.name
		if ours, ok := costs[trial{howdahCluster, library, step}]; ok {
			line.ours = figure(ours)
		}
		if peer != nil {
			line.peer = peer.name
		}
		if theirs, ok := costs[trial{peer, library, step}]; ok {
			line.theirs = figure(theirs)
		}
		l.table = append(l.table, line)
	}
}

// load takes each library through the steps on each cluster in turn. A cluster
// is new and runs alone, since storage servers work on after they have answered.
func (l *lab) load(setups []*setup, size int, steps ...string) (map[trial]cost, error) {
	costs := map[trial]cost{}
	for _, s := range setups {
		if !l.has(s.system) {
			continue
		}
		if err := l.stopClusters(); err != nil {
			return costs, err
		}
		cluster, err := l.cluster(s)
		if err != nil {
			return costs, err
		}
		for _, library := range libraries {
			if !l.has(library.system) {
				continue
			}
			measured, err := l.measureSteps(cluster, library, size, steps)
			if err != nil {
				return costs, fmt.Errorf("%s on %s: %w", library.name, s.name, err)
			}
			for i, step := range steps {
				log.Printf("%s, %s, %s: %.3f s, %.2f s of server CPU", s.name, library.name, step, measured[i].seconds, measured[i].serverCPU)
				costs[trial{s, library, step}] = measured[i]
			}
		}
	}
	return costs, l.stopClusters()
}

func (l *lab) measureSteps(cluster *harness.Cluster, library *library, size int, steps []string) (costs []cost, err error) {
	client, err := library.connect(l, cluster)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, client.close()) }()

	// A smaller round first lets the JVMs, on both sides, compile what the steps use.
	const maxWarmUp = 125
	warmUp := "/" + l.newName()
	for _, step := range steps {
		if err := client.step(step, warmUp, min(max(1, size/4), maxWarmUp)); err != nil {
			return nil, err
		}
	}
	dir := "/" + l.newName()
	for _, step := range steps {
		syscall.Sync()
		if step == "write-large" {
			if err := touchMemory((harness.Workers*size + 1024) * pieceBytes); err != nil {
				return nil, err
			}
		}
		before, errBefore := sumOverDaemons(cluster, procfs.ProcStat.CPUTime)
		took, errStep := timed(func() error { return client.step(step, dir, size) })
		after, errAfter := sumOverDaemons(cluster, procfs.ProcStat.CPUTime)
		if err := errors.Join(errBefore, errStep, errAfter); err != nil {
			return nil, err
		}
		costs = append(costs, cost{took, after - before})
	}
	return costs, nil
}
