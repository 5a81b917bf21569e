package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const (
	fleetRacks    = 40
	loadWindow    = 20 * time.Second
	longestRepair = 10 * time.Minute
)

// rackRepair measures what clients get from a real master with a large
// namespace: at rest, and while it repairs the loss of a rack.
func rackRepair(l *lab) (err error) {
	if err := l.stopClusters(); err != nil || !l.has(howdah) {
		return err
	}
	defer func() { err = errors.Join(err, l.stopClusters()) }()
	cluster, err := l.cluster(&setup{name: "Howdah", system: howdah, flags: []string{"-D", recheckKey + "=" + recheckMs}})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(l.ctx)
	defer stop()
	f, err := newFleet(ctx, max(l.scaled(2000), 2*fleetRacks), l.scaled(10_000_000)/blocksPerFile)
	if err != nil {
		return err
	}
	if _, err := harness.Output(l.howdah.Control(l.ctx, cluster, "down")); err != nil {
		return err
	}
	if err := f.fill(cluster.Dir); err != nil {
		return err
	}
	if err := l.howdah.Restart(l.ctx, cluster); err != nil {
		return err
	}
	master := &harness.Cluster{PIDs: cluster.PIDs[:1]}
	if err := errors.Join(f.join(cluster), awaitIdle(master)); err != nil {
		return err
	}
	connection := connectTo(cluster, hdfspb.ClientProtocol)
	defer connection.Close()
	calls := hdfspb.ClientNamenodeProtocolClient{Invoker: connection}

	var unloaded, loaded float64
	for range 2 { // the first warms up
		if unloaded, err = f.clientRate(cluster); err != nil {
			return err
		}
	}
	lost := f.loseRack()
	if _, err := awaitDead(l, calls); err != nil {
		return err
	}
	began, early := time.Now(), f.copies.Load() // blocks with one replica left did not wait
	if loaded, err = f.clientRate(cluster); err != nil {
		return err
	}
	during := f.copies.Load() - early
	if early+during >= lost && l.scale >= 1 {
		return errors.New("the repair ended before the clients did, so their rate is not one under load")
	}
	memory, err := sumOver(master.PIDs, func(p procfs.ProcStat) float64 { return float64(p.ResidentMemory()) / 1e6 })
	if err := errors.Join(err, f.awaitRepaired(calls, lost)); err != nil {
		return err
	}
	log.Printf("%d replicas were lost; %d were restored before the rack was dead, %d beside the clients, and all %.1f s after", lost, early, during, time.Since(began).Seconds())
	work := fmt.Sprintf("%d workers, %d blocks, a rack lost: ", len(f.workers), f.files*blocksPerFile)
	l.table = append(l.table,
		comparison{work: work + "client operations", peer: "The same, unloaded", unit: perSecond, ours: loaded, theirs: unloaded, target: 0.5},
		comparison{work: work + "replicas restored meanwhile", unit: perSecond, ours: float64(during) / loadWindow.Seconds()},
		comparison{work: work + "master's memory", unit: megabytes, ours: memory})
	return nil
}

// awaitIdle waits out what a master does when it starts: it compares every disk, and checks every block's racks.
func awaitIdle(master *harness.Cluster) error {
	const window, idleShare = 3 * time.Second, 0.1
	for before := -window.Seconds(); ; time.Sleep(window) {
		used, err := sumOver(master.PIDs, procfs.ProcStat.CPUTime)
		if err != nil || used-before < idleShare*window.Seconds() {
			return err
		}
		before = used
	}
}

// clientRate has clients locate blocks at random and, every fourth time, create and close a file.
func (f *fleet) clientRate(cluster *harness.Cluster) (float64, error) {
	var done atomic.Int64
	end := time.Now().Add(loadWindow)
	err := inParallel(clients, func(int) (err error) {
		connection := connectTo(cluster, hdfspb.ClientProtocol)
		defer connection.Close()
		calls := hdfspb.ClientNamenodeProtocolClient{Invoker: connection}
		for err == nil && time.Now().Before(end) {
			if done.Add(1)%4 == 0 {
				err = f.touch(calls)
			} else {
				err = f.locate(calls)
			}
		}
		return err
	})
	rate := float64(done.Load()) / loadWindow.Seconds()
	log.Printf("clients: %.0f operations a second", rate)
	return rate, err
}

func (f *fleet) touch(calls hdfspb.ClientNamenodeProtocolClient) error {
	name, client := new(fmt.Sprintf("/new/%d/%x", rand.IntN(100), rand.Uint64())), new("load")
	created, err := calls.Create(f.ctx, createRequest(name, client))
	if err == nil {
		_, err = calls.Complete(f.ctx, &hdfspb.CompleteRequest{Src: name, ClientName: client, FileId: created.Fs.FileId})
	}
	return err
}

func (f *fleet) locate(calls hdfspb.ClientNamenodeProtocolClient) error {
	found, err := calls.GetBlockLocations(f.ctx, &hdfspb.GetBlockLocationsRequest{
		Src: new(fleetFile(rand.IntN(f.files))), Offset: new(rand.Uint64N(blocksPerFile) * fleetBlockBytes), Length: new(uint64(1)),
	})
	if err == nil && (len(found.Locations.GetBlocks()) != 1 || len(found.Locations.Blocks[0].Locs) == 0) {
		err = errWrongAnswer
	}
	return err
}

// awaitRepaired checks that just the lost replicas were made again, and that the master knows it.
func (f *fleet) awaitRepaired(calls hdfspb.ClientNamenodeProtocolClient, lost int64) error {
	for began := time.Now(); time.Since(began) < longestRepair; time.Sleep(100 * time.Millisecond) {
		if f.copies.Load() < lost {
			continue
		}
		stats, err := calls.GetFsStats(f.ctx, &hdfspb.GetFsStatusRequest{})
		if err != nil || stats.GetUnderReplicated() == 0 && f.copies.Load() == lost {
			return err
		}
	}
	return fmt.Errorf("%d replicas were lost and %d copied", lost, f.copies.Load())
}
