package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
)

const dialTimeout = 20 * time.Second

// A connectionError leaves the outcome of a call unknown.
type connectionError struct{ error }

func (e connectionError) Unwrap() error { return e.error }

type outgoing struct {
	id, retries       int32
	method            string
	request, response proto.Message
}

// An awaited call belongs to whoever takes it out of the connection's map.
type awaited struct {
	response proto.Message
	done     chan error
}

// clientConn is the client's end of one connection.
type clientConn struct {
	client *Client
	conn   net.Conn
	in     *bufio.Reader
	out    *sender

	requests, replies atomic.Uint64

	mu      sync.Mutex
	waiting map[int32]awaited
	err     error // why the connection ended
}

func (c *Client) dial(ctx context.Context, address string) (*clientConn, error) {
	timeout, hasOthers := dialTimeout, len(c.config.Addresses) > 1
	if hasOthers {
		timeout = failoverDialTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, min(timeout, c.config.Timeout))
	defer cancel()
	var dialer net.Dialer
	if c.config.LocalIP.IsValid() {
		dialer.LocalAddr = &net.TCPAddr{IP: c.config.LocalIP.AsSlice()}
	}
	callee := auth.Anyone
	if c.config.Masters {
		callee = auth.AMaster
	} else if c.config.Internal {
		callee = auth.ANode
	}
	conn, err := auth.Dial(ctx, &dialer, address, callee)
	if err != nil {
		return nil, connectionError{err}
	}
	c.reached.Store(true)
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	cc := &clientConn{client: c, conn: conn, in: bufio.NewReaderSize(conn, readBufferBytes), out: newSender(conn), waiting: map[int32]awaited{}}
	if err := cc.login(ctx, address); err != nil {
		conn.Close()
		return nil, err
	}
	go cc.readReplies()
	if hasOthers {
		go cc.watch()
	}
	return cc, nil
}

func (c *clientConn) header(callID, retries int32) *commonpb.RpcRequestHeader {
	header := &commonpb.RpcRequestHeader{
		RpcKind:    commonpb.RpcKind_RPC_PROTOCOL_BUFFER.Enum(),
		RpcOp:      commonpb.RpcRequestHeader_RPC_FINAL_PACKET.Enum(),
		CallId:     &callID,
		ClientId:   c.client.id[:],
		RetryCount: &retries,
	}
	if text := &c.client.config.Context; *text != "" {
		header.CallerContext = &commonpb.RPCCallerContext{Context: text}
	}
	return header
}

func (c *clientConn) call(ctx context.Context, call *outgoing) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	reply := awaited{call.response, make(chan error, 1)}
	c.mu.Lock()
	err, busy := c.err, len(c.waiting) > 0
	if err == nil {
		c.waiting[call.id] = reply
	}
	c.mu.Unlock()
	if err != nil {
		return err
	}
	config := &c.client.config
	target := &commonpb.RequestHeader{MethodName: &call.method, DeclaringClassProtocolName: &config.Protocol, ClientProtocolVersion: new(uint64(1))}
	if err := c.out.send(busy, c.header(call.id, call.retries), target, call.request); err != nil {
		c.take(call.id)
		return fmt.Errorf("%s: %w", call.method, err)
	}
	c.requests.Add(1)
	timeout := time.NewTimer(config.Timeout)
	defer timeout.Stop()
	select {
	case err := <-reply.done:
		return err
	case <-timeout.C:
		c.fail(connectionError{fmt.Errorf("%s took over %v", call.method, config.Timeout)})
	case <-ctx.Done():
		if _, ours := c.take(call.id); ours {
			return context.Cause(ctx)
		}
	}
	return <-reply.done
}

func (c *clientConn) take(callID int32) (awaited, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply, ok := c.waiting[callID]
	delete(c.waiting, callID)
	return reply, ok
}

func (c *clientConn) readReplies() {
	for {
		header, f, err := c.readReply()
		if err == nil && header.GetStatus() == commonpb.RpcResponseHeader_FATAL {
			err = exception(header)
		}
		if err != nil {
			c.fail(err)
			return
		}
		c.replies.Add(1)
		if reply, ok := c.take(int32(header.GetCallId())); ok {
			if err = exception(header); err == nil {
				err = f.next(reply.response)
			}
			reply.done <- err
		}
	}
}

func (c *clientConn) readReply() (*commonpb.RpcResponseHeader, frame, error) {
	var header commonpb.RpcResponseHeader
	f, err := readFrame(c.in, MaxFrameBytes)
	if err == nil {
		err = f.next(&header)
	}
	switch {
	case errors.Is(err, errMalformed):
		return nil, nil, fmt.Errorf("%s does not speak Hadoop RPC: %w", c.conn.RemoteAddr(), err)
	case err != nil:
		return nil, nil, connectionError{err}
	}
	return &header, f, nil
}

func exception(header *commonpb.RpcResponseHeader) error {
	if header.GetStatus() == commonpb.RpcResponseHeader_SUCCESS {
		return nil
	}
	message, _, _ := strings.Cut(header.GetErrorMsg(), "\n\tat ") // Apache's servers add their stack
	return &Exception{header.GetExceptionClassName(), message}
}

func (c *clientConn) open() bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err == nil
}

// fail ends the connection and gives err to every call that waits on it.
func (c *clientConn) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	c.err = err
	c.conn.Close()
	for _, reply := range c.waiting {
		reply.done <- err
	}
	clear(c.waiting)
	if notify := c.client.config.OnDisconnect; notify != nil {
		notify()
	}
}
