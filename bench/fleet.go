package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/cluster"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/blocks/blockstest"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

const (
	blocksPerFile   = 100
	fleetBlockBytes = 128 << 20
	fleetHeartbeat  = 3 * time.Second
)

// A fleet is workers that store no bytes, and so copy in no time. That is the hard case for their master.
type fleet struct {
	ctx     context.Context
	files   int
	workers []*simulatedWorker
	copies  atomic.Int64
}

type simulatedWorker struct {
	workerpb.WorkerServer // the calls that a repair does not make
	fleet                 *fleet
	record                *pb.Worker
	replicas              int64 // after the fill
	stop                  context.CancelFunc
	received              sync.Map // replicas that the master has yet to ask for, by block
}

func fleetFile(file int) string { return fmt.Sprintf("/fleet-%d/%d", file/1000, file) }

// newFleet serves all its workers on one port, where each has a protocol of its own name.
func newFleet(ctx context.Context, workers, files int) (*fleet, error) {
	listener, err := auth.Listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	f, server := &fleet{ctx: ctx, files: files}, ipc.NewServer(ipc.ServerConfig{Log: slog.Default()})
	for i := range workers {
		name := fmt.Sprint("simulated-", i)
		w := &simulatedWorker{fleet: f, record: &pb.Worker{Rack: fmt.Sprint("/simulated-", i%fleetRacks), Disks: []string{"disk"}, Id: &hdfspb.DatanodeID{
			IpAddr: new("127.0.0.1"), HostName: &name, DatanodeUuid: &name,
			XferPort: new(uint32(i)), InfoPort: new(uint32(0)), IpcPort: new(uint32(auth.AddrPort(listener.Addr()).Port())),
		}}}
		f.workers = append(f.workers, w)
		server.RegisterInternal(workerpb.WorkerProtocol(name), workerpb.WorkerMethods(w))
	}
	go server.Serve(listener)
	context.AfterFunc(ctx, func() { server.Close() })
	return f, nil
}

// fill applies commands straight to the store of a stopped master, which takes a fraction of the time that its log and RPC would.
func (f *fleet) fill(home string) (err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	layout, err := cluster.Load(home)
	if err != nil {
		return err
	}
	store, err := kv.Open(vfs.Default, filepath.Join(cluster.StateDir(layout.Dir(layout.Nodes[0])), "store"), slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Flush(), store.Close()) }()
	defer kv.Catch(&err)
	index, err := store.Index()
	if err != nil {
		return err
	}
	began, roster := time.Now(), &blocks.Roster{StaleAfter: time.Hour, DeadAfter: time.Hour}
	apply := func(command *pb.Command) *namespace.Result {
		outcome := namespace.Machine{}.Apply(store.Batch(), blockstest.Encode(command, began))
		if failure, failed := outcome.(error); failed {
			panic(kv.Fault{Err: failure})
		}
		store.Batch().Mark()
		return outcome.(*namespace.Result)
	}
	records := namespace.NewView(store.Batch(), blockstest.Superuser).Workers()
	for _, real := range records { // it could not copy from the others
		real.Service = pb.Worker_DECOMMISSIONED
	}
	first := uint32(len(records) + 1)
	for i, w := range f.workers {
		w.record.Number, records = first+uint32(i), append(records, w.record)
	}
	for _, record := range records {
		apply(blockstest.Register(record))
		roster.Put(record, nil, 0, began)
	}
	for file := 0; file < f.files && f.ctx.Err() == nil; file++ {
		path := fleetFile(file)
		apply(blockstest.Create("fill", path, harness.Workers))
		var last *hdfspb.ExtendedBlock
		var replicas []*pb.Replica
		for range blocksPerFile {
			var pipeline []uint32
			for _, w := range roster.Place(blocks.Placement{Count: harness.Workers}, began, rand.IntN) {
				pipeline = append(pipeline, w.Number)
			}
			b := apply(blockstest.AddBlock("fill", path, last, replicas, pipeline)).Extent.Block
			last, replicas = blockstest.Extended(b.ID, b.Stamp, fleetBlockBytes), nil
			for _, number := range pipeline {
				replicas = append(replicas, &pb.Replica{Worker: number, Disk: 1})
				f.workers[number-first].replicas++
			}
		}
		apply(blockstest.Complete("fill", path, last, replicas))
		if err := store.Commit(index); err != nil {
			return err
		}
	}
	log.Printf("filled the master with %d blocks in %.0f s", f.files*blocksPerFile, time.Since(began).Seconds())
	return f.ctx.Err()
}

// join has each worker register and send heartbeats, on a connection of its own.
func (f *fleet) join(cluster *harness.Cluster) error {
	disks := []*workerpb.Disk{{Id: "disk", CapacityBytes: 1 << 50, FreeBytes: 1 << 50}}
	for _, w := range f.workers {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(f.ctx)
		connection := connectTo(cluster, workerpb.MasterProtocol)
		context.AfterFunc(ctx, func() { connection.Close() })
		master := workerpb.MasterClient{Invoker: connection}
		if _, err := master.Register(ctx, &workerpb.RegisterRequest{Format: consensus.Format, Id: w.record.Id, Rack: w.record.Rack, Disks: disks}); err != nil {
			return err
		}
		go func() {
			for time.Sleep(rand.N(fleetHeartbeat)); ctx.Err() == nil; time.Sleep(fleetHeartbeat) {
				_, _ = master.Heartbeat(ctx, &workerpb.HeartbeatRequest{Worker: w.record.Id.GetDatanodeUuid(), Disks: disks})
			}
		}()
	}
	return nil
}

// loseRack returns how many replicas were on it.
func (f *fleet) loseRack() (replicas int64) {
	for rack := range slices.Chunk(f.workers, fleetRacks) {
		rack[0].stop()
		replicas += rack[0].replicas
	}
	return replicas
}

func (w *simulatedWorker) ListReplicas(context.Context, *workerpb.ListReplicasRequest) (*workerpb.ListReplicasResponse, error) {
	return &workerpb.ListReplicasResponse{Same: true}, nil
}

func (w *simulatedWorker) CopyReplicas(_ context.Context, order *workerpb.CopyReplicasRequest) (*workerpb.CopyReplicasResponse, error) {
	for _, r := range order.Replicas {
		r.Disk = "disk"
		w.fleet.workers[order.Target.GetXferPort()].received.Store(r.Block, r)
	}
	w.fleet.copies.Add(int64(len(order.Replicas)))
	return &workerpb.CopyReplicasResponse{}, nil
}

func (w *simulatedWorker) InspectReplicas(_ context.Context, request *workerpb.InspectReplicasRequest) (*workerpb.InspectReplicasResponse, error) {
	response := &workerpb.InspectReplicasResponse{}
	for _, block := range request.Blocks {
		r, found := w.received.LoadAndDelete(block)
		if !found {
			return nil, fmt.Errorf("a simulated worker remembers only copies, and block %d is none", block)
		}
		response.Replicas = append(response.Replicas, r.(*workerpb.Replica))
	}
	return response, nil
}
