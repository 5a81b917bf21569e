package consensustest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/consensus"
)

// A Sim is a group. Each [Sim.Tick] delivers messages and does the disks' work in
// a random order; the caller proposes, reads and causes faults in between.
//
// Whatever a correct member would never do, such as refuse its own disk after a
// loss of power, is a panic.
type Sim struct {
	Nodes  []*Node
	Random *rand.Rand
	// LossPercent of messages are lost, as many are repeated, and as many are held up.
	// As many jobs of the disks are held up too.
	LossPercent int

	config  consensus.Config
	packets []packet
}

// A Node is one master. Its member is nil while it is down.
type Node struct {
	*consensus.Member
	Name string
	Disk *Disk
	Side int // nodes hear only those on the same side
	// A Paused node sees no time pass, does no work and hears nothing.
	Paused bool

	jobs []*job
}

type job struct {
	consensus.Job
	ran bool
}

type packet struct {
	from    *Node
	message *raftpb.Message
	rows    []byte // with a snapshot
}

// New starts a group, and returns when every member has joined. Of config it uses
// Machines and TrimAfterBytes.
func New(random *rand.Rand, members int, config consensus.Config) *Sim {
	config.Dir, config.Random, config.OpenStore = "/state", random, OpenStore
	s := &Sim{Random: random, config: config}
	for i := range members {
		s.Nodes = append(s.Nodes, &Node{Name: fmt.Sprint("master-", i+1), Disk: NewDisk(random)})
		s.Start(s.Nodes[i])
	}
	must(s.Nodes[0].Found())
	s.Heal()
	return s
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// Start starts a node if it is down.
func (s *Sim) Start(n *Node) {
	if n.Member != nil {
		return
	}
	config := s.config
	config.Name, config.FS = n.Name, n.Disk
	m, err := consensus.OpenMember(config)
	if errors.Is(err, ErrPowerCut) {
		n.Disk = n.Disk.Restart()
		return
	}
	must(err)
	n.Member = m
}

// Crash cuts a node's power now; [Disk.CutAfter] does it in the middle of a write.
// All that waits on the node gets [consensus.ErrUnavailable].
func (s *Sim) Crash(n *Node) {
	if n.Member == nil {
		return
	}
	id := n.ID()
	n.Disk.fuse = -1
	n.Fail(ErrPowerCut)
	for _, j := range n.jobs {
		if !j.ran {
			j.Run() // it changes no disk now, but has callers to answer
		}
	}
	n.Member, n.jobs, n.Disk = nil, nil, n.Disk.Restart()
	if s.Random.IntN(2) == 0 { // only a process died, so its connections close
		for _, other := range s.Nodes {
			if other.Member != nil && !other.Paused {
				other.Lost(id)
			}
		}
	}
}

// Leader returns the node that serves in the highest term, or nil. Others may believe that they do.
func (s *Sim) Leader() (leader *Node) {
	for _, n := range s.Nodes {
		if n.Member != nil && n.Leading() != 0 && (leader == nil || n.Leading() > leader.Leading()) {
			leader = n
		}
	}
	return leader
}

// Heal ends all faults, and runs until every node is a voter that has applied what the leader has.
func (s *Sim) Heal() {
	s.LossPercent = 0
	for range 100 * consensus.ElectionTicks {
		for _, n := range s.Nodes {
			n.Side, n.Paused = 0, false
			s.Start(n)
		}
		s.Tick()
		if leader := s.Leader(); leader != nil && !slices.ContainsFunc(s.Nodes, func(n *Node) bool {
			return n.Member == nil || !n.CaughtUp() || n.Leader() != leader.ID() || n.Status().Applied != leader.Status().Applied
		}) {
			return
		}
	}
	panic("the group does not come to rest")
}

// Tick lets one tick pass.
func (s *Sim) Tick() {
	for _, n := range s.Nodes {
		if n.Member == nil || n.Paused {
			continue
		}
		n.Tick()
		if leader := s.Leader(); leader != nil && n.Group() == nil && leader.Side == n.Side {
			leader.Join(n.Status().Self, func(error) {})
		}
	}
	s.Settle()
}

// Settle delivers messages and runs jobs until only those that are held up are left.
func (s *Sim) Settle() {
	var held []packet
	for busy := true; busy; {
		busy = false
		for _, i := range s.Random.Perm(len(s.Nodes)) {
			busy = s.work(s.Nodes[i]) || busy
		}
		packets := s.packets
		s.packets, busy = nil, busy || len(packets) > 0
		for i, p := range packets {
			if s.unlucky() && i > 0 {
				packets[i], packets[i-1] = packets[i-1], p
			}
		}
		for _, p := range packets {
			if s.unlucky() {
				held = append(held, p)
				if s.Random.IntN(2) == 0 {
					continue
				}
			}
			s.deliver(p)
		}
	}
	s.packets = held
}

func (s *Sim) unlucky() bool { return s.LossPercent > 0 && s.Random.IntN(100) < s.LossPercent }

// work takes one step of one of a node's jobs, and collects its messages.
func (s *Sim) work(n *Node) (busy bool) {
	if n.Member == nil || n.Paused {
		return false
	}
	for next := n.NextJob(); next != nil; next = n.NextJob() {
		n.jobs = append(n.jobs, &job{Job: next})
	}
	if busy = len(n.jobs) > 0 && !s.unlucky(); busy {
		i := s.Random.IntN(len(n.jobs))
		if j := n.jobs[i]; j.ran {
			n.jobs = slices.Delete(n.jobs, i, i+1)
			n.Finish(j.Job)
		} else {
			j.ran = true
			j.Run()
		}
	}
	for _, message := range n.Outbox() {
		p := packet{from: n, message: message}
		if message.Snapshot != nil {
			var rows bytes.Buffer
			if n.Export(&rows) != nil {
				continue // the power is cut
			}
			p.rows = rows.Bytes()
		}
		s.packets = append(s.packets, p)
	}
	switch err := n.Err(); {
	case n.Disk.fuse < 0:
		s.Crash(n)
	case errors.Is(err, consensus.ErrRemoved):
		s.Replace(n)
	default:
		must(err)
	}
	return busy
}

// Replace loses a node's disk. Started again, it joins in the place of its former self.
func (s *Sim) Replace(n *Node) {
	s.Crash(n)
	n.Disk = NewDisk(s.Random)
}

func (s *Sim) deliver(p packet) {
	i := slices.IndexFunc(s.Nodes, func(n *Node) bool {
		return n.Member != nil && !n.Paused && n.ID() == p.message.GetTo() && n.Side == p.from.Side
	})
	arrives, message := i >= 0 && !s.unlucky(), p.message
	if arrives && p.rows != nil {
		message = proto.CloneOf(message)
		arrives = s.Nodes[i].Stage(message, bytes.NewReader(p.rows)) == nil
	}
	if arrives {
		s.Nodes[i].Step(message)
	}
	if p.rows != nil && p.from.Member != nil {
		p.from.Exported(message.GetTo(), arrives)
	}
}
