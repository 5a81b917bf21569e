package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// Connect builds a pipeline through block.Locs, which lasts while ctx does.
// Block.B has the stamp that the replicas have now. An append or a recovery
// moves them to newStamp; for a new block it is zero.
//
// If the first Connect for a new block fails, abandon the block. After any
// other [*NodeError], Connect may be called again.
func (w *Writer) Connect(ctx context.Context, block *hdfspb.LocatedBlock, newStamp uint64) error {
	return w.connect(ctx, block, newStamp, false)
}

// connect leaves the op to go out with the first packets, if eager and the node allows.
func (w *Writer) connect(ctx context.Context, block *hdfspb.LocatedBlock, newStamp uint64, eager bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.disconnect(errNoPipeline)
	if len(block.GetLocs()) == 0 {
		return errNoPipeline
	}
	op := w.op(block, newStamp)
	if w.stage == hdfspb.OpWriteBlock_PIPELINE_SETUP_APPEND {
		w.stage = hdfspb.OpWriteBlock_PIPELINE_SETUP_APPEND_RECOVERY
	}
	w.ctx, w.nodes, w.sent = ctx, slices.Clone(block.Locs), 0
	conn, err := w.client.Connect(ctx, block.BlockToken, w.nodes...)
	if err != nil {
		return w.fail(0, err)
	}
	w.conn, w.unanswered = conn, true
	conn.QueueOp(OpWrite, op)
	if eager && conn.staysOpen {
		return nil
	}
	if err := conn.Flush(); err != nil {
		return w.fail(0, err)
	}
	if err := w.readAnswer(); err != nil {
		return err
	}
	if w.stage == hdfspb.OpWriteBlock_PIPELINE_CLOSE_RECOVERY {
		w.finished = true // the op alone finalizes the replicas
		w.disconnect(errNoPipeline)
		return nil
	}
	w.stage = hdfspb.OpWriteBlock_PIPELINE_SETUP_STREAMING_RECOVERY
	w.lastSend, w.idleTimer = time.Now(), time.AfterFunc(w.client.timeout()/4, w.keepOpen)
	return nil
}

func (w *Writer) op(block *hdfspb.LocatedBlock, newStamp uint64) *hdfspb.OpWriteBlock {
	types, ids := storageTypes(block), storageIDs(block)
	return &hdfspb.OpWriteBlock{
		Header:                w.client.header(block),
		Targets:               block.Locs[1:],
		Stage:                 w.stage.Enum(),
		PipelineSize:          new(uint32(len(block.Locs))),
		MinBytesRcvd:          new(uint64(w.ackedEnd)),
		MaxBytesRcvd:          new(uint64(w.sealedEnd)),
		LatestGenerationStamp: &newStamp,
		RequestedChecksum:     SchemeProto(w.scheme),
		StorageType:           &types[0],
		TargetStorageTypes:    types[1:],
		StorageId:             &ids[0],
		TargetStorageIds:      ids[1:],
	}
}

// send sends the sealed packets, and waits until at most window are unacknowledged.
func (w *Writer) send(window int) error {
	if w.conn == nil {
		return w.err
	}
	for w.sent < len(w.unacked) {
		var wires [2 * burstPackets][]byte
		burst := w.unacked[w.sent:min(len(w.unacked), w.sent+len(wires))]
		for i, p := range burst {
			wires[i] = p.wire
		}
		w.sent += len(burst)
		if err := w.transmit(wires[:len(burst)]...); err != nil {
			return err
		}
	}
	for len(w.unacked) > window || w.conn.HasUnread() && len(w.unacked) > 0 {
		if _, err := w.readAck(); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) transmit(wires ...[]byte) error {
	w.lastSend = time.Now()
	if w.conn.Flush(wires...) == nil {
		return nil
	}
	// The first node may have named another as the cause before it hung up.
	w.conn.timeout = min(w.conn.timeout, time.Second)
	for {
		if _, err := w.readAck(); err != nil {
			return err
		}
	}
}

func (w *Writer) readAnswer() error {
	w.unanswered = false
	response, err := w.conn.ReadResponse()
	if err == nil {
		err = Refusal(response)
	}
	if err == nil {
		return nil
	}
	bad := slices.IndexFunc(w.nodes, func(node *hdfspb.DatanodeInfo) bool { return Link(node.GetId()) == response.GetFirstBadLink() })
	return w.fail(max(0, bad), err)
}

// readAck reads one ack and returns its seqno.
func (w *Writer) readAck() (int64, error) {
	if w.unanswered {
		if err := w.readAnswer(); err != nil {
			return 0, err
		}
	}
	var ack hdfspb.PipelineAck
	if err := w.conn.ReadMessage(&ack); err != nil {
		return 0, w.fail(0, err)
	}
	for i, status := range slices.Backward(ack.Reply) {
		if status != hdfspb.Status_SUCCESS {
			return 0, w.fail(min(i, len(w.nodes)-1), &StatusError{status, w.conn.ReadReason()})
		}
	}
	switch {
	case ack.GetSeqno() == idleSeqno:
	case w.sent == 0 || ack.GetSeqno() != w.unacked[0].Seqno:
		return 0, w.fail(0, fmt.Errorf("packet %d was acknowledged out of turn", ack.GetSeqno()))
	case len(ack.Reply) < len(w.nodes):
		return 0, w.fail(len(ack.Reply), errors.New("it is missing from an acknowledgement"))
	default:
		w.ackedEnd = w.unacked[0].End()
		w.forget(1)
	}
	return ack.GetSeqno(), nil
}

// keepOpen runs on a timer, and sends an idle packet if nothing else was sent lately.
func (w *Writer) keepOpen() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn == nil || w.idleTimer == nil {
		return
	}
	interval := w.client.timeout() / 4
	if time.Since(w.lastSend) >= interval {
		err := w.transmit(Header{Seqno: idleSeqno}.append(nil, 0))
		for seqno := int64(0); err == nil && seqno != idleSeqno; {
			seqno, err = w.readAck()
		}
		if err != nil {
			return // the owner's next call reports it
		}
	}
	w.idleTimer.Reset(interval)
}

// fail blames a node, unless the caller has given up.
func (w *Writer) fail(node int, err error) error {
	w.disconnect(cmp.Or[error](w.ctx.Err(), &NodeError{node, w.client.address(w.nodes[node]), err}))
	return w.err
}

func (w *Writer) disconnect(why error) {
	if w.conn != nil {
		w.client.Discard(w.conn)
	}
	if w.idleTimer != nil {
		w.idleTimer.Stop()
	}
	w.conn, w.idleTimer, w.err = nil, nil, why
}
