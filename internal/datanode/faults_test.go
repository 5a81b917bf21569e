package datanode

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/howdah-dev/howdah/internal/datanode/store"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
	"github.com/howdah-dev/howdah/internal/transfer"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

func expectBlame(t *testing.T, err error, node int, reason string) {
	t.Helper()
	if failure, ok := errors.AsType[*transfer.NodeError](err); !ok || failure.Index != node || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got %#v (%v); want node %d blamed for %q", failure, err, node, reason)
	}
}

func TestWriteGoesOnWithoutAnyOneNode(t *testing.T) {
	for _, size := range []int{3000, 7 << 20} {
		for lost := range 3 {
			c := newCluster(t, 4, nil)
			w, data := c.open(1, 0, 1, 2), noise(7, size)
			must(w.Write(data[:size/7]))
			check(t, w.Flush(false))
			c.workers[lost].Close()
			_, err := w.Write(data[size/7:])
			if err == nil {
				err = w.Finish()
			}
			expectBlame(t, err, lost, "")

			nodes := append(slices.Delete([]int{0, 1, 2}, lost, lost+1), 3)
			block := c.block(1, 1, nodes...)
			check(t, c.client.Transfer(t.Context(), block.Locs[0], block, 2))
			check(t, w.Connect(t.Context(), block, 2))
			must(w.Write(data[w.Length():]))
			check(t, w.Finish())
			c.expect(1, 2, finalized, data, nodes...)
		}
	}
}

func TestCloseGoesOnWithoutAnyOneNode(t *testing.T) {
	for lost := range 3 {
		c := newCluster(t, 3, nil)
		w, data := c.open(1, 0, 1, 2), noise(8, 1000)
		must(w.Write(data))
		check(t, w.Flush(false))
		c.workers[lost].Close()
		expectBlame(t, w.Finish(), lost, "")
		nodes := slices.Delete([]int{0, 1, 2}, lost, lost+1)
		check(t, w.Connect(t.Context(), c.block(1, 1, nodes...), 2))
		check(t, w.Finish())
		c.expect(1, 2, finalized, data, nodes...)
		if reports := c.reported(1, 2, finalized); reports != 2 {
			t.Errorf("the master knows of %d replicas; want 2", reports)
		}
	}
}

func TestSetUpNamesTheNodeThatIsDown(t *testing.T) {
	for lost := range 3 {
		c := newCluster(t, 3, nil)
		c.put(1, []byte("leaves connections to use again"), 0, 1, 2)
		c.workers[lost].Close()
		expectBlame(t, c.client.WriteWhole(t.Context(), c.block(2, 1, 0, 1, 2), checksum.Default, []byte("x")), lost, "")
		expectBlame(t, c.client.NewWriter(checksum.Default).Connect(t.Context(), c.block(3, 1, 0, 1, 2), 0), lost, "")
	}
}

// joinFaulty adds a worker whose disk answers one kind of op with a fault, once that is switched on.
func (c *cluster) joinFaulty(kind errorfs.OpKind, fault error) (*worker, *atomic.Bool) {
	on := new(atomic.Bool)
	w := c.start(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == kind && on.Load() {
			return fault
		}
		return nil
	})), "/data")
	<-w.Joined()
	c.workers = append(c.workers, w)
	return w, on
}

func TestFullDiskFailsTheWriteAndHarmsNothing(t *testing.T) {
	c := newCluster(t, 2, nil)
	_, full := c.joinFaulty(errorfs.OpFileWriteAt, syscall.ENOSPC)
	c.put(1, []byte("stored"), 0, 1, 2)
	full.Store(true)
	for i, size := range []int{100, 20 << 20} {
		for place, nodes := range [][]int{{2, 0, 1}, {0, 2, 1}, {0, 1, 2}} {
			block := c.block(uint64(10+3*i+place), 1, nodes...)
			expectBlame(t, c.client.WriteWhole(t.Context(), block, checksum.Default, make([]byte, size)), place, "the disk is full")
		}
	}
	c.expect(1, 1, finalized, []byte("stored"), 2)
	full.Store(false)
	c.put(2, []byte("room again"), 2)
}

func TestFailedFsyncIsNotAcknowledgedAndStopsTheWorker(t *testing.T) {
	c := newCluster(t, 1, nil)
	c.mu.Lock()
	c.heartbeat = 10 * time.Millisecond
	c.mu.Unlock()
	faulty, broken := c.joinFaulty(errorfs.OpFileSyncData, syscall.EIO)
	w := c.open(1, 0, 1)
	must(w.Write([]byte("abc")))
	broken.Store(true)
	expectBlame(t, w.Flush(true), 1, "")
	<-faulty.Done()
	if !errors.Is(faulty.Err(), store.ErrDiskFailed) {
		t.Errorf("the worker stopped with %v", faulty.Err())
	}
}

