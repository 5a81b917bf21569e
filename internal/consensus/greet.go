package consensus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/ipc"
	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
)

// Beside Raft, masters greet each other about once a second. That is how a new
// one finds its group, how one that has moved is found, how one learns that the
// group has gone on without it, and how versions and clocks are compared.

const (
	// Leaders stamp times into files, tokens and the expiry of deleted files, so clocks should agree.
	// Raft itself does not depend on them.

	// ToleratedSkew is the difference between two clocks that earns a warning.
	ToleratedSkew = 30 * time.Second
	// maxJoiningSkew is the one at which a new master refuses to join.
	maxJoiningSkew = 5 * time.Minute

	joinRetry    = 10 * time.Millisecond
	warningPause = time.Minute
)

// A Greeting is a master's answer.
type Greeting struct {
	*pb.Status
	Skew time.Duration // of its clock
}

// Greet asks a master how it is. Own is the asker's status, and empty for the operator.
func Greet(ctx context.Context, peer pb.PeerClient, own *pb.Status) (Greeting, error) {
	sent := time.Now()
	status, err := peer.Greet(ctx, own)
	if err != nil {
		return Greeting{}, err
	}
	return Greeting{status, Skew(sent, status.TimeMs)}, nil
}

// Skew is by how much a clock is surely ahead of ours, or behind, given its answer to a question that has just returned.
func Skew(asked time.Time, theirMs int64) time.Duration {
	theirs := time.UnixMilli(theirMs)
	return (max(time.Until(theirs), 0) + min(theirs.Sub(asked), 0)).Round(time.Second)
}

// ClockAdvice words a skew.
func ClockAdvice(other string, skew time.Duration) string {
	direction := "ahead of"
	if skew < 0 {
		direction = "behind"
	}
	return fmt.Sprintf("the clock of %s is %v %s this machine's, so times of files and expiry of tokens will be wrong; run NTP on both", other, skew.Abs(), direction)
}

func (g *Group) keepAcquainted() {
	var warned time.Time
	warn := func(text string, details ...any) {
		if time.Since(warned) > warningPause {
			g.config.Log.Warn(text, details...)
			warned = time.Now()
		}
	}
	for tries := 0; g.ctx.Err() == nil; {
		before := g.shown.Load()
		greetings := g.greetAll()
		for _, greeting := range greetings {
			if greeting.Skew.Abs() > ToleratedSkew {
				warn(ClockAdvice(greeting.Self.Name, greeting.Skew))
			}
		}
		wait := g.config.ElectionTimeout
		if g.shown.Load().group == nil {
			wait, tries = min(joinRetry<<min(tries/4, 10), wait), tries+1
			if err := g.join(greetings); err != nil && wait == g.config.ElectionTimeout {
				warn("this master cannot join the others yet", "masters", g.config.Peers, "error", err)
			}
		}
		select {
		case <-time.After(wait):
		case <-before.changed:
		case <-g.ctx.Done():
		}
	}
}

func (g *Group) greetAll() (greetings []Greeting) {
	clients := map[string]*ipc.Client{}
	g.step(func(m *Member) {
		addresses := slices.Clone(g.config.Peers)
		for _, member := range m.Group().GetMembers() {
			if member.Id != m.ID() {
				addresses = append(addresses, g.addressOf(member.Id))
			}
		}
		for _, address := range addresses {
			if clients[address] == nil {
				clients[address] = g.peers.clients[address]
				delete(g.peers.clients, address)
			}
			if clients[address] == nil {
				_, clients[address] = Dial(ipc.ClientConfig{Addresses: []string{address}, Timeout: callTimeouts * g.config.ElectionTimeout})
			}
		}
		g.peers.close()
		g.peers.clients = clients
		for _, id := range slices.Collect(maps.Keys(g.peers.links)) {
			if m.Group() != nil && m.Group().Member(id) == nil && id != m.Leader() {
				g.dropLink(id)
			}
		}
		m.Meet(m.Status())
	})
	var asking sync.WaitGroup
	own := g.Status()
	for _, client := range clients {
		asking.Go(func() {
			if greeting, err := Greet(g.ctx, pb.PeerClient{Invoker: client}, own); err == nil {
				g.step(func(*Member) {
					g.meet(greeting.Status)
					greetings = append(greetings, greeting)
				})
			}
		})
	}
	asking.Wait()
	return greetings
}

// meet is called with the lock held.
func (g *Group) meet(other *pb.Status) {
	if g.member.Meet(other) {
		g.peers.found(other.Self.Id, other.Self.Address)
	}
}

func (s peerService) Greet(_ context.Context, other *pb.Status) (*pb.Status, error) {
	s.step(func(*Member) { s.meet(other) })
	return s.Status(), nil
}

// join makes one attempt to become a member. A refusal stops this one.
func (g *Group) join(greetings []Greeting) (err error) {
	i := slices.IndexFunc(greetings, func(other Greeting) bool { return other.Group.Member(other.Leader) != nil })
	inGroup := slices.ContainsFunc(greetings, func(other Greeting) bool { return other.Group != nil })
	switch {
	case i < 0 && !inGroup && g.config.MayFound && len(greetings) == len(g.config.Peers):
		g.step(func(m *Member) { err = m.Found() })
		return err
	case i < 0:
		return errors.New("none of them leads; a majority of the cluster's masters must run")
	case greetings[i].Skew.Abs() > maxJoiningSkew:
		err = errors.New(ClockAdvice(greetings[i].Self.Name, greetings[i].Skew))
	default:
		addresses := append([]string{greetings[i].Group.Member(greetings[i].Leader).Address}, g.config.Peers...)
		peer, client := Dial(ipc.ClientConfig{Addresses: addresses, Timeout: 2 * callTimeouts * g.config.ElectionTimeout})
		defer client.Close()
		if _, err = peer.Join(g.ctx, g.Status().Self); !ipc.Is(err, ipc.IOException) {
			return err
		}
	}
	g.step(func(m *Member) { m.Fail(fmt.Errorf("cannot join the cluster: %w", err)) })
	return err
}
