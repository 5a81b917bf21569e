package admin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// App is "yarn application".
var App = Tool{name: "app", failure: 255, anyOrder: true, commands: []command{
	{"-list", "[-appStates STATES] [-appTypes TYPES] [-appTags TAGS]", 0, many, withYARN(listApplications)},
	{"-status", "ID", 1, 1, withYARN(applicationStatus)},
	{"-kill", "ID...", 1, many, withYARN(killApplications)},
	{"-movetoqueue", "ID -queue QUEUE", 3, 3, withYARN(moveToQueue)},
	{"-changeQueue", "QUEUE -appId ID", 3, 3, withYARN(changeQueue)},
	{"-updatePriority", "PRIORITY -appId ID", 3, 3, withYARN(updatePriority)},
	{"-updateLifetime", "SECONDS -appId ID", 3, 3, withYARN(updateLifetime)},
	{"why", "ID", 1, 1, withYARN(explain)},
}}

func withYARN(run func(*call, *client.Client) error) func(*call) error {
	return func(c *call) error {
		cluster := client.New(client.Config{Conf: c.conf})
		defer cluster.Close()
		return run(c, cluster)
	}
}

func listApplications(c *call, cluster *client.Client) error {
	flags, err := c.onlyFlags("appStates=", "appTypes=", "appTags=")
	if err != nil {
		return err
	}
	filter := client.Filter{Types: conf.SplitList(strings.ToUpper(flags["appTypes"])), Tags: conf.SplitList(flags["appTags"])}
	if filter.States, err = parseStates(c, flags["appStates"]); err != nil {
		return err
	}
	applications, err := cluster.Applications(c.ctx, filter)
	if err != nil {
		return err
	}
	c.printf("Total number of applications (application-types: [%s], states: [%s] and tags: [%s]):%d\n",
		join(filter.Types, ", "), join(filter.States, ", "), join(filter.Tags, ", "), len(applications))
	const row = "%30s\t%20s\t%20s\t%10s\t%10s\t%18s\t%18s\t%15s\t%35s\n"
	c.printf(row, "Application-Id", "Application-Name", "Application-Type", "User", "Queue", "State", "Final-State", "Progress", "Tracking-URL")
	for _, a := range applications {
		c.printf(row, a.ID, a.Name, a.Type, a.User, a.Queue, a.State, a.Result, progress(a), a.TrackingURL)
	}
	return nil
}

// parseStates returns the named states in their order; by default, those of an unfinished application.
func parseStates(c *call, list string) ([]client.State, error) {
	var all, states []client.State
	for state := yarnpb.YarnApplicationState_NEW; state <= client.Killed; state++ {
		all = append(all, state)
	}
	for _, name := range conf.SplitList(list) {
		if strings.EqualFold(name, "ALL") {
			return all, nil
		}
		state, known := yarnpb.YarnApplicationState_value[strings.ToUpper(name)]
		if !known {
			c.printf("The application state %s is invalid.\nThe valid application state can be one of the following: ALL,%s\n", name, join(all, ","))
			return nil, errSaid
		}
		states = append(states, client.State(state))
	}
	if len(states) == 0 {
		states = []client.State{yarnpb.YarnApplicationState_SUBMITTED, client.Accepted, client.Running}
	}
	slices.Sort(states)
	return slices.Compact(states), nil
}

func join[T any](items []T, separator string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, separator)
}

func progress(a client.Application) string {
	return fmt.Sprint(math.RoundToEven(a.Progress*10000)/100, "%")
}

// findApplication reports an unknown id in the given words, and returns errSaid for it.
func findApplication(c *call, cluster *client.Client, text, lookedIn string) (client.Application, error) {
	id, err := yarn.ParseApplicationID(text)
	if err != nil {
		return client.Application{}, err
	}
	application, err := cluster.Application(c.ctx, id)
	if ipc.Is(err, yarn.ApplicationNotFoundException) {
		c.printf("Application with id '%s' doesn't exist in %s.\n", text, lookedIn)
		err = errSaid
	}
	return application, err
}

func applicationStatus(c *call, cluster *client.Client) error {
	a, err := findApplication(c, cluster, c.args[0], "RM or Timeline Server")
	if err != nil {
		return err
	}
	r := a.Report
	usage := r.GetAppResource_Usage()
	const consumed = "%d MB-seconds, %d vcore-seconds"
	c.printReport("Application Report : ",
		field{"Application-Id", a.ID},
		field{"Application-Name", a.Name},
		field{"Application-Type", a.Type},
		field{"User", a.User},
		field{"Queue", a.Queue},
		field{"Application Priority", a.Priority},
		field{"Start-Time", r.GetStartTime()},
		field{"Finish-Time", r.GetFinishTime()},
		field{"Progress", progress(a)},
		field{"State", a.State},
		field{"Final-State", a.Result},
		field{"Tracking-URL", a.TrackingURL},
		field{"RPC Port", a.Port},
		field{"AM Host", a.Host},
		field{"Aggregate Resource Allocation", fmt.Sprintf(consumed, usage.GetMemorySeconds(), usage.GetVcoreSeconds())},
		field{"Aggregate Resource Preempted", fmt.Sprintf(consumed, usage.GetPreemptedMemorySeconds(), usage.GetPreemptedVcoreSeconds())},
		field{"Log Aggregation Status", yarn.Word(r.GetLogAggregationStatus(), "LOG_")},
		field{"Diagnostics", a.Diagnostics},
		field{"Unmanaged Application", a.Unmanaged},
		field{"Application Node Label Expression", r.GetAppNodeLabelExpression()},
		field{"AM container Node Label Expression", cmp.Or(r.GetAmNodeLabelExpression(), "null")})
	for _, entry := range r.AppTimeouts {
		timeout := entry.ApplicationTimeout
		c.printf("\tTimeoutType : LIFETIME\tExpiryTime : %s\tRemainingTime : %dseconds\n", timeout.GetExpireTime(), timeout.GetRemainingTime())
	}
	c.printf("\n")
	return nil
}

func epochMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// killApplications succeeds, as Apache's does, if any of them is known.
func killApplications(c *call, cluster *client.Client) error {
	result := errSaid
	for _, id := range c.args {
		a, err := findApplication(c, cluster, id, "RM")
		switch {
		case errors.Is(err, errSaid):
			continue
		case err != nil:
			return err
		case a.Ended():
			c.printf("Application %s has already finished \n", id)
		default:
			c.printf("Killing application %s\n", id)
			if err := cluster.Kill(c.ctx, a.ID, ""); err != nil {
				return err
			}
		}
		result = nil
	}
	return result
}