func TestPacketDamagedOnItsWayIsRefused(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.client.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		return tappedConn{socket, func(p []byte) { copy(p, bytes.Replace(p, []byte("payload"), []byte("pAyload"), 1)) }}, err
	}
	w := c.open(1, 0, 1)
	must(w.Write([]byte("payload")))
	if status := statusOf(w.Flush(false)); status != hdfspb.Status_ERROR_CHECKSUM {
		t.Errorf("got %s", status)
	}
	c.expect(1, 1, writing, nil, 0, 1)
}

// damage flips a bit of the stored bytes that begin with mark.
func damage(t *testing.T, disk *vfs.MemFS, dir string, mark []byte) {
	for _, name := range must(disk.List(dir)) {
		path := disk.PathJoin(dir, name)
		if info := must(disk.Stat(path)); info.IsDir() {
			damage(t, disk, path, mark)
		} else if name != "lock" && name != "LOCK" {
			file, content := must(disk.OpenReadWrite(path, vfs.WriteCategoryUnspecified)), make([]byte, info.Size())
			_, _ = file.ReadAt(content, 0)
			if at := bytes.Index(content, mark); at >= 0 {
				must(file.WriteAt([]byte{mark[0] ^ 1}, int64(at)))
			}
			check(t, file.Close())
		}
	}
}

func TestDamageIsNeverReadOrCopiedAndACopyRepairsIt(t *testing.T) {
	c := newCluster(t, 3, nil)
	for i, size := range []int{4000, 1 << 20} {
		id, data := uint64(i+1), noise(byte(9+i), size)
		c.put(id, data, 0, 1)
		damage(t, c.workers[0].disk, "/data", data[size-100:size-80])
		if got, err := c.read(c.block(id, 1, 0), 0, size); err == nil || !bytes.HasPrefix(data, got) {
			t.Fatalf("a damaged replica gave %d bytes: %v", len(got), err)
		}
		copyTo := func(from, to int) error {
			_, err := c.workers[from].calls().CopyReplicas(t.Context(), &workerpb.CopyReplicasRequest{
				Target: c.workers[to].id, Replicas: []*workerpb.Replica{{Block: id, Stamp: 1, Length: int64(size)}},
			})
			return err
		}
		if err := copyTo(0, 2); !errors.Is(err, store.ErrCorrupt) {
			t.Fatalf("copying a damaged replica: %v", err)
		}
		if _, err := c.workers[2].store.Inspect(id); !errors.Is(err, store.ErrNotFound) {
			t.Fatalf("the failed copy left a replica: %v", err)
		}
		eventually(t, "the master hears of the damage", func() bool { return c.reported(id, 1, workerpb.Replica_CORRUPT) == 1 })
		check(t, copyTo(1, 0))
		c.cutPower(0)
		c.expect(id, 1, finalized, data, 0)
	}
}

func TestLeaseRecoveryStopsTheWriter(t *testing.T) {
	c := newCluster(t, 2, nil)
	for i, size := range []int{3000, 400_000} {
		id, data := uint64(i+1), noise(11, size)
		w := c.open(id, 0, 1)
		must(w.Write(data))
		check(t, w.Flush(false))
		for _, node := range c.workers {
			begun := must(node.calls().BeginRecovery(t.Context(), &workerpb.BeginRecoveryRequest{Block: id, RecoveryStamp: 5})).Replica
			if begun.State != writing || begun.Length != int64(size) {
				t.Fatalf("recovery found %v", begun)
			}
		}
		must(w.Write([]byte("late")))
		expectBlame(t, w.Flush(false), 0, "lease is being recovered")
		expectBlame(t, w.Connect(t.Context(), c.block(id, 1, 0, 1), 4), 0, "being recovered")
		for _, node := range c.workers {
			must(node.calls().FinishRecovery(t.Context(), &workerpb.FinishRecoveryRequest{Block: id, RecoveryStamp: 5, Length: int64(size - 700)}))
			must(node.calls().CloneReplica(t.Context(), &workerpb.CloneReplicaRequest{Source: id, SourceStamp: 5, Block: id + 10, Stamp: 6, Length: int64(size - 1000)}))
		}
		c.cutPower(0)
		c.expect(id, 5, finalized, data[:size-700], 0, 1)
		c.expect(id+10, 6, finalized, data[:size-1000], 0, 1)
	}
	if none := must(c.workers[0].calls().BeginRecovery(t.Context(), &workerpb.BeginRecoveryRequest{Block: 99, RecoveryStamp: 5})); none.Replica != nil {
		t.Errorf("recovery of a missing replica found %v", none.Replica)
	}
}

