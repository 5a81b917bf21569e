package consensus_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/consensus/consensustest"
	"github.com/howdah-dev/howdah/internal/kv"
)

var seeds = flag.Int("seeds", 150, "how many histories to simulate")

// chain counts its commands and hashes them in order. It is shared by all members,
// and so sees at once if two of them differ after the same number of commands.
type chain map[uint32]uint32

func head(r kv.Reader) (count, hash uint32) {
	if value, found := r.Get([]byte("head")); found {
		count, hash = binary.BigEndian.Uint32(value), binary.BigEndian.Uint32(value[4:])
	}
	return count, hash
}

type link struct {
	count   uint32
	command string
}

func (c chain) Apply(tx kv.Tx, command []byte) any {
	count, hash := head(tx)
	count, hash = count+1, crc32.Update(hash, crc32.IEEETable, command)
	if first, seen := c[count]; seen && first != hash {
		panic(kv.Fault{Err: fmt.Errorf("two members differ after %d commands", count)})
	}
	c[count] = hash
	tx.Set([]byte("head"), binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, count), hash))
	return link{count, string(command)}
}

// simulate returns a summary of one history.
func simulate(t *testing.T, seed uint64) string {
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("seed %d", seed)
			panic(cause)
		}
	}()
	random, machine := rand.New(rand.NewPCG(seed, 1)), chain{}
	s := consensustest.New(random, []int{1, 3, 3, 5}[seed%4], consensus.Config{
		Machines: map[consensus.MachineID]consensus.Machine{1: machine}, TrimAfterBytes: 200 + random.Int64N(2000),
	})
	var acknowledged uint32
	var open, reads int
	s.LossPercent = random.IntN(15)
	for tick := range 400 {
		for _, n := range s.Nodes {
			if n.Member == nil || n.Leading() == 0 {
				continue
			}
			for range random.IntN(3) {
				command, before := fmt.Sprint(random.Uint32()), acknowledged
				open++
				n.Propose(&consensus.Proposal{Term: n.Leading(), Machine: 1, Command: []byte(command), Done: func(result any) {
					open--
					if got, ok := result.(link); ok {
						if acknowledged = max(acknowledged, got.count); got.command != command || got.count <= before {
							t.Errorf("seed %d: %s, proposed after command %d, was answered %v", seed, command, before, got)
						}
					}
				}})
			}
			member, before := n.Member, acknowledged
			open++
			member.Confirm(n.Leading(), func(err error) {
				if open--; err != nil {
					return
				}
				_ = member.View(func(r kv.Reader) error {
					if count, _ := head(r); count < before {
						t.Errorf("seed %d: a read saw %d commands after %d were acknowledged", seed, count, before)
					}
					reads++
					return nil
				})
			})
		}
		switch n, leader := s.Nodes[random.IntN(len(s.Nodes))], s.Leader(); random.IntN(100) {
		case 0:
			s.Crash(n)
		case 1, 2:
			n.Disk.CutAfter(1 + random.IntN(12))
		case 3, 4:
			n.Side = 1
		case 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19:
			s.Start(n)
		case 20, 21, 22, 23, 24, 25:
			n.Side = 0
		case 26:
			if leader != nil {
				_ = leader.MoveLeader(0)
			}
		default:
			if tick == 200 && len(s.Nodes) > 1 {
				loss := s.LossPercent
				s.Heal()
				s.Replace(n)
				s.LossPercent = loss
			}
		}
		s.Tick()
	}
	s.Heal()
	for range 3 * consensus.ElectionTicks {
		s.Tick()
	}
	s.Heal()
	for _, n := range s.Nodes {
		if n.Member == nil {
			continue
		}
		_ = n.View(func(r kv.Reader) error {
			if count, hash := head(r); count < acknowledged || hash != machine[count] {
				t.Errorf("seed %d: %s ends with %d commands; %d were acknowledged", seed, n.Name, count, acknowledged)
			}
			return nil
		})
	}
	if open != 0 {
		t.Errorf("seed %d: %d calls were never answered", seed, open)
	}
	return fmt.Sprint(acknowledged, reads, machine[acknowledged])
}

func TestSimulatedFaults(t *testing.T) {
	for seed := range uint64(*seeds) {
		if summary := simulate(t, seed); seed < 8 && summary != simulate(t, seed) {
			t.Errorf("seed %d does not replay", seed)
		} else if seed < 8 {
			t.Log(summary)
		}
	}
}
