package datanode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/datanode/store"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

const (
	// maxUnackedBatches is well above a client's window, which is 80 packets.
	maxUnackedBatches = 256
	// smallBlockBytes is less than a full packet. A writer that sends so little is flushing or closing.
	smallBlockBytes = 60 << 10
)

// A responder joins each packet that this node has stored with its ack from
// downstream, and sends the sum upstream.
//
// It works in the receiver's goroutine wherever that would otherwise be idle: at
// the end of a pipeline, and while a block is small or arrives all at once.
type responder struct {
	upstream   *transfer.Conn
	downstream *transfer.Conn // nil at the end of the pipeline
	nextLink   string
	replica    *store.Writer
	answered   bool // the op's response has been queued

	// Of the goroutine, if there is one.
	batches chan []transfer.Header
	result  chan error
	failed  atomic.Bool
}

// acknowledge has the packets acknowledged, now or in the background.
func (r *responder) acknowledge(packets []transfer.Packet) error {
	if r.downstream == nil || r.batches == nil && packets[len(packets)-1].End() < smallBlockBytes {
		return r.respond(headers(packets))
	}
	if r.batches == nil {
		r.batches, r.result = make(chan []transfer.Header, maxUnackedBatches), make(chan error, 1)
		go r.respondToAll()
	}
	r.batches <- headers(packets)
	return nil
}

func headers(packets []transfer.Packet) []transfer.Header {
	headers := make([]transfer.Header, len(packets))
	for i, p := range packets {
		headers[i] = p.Header
	}
	return headers
}

func (r *responder) respondToAll() {
	var err error
	for batch := range r.batches {
		if err != nil {
			continue
		}
		if err = r.respond(batch); err != nil {
			// The receiver is waiting for packets, which a writer sends only so many of without acks.
			r.failed.Store(true)
			r.downstream.Close()
			tell(r.upstream, err)
		}
	}
	r.result <- err
}

// wait ends the goroutine, if there is one.
func (r *responder) wait() error {
	if r.batches == nil {
		return nil
	}
	close(r.batches)
	return <-r.result
}

// finish acknowledges the final packets, or reports this node's failure, after the acks before.
func (r *responder) finish(packets []transfer.Packet, failure error) error {
	if err := r.wait(); err != nil {
		return err
	}
	if failure != nil {
		if !r.answered {
			return refuse(failure)
		}
		return failedAck([]hdfspb.Status{refusal(failure).GetStatus()}, failure)
	}
	err := r.respond(headers(packets))
	if err == nil && !packets[len(packets)-1].Last {
		return failedAck(downstreamFailed, errors.New("it takes no more packets"))
	}
	return err
}

// abort gives up on a writer that has gone, or sends nonsense.
func (r *responder) abort(cause error) error {
	r.upstream.Close()
	if r.downstream != nil {
		r.downstream.Close()
	}
	left := r.failed.Load() // because the pipeline broke
	if err := r.wait(); left {
		return err
	}
	return cause
}

// answer queues the op's response, once that from downstream has come.
func (r *responder) answer() error {
	r.answered = true
	if r.downstream != nil {
		response, err := r.downstream.ReadResponse()
		if err == nil {
			err = transfer.Refusal(response)
		}
		if err != nil {
			return refuseAt(cmp.Or(response.GetFirstBadLink(), r.nextLink), err)
		}
	}
	r.upstream.QueueMessage(acceptance())
	return nil
}

var downstreamFailed = []hdfspb.Status{hdfspb.Status_SUCCESS, hdfspb.Status_ERROR}

func (r *responder) respond(batch []transfer.Header) error {
	if !r.answered {
		if err := r.answer(); err != nil {
			return err
		}
	}
	for _, h := range batch {
		replies := []hdfspb.Status{hdfspb.Status_SUCCESS}
		if r.downstream != nil {
			var ack hdfspb.PipelineAck
			if err := r.downstream.ReadMessage(&ack); err != nil {
				return failedAck(downstreamFailed, err)
			}
			replies = append(replies, ack.Reply...)
			if slices.ContainsFunc(replies, func(s hdfspb.Status) bool { return s != hdfspb.Status_SUCCESS }) {
				return failedAck(replies, errors.New(r.downstream.ReadReason()))
			}
			if ack.GetSeqno() != h.Seqno {
				return failedAck(downstreamFailed, fmt.Errorf("it acknowledged packet %d in place of %d", ack.GetSeqno(), h.Seqno))
			}
		}
		r.replica.Acknowledge(h.End())
		r.upstream.QueueMessage(&hdfspb.PipelineAck{Seqno: &h.Seqno, Reply: replies})
	}
	return r.upstream.Flush()
}

// failedAck tells the writer which node failed, and then, for those who read on, why.
func failedAck(replies []hdfspb.Status, cause error) error {
	ack := &hdfspb.PipelineAck{Seqno: new(int64(transfer.FailedSeqno)), Reply: replies}
	return &refusedError{[]proto.Message{ack, refusal(cause)}, cause}
}
