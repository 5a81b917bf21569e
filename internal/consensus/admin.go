package consensus

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
	"github.com/howdah-dev/howdah/internal/wait"
)

// peerService is what other masters and the operator call.
type peerService struct{ *Group }

// Register serves the other masters and the operator. The server must listen at [Config.Address].
func (g *Group) Register(server *ipc.Server) {
	server.RegisterMasters(pb.Protocol, pb.PeerMethods(peerService{g}))
}

// change makes a change of the group, once any that is under way has ended.
func (g *Group) change(ctx context.Context, start func(m *Member, done func(error))) error {
	for {
		c := callers.Get().(*caller)
		g.step(func(m *Member) { start(m, c.confirmed) })
		if _, err := c.wait(ctx); !errors.Is(err, ErrBusy) || ctx.Err() != nil {
			return err
		}
		_ = wait.Sleep(ctx, joinRetry)
	}
}

// named returns the id of a member, on the leader.
func (g *Group) named(name string) (uint64, error) {
	now := g.shown.Load()
	if now.term == nil {
		return 0, ErrUnavailable
	}
	if member := now.group.Named(name); member != nil {
		return member.Id, nil
	}
	var names []string
	for _, member := range now.group.Members {
		names = append(names, member.Name)
	}
	return 0, fmt.Errorf("the cluster has no master called %q; it has %s", name, strings.Join(names, ", "))
}

func (s peerService) Join(ctx context.Context, member *pb.Member) (*pb.Status, error) {
	if member.Id == 0 || member.Name == "" || member.Address == "" {
		return nil, errors.New("a master needs an id, a name and an address to join")
	}
	err := s.change(ctx, func(m *Member, done func(error)) { m.Join(member, done) })
	return s.Status(), err
}

func (s peerService) Remove(ctx context.Context, member *pb.Member) (*pb.Status, error) {
	err := s.Group.Remove(ctx, member.Name)
	return s.Status(), err
}

// Remove takes a master out of the group, which stops it. It works on the leader.
// The leader itself first hands over, and then fails with [ErrUnavailable].
func (g *Group) Remove(ctx context.Context, name string) error {
	id, err := g.named(name)
	if err != nil {
		return err
	}
	if id != g.Status().Self.Id {
		return g.change(ctx, func(m *Member, done func(error)) { m.Remove(id, done) })
	}
	if err := g.moveLeader(ctx, 0); err != nil {
		return fmt.Errorf("%s leads, and cannot be removed: %w", name, err)
	}
	return ErrUnavailable
}

func (s peerService) Upgrade(ctx context.Context, _ *pb.UpgradeRequest) (*pb.Status, error) {
	if check := s.upgradeCheck.Load(); check != nil && s.Leads() {
		if err := (*check)(); err != nil {
			return nil, err
		}
	}
	err := s.change(ctx, (*Member).Upgrade)
	return s.Status(), err
}

// BeforeUpgrade sets a check that must pass on the leader for the format to be raised.
func (g *Group) BeforeUpgrade(check func() error) { g.upgradeCheck.Store(&check) }

func (s peerService) MoveLeader(ctx context.Context, to *pb.Member) (*pb.Status, error) {
	var id uint64
	var err error
	if to.Name != "" {
		id, err = s.named(to.Name)
	}
	if err == nil && id != s.Status().Self.Id {
		err = s.moveLeader(ctx, id)
	}
	return s.Status(), err
}

// moveLeader returns once another member leads.
func (g *Group) moveLeader(ctx context.Context, to uint64) (err error) {
	if g.step(func(m *Member) { err = m.MoveLeader(to) }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*g.config.ElectionTimeout, errors.New("the other master did not take over in time; try again"))
	defer cancel()
	_, err = g.await(ctx, func(s *standing) bool { return s.following })
	return err
}

// HandOver has another member lead, if this one does.
func (g *Group) HandOver(ctx context.Context) error {
	if !g.Leads() {
		return nil
	}
	return g.moveLeader(ctx, 0)
}

// TakeOver asks the leader to hand over to this member, and returns when this one serves.
func (g *Group) TakeOver(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeouts*g.config.ElectionTimeout, errors.New("no leader handed over in time; a majority of the masters must run"))
	defer cancel()
	for !g.Leads() {
		now, err := g.await(ctx, func(s *standing) bool { return s.following || s.term != nil })
		if err != nil || now.term != nil {
			return err
		}
		peer, client := Dial(ipc.ClientConfig{Addresses: []string{now.group.Member(now.leader).GetAddress()}})
		_, err = peer.MoveLeader(ctx, &pb.Member{Name: g.config.Name})
		client.Close()
		if err != nil && ctx.Err() != nil {
			return err
		}
		_ = wait.Sleep(ctx, joinRetry)
	}
	return nil
}
