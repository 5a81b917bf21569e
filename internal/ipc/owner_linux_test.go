package ipc

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
)

func TestInternalClientCallsItsOwnUsersServer(t *testing.T) {
	ask := connect(t, ClientConfig{Protocol: "internal", Internal: true}, serve(t, ServerConfig{}, echo))
	if got, err := ask("hello"); err != nil || got != "alice:hello" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestInternalClientRefusesAnotherUsersServer(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a socket to another user")
	}
	listener, err := auth.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	file, err := server.(*net.TCPConn).File()
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Chown(54321, 54321); err != nil {
		t.Fatal(err)
	}
	if err := auth.CheckServer(t.Context(), client); err == nil || !strings.Contains(err.Error(), "served by the user 54321") {
		t.Errorf("got %v", err)
	}
	for owner, trusted := range map[string]bool{"54321": true, "54322": false} {
		settings, _ := conf.New(map[string]string{conf.ClusterUser.Name: owner})
		if err := (auth.Login{Conf: settings}).CheckServer(t.Context(), client); (err == nil) != trusted {
			t.Errorf("a client of %s's cluster: %v", owner, err)
		}
	}
	client.Close()
}
