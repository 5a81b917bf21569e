package blocks

import (
	"net"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// Names returns the ways in which an operator may name a worker, in lower case.
func Names(w *pb.Worker) []string {
	port, host, ip := strconv.Itoa(int(w.Id.GetXferPort())), strings.ToLower(w.Id.GetHostName()), w.Id.GetIpAddr()
	return []string{net.JoinHostPort(ip, port), net.JoinHostPort(host, port), ip, host}
}

// An Intent is what an operator wants of a worker. The zero value is to have it in service.
type Intent struct {
	Decommission, Maintain bool
	Until                  time.Time // of maintenance; zero is for ever
	ByHostsFile            bool
}

// Apply returns the record that a worker should have. A drain that has ended does not start again.
func (i Intent) Apply(record *pb.Worker, now time.Time) *pb.Worker {
	w := proto.CloneOf(record)
	w.MaintenanceUntilMs, w.ByHostsFile = 0, i.ByHostsFile
	switch {
	case i.Decommission:
		if w.Service != pb.Worker_DECOMMISSIONED {
			w.Service = pb.Worker_DECOMMISSIONING
		}
	case i.Maintain && (i.Until.IsZero() || i.Until.After(now)):
		if w.Service != pb.Worker_IN_MAINTENANCE {
			w.Service = pb.Worker_ENTERING_MAINTENANCE
		}
		if !i.Until.IsZero() {
			w.MaintenanceUntilMs = i.Until.UnixMilli()
		}
	default:
		w.Service, w.ByHostsFile = pb.Worker_IN_SERVICE, false
	}
	return w
}
