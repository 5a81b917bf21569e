package cluster

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

func TestAWorkerSpeaksOnlyForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClaims()
		expect := func(connection context.Context, node, id string, allowed bool) {
			t.Helper()
			if err := c.judge(ipc.WithCall(connection, &ipc.Call{Node: node}), "heartbeat", &workerpb.HeartbeatRequest{Worker: id}); (err == nil) != allowed {
				t.Errorf("%s as %s: %v", node, id, err)
			}
		}
		first, disconnect := context.WithCancel(t.Context())
		expect(first, "worker-1", "A", true)
		expect(t.Context(), "worker-1", "A", true)
		expect(t.Context(), "worker-1", "B", false)
		expect(t.Context(), "worker-2", "A", false)
		disconnect()
		synctest.Wait()
		expect(t.Context(), "worker-2", "A", true) // the host has joined anew, with its disks
	})
}

func TestAWorkerWritesOnlyAmongAUsersLogs(t *testing.T) {
	c, err := conf.New(map[string]string{conf.DefaultFS.Name: "hdfs://127.0.0.1:1"}) // never dialled
	if err != nil {
		t.Fatal(err)
	}
	const own = "/tmp/logs/ann/a"
	for _, test := range []struct {
		user, from, to string
		allowed        bool
	}{
		{"ann", own + ".tmp", own, true},
		{"bob", own + ".tmp", own, false},
		{"ann", own, "/user/ann/a", false},
		{"ann", "/user/ann/a", own, false},
		{"ann", "/tmp/logs/ann", own, false},
		{"ann", "/tmp/logs/anna/a", own, false},
		{"ann", "/tmp/logs/ann/../bob/a", own, false},
		{"..", "/tmp/a", "/tmp/b", false},
		{"../../user/ann", "/user/ann/a", "/user/ann/b", false},
	} {
		if got := (&workerRights{conf: c}).concernsLogs(test.user, &hdfspb.Rename2Request{Src: &test.from, Dst: &test.to}); got != test.allowed {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
