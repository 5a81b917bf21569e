package datanode

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/transfer"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

const (
	finalized   = workerpb.Replica_FINALIZED
	writing     = workerpb.Replica_WRITING
	interrupted = workerpb.Replica_INTERRUPTED
)

var sizes = []int{0, 1, 512, 4000, 65536, 256 << 10, 256<<10 + 1, 9<<20 + 77}

func TestClosedBlockIsReportedAndSurvivesPowerLoss(t *testing.T) {
	c := newCluster(t, 3, nil)
	for i, size := range sizes {
		w := c.open(uint64(100+i), 0, 1, 2)
		must(w.Write(noise(1, size)))
		check(t, w.Finish())
		c.put(uint64(200+i), noise(2, size), 2, 0, 1)
		if a, b := c.reported(uint64(100+i), 1, finalized), c.reported(uint64(200+i), 1, finalized); a != 3 || b != 3 {
			t.Fatalf("%d bytes: the master knew of %d and %d replicas at the last ack; want 3", size, a, b)
		}
	}
	for i := range c.workers {
		c.cutPower(i)
	}
	for i, size := range sizes {
		c.expect(uint64(100+i), 1, finalized, noise(1, size), 0, 1, 2)
		c.expect(uint64(200+i), 1, finalized, noise(2, size), 0, 1, 2)
	}
}

func TestAnyRangeReadsBackOverOneConnection(t *testing.T) {
	c := newCluster(t, 1, nil)
	var dials atomic.Int32
	c.client.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	random, ops := rand.New(rand.NewPCG(1, 1)), int32(0)
	schemes := []checksum.Scheme{checksum.Default, {Type: checksum.CRC32, ChunkBytes: 100}, {Type: checksum.CRC32C, ChunkBytes: 100_000}, {ChunkBytes: 512}}
	for i, scheme := range schemes {
		for j, size := range []int{3000, 200_000, 1_500_000} {
			data, block := noise(3, size), c.block(uint64(1+10*i+j), 1, 0)
			check(t, c.client.WriteWhole(t.Context(), block, scheme, data))
			for range 20 {
				offset := random.IntN(size + 1)
				length := random.IntN(size-offset+1) >> random.IntN(12)
				r := must(c.client.Read(t.Context(), block.Locs[0], block, int64(offset), int64(length)))
				var got bytes.Buffer
				if bufferBytes := random.IntN(1 << random.IntN(21)); bufferBytes < 8 {
					must(r.WriteTo(&got))
				} else {
					must(io.CopyBuffer(struct{ io.Writer }{&got}, struct{ io.Reader }{r}, make([]byte, bufferBytes)))
				}
				if ops++; !bytes.Equal(got.Bytes(), data[offset:offset+length]) {
					t.Fatalf("%v: %d bytes from %d of %d read back wrong", scheme, length, offset, size)
				}
			}
		}
	}
	// A connection is dropped only if the machine stalls for seconds.
	if dials.Load() > ops/10 {
		t.Errorf("%d reads took %d connections", ops, dials.Load())
	}
	if _, err := c.read(c.block(1, 1, 0), 2999, 2); err == nil {
		t.Error("a read past the end succeeded")
	}
}

func (c *cluster) visibleLength(i int, block *hdfspb.LocatedBlock) (uint64, error) {
	client := ipc.NewClient(ipc.ClientConfig{
		Addresses: []string{c.workers[i].config.RPC.Addr().String()}, Protocol: hdfspb.ClientDatanodeProtocol,
		Token: func(string) *token.Token { return new(token.FromProto(block.BlockToken)) },
	})
	defer client.Close()
	response, err := hdfspb.ClientDatanodeProtocolServiceClient{Invoker: client}.GetReplicaVisibleLength(c.t.Context(), &hdfspb.GetReplicaVisibleLengthRequest{Block: block.B})
	return response.GetLength(), err
}

