package ipc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	// MaxFrameBytes is the largest call or reply, as in Hadoop.
	MaxFrameBytes = 128 << 20
	// maxLoginFrameBytes bounds what a caller may send before we know who it is.
	maxLoginFrameBytes = 64 << 10

	readBufferBytes = 16 << 10
	maxQueuedBytes  = 256 << 10
	writeTimeout    = 2 * time.Minute
)

var errMalformed = errors.New("malformed frame")

// A frame is the messages of one frame that have not been decoded yet.
type frame []byte

// readFrame returns the next frame, which is valid until the next read from r.
func readFrame(r *bufio.Reader, limit int) (frame, error) {
	prefix, err := r.Peek(4)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix)
	if length > uint32(limit) {
		return nil, fmt.Errorf("%w: %d bytes is over the limit of %d", errMalformed, length, limit)
	}
	size := 4 + int(length)
	if size <= r.Size() {
		data, err := r.Peek(size)
		if err != nil {
			return nil, err
		}
		_, err = r.Discard(size)
		return data[4:], err
	}
	// Memory follows the bytes that arrive, not the length that was claimed.
	var data []byte
	for len(data) < size {
		have := len(data)
		more := min(size-have, max(have, 1<<20))
		data = slices.Grow(data, more)[:have+more]
		if _, err := io.ReadFull(r, data[have:]); err != nil {
			return nil, err
		}
	}
	return data[4:], nil
}

// next decodes the frame's next message.
func (f *frame) next(m proto.Message) error {
	data, n := protowire.ConsumeBytes(*f)
	if n < 0 {
		return fmt.Errorf("%w: a message runs past its end", errMalformed)
	}
	*f = (*f)[n:]
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, m); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return nil
}

func appendFrame(out []byte, messages ...proto.Message) (_ []byte, err error) {
	start := len(out)
	out = append(out, 0, 0, 0, 0)
	for _, m := range messages {
		out = protowire.AppendVarint(out, uint64(proto.Size(m)))
		if out, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(out, m); err != nil {
			return nil, err
		}
	}
	length := len(out) - start - 4
	if length > MaxFrameBytes {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", length, MaxFrameBytes)
	}
	binary.BigEndian.PutUint32(out[start:], uint32(length))
	return out, nil
}

var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

// A sender writes the frames of many goroutines to one connection. Frames that
// arrive during a write leave together in the next.
type sender struct {
	conn net.Conn

	mu      sync.Mutex
	drained sync.Cond
	queued  []byte
	spare   []byte
	writing bool
}

func newSender(conn net.Conn) *sender {
	s := &sender{conn: conn}
	s.drained.L = &s.mu
	return s
}

// send fails only if the messages cannot be encoded. A failed write closes the
// connection, which its reader then reports. Busy says that other frames are
// likely to follow, and are worth one turn of the scheduler.
func (s *sender) send(busy bool, messages ...proto.Message) error {
	buffer := frameBuffers.Get().(*[]byte)
	defer frameBuffers.Put(buffer)
	encoded, err := appendFrame((*buffer)[:0], messages...)
	if err != nil {
		return err
	}
	*buffer = encoded

	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queued) > maxQueuedBytes {
		s.drained.Wait()
	}
	s.queued = append(s.queued, encoded...)
	if s.writing {
		return nil
	}
	s.writing = true
	if busy {
		s.mu.Unlock()
		runtime.Gosched()
		s.mu.Lock()
	}
	for len(s.queued) > 0 {
		s.writeQueued()
	}
	s.writing = false
	return nil
}

// writeQueued is called with the lock held, and lets go of it while it writes.
func (s *sender) writeQueued() {
	out := s.queued
	s.queued, s.spare = s.spare, nil
	s.drained.Broadcast()
	s.mu.Unlock()
	err := s.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
	if err == nil {
		_, err = s.conn.Write(out)
	}
	if err != nil {
		s.conn.Close()
	}
	s.mu.Lock()
	if cap(out) <= 2*maxQueuedBytes {
		s.spare = out[:0]
	}
}
