// Package wire is the conversation between a job's driver and its executors, and
// between executors that exchange shuffle data.
//
// Both ends are the same binary, so messages are plain structs in the codec
// package's encoding, each after its length. A TCP connection carries nothing
// until both ends have proved that they know the job's secret, which is itself
// never sent. One that may cross a network is encrypted.
//
// On a Conn, one goroutine may receive while any number send.
package wire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/howdah-dev/howdah/internal/engine/codec"
)

// MaxMessageBytes bounds a message, and so a plan's arguments and a task's result.
const MaxMessageBytes = 1 << 30

// A Conn carries messages.
type Conn struct {
	net.Conn
	in      *bufio.Reader
	sending sync.Mutex
}

func newConn(c net.Conn) *Conn { return &Conn{Conn: c, in: bufio.NewReaderSize(c, 16<<10)} }

// Pipe returns the two ends of a connection within this process.
func Pipe() (*Conn, *Conn) {
	a, b := net.Pipe()
	return newConn(a), newConn(b)
}

// SendBytes sends messages that are already encoded, in one write.
func (c *Conn) SendBytes(messages ...[]byte) error {
	buffers := make(net.Buffers, 0, 2*len(messages))
	for _, m := range messages {
		if len(m) > MaxMessageBytes {
			return tooLarge(int64(len(m)))
		}
		buffers = append(buffers, binary.BigEndian.AppendUint32(nil, uint32(len(m))))
		if len(m) > 0 {
			buffers = append(buffers, m)
		}
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := buffers.WriteTo(c.Conn)
	return err
}

// ReceiveBytes returns the next message in memory of its own.
func (c *Conn) ReceiveBytes() ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > MaxMessageBytes {
		return nil, tooLarge(int64(size))
	}
	message := make([]byte, size)
	_, err := io.ReadFull(c.in, message)
	return message, err
}

func tooLarge(size int64) error {
	return fmt.Errorf("a message of %d bytes is over the limit of %d MiB", size, MaxMessageBytes>>20)
}

// A Message is one of the types that may be sent.
type Message interface {
	Hello | Welcome | Order | Report | Fetch
}

// Send encodes and sends a message.
func Send[M Message](c *Conn, message M) error {
	encoder, err := codec.ForValue[M]()
	if err != nil {
		return err
	}
	return c.SendBytes(encoder.Append(nil, message))
}

// Receive waits for a message and decodes it.
func Receive[M Message](c *Conn) (message M, err error) {
	decoder, err := codec.ForValue[M]()
	if err != nil {
		return message, err
	}
	data, err := c.ReceiveBytes()
	if err != nil {
		return message, err
	}
	return decoder.Decode(data)
}
