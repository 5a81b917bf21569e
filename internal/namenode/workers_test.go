package namenode

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

func TestCallToAFrozenWorkerEndsWhenItIsStale(t *testing.T) {
	frozen, err := auth.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer frozen.Close()
	roster, links := &blocks.Roster{StaleAfter: time.Minute}, &workerLinks{}
	id := &hdfspb.DatanodeID{IpAddr: new("127.0.0.1"), IpcPort: new(uint32(frozen.Addr().(*net.TCPAddr).Port))}
	roster.Put(&pb.Worker{Number: 1, Id: id}, nil, 0, time.Now().Add(-time.Hour))
	go func() {
		if conn, err := frozen.Accept(); err == nil {
			defer conn.Close()
			_, _ = conn.Read(make([]byte, 1))
			links.hangUpOnSilent(roster)
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	if _, err := links.client(roster.Get(1)).DeleteReplicas(t.Context(), &workerpb.DeleteReplicasRequest{}); err == nil {
		t.Error("a frozen worker answered")
	}
}
