package nodemanager

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// Pauses between attempts to reach a master.
const (
	firstBackoff = 2 * time.Millisecond
	maxBackoff   = 250 * time.Millisecond
)

// stayJoined opens one session after another, until Close.
func (nm *NodeManager) stayJoined() {
	conn := ipc.NewClient(ipc.ClientConfig{
		Addresses: nm.config.Masters, Protocol: yarn.TrackerProtocol, Masters: true, Follow: true,
		// A leader that has frozen must be given up before its successor gives up on us.
		Timeout: conf.WorkerExpiry.Get(nm.config.Conf) / 2,
	})
	defer conn.Close()
	master := nodepb.TrackerClient{Invoker: conn}
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		session, err := nm.join(master)
		if err == nil {
			nm.log.Info("joined the ResourceManager", "node", nm.id)
			backoff = firstBackoff
			both, ctx := errgroup.WithContext(nm.ctx)
			both.Go(func() error { return nm.obeyOrders(ctx, master, session) })
			both.Go(func() error { return nm.reportEnds(ctx, master, session) })
			err = both.Wait()
		}
		if !nm.sleep(backoff) {
			return
		}
		if backoff < maxBackoff && 2*backoff >= maxBackoff { // once in each outage that lasts
			nm.log.Warn("cannot reach the ResourceManager; still trying", "error", err)
		}
	}
}

func (nm *NodeManager) join(master nodepb.TrackerClient) (session string, err error) {
	request := nm.newSession()
	response, err := master.Join(nm.ctx, request)
	if err != nil {
		return "", err
	}
	nm.mu.Lock()
	defer nm.mu.Unlock()
	nm.clusterUser = cmp.Or(response.GetClusterUser(), auth.Self()) // an older master does not say
	if nm.nodeKeys == nil {
		close(nm.joined)
	}
	if nm.nodeKeys = response.Keys.GetById(); nm.nodeKeys == nil { // a master that rotates no keys
		nm.nodeKeys = map[int32][]byte{yarnpb.Default_NMTokenIdentifier_KeyId: response.NodeKey}
	}
	return request.GetSession(), nil
}

// newSession changes the container key and lists the containers in one step, so
// that none can start of which the master does not know.
func (nm *NodeManager) newSession() *nodepb.JoinRequest {
	nm.mu.Lock()
	defer nm.mu.Unlock()
	nm.containerKey, nm.unreported = token.NewKey(), &nodepb.ReportRequest{Logs: nm.unreported.Logs}
	request := &nodepb.JoinRequest{
		Session:      new(rand.Text()),
		Node:         nm.id.Proto(),
		HttpPort:     new(int32(nm.config.HTTPPort)),
		Rack:         &nm.config.Rack,
		Capacity:     yarn.Resource{MemoryMB: int64(nm.config.MemoryMB), Cores: int64(nm.config.Cores)}.Proto(),
		SwitchesUser: new(switchesUser()),
		ContainerKey: nm.containerKey,
		HealthReport: new(nm.trouble),
	}
	for _, c := range nm.containers {
		if !c.delivered {
			request.Containers = append(request.Containers, c.status)
			if c.grant != nil {
				request.Grants = append(request.Grants, c.grant)
			}
		}
	}
	for id := range nm.applications {
		request.Applications = append(request.Applications, id.Proto())
	}
	return request
}

func (nm *NodeManager) obeyOrders(ctx context.Context, master nodepb.TrackerClient, session string) error {
	for obeyed := uint64(0); ; {
		response, err := master.AwaitOrders(ctx, &nodepb.AwaitOrdersRequest{Session: &session, Obeyed: new(obeyed), Draining: new(nm.config.Draining != nil && nm.config.Draining())})
		if err != nil {
			return err
		}
		for _, order := range response.Orders {
			nm.obey(order)
			obeyed++
		}
	}
}

func (nm *NodeManager) obey(order *nodepb.Order) {
	switch order := order.Kind.(type) {
	case *nodepb.Order_Start:
		if id, err := nm.start(order.Start, nil); err != nil {
			nm.stop(id, &ending{yarn.ExitNeverStarted, err.Error()}, true)
		}
	case *nodepb.Order_Stop:
		stop := order.Stop
		nm.stop(yarn.ContainerIDFrom(stop.Container), &ending{stop.GetExitStatus(), stop.GetDiagnostics()}, stop.GetOnlyIfUnstarted())
	case *nodepb.Order_Delivered:
		nm.delivered(yarn.ContainerIDFrom(order.Delivered))
	case *nodepb.Order_CleanUp:
		nm.cleanUp(yarn.ApplicationIDFrom(order.CleanUp))
	case *nodepb.Order_Signal:
		nm.signal(yarn.ContainerIDFrom(order.Signal.ContainerId), order.Signal.GetCommand())
	case *nodepb.Order_Keys:
		nm.mu.Lock()
		defer nm.mu.Unlock()
		nm.nodeKeys = order.Keys.ById
	default:
		nm.log.Warn("ignoring an order from a newer master; upgrade this worker")
	}
}

func (nm *NodeManager) reportSoon() {
	select {
	case nm.reportable <- struct{}{}:
	default:
	}
}

func (nm *NodeManager) reportEnds(ctx context.Context, master nodepb.TrackerClient, session string) error {
	for {
		select {
		case <-nm.reportable:
		case <-ctx.Done():
			return ctx.Err()
		}
		nm.mu.Lock()
		request := nm.unreported
		request.Session, nm.unreported = &session, &nodepb.ReportRequest{}
		nm.mu.Unlock()
		if _, err := master.Report(ctx, request); err != nil {
			// The next session begins with all else by itself.
			nm.mu.Lock()
			nm.unreported.Logs = append(nm.unreported.Logs, request.Logs...)
			nm.mu.Unlock()
			nm.reportSoon()
			return err
		}
	}
}
