package ipc

import (
	"bufio"
	"fmt"
	"net"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/commonpb"
)

// The ways to log in that a server may offer.
const (
	tokenMethod    = "TOKEN"
	kerberosMethod = "KERBEROS"
	simpleMethod   = "SIMPLE"
)

// tokenService is what a token logs in to, with its identifier in base64 as the user's name.
var tokenService = sasl.Service{Server: "default"}

func saslStep(state commonpb.RpcSasl_SaslState, message []byte) *commonpb.RpcSasl {
	return &commonpb.RpcSasl{State: &state, Token: message}
}

// A wrapper carries a protected connection's bytes, frames and all, inside frames of its own.
type wrapper struct {
	conn     net.Conn
	next     func() (frame, error)
	sent     proto.Message // the header of every frame that we send
	received proto.Message // takes that of each that arrives
	buffer   []byte
}

// protect returns the ends of a connection whose login has agreed on a layer.
func (w *wrapper) protect(layer sasl.Layer) (*bufio.Reader, *sender) {
	conn := sasl.Protect(w.conn, layer, w)
	return bufio.NewReaderSize(conn, readBufferBytes), newSender(conn)
}

func (w *wrapper) Send(wrapped []byte) (err error) {
	if w.buffer, err = appendFrame(w.buffer[:0], w.sent, saslStep(commonpb.RpcSasl_WRAP, wrapped)); err == nil {
		_, err = w.conn.Write(w.buffer)
	}
	if cap(w.buffer) > readBufferBytes {
		w.buffer = nil
	}
	return err
}

func (w *wrapper) Receive() ([]byte, error) {
	f, err := w.next()
	if err != nil {
		return nil, err
	}
	var step commonpb.RpcSasl
	if f.next(w.received) != nil || f.next(&step) != nil || step.GetState() != commonpb.RpcSasl_WRAP {
		return nil, fmt.Errorf("%w: it lacks the protection that the login agreed on", errMalformed)
	}
	return step.Token, nil
}
