package admin

import (
	"fmt"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// Node is "yarn node".
var Node = Tool{name: "node", failure: 255, anyOrder: true, commands: []command{
	{"-list", "[-all | -states STATES] [-showDetails]", 0, many, withYARN(listNodes)},
	{"-status", "HOST:PORT", 1, 1, withYARN(nodeStatus)},
	{"--list-node-labels", "", 0, 0, withYARN(listLabels)},
}}

func listNodes(c *call, cluster *client.Client) error {
	flags, err := c.onlyFlags("all", "states=", "showDetails")
	if err != nil {
		return err
	}
	var states []yarnpb.NodeState
	for _, name := range conf.SplitList(flags["states"]) {
		state, known := yarnpb.NodeState_value["NS_"+strings.ToUpper(name)]
		if !known {
			c.printf("The node state %s is invalid.\nThe valid node state can be one of the following: "+
				"NEW,RUNNING,UNHEALTHY,DECOMMISSIONED,LOST,REBOOTED,DECOMMISSIONING,SHUTDOWN.\n", name)
			return errSaid
		}
		states = append(states, yarnpb.NodeState(state))
	}
	if flags.Has("all") {
		states = nil
	} else if states == nil {
		states = []yarnpb.NodeState{yarnpb.NodeState_NS_RUNNING}
	}
	nodes, err := cluster.NodesIn(c.ctx, states...)
	if err != nil {
		return err
	}
	const row = "%16s\t%15s\t%17s\t%28v\n"
	c.printf("Total Nodes:%d\n", len(nodes))
	c.printf(row, "Node-Id", "Node-State", "Node-Http-Address", "Number-of-Running-Containers")
	for _, n := range nodes {
		if c.printf(row, n.ID, n.State, n.HTTPAddress, n.Containers); flags.Has("showDetails") {
			c.printf("Detailed Node Information :\n\tConfigured Resources : %s\n\tAllocated Resources : %s\n"+
				"\tResource Utilization by Node : \n\tResource Utilization by Containers : \n\tNode-Labels : %s\n",
				inBrackets(n.Capacity), inBrackets(n.Used), strings.Join(n.Labels, ","))
		}
	}
	return nil
}

func inBrackets(r yarn.Resource) string {
	return fmt.Sprintf("<memory:%d, vCores:%d>", r.MemoryMB, r.Cores)
}

func nodeStatus(c *call, cluster *client.Client) error {
	nodes, err := cluster.AllNodes(c.ctx)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		if n.ID.String() != c.args[0] {
			continue
		}
		heard := fmt.Sprintf("%s:%02d%s", n.Heard.Format("Mon 02/Jan/06 03:04:05"), n.Heard.UnixMilli()%1000, n.Heard.Format("MST"))
		c.printReport("Node Report : ", field{"Node-Id", n.ID}, field{"Rack", n.Rack}, field{"Node-State", n.State}, field{"Node-Http-Address", n.HTTPAddress},
			field{"Last-Health-Update", heard}, field{"Health-Report", n.Health}, field{"Containers", n.Containers},
			field{"Memory-Used", fmt.Sprint(n.Used.MemoryMB, "MB")}, field{"Memory-Capacity", fmt.Sprint(n.Capacity.MemoryMB, "MB")},
			field{"CPU-Used", fmt.Sprint(n.Used.Cores, " vcores")}, field{"CPU-Capacity", fmt.Sprint(n.Capacity.Cores, " vcores")},
			field{"Node-Labels", strings.Join(n.Labels, ",")}, field{"Node Attributes", ""},
			field{"Resource Utilization by Node", ""}, field{"Resource Utilization by Containers", ""})
		c.printf("\n")
		return nil
	}
	c.printf("Could not find the node report for node id : %s\n", c.args[0])
	return errSaid
}

func listLabels(c *call, cluster *client.Client) error {
	response, err := cluster.Calls().GetClusterNodeLabels(c.ctx, &yarnpb.GetClusterNodeLabelsRequest{})
	if err != nil {
		return err
	}
	var labels []string
	for _, label := range response.NodeLabels {
		labels = append(labels, fmt.Sprintf("<%s:exclusivity=%t>", label.GetName(), label.GetIsExclusive()))
	}
	c.printf("Node Labels: %s\n", strings.Join(labels, ","))
	return nil
}
