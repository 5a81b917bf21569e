package datanode

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	wire "github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/transfer"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

// A cluster is real DataNodes around a master that only listens.
type cluster struct {
	t         testing.TB
	settings  map[string]string
	key       token.Key
	client    *transfer.Client
	workers   []*worker
	address   string
	server    *ipc.Server
	heartbeat time.Duration

	mu         sync.Mutex
	id         string
	registered map[string]bool
	reports    []*workerpb.Replica
}

type worker struct {
	*DataNode
	info *hdfspb.DatanodeInfo
	disk *vfs.MemFS
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCluster(t testing.TB, workers int, settings map[string]string) *cluster {
	c := &cluster{t: t, settings: settings, key: token.NewKey(), client: &transfer.Client{Name: "test"}, id: "cluster", heartbeat: time.Hour, address: "127.0.0.1:0"}
	c.startMaster()
	t.Cleanup(func() {
		c.client.Close()
		c.server.Close()
	})
	for range workers {
		c.workers = append(c.workers, c.join(vfs.NewCrashableMem()))
	}
	return c
}

func (c *cluster) startMaster() {
	c.mu.Lock()
	defer c.mu.Unlock()
	listener := must(auth.Listen(c.address))
	c.address, c.registered = listener.Addr().String(), map[string]bool{}
	c.server = ipc.NewServer(ipc.ServerConfig{Log: slog.New(slog.DiscardHandler)})
	c.server.RegisterInternal(workerpb.MasterProtocol, workerpb.MasterMethods(c))
	c.server.RegisterInternal(workerpb.AccessProtocol, []wire.Method{wire.NewMethod("checkWriter", everyoneWrites)})
	go c.server.Serve(listener)
}

func everyoneWrites(context.Context, *workerpb.CheckWriterRequest) (*workerpb.CheckWriterResponse, error) {
	return &workerpb.CheckWriterResponse{}, nil
}

func (c *cluster) start(fs vfs.FS, dir string) *worker {
	w := &worker{DataNode: must(Start(Config{
		Conf: must(conf.New(c.settings)), Dirs: []string{dir}, FS: fs, Masters: []string{c.address},
		Transfer: must(auth.Listen("127.0.0.1:0")), RPC: must(auth.Listen("127.0.0.1:0")), Log: slog.New(slog.DiscardHandler),
	}))}
	c.t.Cleanup(func() { w.Close() })
	w.info = &hdfspb.DatanodeInfo{Id: w.id}
	return w
}

func (c *cluster) join(disk *vfs.MemFS) *worker {
	w := c.start(disk, "/data")
	w.disk = disk
	<-w.Joined()
	return w
}

// cutPower restarts a worker with what its disk has synced.
func (c *cluster) cutPower(i int) {
	left := c.workers[i].disk.CrashClone(vfs.CrashCloneCfg{})
	c.workers[i].Close()
	c.workers[i] = c.join(left)
}

func (c *cluster) Register(_ context.Context, request *workerpb.RegisterRequest) (*workerpb.RegisterResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if request.ClusterId != "" && request.ClusterId != c.id {
		return nil, ipc.Errorf(workerpb.ForeignWorkerException, "they belong to cluster %s", request.ClusterId)
	}
	c.registered[request.Id.GetDatanodeUuid()] = true
	return &workerpb.RegisterResponse{ClusterId: c.id, PoolId: "pool", BlockKeys: &workerpb.BlockKeys{Keys: []*workerpb.BlockKeys_Key{{Secret: c.key}}}, HeartbeatMs: c.heartbeat.Milliseconds()}, nil
}

func (c *cluster) Heartbeat(_ context.Context, request *workerpb.HeartbeatRequest) (*workerpb.HeartbeatResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &workerpb.HeartbeatResponse{RegisterAgain: !c.registered[request.Worker]}, nil
}

func (c *cluster) ReportReplicas(_ context.Context, request *workerpb.ReportReplicasRequest) (*workerpb.ReportReplicasResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reports = append(c.reports, request.Replicas...)
	return new(workerpb.ReportReplicasResponse), nil
}

func (c *cluster) reported(block, stamp uint64, state workerpb.Replica_State) (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.reports {
		if r.Block == block && r.Stamp == stamp && r.State == state {
			count++
		}
	}
	return count
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// block locates a block on some workers, with a token for all that a client may do.
func (c *cluster) block(id, stamp uint64, on ...int) *hdfspb.LocatedBlock {
	b := &hdfspb.LocatedBlock{B: &hdfspb.ExtendedBlock{PoolId: new("pool"), BlockId: &id, GenerationStamp: &stamp}}
	for _, i := range on {
		b.Locs = append(b.Locs, c.workers[i].info)
	}
	b.BlockToken = grant(c.key, id, time.Hour, hdfspb.AccessMode_READ, hdfspb.AccessMode_WRITE, hdfspb.AccessMode_COPY).Proto()
	fresh := &workerpb.FreshBlock{Stamp: stamp, UntilMs: time.Now().Add(time.Hour).UnixMilli()}
	for _, node := range b.Locs {
		fresh.Workers = append(fresh.Workers, node.Id.GetDatanodeUuid())
	}
	b.BlockToken.Identifier = must(proto.MarshalOptions{}.MarshalAppend(b.BlockToken.Identifier, fresh))
	b.BlockToken.Password = c.key.Password(b.BlockToken.Identifier)
	return b
}

func grant(key token.Key, block uint64, life time.Duration, modes ...hdfspb.AccessMode) *token.Token {
	identifier := must(proto.Marshal(&hdfspb.BlockTokenSecret{
		ExpiryDate: new(uint64(time.Now().Add(life).UnixMilli())), UserId: new("alice"), BlockId: &block, Modes: modes,
	}))
	return &token.Token{Identifier: identifier, Password: key.Password(identifier), Kind: hdfspb.BlockTokenKind}
}

// open starts a new block with stamp 1.
func (c *cluster) open(id uint64, on ...int) *transfer.Writer {
	c.t.Helper()
	w := c.client.NewWriter(checksum.Default)
	c.t.Cleanup(w.Close)
	check(c.t, w.Connect(c.t.Context(), c.block(id, 1, on...), 0))
	return w
}

func (c *cluster) put(id uint64, data []byte, on ...int) {
	c.t.Helper()
	check(c.t, c.client.WriteWhole(c.t.Context(), c.block(id, 1, on...), checksum.Default, data))
}

func (c *cluster) read(block *hdfspb.LocatedBlock, offset, length int) ([]byte, error) {
	r, err := c.client.Read(c.t.Context(), block.Locs[0], block, int64(offset), int64(length))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// expect checks that each of the workers has exactly these bytes, in this state.
func (c *cluster) expect(id, stamp uint64, state workerpb.Replica_State, want []byte, on ...int) {
	c.t.Helper()
	for _, i := range on {
		replicas := must(c.workers[i].calls().InspectReplicas(c.t.Context(), &workerpb.InspectReplicasRequest{Blocks: []uint64{id}, Verify: true})).Replicas
		if len(replicas) != 1 || replicas[0].Stamp != stamp || replicas[0].State != state || replicas[0].Length != int64(len(want)) {
			c.t.Fatalf("worker %d has %v; want block %d with stamp %d and %d bytes, %s", i, replicas, id, stamp, len(want), state)
		}
		if got, err := c.read(c.block(id, stamp, i), 0, len(want)); err != nil || !bytes.Equal(got, want) {
			c.t.Fatalf("worker %d served %d bytes of block %d that are not the %d written: %v", i, len(got), id, len(want), err)
		}
	}
}

func (w *worker) calls() workerService { return workerService{w.DataNode} }

func (w *worker) dial() *transfer.Conn {
	return transfer.NewConn(must(net.Dial("tcp", transfer.Link(w.id))), time.Minute)
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}
