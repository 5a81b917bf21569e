package consensus

import (
	"context"
	"errors"
	"net/netip"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/ipc"
	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	// maxQueuedMessages wait for one member. Further ones are dropped, and Raft sends them again.
	maxQueuedMessages = 1024
	maxDeliveryBytes  = 4 << 20

	// callTimeouts is how many election timeouts a call between masters may take.
	callTimeouts = 5
	// catchUpTimeout bounds the sending of one copy of the store.
	catchUpTimeout = 6 * time.Hour
)

// peers is what a group knows of the network. The group's lock guards it.
type peers struct {
	addresses map[uint64]string         // from which members have called or answered; newer than the group's record
	links     map[uint64]*link          // to members
	inbound   map[uint64]netip.AddrPort // the connection on which each member last delivered
	clients   map[string]*ipc.Client    // for greetings, by address
	receiving atomic.Bool               // a copy of the store is arriving
}

func (p *peers) close() {
	for _, client := range p.clients {
		client.Close()
	}
}

func (p *peers) found(id uint64, address string) {
	if p.addresses == nil {
		p.addresses = map[uint64]string{}
	}
	p.addresses[id] = address
}

// A link carries messages to one member, in order. Those that gather while a call is out go in the next.
type link struct {
	address string
	queue   chan *raftpb.Message
	stop    context.CancelFunc
}

// Dial returns a client of the masters at some addresses, for a master or the operator.
func Dial(config ipc.ClientConfig) (pb.PeerClient, *ipc.Client) {
	config.Protocol, config.Masters = pb.Protocol, true
	client := ipc.NewClient(config)
	return pb.PeerClient{Invoker: client}, client
}

func (g *Group) addressOf(id uint64) string {
	if address, known := g.peers.addresses[id]; known {
		return address
	}
	return g.member.Group().Member(id).GetAddress()
}

// send is called with the lock held, and does not wait.
func (g *Group) send(message *raftpb.Message) {
	to, address := message.GetTo(), g.addressOf(message.GetTo())
	if g.ctx.Err() != nil || address == "" {
		return
	}
	if message.Snapshot != nil {
		term := g.shown.Load().term
		g.running.Go(func() { g.sendSnapshot(term, address, message) })
		return
	}
	l := g.peers.links[to]
	if l == nil || l.address != address {
		g.dropLink(to)
		ctx, stop := context.WithCancel(g.ctx)
		l = &link{address, make(chan *raftpb.Message, maxQueuedMessages), stop}
		if g.peers.links == nil {
			g.peers.links = map[uint64]*link{}
		}
		g.peers.links[to] = l
		g.running.Go(func() { g.carry(ctx, to, l) })
	}
	select {
	case l.queue <- message:
	default:
	}
}

func (g *Group) dropLink(id uint64) {
	if l := g.peers.links[id]; l != nil {
		l.stop()
		delete(g.peers.links, id)
	}
}

func (g *Group) envelope(first *raftpb.Message) *pb.DeliverRequest {
	group := g.shown.Load().group
	return &pb.DeliverRequest{
		Group: group.GetId(), Origin: group.GetOrigin(), From: first.GetFrom(), Address: g.config.Address, To: first.GetTo(),
		Messages: [][]byte{marshal(first)},
	}
}

func (g *Group) carry(ctx context.Context, to uint64, l *link) {
	peer, client := Dial(ipc.ClientConfig{Addresses: []string{l.address}, Timeout: callTimeouts * g.config.ElectionTimeout})
	defer client.Close()
	for {
		var request *pb.DeliverRequest
		select {
		case first := <-l.queue:
			request = g.envelope(first)
		case <-ctx.Done():
			return
		}
		for size := len(request.Messages[0]); len(l.queue) > 0 && size < maxDeliveryBytes; {
			encoded := marshal(<-l.queue)
			request.Messages, size = append(request.Messages, encoded), size+len(encoded)
		}
		if _, err := peer.Deliver(ctx, request); err != nil {
			g.step(func(m *Member) { m.Unreachable(to) })
			for len(l.queue) > 0 { // stale by now
				<-l.queue
			}
			_ = wait.Sleep(ctx, g.config.ElectionTimeout/ElectionTicks)
		}
	}
}

// sendSnapshot has a member fetch a copy of the store. Term is nil if this one has only just been elected.
func (g *Group) sendSnapshot(term *Term, address string, message *raftpb.Message) {
	err := ErrUnavailable
	if term != nil {
		peer, client := Dial(ipc.ClientConfig{Addresses: []string{address}, Timeout: catchUpTimeout})
		defer client.Close()
		if _, err = peer.CatchUp(term, g.envelope(message)); err != nil && term.Err() == nil {
			g.config.Log.Warn("cannot send a master a copy of the store yet", "to", address, "error", err)
			_ = wait.Sleep(term, g.config.ElectionTimeout)
		}
	}
	g.step(func(m *Member) { m.Exported(message.GetTo(), err == nil) })
}

var errMisdirected = errors.New("the master at this address is not the one that the message is for")

// open checks that an envelope is for this member. A member that has not joined
// yet is known by its id alone, which only its own group has been told.
func (g *Group) open(request *pb.DeliverRequest) (messages []*raftpb.Message, err error) {
	if group := g.shown.Load().group; group != nil && request.Group != 0 && (request.Group != group.Id || request.Origin != group.Origin) {
		return nil, errMisdirected
	}
	for _, encoded := range request.Messages {
		message := &raftpb.Message{}
		if err := proto.Unmarshal(encoded, message); err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if request.To != g.member.ID() || len(messages) == 0 {
		return nil, errMisdirected
	}
	g.peers.found(request.From, request.Address)
	return messages, nil
}

func (s peerService) Deliver(ctx context.Context, request *pb.DeliverRequest) (*pb.DeliverResponse, error) {
	messages, err := s.open(request)
	if err != nil {
		return nil, err
	}
	s.step(func(m *Member) {
		for _, message := range messages {
			if message.Snapshot == nil {
				m.Step(message)
			}
		}
		s.watch(ctx, request.From)
	})
	return &pb.DeliverResponse{}, nil
}

// watch tells the member when another's connection ends. That is a sign of death
// that comes long before a heartbeat is missed.
func (g *Group) watch(ctx context.Context, id uint64) {
	from := ipc.CallFrom(ctx).Remote
	if g.peers.inbound[id] == from {
		return
	}
	if g.peers.inbound == nil {
		g.peers.inbound = map[uint64]netip.AddrPort{}
	}
	g.peers.inbound[id] = from
	context.AfterFunc(ctx, func() {
		g.step(func(m *Member) {
			if g.peers.inbound[id] == from {
				delete(g.peers.inbound, id)
				m.Lost(id)
			}
		})
	})
}

func (s peerService) CatchUp(ctx context.Context, request *pb.DeliverRequest) (*pb.DeliverResponse, error) {
	messages, err := s.open(request)
	if err != nil {
		return nil, err
	}
	if !s.peers.receiving.CompareAndSwap(false, true) {
		return nil, errors.New("it is receiving another copy")
	}
	defer s.peers.receiving.Store(false)
	peer, client := Dial(ipc.ClientConfig{Addresses: []string{request.Address}})
	defer client.Close()
	rows, err := Fetch(ctx, peer, false)
	if err == nil {
		err = s.member.Stage(messages[0], rows)
	}
	if err != nil {
		return nil, err
	}
	s.step(func(m *Member) { m.Step(messages[0]) })
	return &pb.DeliverResponse{}, nil
}
