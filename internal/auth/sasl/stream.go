package sasl

import (
	"net"
	"slices"
)

// MaxMessageBytes is the most that is wrapped at once. Wrapped, it fits the
// 64 KiB that a peer takes unless it says otherwise.
const MaxMessageBytes = 63 << 10

// A Carrier frames wrapped messages on a connection.
type Carrier interface {
	Send(wrapped []byte) error
	// Receive returns a message that is valid until the next call.
	Receive() (wrapped []byte, err error)
}

// Protect returns conn with all that is read and written passed through layer.
func Protect(conn net.Conn, layer Layer, carrier Carrier) net.Conn {
	return &stream{Conn: conn, layer: layer, carrier: carrier}
}

type stream struct {
	net.Conn
	layer   Layer
	carrier Carrier
	unread  []byte
}

// NetConn returns the connection underneath.
func (s *stream) NetConn() net.Conn { return s.Conn }

func (s *stream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		s.unread = nil // or the last message would be kept while we wait
		wrapped, err := s.carrier.Receive()
		if err != nil {
			return 0, err
		}
		if s.unread, err = s.layer.Unwrap(wrapped); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Write(p []byte) (written int, err error) {
	for message := range slices.Chunk(p, MaxMessageBytes) {
		wrapped, err := s.layer.Wrap(message)
		if err == nil {
			err = s.carrier.Send(wrapped)
		}
		if err != nil {
			return written, err
		}
		written += len(message)
	}
	return written, nil
}
