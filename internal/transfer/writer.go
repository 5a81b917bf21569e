package transfer

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

const (
	packetDataBytes = 64 << 10
	burstPackets    = 4  // full packets that share one system call
	windowPackets   = 80 // sent but not acknowledged, as in Hadoop
)

var errNoPipeline = errors.New("the block's writer has no pipeline")

// A Writer writes one block through a pipeline of nodes.
//
// When a call fails with a [*NodeError] nothing is lost. The caller gets a new
// stamp from the NameNode, calls Connect with the nodes that remain, tells the
// NameNode, and repeats the call that failed with the bytes it did not take.
//
// A Writer belongs to one goroutine. It starts none, but a timer keeps a quiet
// pipeline open.
type Writer struct {
	client *Client
	scheme checksum.Scheme

	// Only the owning goroutine touches these.
	start   int64     // the block's length when the Writer was made
	length  int64     // and with every byte taken
	filling *outgoing // not yet sealed; may begin with a partial chunk that was sent before
	seqno   int64

	mu         sync.Mutex
	ctx        context.Context
	conn       *Conn
	nodes      []*hdfspb.DatanodeInfo
	err        error // why there is no conn
	stage      hdfspb.OpWriteBlock_BlockConstructionStage
	unanswered bool        // the op's response is still to be read
	unacked    []*outgoing // sealed packets, oldest first
	sent       int         // how many of them this pipeline has been sent
	sealedEnd  int64
	ackedEnd   int64
	finished   bool
	lastSend   time.Time
	idleTimer  *time.Timer
}

// An outgoing packet has room before its data for the header and the sums.
type outgoing struct {
	Header
	buffer []byte
	data   []byte // a suffix of buffer, filled up to DataBytes
	wire   []byte // set when sealed
}

var outgoings = sync.Pool{New: func() any { return new(outgoing) }}

// NewWriter returns a Writer for a new block. Call Connect next.
func (c *Client) NewWriter(scheme checksum.Scheme) *Writer {
	return &Writer{client: c, scheme: scheme, err: errNoPipeline, stage: hdfspb.OpWriteBlock_PIPELINE_SETUP_CREATE}
}

// NewAppender returns a Writer for a block that has length bytes. Call Connect next.
func (c *Client) NewAppender(scheme checksum.Scheme, length int64) *Writer {
	w := c.NewWriter(scheme)
	w.stage = hdfspb.OpWriteBlock_PIPELINE_SETUP_APPEND
	w.start, w.length, w.sealedEnd, w.ackedEnd = length, length, length, length
	return w
}

// NewCopier returns a Writer with which one Howdah worker copies a replica to
// others. Finish leaves the copies finalized, or else open for a writer to resume.
func (c *Client) NewCopier(scheme checksum.Scheme, finalized bool) *Writer {
	w := c.NewWriter(scheme)
	if w.stage = hdfspb.OpWriteBlock_TRANSFER_RBW; finalized {
		w.stage = hdfspb.OpWriteBlock_TRANSFER_FINALIZED
	}
	return w
}

// WriteWhole writes and finishes a new block whose bytes are all at hand, in
// one round trip where the node allows. It cannot be recovered: after a
// [*NodeError], abandon the block and write another.
func (c *Client) WriteWhole(ctx context.Context, block *hdfspb.LocatedBlock, scheme checksum.Scheme, data []byte) error {
	w := c.NewWriter(scheme)
	defer w.Close()
	if err := w.connect(ctx, block, 0, true); err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sealRest(false)
	return w.finish()
}

// Length returns the block's length with every byte that Write has taken.
func (w *Writer) Length() int64 { return w.length }

// Acked returns the length that every node has acknowledged.
func (w *Writer) Acked() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ackedEnd
}

// Write takes the bytes of p. The caller keeps the block within its size.
func (w *Writer) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		taken := copy(w.room(), p[n:])
		n += taken
		err = w.filled(taken)
	}
	return n, err
}

// Flush returns once every node has every byte, and readers can see them. This
// is hflush; with sync it is hsync, and the bytes are on the nodes' disks.
func (w *Writer) Flush(sync bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sealRest(sync)
	return w.send(0)
}

