// Package blockstest has stand-ins for what surrounds the master's state
// machines: a worker that holds no bytes, and the commands that a client causes.
package blockstest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// A Worker keeps the promises of worker.proto for finalized replicas.
type Worker struct {
	Record    *pb.Worker
	Replicas  map[uint64]*Replica
	DiskBytes int64

	failed []string
	ticket uint64
}

// A Replica is a block's stamp and length on a disk.
type Replica struct {
	Stamp  uint64
	Length int64
	Disk   string
	Rotten bool // its bytes are wrong
	Known  bool // and the worker has noticed
}

// NewWorker returns an empty worker with two disks, called "w" and its number.
func NewWorker(number uint32, rack string) *Worker {
	name := fmt.Sprint("w", number)
	id := &hdfspb.DatanodeID{
		IpAddr: new(fmt.Sprintf("10.0.%d.%d", number>>8, number&255)), HostName: &name, DatanodeUuid: &name,
		XferPort: new(uint32(1)), InfoPort: new(uint32(2)), IpcPort: new(uint32(3)),
	}
	record := &pb.Worker{Number: number, Id: id, Rack: rack, Disks: []string{"first", "second"}}
	return &Worker{Record: record, Replicas: map[uint64]*Replica{}, DiskBytes: 1 << 40, ticket: uint64(number) << 32}
}

// Blocks returns the blocks that the worker holds, in order.
func (w *Worker) Blocks() []uint64 { return slices.Sorted(maps.Keys(w.Replicas)) }

// Report describes the disks, as a heartbeat does.
func (w *Worker) Report() (disks []*workerpb.Disk) {
	for _, id := range w.Record.Disks {
		disk := &workerpb.Disk{Id: id, CapacityBytes: w.DiskBytes, Failed: slices.Contains(w.failed, id)}
		for _, r := range w.Replicas {
			if r.Disk == id {
				disk.UsedBytes += r.Length
			}
		}
		disk.FreeBytes = disk.CapacityBytes - disk.UsedBytes
		disks = append(disks, disk)
	}
	return disks
}

// FailDisk loses a disk and all that is on it.
func (w *Worker) FailDisk(id string) {
	w.failed = append(w.failed, id)
	maps.DeleteFunc(w.Replicas, func(_ uint64, r *Replica) bool { return r.Disk == id })
}

// Store makes a replica, in the place of one that is no newer, and returns where it is.
func (w *Worker) Store(block, stamp uint64, length int64) (*pb.Replica, error) {
	disks := slices.DeleteFunc(slices.Clone(w.Record.Disks), func(id string) bool { return slices.Contains(w.failed, id) })
	disk := disks[block%uint64(len(disks))]
	if old := w.Replicas[block]; old != nil {
		if disk = old.Disk; old.Stamp > stamp {
			return nil, fmt.Errorf("block %d exists with stamp %d", block, old.Stamp)
		}
	}
	w.Replicas[block] = &Replica{Stamp: stamp, Length: length, Disk: disk}
	return &pb.Replica{Worker: w.Record.Number, Disk: uint32(slices.Index(w.Record.Disks, disk) + 1)}, nil
}

// Read reports whether the worker has the block undamaged, with this stamp and length. It notices damage.
func (w *Worker) Read(block, stamp uint64, length int64) bool {
	r := w.Replicas[block]
	if r == nil {
		return false
	}
	r.Known = r.Rotten
	return !r.Rotten && r.Stamp == stamp && r.Length == length
}

// Copy is copyReplicas, to a target that can be reached.
func (w *Worker) Copy(order *workerpb.CopyReplicasRequest, target *Worker) (err error) {
	for _, r := range order.Replicas {
		failure := fmt.Errorf("block %d is not whole here", r.Block)
		if w.Read(r.Block, r.Stamp, r.Length) {
			_, failure = target.Store(r.Block, r.Stamp, r.Length)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// Inspect is inspectReplicas.
func (w *Worker) Inspect(request *workerpb.InspectReplicasRequest) *workerpb.InspectReplicasResponse {
	response := &workerpb.InspectReplicasResponse{}
	for _, block := range request.Blocks {
		r := w.Replicas[block]
		if r == nil {
			continue
		}
		described := &workerpb.Replica{Block: block, Stamp: r.Stamp, Length: r.Length, Disk: r.Disk}
		if r.Known = r.Known || r.Rotten && request.Verify; r.Known {
			described.State = workerpb.Replica_CORRUPT
		}
		response.Replicas = append(response.Replicas, described)
	}
	return response
}

// Delete is deleteReplicas.
func (w *Worker) Delete(request *workerpb.DeleteReplicasRequest) *workerpb.DeleteReplicasResponse {
	if request.Ticket != w.ticket {
		return &workerpb.DeleteReplicasResponse{Refused: true, Ticket: w.ticket}
	}
	w.ticket++
	for _, t := range request.Tombstones {
		if r := w.Replicas[t.Block]; r != nil && r.Stamp <= t.Stamp {
			delete(w.Replicas, t.Block)
		}
	}
	return &workerpb.DeleteReplicasResponse{Ticket: w.ticket}
}