func TestMasterListsAndDeletes(t *testing.T) {
	c := newCluster(t, 1, nil)
	connection := ipc.NewClient(ipc.ClientConfig{Addresses: []string{c.workers[0].config.RPC.Addr().String()}, Protocol: workerpb.WorkerProtocol(c.workers[0].store.Worker())})
	defer connection.Close()
	calls := workerpb.WorkerClient{Invoker: connection}
	for id := range uint64(5) {
		c.put(id+1, []byte("abc"), 0)
	}
	ticket := must(calls.DeleteReplicas(t.Context(), &workerpb.DeleteReplicasRequest{})).Ticket
	must(calls.DeleteReplicas(t.Context(), &workerpb.DeleteReplicasRequest{Ticket: ticket, Tombstones: []*workerpb.Tombstone{{Block: 2, Stamp: 1}, {Block: 3}, {Block: 9, Stamp: 1}}}))
	if late := must(calls.DeleteReplicas(t.Context(), &workerpb.DeleteReplicasRequest{Ticket: ticket, Tombstones: []*workerpb.Tombstone{{Block: 3, Stamp: 1}}})); !late.Refused {
		t.Error("a ticket was used twice")
	}
	request := &workerpb.ListReplicasRequest{Disk: c.workers[0].store.Usage()[0].Disk, After: 1, Through: 4, Limit: 1}
	if got := must(calls.ListReplicas(t.Context(), request)); got.Same || len(got.Replicas) != 1 || got.Replicas[0].Block != 3 {
		t.Errorf("with the wrong digest: %v; want block 3", got)
	}
	request.Digest = workerpb.Digest(3, 1, 3) + workerpb.Digest(4, 1, 3)
	if got := must(calls.ListReplicas(t.Context(), request)); !got.Same || len(got.Replicas) > 0 {
		t.Errorf("with the right digest: %v", got)
	}
}

func TestWorkerOutlivesItsMaster(t *testing.T) {
	c := newCluster(t, 1, nil)
	c.server.Close()
	c.put(1, []byte("abc"), 0)
	c.startMaster()
	eventually(t, "the worker registers again", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.registered) == 1
	})

	c.server.Close()
	c.id = "emptied"
	c.startMaster()
	<-c.workers[0].Done()
	if err := c.workers[0].Err(); !ipc.Is(err, workerpb.ForeignWorkerException) || !strings.Contains(err.Error(), "/data") {
		t.Fatalf("under another cluster's master: %v", err)
	}
	c.server.Close()
	c.id = "cluster"
	c.startMaster()
	c.workers[0] = c.join(c.workers[0].disk)
	c.expect(1, 1, finalized, []byte("abc"), 0)
}

func TestConnectionsAreLimited(t *testing.T) {
	c := newCluster(t, 1, map[string]string{"dfs.datanode.max.transfer.threads": "2"})
	first := c.open(1, 0)
	c.open(2, 0)
	extra := c.workers[0].dial()
	defer extra.Close()
	if response := must(extra.ReadResponse()); !strings.Contains(response.GetMessage(), "dfs.datanode.max.transfer.threads") {
		t.Errorf("the third connection got %v", response)
	}
	check(t, first.Finish())
}

// FuzzStream sends bytes to the block port, alone and behind a valid write op.
// The worker must hang up, and go on with another client's write.
func FuzzStream(f *testing.F) {
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Add([]byte{0, 28, 87, 0})
	f.Add([]byte{0, 28, 81, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0, 25})
	f.Add([]byte{0, 0, 0, 4, 0, 25, 9, 0, 2, 0, 0, 0, 0, 0, 0, 17, 0, 0, 0, 0, 0, 0, 0, 0, 24, 1, 37, 0, 0, 0, 0}) // leaves a gap
	c := newCluster(f, 2, nil)
	id := uint64(0)
	f.Fuzz(func(t *testing.T, input []byte) {
		c.t, id = t, id+2
		other := c.open(id, 0, 1)
		for _, behindOp := range []bool{false, true} {
			socket := must(net.Dial("tcp", transfer.Link(c.workers[0].id))).(*net.TCPConn)
			conn := transfer.NewConn(socket, transfer.DefaultTimeout)
			if block := c.block(id+1, 1, 1); behindOp {
				conn.QueueOp(transfer.OpWrite, &hdfspb.OpWriteBlock{
					Header:  &hdfspb.ClientOperationHeader{BaseHeader: &hdfspb.BaseHeader{Block: block.B, Token: block.BlockToken}, ClientName: new("fuzz")},
					Targets: block.Locs, Stage: hdfspb.OpWriteBlock_PIPELINE_SETUP_CREATE.Enum(), RequestedChecksum: transfer.SchemeProto(checksum.Default),
					PipelineSize: new(uint32), MinBytesRcvd: new(uint64), MaxBytesRcvd: new(uint64), LatestGenerationStamp: new(uint64),
				})
			}
			_ = conn.Flush(input)
			_ = socket.CloseWrite()
			conn.Drain()
			_ = socket.SetLinger(0)
			conn.Close()
		}
		must(other.Write(input))
		check(t, other.Finish())
		c.expect(id, 1, finalized, input, 0, 1)
		for _, w := range c.workers {
			check(t, w.store.Delete(maps.All(map[uint64]uint64{id: 1, id + 1: 1})))
		}
	})
}
