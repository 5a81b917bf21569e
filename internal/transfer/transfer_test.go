package transfer

// The tests of package datanode run this package against real nodes. These give
// it nodes that misbehave.

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

// A script is a socket that reads from one place and writes to another.
type script struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)     { return s.in.Read(p) }
func (s *script) Write(p []byte) (int, error)    { return s.out.Write(p) }
func (*script) Close() error                     { return nil }
func (*script) SetReadDeadline(time.Time) error  { return nil }
func (*script) SetWriteDeadline(time.Time) error { return nil }

// record returns the bytes of some messages and then some packets.
func record(messages []proto.Message, packets ...Packet) []byte {
	socket := new(script)
	conn := NewConn(socket, 0)
	for _, m := range messages {
		conn.QueueMessage(m)
	}
	_ = conn.Flush()
	for _, p := range packets {
		_ = conn.SendPacket(p)
	}
	return socket.out.Bytes()
}

func packet(offset int64, data string, last bool) Packet {
	return Packet{Header{Offset: offset, DataBytes: len(data), Last: last}, tiny.Append(nil, []byte(data)), []byte(data)}
}

// scripted returns a client whose every node says these bytes, one at a time.
func scripted(t *testing.T, says []byte) *Client {
	client := &Client{Dial: func(context.Context, string, string) (net.Conn, error) {
		return &script{in: iotest.OneByteReader(bytes.NewReader(says))}, nil
	}}
	t.Cleanup(client.Close)
	return client
}

var (
	tiny    = checksum.Scheme{Type: checksum.CRC32C, ChunkBytes: 4}
	success = hdfspb.Status_SUCCESS
	block   = &hdfspb.LocatedBlock{Locs: []*hdfspb.DatanodeInfo{node(1), node(2), node(3)}}
	readOK  = []proto.Message{&hdfspb.BlockOpResponse{
		Status: &success, ReadOpChecksumInfo: &hdfspb.ReadOpChecksumInfo{Checksum: SchemeProto(tiny), ChunkOffset: new(uint64(4))},
	}}
)

func node(port uint32) *hdfspb.DatanodeInfo {
	return &hdfspb.DatanodeInfo{Id: &hdfspb.DatanodeID{IpAddr: new("127.0.0.1"), XferPort: &port}}
}

func read(t *testing.T, says []byte) ([]byte, error) {
	r, err := scripted(t, says).Read(t.Context(), block.Locs[0], block, 5, 9)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func TestPacketHasHadoopsLayout(t *testing.T) {
	got := record(nil, Packet{Header{Offset: 512, Seqno: 7, DataBytes: 2, Sync: true}, []byte("sums"), []byte("hi")})
	want := "\x00\x00\x00\x0a\x00\x1b" + "\x09\x00\x02\x00\x00\x00\x00\x00\x00" + "\x11\x07\x00\x00\x00\x00\x00\x00\x00" + "\x18\x00" + "\x25\x02\x00\x00\x00" + "\x28\x01" + "sumshi"
	if string(got) != want {
		t.Errorf("got % x\nwant % x", got, want)
	}
}

func TestReaderGivesRightBytesOrAnError(t *testing.T) {
	const want = "56789abcd"
	good := record(readOK, packet(4, "456789ab", false), packet(12, "cde", true))
	if got, err := read(t, good); string(got) != want || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	streams := [][]byte{
		record(readOK, packet(4, "4567", true)),
		record(readOK, packet(4, "4567", false), packet(12, "cdefghij", true)),
	}
	for i := range good {
		damaged := slices.Clone(good)
		damaged[i] ^= 1
		streams = append(streams, good[:i], damaged)
	}
	for _, stream := range streams {
		if got, err := read(t, stream); !bytes.HasPrefix([]byte(want), got) || (err == nil) != (len(got) == len(want)) {
			t.Errorf("% x gave %q, %v", stream, got, err)
		}
	}
}

func ack(seqno int64, replies ...hdfspb.Status) proto.Message {
	return &hdfspb.PipelineAck{Seqno: &seqno, Reply: replies}
}

func TestWriterBlamesTheRightNode(t *testing.T) {
	accepted, failure := &hdfspb.BlockOpResponse{Status: &success}, hdfspb.Status_ERROR
	for name, test := range map[string]struct {
		says []proto.Message
		bad  int
	}{
		"silence":          {nil, 0},
		"a bad link":       {[]proto.Message{&hdfspb.BlockOpResponse{Status: &failure, FirstBadLink: new("127.0.0.1:3")}}, 2},
		"a failed ack":     {[]proto.Message{accepted, ack(FailedSeqno, success, failure)}, 1},
		"a restart":        {[]proto.Message{accepted, ack(FailedSeqno, success, success, hdfspb.Status_OOB_RESTART)}, 2},
		"a short ack":      {[]proto.Message{accepted, ack(0, success, success)}, 2},
		"an ack too early": {[]proto.Message{accepted, ack(1, success, success, success)}, 0},
		"no last ack":      {[]proto.Message{accepted, ack(0, success, success, success)}, 0},
	} {
		err := scripted(t, record(test.says)).WriteWhole(t.Context(), block, tiny, []byte("abc"))
		if blame, ok := errors.AsType[*NodeError](err); !ok || blame.Index != test.bad {
			t.Errorf("%s: got %v; want node %d blamed", name, err, test.bad)
		}
	}
}

func TestCancellingBlamesNoNode(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client := &Client{Dial: func(context.Context, string, string) (net.Conn, error) {
		near, _ := net.Pipe()
		cancel()
		return near, nil
	}}
	if err := client.WriteWhole(ctx, block, tiny, nil); err != context.Canceled { //nolint:errorlint // it must not be inside a NodeError
		t.Errorf("got %v", err)
	}
}

// FuzzPeer has the same bytes come from a node being read, a node being written and a writer.
func FuzzPeer(f *testing.F) {
	f.Add(record(readOK, packet(4, "456789abcdef", true)))
	f.Add(record([]proto.Message{readOK[0], ack(0, success, success, success), ack(1, success, success, success)}))
	f.Add(record(nil, packet(0, "abcde", false), packet(4, "efg", true)))
	f.Fuzz(func(t *testing.T, says []byte) {
		if got, err := read(t, says); len(got) > 9 || err == nil && len(got) < 9 {
			t.Errorf("a read of 9 bytes gave %d, %v", len(got), err)
		}
		_ = scripted(t, says).WriteWhole(t.Context(), block, tiny, []byte("abc"))

		conn := NewConn(&script{in: bytes.NewReader(says)}, 0)
		for {
			packets, wire, err := conn.ReadPackets(nil, tiny)
			if err != nil {
				return
			}
			if !bytes.HasPrefix(says, wire) {
				t.Fatal("the packets' bytes are not those that came")
			}
			says = says[len(wire):]
			for _, p := range packets {
				if len(p.Data) != p.DataBytes || len(p.Sums) != tiny.SumsBytes(p.DataBytes) {
					t.Fatalf("accepted %+v", p)
				}
			}
		}
	})
}