// Finish ends the block, and returns once every node has finalized it.
func (w *Writer) Finish() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished {
		return nil
	}
	if w.stage != hdfspb.OpWriteBlock_PIPELINE_CLOSE_RECOVERY {
		// Apache's DataNode can recover a failed close only if all the data was acknowledged before it.
		w.sealRest(false)
		if err := w.send(0); err != nil {
			return err
		}
	}
	return w.finish()
}

// Close frees the Writer. A block that is not finished stays unfinished.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.disconnect(net.ErrClosed)
	w.forget(len(w.unacked))
	if w.filling != nil {
		outgoings.Put(w.filling)
		w.filling = nil
	}
}

func (w *Writer) finish() error {
	if w.stage != hdfspb.OpWriteBlock_PIPELINE_CLOSE_RECOVERY {
		w.stage = hdfspb.OpWriteBlock_PIPELINE_CLOSE_RECOVERY
		w.sealEmpty(Header{Last: true})
	}
	if err := w.send(0); err != nil {
		return err
	}
	w.finished = true
	if w.conn.staysOpen {
		w.client.Release(w.conn)
		w.conn = nil
	}
	w.disconnect(net.ErrClosed)
	return nil
}

// room returns the free part of the packet being filled.
func (w *Writer) room() []byte {
	if w.filling == nil {
		w.filling = w.newPacket(w.length)
	}
	return w.filling.data[w.filling.DataBytes:]
}

func (w *Writer) newPacket(offset int64) *outgoing {
	dataBytes := w.scheme.WholeChunks(packetDataBytes)
	if into := int(offset - w.scheme.ChunkStart(offset)); into > 0 {
		dataBytes = w.scheme.ChunkBytes - into // an append first fills its chunk, in a packet of its own
	}
	p := outgoings.Get().(*outgoing)
	size := maxHeaderBytes + w.scheme.SumsBytes(dataBytes) + dataBytes
	if cap(p.buffer) < size {
		p.buffer = make([]byte, size)
	}
	*p = outgoing{Header: Header{Offset: offset}, buffer: p.buffer[:size], data: p.buffer[size-dataBytes : size]}
	return p
}

// filled counts n bytes that were put into room.
func (w *Writer) filled(n int) error {
	p := w.filling
	w.length += int64(n)
	if p.DataBytes += n; p.DataBytes < len(p.data) {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.filling = nil
	if w.seal(p); w.conn != nil && len(w.unacked)-w.sent < burstPackets {
		return nil
	}
	return w.send(windowPackets)
}

// sealRest seals the bytes that no packet holds yet. A partial chunk at their
// end is sent again with what follows it, so that its sum covers the whole chunk.
func (w *Writer) sealRest(sync bool) {
	if w.length == w.sealedEnd {
		if sync {
			w.sealEmpty(Header{Sync: true})
		}
		return
	}
	p := w.filling
	w.filling = nil
	if again := max(w.start, w.scheme.ChunkStart(w.length)); again < w.length {
		w.filling = w.newPacket(again)
		w.filling.DataBytes = copy(w.filling.data, p.data[again-p.Offset:p.DataBytes])
	}
	p.Sync = sync
	w.seal(p)
}

func (w *Writer) sealEmpty(h Header) {
	h.Offset = w.length
	w.seal(&outgoing{Header: h, buffer: make([]byte, maxHeaderBytes)})
}

func (w *Writer) seal(p *outgoing) {
	p.Seqno = w.seqno
	w.seqno++
	dataAt := len(p.buffer) - len(p.data)
	sumsAt := dataAt - w.scheme.SumsBytes(p.DataBytes)
	w.scheme.Append(p.buffer[sumsAt:sumsAt], p.data[:p.DataBytes])
	header := p.append(p.buffer[:0], dataAt-sumsAt)
	p.wire = p.buffer[sumsAt-len(header) : dataAt+p.DataBytes]
	copy(p.wire, header)
	w.unacked, w.sealedEnd = append(w.unacked, p), p.End()
}

// forget drops the oldest n packets.
func (w *Writer) forget(n int) {
	for _, p := range w.unacked[:n] {
		if p.data != nil {
			outgoings.Put(p)
		}
	}
	w.unacked, w.sent = w.unacked[n:], max(0, w.sent-n)
}