func TestFlushedBytesAreVisibleAndSyncedOnesDurable(t *testing.T) {
	c := newCluster(t, 3, nil)
	for id, steps := range [][]int{{3}, {700, 100, 224, 0, 1}, {100_000, 200_001, 5, 511}, slices.Repeat([]int{77}, 40)} {
		id := uint64(id + 1)
		w, data := c.open(id, 0, 1, 2), noise(4, 1<<20)
		length := 0
		for i, step := range steps {
			must(w.Write(data[length : length+step]))
			length += step
			check(t, w.Flush(i%3 == 1))
			c.expect(id, 1, writing, data[:length], i%3)
			if visible, err := c.visibleLength(i%3, c.block(id, 1)); err != nil || visible != uint64(length) {
				t.Fatalf("after flushing %d bytes, %d are visible: %v", length, visible, err)
			}
		}
		check(t, w.Flush(true))
		for i := range c.workers {
			defer func(left *worker) {
				c.workers[i] = left
				c.expect(id, 1, interrupted, data[:length], i)
			}(c.join(c.workers[i].disk.CrashClone(vfs.CrashCloneCfg{})))
		}
	}
	if _, err := c.visibleLength(0, c.block(99, 1)); !ipc.Is(err, hdfspb.ReplicaNotFoundException) {
		t.Errorf("the visible length of a missing replica: %v", err)
	}
}

func TestAppendGoesOnFromAnyLength(t *testing.T) {
	c := newCluster(t, 2, nil)
	data, length := noise(5, 1<<20), 10
	c.put(1, data[:length], 0, 1)
	for i, step := range []int{1, 501, 512, 0, 700, 260_000, 3, 1000, 400_000} {
		stamp := uint64(i + 1)
		w := c.client.NewAppender(checksum.Default, int64(length))
		check(t, w.Connect(t.Context(), c.block(1, stamp, 0, 1), stamp+1))
		must(w.Write(data[length : length+step/2]))
		check(t, w.Flush(false))
		must(w.Write(data[length+step/2 : length+step]))
		check(t, w.Finish())
		w.Close()
		length += step
		c.cutPower(i % 2)
		c.expect(1, stamp+1, finalized, data[:length], 0, 1)
	}
	stale := c.client.NewAppender(checksum.Default, int64(length-1))
	if err := stale.Connect(t.Context(), c.block(1, 10, 0, 1), 11); err == nil {
		t.Error("an append at the wrong length was accepted")
	}
}

func TestQuietPipelineStaysOpen(t *testing.T) {
	c := newCluster(t, 2, nil)
	var writes atomic.Int32
	c.client.Timeout = 2 * time.Second
	c.client.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		return tappedConn{socket, func([]byte) { writes.Add(1) }}, err
	}
	w := c.open(1, 0, 1)
	must(w.Write([]byte("abc")))
	check(t, w.Flush(false))
	before := writes.Load()
	eventually(t, "an idle packet is sent", func() bool { return writes.Load() > before })
	must(w.Write([]byte("d")))
	check(t, w.Finish())
	c.expect(1, 1, finalized, []byte("abcd"), 0, 1)
}

// A tappedConn shows what is written to tap, which may change it.
type tappedConn struct {
	net.Conn
	tap func([]byte)
}

func (c tappedConn) Write(p []byte) (int, error) {
	p = bytes.Clone(p)
	c.tap(p)
	return c.Conn.Write(p)
}

func TestBlockChecksums(t *testing.T) {
	c := newCluster(t, 1, nil)
	for i, size := range append(sizes[1:], 5<<20) {
		data, block := noise(6, size), c.block(uint64(i+1), 1, 0)
		c.put(uint64(i+1), data, 0)
		for _, length := range []int{size, size / 2, size / 1024 * 512} { // a snapshot may have only the start
			block.B.NumBytes = new(uint64(length))
			var sums []byte
			for chunk := range slices.Chunk(data[:length], 512) {
				sums = binary.BigEndian.AppendUint32(sums, crc32.Checksum(chunk, crc32.MakeTable(crc32.Castagnoli)))
			}
			for kind, want := range map[hdfspb.BlockChecksumType]string{
				hdfspb.BlockChecksumType_MD5CRC:        fmt.Sprintf("%x", md5.Sum(sums)),
				hdfspb.BlockChecksumType_COMPOSITE_CRC: fmt.Sprintf("%08x", crc32.Checksum(data[:length], crc32.MakeTable(crc32.Castagnoli))),
			} {
				got := must(c.client.Checksum(t.Context(), block.Locs[0], block, kind))
				if fmt.Sprintf("%x", got.BlockChecksum) != want || got.GetCrcPerBlock() != uint64(size+511)/512 {
					t.Errorf("%s of %d bytes of %d: got %v; want %s", kind, length, size, got, want)
				}
			}
		}
	}
}

