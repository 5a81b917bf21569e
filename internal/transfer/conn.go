package transfer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// A connection reads into a small buffer of its own, enough for an op with a
// small block behind it, and borrows a large one while a stream needs it.
const (
	smallBufferBytes = 16 << 10
	largeBufferBytes = 512 << 10
)

var (
	smallBuffers = sync.Pool{New: func() any { return new([smallBufferBytes]byte) }}
	largeBuffers = sync.Pool{New: func() any { return new([largeBufferBytes]byte) }}
)

// A Conn frames one connection of the block stream. What is queued goes out
// in one system call, at the next Flush.
//
// One goroutine may read while another writes. Any may call Close.
type Conn struct {
	socket  net.Conn
	timeout time.Duration

	small  *[smallBufferBytes]byte
	large  *[largeBufferBytes]byte
	buffer []byte // small, large, or made for one huge packet
	unread []byte // a part of buffer
	queued []byte

	// Of a connection that a Client dialled.
	address   string
	staysOpen bool // the node has said StaysOpen
	idleSince time.Time
	unwatch   func() bool
}

// NewConn frames a socket. A read or write fails when it has waited for timeout.
func NewConn(socket net.Conn, timeout time.Duration) *Conn {
	small := smallBuffers.Get().(*[smallBufferBytes]byte)
	return &Conn{socket: socket, timeout: timeout, small: small, buffer: small[:], unread: small[:0]}
}

// SetTimeout changes the time-out. No read or write may be in progress.
func (c *Conn) SetTimeout(timeout time.Duration) { c.timeout = timeout }

// Close closes the socket, which interrupts any call in progress.
func (c *Conn) Close() error { return c.socket.Close() }

// Free closes the socket and gives up the buffers. No call may be in progress or follow.
func (c *Conn) Free() {
	c.Close()
	c.unread = nil
	c.Shrink()
	smallBuffers.Put(c.small)
	c.small, c.buffer, c.unread = nil, nil, nil
}

// HasUnread reports whether bytes have arrived that no call has consumed.
func (c *Conn) HasUnread() bool { return len(c.unread) > 0 }

// Shrink gives up the memory that the last op needed. Packets that were read
// are no longer valid.
func (c *Conn) Shrink() {
	if len(c.unread) > len(c.small) {
		return
	}
	c.moveTo(c.small[:])
	if c.large != nil {
		largeBuffers.Put(c.large)
		c.large = nil
	}
	if len(c.queued) == 0 && cap(c.queued) > smallBufferBytes {
		c.queued = nil
	}
}

func (c *Conn) moveTo(buffer []byte) {
	c.buffer, c.unread = buffer, buffer[:copy(buffer, c.unread)]
}

// peek waits for n bytes and returns them, valid until the next read.
func (c *Conn) peek(n int) ([]byte, error) {
	if len(c.unread) >= n {
		return c.unread[:n], nil
	}
	switch {
	case n <= len(c.buffer):
		c.moveTo(c.buffer)
	case n <= largeBufferBytes:
		c.large = largeBuffers.Get().(*[largeBufferBytes]byte)
		c.moveTo(c.large[:])
	default:
		c.moveTo(make([]byte, n))
	}
	have := len(c.unread)
	got, err := c.readSocket(c.buffer[have:], n-have)
	c.unread = c.buffer[:have+got]
	if err != nil {
		return nil, err
	}
	return c.unread[:n], nil
}

// take is peek, but consumes the bytes.
func (c *Conn) take(n int) ([]byte, error) {
	taken, err := c.peek(n)
	c.unread = c.unread[len(taken):]
	return taken, err
}

// readFull fills p, without a copy for bytes that are still to come.
func (c *Conn) readFull(p []byte) error {
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	_, err := c.readSocket(p[n:], len(p)-n)
	return err
}

// ErrHungUp reports that the peer closed the connection. It is not io.EOF, so
// that nobody can take it for the end of a block.
var ErrHungUp = errors.New("the peer closed the connection")

func (c *Conn) readSocket(p []byte, atLeast int) (int, error) {
	if atLeast == 0 {
		return 0, nil
	}
	if err := c.socket.SetReadDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	n, err := io.ReadAtLeast(c.socket, p, atLeast)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrHungUp
	}
	return n, err
}

// Drain discards input until the peer hangs up or the time-out passes. Closing
// with input unread would reset the connection, and could take a refusal that
// was just sent with it.
func (c *Conn) Drain() {
	if c.socket.SetReadDeadline(time.Now().Add(c.timeout)) == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// ReadOpcode reads the start of an op. Its message comes next.
func (c *Conn) ReadOpcode() (Opcode, error) {
	start, err := c.take(3)
	if err != nil {
		return 0, err
	}
	if got := binary.BigEndian.Uint16(start); got != version {
		return 0, &StatusError{Status: hdfspb.Status_ERROR, Message: fmt.Sprintf("this port speaks version %d of Hadoop's block stream, not %d", version, got)}
	}
	return Opcode(start[2]), nil
}

// ReadMessage reads one message, preceded by its length.
func (c *Conn) ReadMessage(m proto.Message) error {
	var length uint64
	for width := 0; width == 0; {
		length, width = binary.Uvarint(c.unread)
		if width < 0 || length > maxMessageBytes {
			return fmt.Errorf("a message is over the limit of %d bytes", maxMessageBytes)
		}
		if width == 0 {
			if _, err := c.peek(len(c.unread) + 1); err != nil {
				return err
			}
		}
		c.unread = c.unread[width:]
	}
	body, err := c.take(int(length))
	if err != nil {
		return err
	}
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, m)
}

// ReadResponse reads the answer to an op.
func (c *Conn) ReadResponse() (*hdfspb.BlockOpResponse, error) {
	response := new(hdfspb.BlockOpResponse)
	if err := c.ReadMessage(response); err != nil {
		return nil, err
	}
	c.staysOpen = response.GetMessage() == StaysOpen
	return response, nil
}

// ReadReason returns the explanation that a Howdah worker sends behind an ack
// that reports a failure, which has no field for one. It may be empty.
func (c *Conn) ReadReason() string {
	var reason hdfspb.BlockOpResponse
	if !c.staysOpen || c.ReadMessage(&reason) != nil {
		return ""
	}
	return reason.GetMessage()
}

// QueueOp queues an op.
func (c *Conn) QueueOp(code Opcode, m proto.Message) {
	c.queued = append(c.queued, 0, version, byte(code))
	c.QueueMessage(m)
}

// QueueMessage queues one message, preceded by its length.
func (c *Conn) QueueMessage(m proto.Message) {
	c.queued = appendMessage(binary.AppendUvarint(c.queued, uint64(proto.Size(m))), m)
}

func appendMessage(b []byte, m proto.Message) []byte {
	// Only a missing required field can fail, and the peer reports that.
	b, _ = proto.MarshalOptions{AllowPartial: true}.MarshalAppend(b, m)
	return b
}

// Flush sends what is queued, and then more.
func (c *Conn) Flush(more ...[]byte) error {
	if err := c.socket.SetWriteDeadline(time.Now().Add(c.timeout)); err != nil {
		return err
	}
	queued := c.queued
	c.queued = queued[:0]
	if len(more) == 0 {
		_, err := c.socket.Write(queued)
		return err
	}
	buffers := append(append(make(net.Buffers, 0, 1+len(more)), queued), more...)
	_, err := buffers.WriteTo(c.socket)
	return err
}
