// Package resourcemanager accepts applications and gives them containers.
//
// A submission, each attempt and an outcome are in the consensus log before
// anyone is told of them. Containers and requests are not: after a restart the
// workers say what runs, and the application masters what they still want.
//
// Nothing polls. Every event (a call, a dropped connection, a timer, a finished
// write) is handled under one lock, which is never held across I/O, and ends by
// granting all that can be granted and answering the calls that wait for it.
package resourcemanager

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

// Config is what a ResourceManager needs.
type Config struct {
	Conf      *conf.Conf
	Group     *consensus.Group // opened with [Machine] under [MachineID]
	Client    net.Listener     // for clients and workers; closed by Close
	Scheduler net.Listener     // for application masters; closed by Close
	Log       *slog.Logger
}

// A ResourceManager is safe for concurrent use.
type ResourceManager struct {
	conf       *conf.Conf
	log        *slog.Logger
	group      *consensus.Group
	cluster    *appstorepb.Cluster
	started    time.Time
	ctx        context.Context // ends at Close, or if the log fails
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup

	mu           sync.Mutex
	journal      journal
	scheduler    *scheduler.Scheduler
	lastSerial   int32
	issued       map[int32]string // serial numbers not yet submitted, and the OS user who has each
	applications map[yarn.ApplicationID]*application
	history      []yarn.ApplicationID // those that have ended, oldest first
	nodes        map[yarn.NodeID]*node
	sessions     map[string]*node
	lost         map[yarn.NodeID]lostNode
	stirred      []*attempt // have had news during this event
}

// Start takes over from the log, and then serves.
func Start(config Config) (*ResourceManager, error) {
	rm := &ResourceManager{
		conf:         config.Conf,
		log:          cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		group:        config.Group,
		started:      time.Now(),
		journal:      journal{work: make(chan struct{}, 1)},
		scheduler:    scheduler.New(),
		issued:       map[int32]string{},
		applications: map[yarn.ApplicationID]*application{},
		nodes:        map[yarn.NodeID]*node{},
		sessions:     map[string]*node{},
		lost:         map[yarn.NodeID]lostNode{},
	}
	rm.ctx, rm.cancel = context.WithCancelCause(context.Background())
	cluster, rows, err := takeOver(rm.ctx, rm.group, rm.started)
	if err != nil {
		rm.cancel(err)
		return nil, fmt.Errorf("start the ResourceManager: %w", err)
	}
	rm.cluster = cluster
	rm.handle(func() { rm.restore(rows) })

	clients := ipc.NewServer(ipc.ServerConfig{Log: rm.log})
	clients.Register(yarn.ClientProtocol, yarnpb.ApplicationClientProtocolServiceMethods(clientService{rm}))
	clients.RegisterInternal(yarn.TrackerProtocol, nodepb.TrackerMethods(trackerService{rm}))
	masters := ipc.NewServer(ipc.ServerConfig{Tokens: rm.lookUpMasterToken, TokensOnly: true, Log: rm.log})
	masters.Register(yarn.MasterProtocol, yarnpb.ApplicationMasterProtocolServiceMethods(masterService{rm}))
	rm.goroutines.Go(func() { clients.Serve(config.Client) })
	rm.goroutines.Go(func() { masters.Serve(config.Scheduler) })
	rm.goroutines.Go(func() {
		rm.cancel(rm.keepJournal())
		clients.Close()
		masters.Close()
	})
	return rm, nil
}

// Done is closed when the ResourceManager stops: at Close, or because it can no
// longer write to the log.
func (rm *ResourceManager) Done() <-chan struct{} { return rm.ctx.Done() }

// Err says why it stopped.
func (rm *ResourceManager) Err() error { return context.Cause(rm.ctx) }

// Close stops serving. Applications and their containers keep running.
func (rm *ResourceManager) Close() error {
	rm.cancel(net.ErrClosed)
	rm.goroutines.Wait()
	return nil
}

// errStopped sends a caller to another master, or has it wait for this one's return.
var errStopped = ipc.Errorf(ipc.StandbyException, "the ResourceManager is stopping")

// call handles one event. None is handled once the ResourceManager is stopping,
// so the connections that drop then are not taken for deaths.
func (rm *ResourceManager) call(event func() error) error {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	if rm.ctx.Err() != nil {
		return errStopped
	}
	err := event()
	rm.place()
	for _, a := range rm.stirred {
		if a.held != nil {
			rm.answer(a)
		}
	}
	rm.stirred = nil
	return err
}

// handle is call for an event that has no caller to refuse.
func (rm *ResourceManager) handle(event func()) {
	_ = rm.call(func() error { event(); return nil })
}

// await waits for a handler's signal. It fails if the caller has gone, or we are going.
func await(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return errStopped
	}
}

// An alarm raises an event at a deadline that may be moved. Its methods need rm.mu held.
type alarm struct {
	timer    *time.Timer
	deadline time.Time // zero once cancelled
}

func (rm *ResourceManager) alarm(after time.Duration, event func()) *alarm {
	a := &alarm{deadline: time.Now().Add(after)}
	a.timer = time.AfterFunc(after, func() {
		rm.handle(func() {
			// It may have been moved or cancelled while this waited for the lock.
			if !a.deadline.IsZero() && !time.Now().Before(a.deadline) {
				event()
			}
		})
	})
	return a
}

func (a *alarm) move(after time.Duration) {
	a.deadline = time.Now().Add(after)
	a.timer.Reset(after)
}

// cancel does nothing to a nil alarm.
func (a *alarm) cancel() {
	if a != nil {
		a.deadline = time.Time{}
		a.timer.Stop()
	}
}
