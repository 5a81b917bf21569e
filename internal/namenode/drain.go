package namenode

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

// Taking workers out of service and back. What an operator wants is in each
// worker's record, and so in the log; the planner does the rest.

const amendmentsAtOnce = 256

// adminService is what Howdah's own commands call.
type adminService struct{ *NameNode }

// amendWorkers logs the amendments that list returns. No record changes while list runs.
func (n *NameNode) amendWorkers(list func() []blocks.Amendment) error {
	n.workers.registering.Lock()
	defer n.workers.registering.Unlock()
	var logging errgroup.Group
	logging.SetLimit(amendmentsAtOnce)
	for _, a := range list() {
		if n.roster.Get(a.Old.Number).Worker != a.Old || proto.Equal(a.Old, a.New) {
			continue
		}
		logging.Go(func() error {
			if _, err := n.do(&pb.Command{Change: &pb.Command_Register{Register: a.New}}); err != nil {
				return err
			}
			n.roster.Amend(a.New)
			n.toRepair.due.raise()
			n.log.Info("a worker's state has changed", "worker", blocks.Names(a.New)[1], "service", a.New.Service.String(), "dead", a.New.DeadSinceMs != 0)
			return nil
		})
	}
	return logging.Wait()
}

func (a adminService) SetService(ctx context.Context, r *workerpb.SetServiceRequest) (*workerpb.SetServiceResponse, error) {
	if err := a.checkSuperuser(ctx); err != nil {
		return nil, err
	}
	now := time.Now()
	intent := blocks.Intent{Decommission: r.Action == workerpb.SetServiceRequest_DECOMMISSION, Maintain: r.Action == workerpb.SetServiceRequest_MAINTAIN}
	if intent.Until = time.UnixMilli(now.UnixMilli() + r.MaintenanceMs); intent.Maintain && !intent.Until.After(now) {
		return nil, ipc.Errorf(ipc.IllegalArgumentException, "maintenance must last longer than %d ms", r.MaintenanceMs)
	}
	named, err := a.named(r.Workers)
	if err != nil {
		return nil, err
	}
	err = a.amendWorkers(func() (amendments []blocks.Amendment) {
		for _, number := range named {
			record := a.roster.Get(number).Worker
			amendments = append(amendments, blocks.Amendment{Old: record, New: intent.Apply(record, now)})
		}
		return amendments
	})
	response := &workerpb.SetServiceResponse{}
	for _, number := range named {
		response.Workers = append(response.Workers, a.roster.Get(number).Info)
	}
	return response, err
}

// named returns the numbers of the workers with some names, each of which must be known.
func (n *NameNode) named(names []string) (numbers []uint32, err error) {
	byName := map[string][]uint32{}
	for _, w := range n.roster.All() {
		for _, name := range blocks.Names(w.Worker) {
			byName[name] = append(byName[name], w.Number)
		}
	}
	for _, name := range names {
		found := byName[strings.ToLower(name)]
		if len(found) == 0 {
			return nil, ipc.Errorf(ipc.IllegalArgumentException, `no worker is called %q; "howdah dfsadmin -printTopology" lists them`, name)
		}
		numbers = append(numbers, found...)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// RefreshNodes reads the hosts files again. A worker that they do not name is
// brought back only if it was they that took it out.
func (n *NameNode) RefreshNodes(ctx context.Context, _ *hdfspb.RefreshNodesRequest) (*hdfspb.RefreshNodesResponse, error) {
	if err := n.checkSuperuser(ctx); err != nil {
		return nil, err
	}
	files, err := readHostsFiles(ctx, n.conf)
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	return &hdfspb.RefreshNodesResponse{}, n.amendWorkers(func() (amendments []blocks.Amendment) {
		n.workers.hosts.Store(files)
		for _, w := range n.roster.All() {
			if intent := files.intent(w.Worker); intent.ByHostsFile || w.ByHostsFile {
				amendments = append(amendments, blocks.Amendment{Old: w.Worker, New: intent.Apply(w.Worker, time.Now())})
			}
		}
		return amendments
	})
}

// admit applies the hosts files to the record of a worker that is registering.
func (n *NameNode) admit(ctx context.Context, record *pb.Worker) (*pb.Worker, error) {
	files := n.workers.hosts.Load()
	if files == nil {
		var err error
		if files, err = readHostsFiles(ctx, n.conf); err != nil {
			return nil, fmt.Errorf("the master admits no worker until it can read its hosts files: %w", err)
		}
		n.workers.hosts.Store(files)
	}
	if !files.allows(record) {
		return nil, fmt.Errorf(`the master's dfs.hosts does not list %s; add it there and run "howdah dfsadmin -refreshNodes"`, blocks.Names(record)[1])
	}
	if intent := files.intent(record); intent.ByHostsFile && record.Service == pb.Worker_IN_SERVICE {
		return intent.Apply(record, time.Now()), nil
	}
	return record, nil
}
