package ipc

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/token"
)

func protecting(t *testing.T, protection string) *conf.Conf {
	settings, err := conf.New(map[string]string{conf.RPCProtection.Name: protection})
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func TestProtectedCalls(t *testing.T) {
	held := func(string) *token.Token { return &token.Token{Identifier: []byte("id"), Password: []byte("right")} }
	gate, err := auth.NewGate(auth.GateConfig{Conf: protecting(t, "integrity,privacy"), LookUp: func(context.Context, []byte) (auth.Caller, []byte, error) {
		return auth.Caller{User: "bob", Proof: auth.ByToken}, []byte("right"), nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	address := serve(t, ServerConfig{Gate: gate}, echo)
	for _, protection := range []string{"integrity", "privacy"} {
		ask := connect(t, ClientConfig{Conf: protecting(t, protection), Token: held}, address)
		var callers sync.WaitGroup
		for i := range 20 {
			callers.Go(func() {
				question := strings.Repeat("x", i*i*1000)
				if got, err := ask(question); got != "bob:"+question {
					t.Errorf("%s: %d bytes, %v", protection, len(got), err)
				}
			})
		}
		callers.Wait()
	}
	if _, err := connect(t, ClientConfig{Conf: protecting(t, "authentication"), Token: held}, address)(""); err == nil || !strings.Contains(err.Error(), "the same hadoop.rpc.protection") {
		t.Errorf("with settings that differ: %v", err)
	}
	if _, err := connect(t, ClientConfig{Conf: protecting(t, "privacy"), Token: held}, serve(t, ServerConfig{}, echo))(""); !Is(err, AccessControlException) {
		t.Errorf("a client that needs privacy did without: %v", err)
	}
	if _, err := connect(t, ClientConfig{Protocol: "internal", Token: held}, address)(""); !Is(err, AccessControlException) {
		t.Errorf("a token's holder passed for a node: %v", err)
	}
}

func TestSilentCallersMakeRoomForOthers(t *testing.T) {
	t.Parallel()
	var l lobby
	oldest, theirs := net.Pipe()
	l.enter(oldest)
	for range maxLogins {
		conn, _ := net.Pipe()
		l.enter(conn)
	}
	if _, err := theirs.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || l.waiting.Len() != maxLogins {
		t.Errorf("%d wait, and the oldest has %v", l.waiting.Len(), err)
	}
}

func TestLargeCallsShareABudget(t *testing.T) {
	server := NewServer(ServerConfig{})
	claim := func(ctx context.Context) error {
		ours, theirs := net.Pipe()
		go func() {
			_, _ = theirs.Write(binary.BigEndian.AppendUint32(nil, MaxFrameBytes))
			theirs.Close()
		}()
		_, _, err := (&serverConn{Server: server, conn: ours}).readBudgeted(ctx, bufio.NewReader(ours), server.callBytes)
		return err
	}
	first, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	for range maxLargeCallBytes / MaxFrameBytes {
		if err := claim(first); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatal(err)
		}
	}
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := claim(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the budget: %v", err)
	}
	hangUp()
	if err := claim(t.Context()); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("after the others have gone: %v", err)
	}
}
