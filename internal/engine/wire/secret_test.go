package wire

import (
	"bytes"
	"errors"
	"net"
	"testing"
)

func TestOnlyTheJobsOwnProcessesConnect(t *testing.T) {
	secret, served := NewSecret(), make(chan Hello, 2)
	listener, err := secret.Listen("127.0.0.1", func(c *Conn) {
		defer c.Close()
		hello, _ := Receive[Hello](c)
		served <- hello
	})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()

	if _, err := NewSecret().Dial(t.Context(), listener.Addr().String()); !errors.Is(err, ErrStranger) {
		t.Errorf("dialling with another job's secret gave %v", err)
	}
	c, err := secret.Dial(t.Context(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if err := Send(c, Hello{Executor: 7}); err != nil {
		t.Fatal(err)
	}
	if first := <-served; first.Executor != 7 {
		t.Errorf("the first connection served said %+v, so the stranger was let in", first)
	}
}

func TestListensOnOneAddressOnly(t *testing.T) {
	if listener, err := NewSecret().Listen("0.0.0.0", nil); err == nil {
		listener.Close()
		t.Error("listened on every interface")
	}
}

func TestEncryptionNeedsTheSameSecret(t *testing.T) {
	secret := NewSecret()
	for _, test := range []struct {
		dialler Secret
		want    error
	}{{secret, nil}, {NewSecret(), ErrStranger}} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		served := make(chan error)
		go func() {
			raw, err := listener.Accept()
			if err == nil {
				defer raw.Close()
				_, err = secret.encrypt(raw, asListener)
			}
			served <- err
		}()
		raw, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer raw.Close()
		if _, err := test.dialler.encrypt(raw, asDialler); !errors.Is(err, test.want) {
			t.Errorf("the dialler got %v, want %v", err, test.want)
		}
		if err := <-served; (err == nil) != (test.want == nil) {
			t.Errorf("the listener got %v, and the dialler %v", err, test.want)
		}
	}
}

// tapped keeps what is written to a connection.
type tapped struct {
	net.Conn
	sent bytes.Buffer
}

func (c *tapped) Write(p []byte) (int, error) {
	c.sent.Write(p)
	return c.Conn.Write(p)
}

func TestWhatCrossesANetworkCannotBeRead(t *testing.T) {
	secret, record := NewSecret(), []byte("a record of the shuffle")
	afar := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} // never dialled
	near, far := net.Pipe()
	defer near.Close()
	received := make(chan []byte, 1)
	go func() {
		defer close(received)
		if c, err := secret.handshake(far, afar, asListener, asDialler); err == nil {
			message, _ := c.ReceiveBytes()
			received <- message
		}
	}()
	tap := &tapped{Conn: near}
	c, err := secret.handshake(tap, afar, asDialler, asListener)
	if err == nil {
		err = c.SendBytes(record)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := <-received; !bytes.Equal(got, record) || bytes.Contains(tap.sent.Bytes(), record) {
		t.Errorf("%q arrived, and the network carried %q", got, &tap.sent)
	}
}
