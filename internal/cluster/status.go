package cluster

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// statusPatience is how long a node may take to answer and still count as live.
const statusPatience = 5 * time.Second

// Status is the state of a cluster. Scripts read its JSON.
type Status struct {
	FS    string       `json:"fs"`
	Web   string       `json:"web"`
	Nodes []NodeStatus `json:"nodes"`

	// Of a cluster on a network.
	Cluster string `json:"cluster,omitempty"`
	Trouble string `json:"trouble,omitempty"` // why the workers are not listed
}

// NodeStatus is the state of one node.
type NodeStatus struct {
	Name   string `json:"name"`
	Role   Role   `json:"role"`
	PID    int    `json:"pid"` // 0 if it is not running
	Dir    string `json:"dir"`
	Rack   string `json:"rack"`
	Live   bool   `json:"live"` // it runs, answers and has joined
	Leader bool   `json:"leader"`

	// Of a node on a network.
	Host    string    `json:"host,omitempty"`
	Expires time.Time `json:"expires,omitzero"` // its certificate
	Trouble string    `json:"trouble,omitempty"`
}

// Status asks every node how it is.
func (l *Layout) Status(ctx context.Context) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	status := Status{Nodes: make([]NodeStatus, len(l.Nodes))}
	var asking errgroup.Group
	for i, node := range l.Nodes {
		asking.Go(func() (err error) {
			s := &status.Nodes[i]
			*s = NodeStatus{Name: node.Name, Role: node.Role, Dir: l.Dir(node), Rack: node.Rack}
			if s.PID, err = holder(s.Dir); s.PID != 0 {
				answer, _ := askHealth(ctx, node, s.PID, false) // silence is an answer too
				s.Live = answer.Ready
				s.Leader = answer.Leader
			}
			return err
		})
	}
	err := asking.Wait()
	status.pointAtLeader(l.Nodes)
	return status, err
}

// pointAtLeader sets the addresses, from the nodes that the status is of.
func (status *Status) pointAtLeader(nodes []*Node) {
	leader := nodes[max(0, slices.IndexFunc(status.Nodes, func(s NodeStatus) bool { return s.Leader }))]
	status.FS, status.Web = "hdfs://"+leader.Addresses[hdfsPort], leader.Web()
}