func TestEveryOpNeedsItsToken(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.put(1, []byte("secret"), 0)
	all := []hdfspb.AccessMode{hdfspb.AccessMode_READ, hdfspb.AccessMode_WRITE, hdfspb.AccessMode_COPY, hdfspb.AccessMode_REPLACE}
	ops := map[hdfspb.AccessMode][]func(*hdfspb.LocatedBlock) error{
		hdfspb.AccessMode_READ: {
			func(b *hdfspb.LocatedBlock) error { _, err := c.read(b, 0, 6); return err },
			func(b *hdfspb.LocatedBlock) error {
				_, err := c.client.Checksum(t.Context(), b.Locs[0], b, hdfspb.BlockChecksumType_MD5CRC)
				return err
			},
		},
		hdfspb.AccessMode_WRITE: {func(b *hdfspb.LocatedBlock) error {
			return c.client.NewAppender(checksum.Default, 6).Connect(t.Context(), b, 2)
		}},
		hdfspb.AccessMode_COPY: {func(b *hdfspb.LocatedBlock) error { return c.client.Transfer(t.Context(), b.Locs[0], b, 1) }},
		hdfspb.AccessMode_REPLACE: {func(b *hdfspb.LocatedBlock) error {
			return c.client.NewCopier(checksum.Default, true).Connect(t.Context(), b, 0)
		}},
	}
	for mode, tries := range ops {
		others := slices.DeleteFunc(slices.Clone(all), func(m hdfspb.AccessMode) bool { return m == mode })
		for name, bad := range map[string]*token.Token{
			"empty": {Identifier: []byte{}, Password: []byte{}}, "foreign": grant(token.NewKey(), 1, time.Hour, all...), "expired": grant(c.key, 1, -time.Second, all...),
			"another block's": grant(c.key, 2, time.Hour, all...), "too weak": grant(c.key, 1, time.Hour, others...),
		} {
			block := c.block(1, 1, 0, 1)
			block.BlockToken = bad.Proto()
			for _, try := range tries {
				if status := statusOf(try(block)); status != hdfspb.Status_ERROR_ACCESS_TOKEN {
					t.Errorf("%s with a token that is %s: %s", mode, name, status)
				}
			}
			if _, err := c.visibleLength(0, block); mode == hdfspb.AccessMode_READ && err == nil {
				t.Errorf("a token that is %s gave the visible length", name)
			}
		}
	}
	c.expect(1, 1, finalized, []byte("secret"), 0)
}

func statusOf(err error) hdfspb.Status {
	if refusal, ok := errors.AsType[*transfer.StatusError](err); ok {
		return refusal.Status
	}
	return hdfspb.Status_SUCCESS
}

// The other tests' disks are in memory, where neither sendfile nor pwritev applies.
func TestRealDisk(t *testing.T) {
	dir := t.TempDir()
	c := newCluster(t, 0, nil)
	for run := range uint64(2) {
		c.settings = map[string]string{"dfs.datanode.drop.cache.behind.writes": fmt.Sprint(run == 0)}
		c.workers = []*worker{c.start(vfs.Default, dir)}
		<-c.workers[0].Joined()
		for i, size := range sizes {
			c.put(100*run+uint64(i+1), noise(12, size), 0)
			c.expect(uint64(i+1), 1, finalized, noise(12, size), 0)
		}
		if got := must(c.read(c.block(uint64(len(sizes)), 1, 0), 70_001, 2<<20)); !bytes.Equal(got, noise(12, 70_001+2<<20)[70_001:]) {
			t.Error("a range read back wrong")
		}
		check(t, c.workers[0].Close())
	}
}
