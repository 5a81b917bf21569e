package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"slices"
	"syscall"

	"github.com/howdah-dev/howdah/compat/harness"
)

// An hbaseLoad is rows that are written with one of HBase's durabilities.
type hbaseLoad struct {
	durability, means string
	rows              int
}

// hbaseWrites runs the same HBase on each file system in turn, alone.
func hbaseWrites(l *lab) error {
	loads := []hbaseLoad{{"SYNC_WAL", "hflush", l.scaled(40_000)}, {"FSYNC_WAL", "hsync", l.scaled(20_000)}}
	costs := map[*setup][]cost{}
	for _, s := range []*setup{howdahCluster, apacheSynced} {
		costs[s] = make([]cost, len(loads))
		if !l.has(s.system) {
			continue
		}
		if err := l.stopClusters(); err != nil {
			return err
		}
		cluster, err := l.cluster(s)
		if err != nil {
			return err
		}
		if costs[s], err = l.loadHBase(cluster, loads); err != nil {
			return fmt.Errorf("on %s: %w", s.name, err)
		}
	}
	for i, load := range loads {
		work := fmt.Sprintf("HBase, %d puts of 1 KB with `%s`", load.rows, load.means)
		ours, theirs := costs[howdahCluster][i], costs[apacheSynced][i]
		speed := comparison{work: work, peer: apacheSynced.name, unit: perSecond, target: 1, inClient: ours.inClient()}
		if l.has(howdah) {
			speed.ours = rate(load.rows)(ours)
		}
		if l.has(apache) {
			speed.theirs = rate(load.rows)(theirs)
		}
		l.table = append(l.table, speed, comparison{work: work + ", CPU of the file system's servers", peer: apacheSynced.name, unit: seconds, ours: ours.serverCPU, theirs: theirs.serverCPU})
	}
	return l.stopClusters()
}

func (l *lab) loadHBase(cluster *harness.Cluster, loads []hbaseLoad) (costs []cost, err error) {
	hbase, err := harness.StartHBase(l.ctx, cluster)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, hbase.Stop()) }()
	if _, err := hbase.AddRegionServer("asyncfs"); err != nil {
		return nil, err
	}
	if _, err := hbase.Ask("create"); err != nil {
		return nil, err
	}
	written := 0
	write := func(load hbaseLoad) error {
		written += load.rows
		_, err := hbase.Ask(fmt.Sprint("write ", load.durability, " ", load.rows))
		return err
	}
	// The first rounds let the JVMs, on both sides, compile what the loads use.
	const warmUpRounds, timedRounds = 3, 5
	for range warmUpRounds {
		if err := write(loads[0]); err != nil {
			return nil, err
		}
	}
	for _, load := range loads {
		rounds := make([]cost, timedRounds)
		for i := range rounds {
			syscall.Sync()
			if rounds[i], err = costOfStockSystem(cluster.PIDs, func() error { return write(load) }); err != nil {
				return nil, err
			}
			log.Printf("%s: %.3f s, %.2f s of server CPU", load.durability, rounds[i].seconds, rounds[i].serverCPU)
		}
		slices.SortFunc(rounds, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
		costs = append(costs, rounds[timedRounds/2])
	}
	if _, err := hbase.Ask("flush"); err != nil { // so that the rows are read from HDFS
		return nil, err
	}
	found, err := hbase.Ask("scan")
	if err == nil && found != written {
		err = fmt.Errorf("wrong answer: %d rows were written and %d found", written, found)
	}
	return costs, err
}
