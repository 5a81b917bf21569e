package auth

import (
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
)

func connect(t *testing.T) (client *net.TCPConn, server net.Conn) {
	t.Helper()
	listener, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if client, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)); err != nil {
		t.Fatal(err)
	}
	if server, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server
}

func TestPeerIsTheSocketsOwner(t *testing.T) {
	_, server := connect(t)
	if caller, err := Peer(server); err != nil || caller != (Caller{User: Self(), Owner: true}) {
		t.Errorf("got %+v, %v", caller, err)
	}
}

func TestPeerThatHasClosedIsNobody(t *testing.T) {
	for name, linger := range map[string]int{"close": -1, "reset": 0} {
		client, server := connect(t)
		if err := errors.Join(client.SetLinger(linger), client.Close()); err != nil {
			t.Fatal(err)
		}
		_, _ = io.ReadAll(server) // waits until the close has arrived
		if caller, err := Peer(server); err == nil {
			t.Errorf("after a %s the caller is still %+v", name, caller)
		}
	}
}

func TestOnlyTheOwnerMayClaimAName(t *testing.T) {
	if got := (Caller{User: "hadoop", Owner: true}).As("alice"); got != "alice" {
		t.Errorf("the owner acts as %s", got)
	}
	if got := (Caller{User: "mallory"}).As("hadoop"); got != "mallory" {
		t.Errorf("another user acts as %s", got)
	}
}

func TestListen(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(address); err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("Listen(%q): %v", address, err)
		}
	}
	first, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if _, err := Listen(first.Addr().String()); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("a port in use: %v", err)
	}
}
