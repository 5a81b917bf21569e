package namenode_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
	"github.com/howdah-dev/howdah/internal/transfer"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

func (s *site) firstBlock(path string) *hdfspb.LocatedBlock {
	located, err := s.calls.GetBlockLocations(s.Context(), &hdfspb.GetBlockLocationsRequest{Src: &path, Offset: new(uint64(0)), Length: new(uint64(1))})
	s.must(err)
	return located.Locations.Blocks[0]
}

func TestWriteTokenIsHarmlessAfterClose(t *testing.T) {
	s, ctx := start(t, clustertest.Options{}), t.Context()
	path, holder, data := "/file", "writer", []byte("as it was closed")
	workers := &transfer.Client{Name: holder}
	defer workers.Close()
	_, err := s.calls.Create(ctx, &hdfspb.CreateRequest{
		Src: &path, Masked: &hdfspb.FsPermission{Perm: new(uint32(0o644))}, ClientName: &holder, CreateFlag: new(uint32(1)),
		CreateParent: new(false), Replication: new(uint32(2)), BlockSize: new(uint64(1 << 20)),
	})
	s.must(err)
	added, err := s.calls.AddBlock(ctx, &hdfspb.AddBlockRequest{Src: &path, ClientName: &holder})
	s.must(err)
	block := added.Block
	s.must(workers.WriteWhole(ctx, block, checksum.Default, data))
	block.B.NumBytes = new(uint64(len(data)))
	unused, err := s.calls.UpdateBlockForPipeline(ctx, &hdfspb.UpdateBlockForPipelineRequest{Block: block.B, ClientName: &holder})
	s.must(err)
	_, err = s.calls.Complete(ctx, &hdfspb.CompleteRequest{Src: &path, ClientName: &holder, Last: block.B})
	s.must(err)
	report, err := s.calls.GetDatanodeReport(ctx, &hdfspb.GetDatanodeReportRequest{Type: hdfspb.DatanodeReportType_LIVE.Enum()})
	s.must(err)

	for _, grant := range []*hdfspb.LocatedBlock{block, unused.Block} {
		for _, node := range report.Di {
			for stage := range hdfspb.OpWriteBlock_BlockConstructionStage_name {
				for _, stamp := range []uint64{0, block.B.GetGenerationStamp(), unused.Block.B.GetGenerationStamp(), 1 << 40} {
					conn, err := workers.Connect(ctx, nil, node)
					s.must(err)
					conn.QueueOp(transfer.OpWrite, &hdfspb.OpWriteBlock{
						Header: &hdfspb.ClientOperationHeader{BaseHeader: &hdfspb.BaseHeader{Block: block.B, Token: grant.BlockToken}, ClientName: &holder},
						Stage:  new(hdfspb.OpWriteBlock_BlockConstructionStage(stage)), PipelineSize: new(uint32(1)), RequestedChecksum: transfer.SchemeProto(checksum.Default),
						MinBytesRcvd: block.B.NumBytes, MaxBytesRcvd: block.B.NumBytes, LatestGenerationStamp: &stamp,
					})
					s.must(conn.Flush())
					if response, err := conn.ReadResponse(); err != nil || transfer.Refusal(response) == nil {
						t.Errorf("stage %d with stamp %d: %v, %v", stage, stamp, response, err)
					}
					workers.Discard(conn)
				}
			}
			copied := proto.CloneOf(block)
			copied.BlockToken, copied.Locs, copied.StorageIDs = grant.BlockToken, []*hdfspb.DatanodeInfo{node}, nil
			if err := workers.Transfer(ctx, block.Locs[0], copied, 0); err == nil || !strings.Contains(err.Error(), "is not being written") {
				t.Errorf("a copy: %v", err)
			}
		}
	}
	s.expect(path, data)
}

func TestBlockKeyRotatesWhileServing(t *testing.T) {
	s := start(t, clustertest.Options{Settings: map[string]string{conf.EncryptBlocks.Name: "true"}})
	rpc := ipc.NewClient(ipc.ClientConfig{Addresses: []string{strings.TrimPrefix(s.FS, "hdfs://")}, Protocol: workerpb.AccessProtocol, Patience: time.Minute})
	defer rpc.Close()
	before := s.put("/before", 3<<20)
	old := s.firstBlock("/before")
	_, err := workerpb.AccessClient{Invoker: rpc}.RotateBlockKey(t.Context(), &workerpb.RotateBlockKeyRequest{})
	s.must(err)
	after := s.put("/after", 1000)
	s.Stop()
	s.Up()
	s.client = s.connect("")
	s.expect("/before", before)
	s.expect("/after", after)
	var grant hdfspb.BlockTokenSecret
	if s.must(proto.Unmarshal(s.firstBlock("/before").BlockToken.Identifier, &grant)); grant.GetKeyId() != 1 {
		t.Errorf("tokens are signed with key %d", grant.GetKeyId())
	}
	workers := &transfer.Client{}
	defer workers.Close()
	_, err = workers.Checksum(t.Context(), old.Locs[0], old, hdfspb.BlockChecksumType_MD5CRC)
	s.must(err)
}

// A tap keeps all that crosses a connection.
type tap struct {
	net.Conn
	seen *bytes.Buffer
}

func (t tap) Read(p []byte) (int, error) { return io.TeeReader(t.Conn, t.seen).Read(p) }

func TestBlockStreamsAreProtected(t *testing.T) {
	s := start(t, clustertest.Options{Workers: 1})
	data := s.put("/file", 300_000)
	block := s.firstBlock("/file")
	for _, protection := range sasl.AnyProtection {
		var seen bytes.Buffer
		grant := block.BlockToken
		workers := &transfer.Client{
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, network, address)
				return tap{conn, &seen}, err
			},
			Credentials: func(context.Context, *commonpb.Token, bool) (*transfer.Credentials, error) {
				return transfer.TokenCredentials(grant, []sasl.Protection{protection}), nil
			},
		}
		r, err := workers.Read(t.Context(), block.Locs[0], block, 0, int64(len(data)))
		s.must(err)
		got, err := io.ReadAll(r)
		r.Close()
		workers.Close()
		if !bytes.Equal(got, data) || bytes.Contains(seen.Bytes(), data[:100]) == (protection == sasl.Privacy) {
			t.Errorf("%v: read %d bytes, %v; or they were not hidden as they should be", protection, len(got), err)
		}
		grant = &commonpb.Token{Identifier: grant.Identifier, Password: []byte("guess")}
		if _, err := workers.Read(t.Context(), block.Locs[0], block, 0, 1); err == nil || !strings.Contains(err.Error(), "password is wrong") {
			t.Errorf("%v with a wrong password: %v", protection, err)
		}
	}
}
