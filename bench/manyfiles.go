package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const (
	crowdWriters        = 8
	crowdBatch          = 64 // files that one writer has open
	crowdFilesPerFolder = 2000
)

// manyFiles fills a real master with files of one block and three replicas,
// through the calls that clients and workers make. Only the bytes are left out.
func manyFiles(l *lab) error {
	if err := l.stopClusters(); err != nil || !l.has(howdah) {
		return err
	}
	cluster, err := l.cluster(howdahCluster)
	if err != nil {
		return err
	}
	master := &harness.Cluster{PIDs: cluster.PIDs[:1]}
	if err := kill(cluster.PIDs[1:]); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(l.ctx)
	defer stop()
	c, err := newCrowd(ctx, cluster)
	if err != nil {
		return err
	}
	few, many := l.scaled(2_000_000), l.scaled(10_000_000)
	var memory [2]float64
	for i, files := range []int{few, many} {
		if err := errors.Join(c.growTo(files), c.readAtRandom(few/4)); err != nil {
			return err
		}
		if memory[i], err = sumOver(master.PIDs, func(p procfs.ProcStat) float64 { return float64(p.ResidentMemory()) }); err != nil {
			return err
		}
		log.Printf("%d files: the master holds %.0f MB", files, memory[i]/1e6)
	}

	// Killed in the middle of its work, it has a log to replay.
	if err := errors.Join(c.growTo(many+few/100), kill(master.PIDs)); err != nil {
		return err
	}
	stop()
	c.ctx = l.ctx
	restart, err := timed(func() error {
		_, err := harness.Output(l.howdah.Control(l.ctx, cluster, "up", "--detach"))
		return errors.Join(err, c.read(c.files-1))
	})
	limit := func(work string, unit unit, ours, most float64) {
		l.table = append(l.table, comparison{work: work, peer: "The limit", unit: unit, ours: ours, theirs: most, target: 1})
	}
	limit(fmt.Sprintf("Master's memory with %d files", many), megabytes, memory[1]/1e6, 512)
	limit(fmt.Sprintf("Its growth from %d files, at 10 bytes a file", few), megabytes, memory[1]/1e6, (memory[0]+10*float64(many-few))/1e6)
	limit("From a killed master's restart to its first read", seconds, restart, 2)
	return errors.Join(err, l.stopClusters())
}

// kill returns once the processes are gone, and with them their connections.
func kill(pids []int) error {
	for _, pid := range pids {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			return err
		}
	}
	for _, pid := range pids {
		for syscall.Kill(pid, 0) == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}

// A crowd plays the writers of many files, and workers that store nothing.
type crowd struct {
	ctx      context.Context
	namenode hdfspb.ClientNamenodeProtocolClient
	master   workerpb.MasterClient
	files    int
}

func newCrowd(ctx context.Context, cluster *harness.Cluster) (*crowd, error) {
	c := &crowd{ctx: ctx}
	c.namenode.Invoker, c.master.Invoker = connectTo(cluster, hdfspb.ClientProtocol), connectTo(cluster, workerpb.MasterProtocol)
	for i := range harness.Workers {
		name, none := fmt.Sprint("simulated-", i), new(uint32(0))
		disks := []*workerpb.Disk{{Id: name, CapacityBytes: 1 << 50, FreeBytes: 1 << 50}}
		id := &hdfspb.DatanodeID{IpAddr: new("127.0.0.1"), HostName: &name, DatanodeUuid: &name, XferPort: new(uint32(i)), InfoPort: none, IpcPort: none}
		if _, err := c.master.Register(ctx, &workerpb.RegisterRequest{Format: consensus.Format, Id: id, Rack: fmt.Sprint("/rack-", i%2), Disks: disks}); err != nil {
			return nil, err
		}
		go func() {
			for err := error(nil); err == nil; time.Sleep(time.Second) {
				_, err = c.master.Heartbeat(ctx, &workerpb.HeartbeatRequest{Worker: name, Disks: disks})
			}
		}()
	}
	return c, nil
}

// name scatters the names within a folder, which is the hard case for a sorted store.
func (c *crowd) name(file int) string {
	return fmt.Sprintf("/crowd/%d/part-%016x.parquet", file/crowdFilesPerFolder, uint64(file)*0x9e3779b97f4a7c15)
}

func (c *crowd) growTo(files int) error {
	var taken atomic.Int64
	taken.Store(int64(c.files))
	began, before := time.Now(), c.files
	err := inParallel(crowdWriters, func(int) error {
		for {
			first := int(taken.Add(crowdBatch)) - crowdBatch
			if first >= files {
				return nil
			}
			if err := c.write(first, min(crowdBatch, files-first)); err != nil {
				return err
			}
		}
	})
	c.files = files
	log.Printf("wrote %d files at %.0f a second", files-before, float64(files-before)/time.Since(began).Seconds())
	return err
}

func createRequest(name, client *string) *hdfspb.CreateRequest {
	return &hdfspb.CreateRequest{
		Src: name, ClientName: client, Masked: &hdfspb.FsPermission{Perm: new(uint32(0o644))}, CreateFlag: new(uint32(hdfspb.CreateFlag_CREATE)),
		CreateParent: new(true), Replication: new(uint32(harness.Workers)), BlockSize: new(uint64(128 << 20)),
	}
}

func (c *crowd) write(first, count int) error {
	client, closes := new("crowd"), make([]*hdfspb.CompleteRequest, count)
	err := inParallel(count, func(i int) error {
		name := new(c.name(first + i))
		created, err := c.namenode.Create(c.ctx, createRequest(name, client))
		if err != nil {
			return err
		}
		added, err := c.namenode.AddBlock(c.ctx, &hdfspb.AddBlockRequest{Src: name, ClientName: client, FileId: created.Fs.FileId})
		if err != nil {
			return err
		}
		added.Block.B.NumBytes = new(uint64(smallBytes))
		closes[i] = &hdfspb.CompleteRequest{Src: name, ClientName: client, FileId: created.Fs.FileId, Last: added.Block.B}
		return nil
	})
	for worker := 0; worker < harness.Workers && err == nil; worker++ {
		report := &workerpb.ReportReplicasRequest{Worker: fmt.Sprint("simulated-", worker)}
		for _, r := range closes {
			report.Replicas = append(report.Replicas, &workerpb.Replica{Block: r.Last.GetBlockId(), Stamp: r.Last.GetGenerationStamp(), Length: smallBytes, Disk: report.Worker})
		}
		_, err = c.master.ReportReplicas(c.ctx, report)
	}
	if err != nil {
		return err
	}
	return inParallel(count, func(i int) error {
		closed, err := c.namenode.Complete(c.ctx, closes[i])
		if err == nil && !closed.GetResult() {
			err = errWrongAnswer
		}
		return err
	})
}

func (c *crowd) read(file int) error {
	found, err := c.namenode.GetBlockLocations(c.ctx, &hdfspb.GetBlockLocationsRequest{Src: new(c.name(file)), Offset: new(uint64(0)), Length: new(uint64(1))})
	if err == nil && (found.Locations.GetFileLength() != smallBytes || len(found.Locations.GetLastBlock().GetLocs()) != harness.Workers) {
		err = errWrongAnswer
	}
	return err
}

// readAtRandom fills the master's caches.
func (c *crowd) readAtRandom(count int) error {
	began := time.Now()
	defer func() {
		log.Printf("read %d files at random, %.0f a second", count, float64(count)/time.Since(began).Seconds())
	}()
	return inParallel(clients, func(int) (err error) {
		for i := 0; i < count/clients && err == nil; i++ {
			err = c.read(rand.IntN(c.files))
		}
		return err
	})
}
