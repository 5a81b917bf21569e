package thrift

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
)

// A step of a login is one of these bytes, a length and a payload. After the
// login, all goes in frames of a length and a payload.
const (
	stepStart byte = iota + 1 // names the mechanism
	stepOK
	stepBad
	stepError
	stepComplete
)

const (
	maxStepBytes  = 64 << 10
	maxFrameBytes = 64 << 20
)

// ErrRefused wraps the reason that the other side gave for ending a login.
var ErrRefused = errors.New("the login was refused")

// A Link is a connection on which a login may take place.
type Link struct {
	net.Conn
	in *bufio.Reader
}

// NewLink takes over reading from conn.
func NewLink(conn net.Conn) Link { return Link{conn, bufio.NewReader(conn)} }

func (l Link) Read(p []byte) (int, error) { return l.in.Read(p) }

// StartsLogin waits for the client's first byte, and reports whether it begins a login.
func (l Link) StartsLogin() (bool, error) {
	first, err := l.in.Peek(1)
	return err == nil && first[0] == stepStart, err
}

// LogIn is the client's side. If the server speaks first, as in DIGEST-MD5, the
// mechanism's first step is given its challenge. It returns the connection to go on with.
func (l Link) LogIn(name string, mechanism sasl.Mechanism, serverFirst bool) (_ net.Conn, err error) {
	var response []byte
	done := false
	if !serverFirst {
		if response, done, err = mechanism.Step(nil); err != nil {
			return nil, err
		}
	}
	if err := l.sendStep(stepStart, []byte(name)); err != nil {
		return nil, err
	}
	for {
		if err := l.sendStep(progress(done), response); err != nil {
			return nil, err
		}
		status, challenge, err := l.receiveStep()
		if err == nil && !done {
			response, done, err = mechanism.Step(challenge)
		}
		switch {
		case err != nil:
			return nil, err
		case status == stepComplete && !done:
			return nil, fmt.Errorf("%w: the server ended it before it had proved itself", ErrRefused)
		case status == stepComplete:
			return l.protect(mechanism), nil
		}
	}
}

// Accept is the server's side. Choose is given the mechanism's name, and returns a
// challenge if the server speaks first. A client that is refused is told why.
func (l Link) Accept(choose func(name string) (m sasl.Mechanism, challenge []byte, err error)) (_ net.Conn, err error) {
	defer func() {
		if err != nil {
			_ = l.sendStep(stepBad, []byte(err.Error())) // it may have gone
		}
	}()
	_, name, err := l.receiveStep()
	if err != nil {
		return nil, err
	}
	_, response, err := l.receiveStep()
	if err != nil {
		return nil, err
	}
	mechanism, challenge, err := choose(string(name))
	done := false
	if err == nil && challenge == nil {
		challenge, done, err = mechanism.Step(response)
	}
	for err == nil {
		if err = l.sendStep(progress(done), challenge); err == nil && done {
			return l.protect(mechanism), nil
		}
		if _, response, err = l.receiveStep(); err == nil {
			challenge, done, err = mechanism.Step(response)
		}
	}
	return nil, err
}

func progress(done bool) byte {
	if done {
		return stepComplete
	}
	return stepOK
}

func (l Link) sendStep(status byte, payload []byte) error {
	_, err := l.Write(append(binary.BigEndian.AppendUint32([]byte{status}, uint32(len(payload))), payload...))
	return err
}

func (l Link) receiveStep() (status byte, payload []byte, err error) {
	if status, err = l.in.ReadByte(); err != nil {
		return 0, nil, err
	}
	if status < stepStart || status > stepComplete {
		return 0, nil, fmt.Errorf("%w: the other side does not speak SASL", ErrRefused)
	}
	if payload, err = l.receive(maxStepBytes); err == nil && (status == stepBad || status == stepError) {
		err = fmt.Errorf("%w: %s", ErrRefused, payload)
	}
	return status, payload, err
}

func (l Link) receive(limit uint32) ([]byte, error) {
	var size uint32
	if err := binary.Read(l.in, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > limit {
		return nil, fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, size, limit)
	}
	payload, err := io.ReadAll(io.LimitReader(l.in, int64(size)))
	if err == nil && len(payload) < int(size) {
		err = io.ErrUnexpectedEOF
	}
	return payload, err
}

func (l Link) protect(mechanism sasl.Mechanism) net.Conn {
	layer := mechanism.Layer()
	if layer == nil {
		layer = plain{}
	}
	return sasl.Protect(l.Conn, layer, frames{l})
}

type frames struct{ Link }

func (f frames) Receive() ([]byte, error) { return f.receive(maxFrameBytes) }

func (f frames) Send(payload []byte) error {
	_, err := f.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...))
	return err
}

// plain is the layer of a login that protects nothing.
type plain struct{}

func (plain) Wrap(message []byte) ([]byte, error)   { return message, nil }
func (plain) Unwrap(wrapped []byte) ([]byte, error) { return wrapped, nil }
