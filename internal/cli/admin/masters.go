package admin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
)

// greetMasters returns the answers of the masters that the settings name, and of
// any others that those know. The one that is furthest along comes first.
func (c *call) greetMasters() (greetings []consensus.Greeting, err error) {
	_, addresses, err := c.masters()
	var mu sync.Mutex
	for asked := 0; asked < len(addresses); {
		var asking sync.WaitGroup
		for _, address := range addresses[asked:] {
			asking.Go(func() {
				peer, rpc := consensus.Dial(ipc.ClientConfig{Addresses: []string{address}, Timeout: askTimeout / 5})
				defer rpc.Close()
				greeting, failure := consensus.Greet(c.ctx, peer, &pb.Status{})
				mu.Lock()
				defer mu.Unlock()
				if err = cmp.Or(err, failure); failure == nil {
					greetings = append(greetings, greeting)
				}
			})
		}
		asking.Wait()
		asked = len(addresses)
		for _, greeting := range greetings {
			for _, member := range greeting.Group.GetMembers() {
				if !slices.Contains(addresses, member.Address) {
					addresses = append(addresses, member.Address)
				}
			}
		}
	}
	if len(greetings) == 0 {
		return nil, err
	}
	slices.SortFunc(greetings, func(a, b consensus.Greeting) int {
		return cmp.Or(cmp.Compare(b.Term, a.Term), cmp.Compare(b.Applied, a.Applied))
	})
	return greetings, nil
}

func mastersStatus(c *call) error {
	greetings, err := c.greetMasters()
	if err != nil {
		return err
	}
	var out strings.Builder
	group, table := greetings[0].Group, tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATE\tADDRESS\tTERM\tCHANGE\tKNOWS FORMAT")
	leads := false
	for _, member := range group.GetMembers() {
		state, term, change, format := "down", "-", "-", member.Format
		if i := slices.IndexFunc(greetings, func(g consensus.Greeting) bool { return g.Self.Id == member.Id }); i >= 0 {
			g := greetings[i]
			state, term, change, format = "follower", strconv.FormatUint(g.Term, 10), strconv.FormatUint(g.Applied, 10), g.Self.Format
			if g.Serving {
				state, leads = "leader", true
			} else if member.Learner {
				state = "catching up"
			}
			if g.Skew.Abs() > consensus.ToleratedSkew {
				fmt.Fprintln(c.stderr, "warning:", consensus.ClockAdvice(member.Name, g.Skew))
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\n", member.Name, state, member.Address, term, change, format)
	}
	_ = table.Flush() // memory does not fail
	c.printf("%s\nThe cluster writes format %d.\n", out.String(), group.GetFormat())
	if !leads {
		return errors.New(`no master leads; start a majority of them or, if they are lost for good, run "howdah haadmin -recover FOLDER" on one that is left`)
	}
	return nil
}

// withLeader makes calls that find the leader.
func (c *call) withLeader(use func(pb.PeerClient) error) error {
	greetings, err := c.greetMasters()
	if err != nil {
		return err
	}
	var addresses []string
	for _, greeting := range greetings {
		addresses = append(addresses, greeting.Self.Address)
	}
	peer, rpc := consensus.Dial(ipc.ClientConfig{Addresses: addresses, Patience: failoverPatience})
	defer rpc.Close()
	return use(peer)
}

func removeMaster(c *call) error {
	return c.withLeader(func(leader pb.PeerClient) error {
		status, err := leader.Remove(c.ctx, &pb.Member{Name: c.args[0]})
		if err == nil {
			c.printf("Removed %s. The cluster has %d masters.\n", c.args[0], len(status.Group.Members))
		}
		return err
	})
}

func upgrade(c *call) error {
	return c.withLeader(func(leader pb.PeerClient) error {
		status, err := leader.Upgrade(c.ctx, &pb.UpgradeRequest{})
		if err == nil {
			c.printf("The cluster writes format %d.\n", status.Group.Format)
		}
		return err
	})
}
