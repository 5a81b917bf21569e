package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const (
	// repairLimit is how long a system is given. Its rate until then is its figure.
	repairLimit = 45 * time.Second
	repairPoll  = 20 * time.Millisecond

	// With this a silent worker is dead after 32 seconds, not 630. It has no bearing on the repair.
	recheckKey, recheckMs = "dfs.namenode.heartbeat.recheck-interval", "1000"
)

// A block needs a fourth worker to be repaired on.
var (
	howdahWithSpare = &setup{name: "Howdah", system: howdah, flags: []string{"--workers", "4", "--racks", "1", "-D", recheckKey + "=" + recheckMs}}
	apacheWithSpare = &setup{name: "Apache HDFS", system: apache, apache: harness.ApacheOptions{Workers: 4, Settings: map[string]string{recheckKey: recheckMs}}}
)

func repairSmall(l *lab) error {
	folders := map[string]int{howdah: l.scaled(1000), apache: l.scaled(50)}
	line := comparison{work: fmt.Sprintf("Replicas restored, of %d files of 4 KB", folders[howdah]*filesPerFolder), unit: perSecond, target: 5}
	return l.compareRepairs(line, func(s *setup, g *goLoad, dir string) (written []string, err error) {
		for i := range folders[s.system] {
			written = append(written, fmt.Sprint(dir, "/", i))
		}
		return written, g.step("write-small", dir, len(written))
	}, func(r replicaCount) float64 { return float64(r.replicas) })
}

func repairLarge(l *lab) error {
	pieces := l.scaled(2048)
	line := comparison{work: fmt.Sprintf("Replicas restored, of a file of %d MiB", pieces), unit: megabytesPerSecond, target: 2}
	return l.compareRepairs(line, func(_ *setup, g *goLoad, dir string) ([]string, error) {
		return []string{dir}, g.step("write-large", dir, pieces)
	}, func(r replicaCount) float64 { return float64(r.bytes) / 1e6 })
}

type replicaCount struct{ replicas, bytes int64 }

// compareRepairs has write fill some folders of a new cluster, and kills a worker.
func (l *lab) compareRepairs(line comparison, write func(s *setup, g *goLoad, dir string) (folders []string, err error), amount func(replicaCount) float64) error {
	if err := l.stopClusters(); err != nil {
		return err
	}
	return l.compareSetups(line, howdahWithSpare, apacheWithSpare, func(s *setup, cluster *harness.Cluster) (_ float64, err error) {
		defer func() { err = errors.Join(err, l.stopClusters()) }()
		client, err := connectGo(l, cluster)
		if err != nil {
			return 0, err
		}
		folders, err := write(s, client.(*goLoad), "/"+l.newName())
		if err := errors.Join(err, client.close()); err != nil {
			return 0, err
		}
		master := connectTo(cluster, hdfspb.ClientProtocol)
		defer master.Close()
		w := &repairWatch{lab: l, master: hdfspb.ClientNamenodeProtocolClient{Invoker: master}, folders: folders}
		restored, took, err := w.killAndTime(cluster.PIDs[len(cluster.PIDs)-1])
		log.Printf("%s: %d replicas of %d bytes restored in %.2f s", s.name, restored.replicas, restored.bytes, took)
		return amount(restored) / took, err
	})
}

func connectTo(cluster *harness.Cluster, protocol string) *ipc.Client {
	return ipc.NewClient(ipc.ClientConfig{Addresses: []string{strings.TrimPrefix(cluster.URI, "hdfs://")}, Protocol: protocol, Patience: time.Minute})
}

// A repairWatch sees a repair as a client does: by where the blocks are said to be.
type repairWatch struct {
	*lab
	master  hdfspb.ClientNamenodeProtocolClient
	folders []string
}

// held returns what each worker holds of some folders, and how many of their blocks lack a replica.
func (w *repairWatch) held(folders ...string) (byWorker map[string]replicaCount, short int, err error) {
	byWorker = map[string]replicaCount{}
	for _, folder := range folders {
		listing, err := w.master.GetListing(w.ctx, &hdfspb.GetListingRequest{Src: &folder, StartAfter: []byte{}, NeedLocation: new(true)})
		if err != nil || listing.DirList == nil {
			return nil, 0, cmp.Or(err, errWrongAnswer)
		}
		for _, file := range listing.DirList.PartialListing {
			for _, block := range file.Locations.GetBlocks() {
				if len(block.Locs) < harness.Workers {
					short++
				}
				for _, node := range block.Locs {
					count := byWorker[node.Id.GetDatanodeUuid()]
					byWorker[node.Id.GetDatanodeUuid()] = replicaCount{count.replicas + 1, count.bytes + int64(block.B.GetNumBytes())}
				}
			}
		}
	}
	return byWorker, short, nil
}

// awaitDead returns as soon as the master reports a dead worker.
func awaitDead(l *lab, master hdfspb.ClientNamenodeProtocolClient) (uuid string, err error) {
	for ; ; time.Sleep(repairPoll) {
		report, err := master.GetDatanodeReport(l.ctx, &hdfspb.GetDatanodeReportRequest{Type: hdfspb.DatanodeReportType_DEAD.Enum()})
		if err != nil {
			return "", err
		}
		if len(report.Di) > 0 {
			return report.Di[0].Id.GetDatanodeUuid(), nil
		}
	}
}

// awaitWhole returns when no block lacks a replica, or at the limit.
func (w *repairWatch) awaitWhole() error {
	for left, began := slices.Clone(w.folders), time.Now(); len(left) > 0 && time.Since(began) < repairLimit; {
		_, short, err := w.held(left[0])
		if err != nil {
			return err
		}
		if short == 0 {
			left = left[1:]
		} else {
			time.Sleep(repairPoll)
		}
	}
	return nil
}

func (w *repairWatch) killAndTime(pid int) (restored replicaCount, took float64, err error) {
	if err := w.awaitWhole(); err != nil {
		return restored, 0, err
	}
	before, short, err := w.held(w.folders...)
	if err != nil || short > 0 {
		return restored, 0, cmp.Or(err, fmt.Errorf("%d blocks lack a replica from the start", short))
	}
	if err := kill([]int{pid}); err != nil {
		return restored, 0, err
	}
	dead, err := awaitDead(w.lab, w.master)
	if err != nil {
		return restored, 0, err
	}
	if took, err = timed(w.awaitWhole); err != nil {
		return restored, 0, err
	}
	after, _, err := w.held(w.folders...)
	for worker, count := range after {
		restored.replicas, restored.bytes = restored.replicas+count.replicas-before[worker].replicas, restored.bytes+count.bytes-before[worker].bytes
	}
	if err == nil && (restored.replicas == 0 || restored.replicas > before[dead].replicas) {
		err = fmt.Errorf("%d replicas were lost and %d restored", before[dead].replicas, restored.replicas)
	}
	return restored, took, err
}
