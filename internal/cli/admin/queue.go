package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

// Queue is "yarn queue", and a check of the queues' settings.
var Queue = Tool{name: "queue", failure: 255, commands: []command{
	{"-status", "QUEUE", 1, 1, withYARN(queueStatus)},
	{"-list", "[all | PARENT]", 0, 1, withYARN(listQueues)},
	{"-check", "[FILE]", 0, 1, checkQueues},
}}

func findQueue(c *call, cluster *client.Client, name string, recursive bool) (*yarnpb.QueueInfo, error) {
	response, err := cluster.Calls().GetQueueInfo(c.ctx, &yarnpb.GetQueueInfoRequest{QueueName: &name, IncludeChildQueues: new(true), Recursive: &recursive})
	if err == nil && response.QueueInfo == nil {
		c.printf("Cannot get queue from RM by queueName = %s, please check.\n", name)
		err = errSaid
	}
	return response.GetQueueInfo(), err
}

// decimal writes two places, and no zero before the point.
func decimal(n float32) string { return strings.TrimPrefix(fmt.Sprintf("%.2f", n), "0") }

func percentage(fraction float32) string { return decimal(100*fraction) + "%" }

func queueStatus(c *call, cluster *client.Client) error {
	q, err := findQueue(c, cluster, c.args[0], false)
	if err != nil {
		return err
	}
	onOrOff := map[bool]string{true: "disabled", false: "enabled"}
	c.printReport(fmt.Sprintf("Queue Information : \nScheduler Name : %s\nQueue Name : %s\nQueue Path : %s", q.GetSchedulerType(), q.GetQueueName(), q.GetQueuePath()),
		field{"State", yarn.Word(q.GetState(), "Q_")}, field{"Capacity", percentage(q.GetCapacity())},
		field{"Current Capacity", percentage(q.GetCurrentCapacity())}, field{"Maximum Capacity", percentage(q.GetMaximumCapacity())},
		field{"Weight", decimal(q.GetWeight())}, field{"Maximum Parallel Apps", q.GetMaxParallelApps()},
		field{"Default Node Label expression", cmp.Or(q.GetDefaultNodeLabelExpression(), yarn.NoLabel)},
		field{"Accessible Node Labels", strings.Join(q.AccessibleNodeLabels, ",")},
		field{"Preemption", onOrOff[q.GetPreemptionDisabled()]}, field{"Intra-queue Preemption", onOrOff[q.GetIntraQueuePreemptionDisabled()]})
	return nil
}

func listQueues(c *call, cluster *client.Client) error {
	parent, all := "root", len(c.args) == 0 || strings.EqualFold(c.args[0], "all")
	if !all {
		parent = c.args[0]
	}
	top, err := findQueue(c, cluster, parent, true)
	if err != nil {
		return err
	}
	rows := [][]string{{"Queue Name", "Queue Path", "State", "Capacity", "Current Capacity", "Maximum Capacity", "Weight", "Maximum Parallel Apps"}}
	var add func(*yarnpb.QueueInfo)
	add = func(parent *yarnpb.QueueInfo) {
		for _, q := range parent.ChildQueues {
			rows = append(rows, []string{q.GetQueueName(), q.GetQueuePath(), yarn.Word(q.GetState(), "Q_"), percentage(q.GetCapacity()),
				percentage(q.GetCurrentCapacity()), percentage(q.GetMaximumCapacity()), decimal(q.GetWeight()), fmt.Sprint(q.GetMaxParallelApps())})
			if all {
				add(q)
			}
		}
	}
	add(top)
	c.printf("%s", boxed(fmt.Sprint(len(rows)-1, " queues were found"), rows))
	return nil
}

// boxed draws a table whose first row is its heading.
func boxed(title string, rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell)+2)
		}
	}
	line := func(edge, fill string, widths []int, cells []string) string {
		text := edge
		for i, width := range widths {
			spare := width - len(cells[i])
			text += strings.Repeat(fill, spare/2) + cells[i] + strings.Repeat(fill, spare-spare/2) + edge
		}
		return text + "\n"
	}
	blank := make([]string, len(widths))
	border := line("+", "-", widths, blank)
	whole := []int{len(border) - len("++\n")}
	lines := []string{line("+", "-", whole, blank), line("|", " ", whole, []string{title}), border}
	for i, row := range rows {
		if lines = append(lines, line("|", " ", widths, row)); i == 0 || i == len(rows)-1 {
			lines = append(lines, border)
		}
	}
	return strings.Join(lines, "")
}

// checkQueues needs no cluster. It fails if any setting would have no effect.
func checkQueues(c *call) error {
	queues, err := scheduler.LoadQueues(c.conf, conf.Dir())
	if len(c.args) == 1 {
		var values map[string]string
		if values, err = conf.ReadSite(c.args[0]); err == nil {
			queues, err = scheduler.ParseQueues(values)
		}
	}
	if err != nil {
		fmt.Fprintln(c.stderr, err) // all of its lines
		return errSaid
	}
	leaves := slices.DeleteFunc(slices.Clone(queues.All), func(q *scheduler.Queue) bool { return !q.IsLeaf() })
	for _, q := range leaves {
		c.printf("queue %s\n", q.Path)
	}
	for _, key := range queues.Unsupported {
		c.printf("unsupported %s\n", key)
		err = errSaid
	}
	return err
}
