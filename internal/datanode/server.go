package datanode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

func (n *DataNode) acceptTransfers() {
	limit := conf.MaxTransfers.Get(n.config.Conf)
	for {
		socket, err := n.config.Transfer.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, most likely
			n.config.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		conn := transfer.NewConn(socket, n.timeout)
		if int(n.connections.Load()) >= limit {
			conn.QueueMessage(refusal(fmt.Errorf("the worker is serving its limit of %d connections; raise %s", limit, conf.MaxTransfers.Name)))
			_ = conn.Flush() // an empty socket takes it at once
			conn.Close()
			continue
		}
		n.connections.Add(1)
		n.running.Go(func() {
			defer n.connections.Add(-1)
			if err := n.serve(conn, socket); !isHangUp(err) {
				n.config.Log.Warn("block op failed", "client", socket.RemoteAddr(), "error", err)
			}
		})
	}
}

// isHangUp reports whether a connection ended as that of a reader who has seen enough does.
func isHangUp(err error) bool {
	return err == nil || errors.Is(err, transfer.ErrHungUp) || errors.Is(err, net.ErrClosed) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// serve answers one op after another, until one fails.
func (n *DataNode) serve(conn *transfer.Conn, socket net.Conn) error {
	defer conn.Free()
	defer context.AfterFunc(n.ctx, func() { socket.Close() })()
	err := n.admit(conn, socket)
	for err == nil {
		conn.Shrink()
		err = n.serveOp(conn)
	}
	if tell(conn, err) {
		conn.Drain()
	}
	return err
}

func (n *DataNode) serveOp(conn *transfer.Conn) error {
	code, err := conn.ReadOpcode()
	if _, ok := errors.AsType[*transfer.StatusError](err); ok {
		return refuse(err)
	}
	if err != nil {
		return transfer.ErrHungUp // or has been idle too long; no op is lost
	}
	switch code {
	case transfer.OpWrite:
		return dispatch(conn, n.timeout, n.receive)
	case transfer.OpRead:
		return dispatch(conn, n.timeout, n.send)
	case transfer.OpChecksum:
		return dispatch(conn, n.timeout, n.checksum)
	case transfer.OpTransfer:
		return dispatch(conn, n.timeout, n.transfer)
	}
	return refuse(&transfer.StatusError{Status: hdfspb.Status_ERROR_UNSUPPORTED, Message: fmt.Sprintf("Howdah does not support block op %d", code)})
}

func dispatch[Op any, OpPtr interface {
	*Op
	proto.Message
}](conn *transfer.Conn, timeout time.Duration, handle func(*transfer.Conn, OpPtr) error) error {
	op := OpPtr(new(Op))
	if err := conn.ReadMessage(op); err != nil {
		return err
	}
	// Within an op a client may be quiet for long: a reader that is busy, or a
	// writer that waits to hear which node further down has gone silent.
	conn.SetTimeout(8 * timeout)
	defer conn.SetTimeout(timeout)
	return handle(conn, op)
}

// A refusedError fails an op whose caller is still waiting to be told.
type refusedError struct {
	untold []proto.Message
	cause  error
}

func (e *refusedError) Error() string { return e.cause.Error() }

func refuse(cause error) error { return &refusedError{[]proto.Message{refusal(cause)}, cause} }

// tell sends a refusal, if err is one that has not been sent. It reports whether the caller has one to read.
func tell(conn *transfer.Conn, err error) bool {
	refused, ok := errors.AsType[*refusedError](err)
	if !ok {
		return false
	}
	for _, m := range refused.untold {
		conn.QueueMessage(m)
	}
	refused.untold = nil
	return conn.Flush() == nil
}

func refusal(cause error) *hdfspb.BlockOpResponse {
	status := hdfspb.Status_ERROR
	if known, ok := errors.AsType[*transfer.StatusError](cause); ok {
		status = known.Status
	}
	return &hdfspb.BlockOpResponse{Status: &status, Message: new(cause.Error())}
}

func acceptance() *hdfspb.BlockOpResponse {
	return &hdfspb.BlockOpResponse{Status: hdfspb.Status_SUCCESS.Enum(), Message: new(transfer.StaysOpen)}
}
