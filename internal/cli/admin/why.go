package admin

import (
	"cmp"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
	"github.com/howdah-dev/howdah/internal/yarn/logs"
)

const (
	tailBytes = 8 << 10
	tailLines = 25
)

// explain says why an application waits, or why it failed.
func explain(c *call, cluster *client.Client) error {
	a, err := findApplication(c, cluster, c.args[0], "RM")
	if err != nil {
		return err
	}
	inquiry, err := client.Inquire(c.ctx, cluster.Calls(), a)
	if err != nil {
		return err
	}
	took := cmp.Or(a.Finished, time.Now()).Sub(a.Started).Round(100 * time.Millisecond)
	c.printf("%v (%s, in %s) ", a.ID, a.Name, a.Queue)
	switch {
	case a.Result == client.ResultSucceeded:
		c.printf("succeeded after %v.\n", took)
		return nil
	case a.Result == client.ResultKilled:
		c.printf("was killed after %v.\n", took)
	case a.State == client.Finished:
		c.printf("ended after %v, and its master gave the result as %v.\n", took, a.Result)
	case a.Ended():
		c.printf("failed after %v, in attempt %d.\n", took, a.Attempt)
	case a.State != client.Running:
		c.printf("has not started after %v.\n", took)
	case a.Diagnostics == "":
		c.printf("is running, with %v, and waits for nothing from the cluster.\n", a.Used)
	default:
		c.printf("is running, with %v.\n", a.Used)
	}
	if a.Diagnostics != "" {
		c.printf("\n%s\n", indent(a.Diagnostics))
	}

	if inquiry.Culprit != nil {
		showFailure(c, a, inquiry.Culprit)
	}
	return nil
}

func showFailure(c *call, a client.Application, r *yarnpb.ContainerReport) {
	id := yarn.ContainerIDFrom(r.ContainerId)
	// What follows the first line of its diagnostics is a quotation from the log.
	cause, quoted, _ := strings.Cut(r.GetDiagnosticsInfo(), "\n")
	if yarn.IsFailure(r.GetContainerExitStatus()) {
		c.printf("\nThe last container to fail was %v, on %v, with the exit status %d:\n\n%s\n", id, yarn.NodeIDFrom(r.NodeId), r.GetContainerExitStatus(), indent(cause))
	}
	where := logs.Container{ID: id, User: a.User, Node: yarn.NodeIDFrom(r.NodeId).String(), Web: strings.TrimPrefix(r.GetNodeHttpAddress(), "http://")}
	shown := false
	for _, name := range []string{"stderr", "syslog", "stdout"} {
		if text, err := logs.Read(c.ctx, c.conf, where, name, -tailBytes); err == nil && strings.TrimSpace(text) != "" {
			lines := strings.Split(strings.TrimSpace(text), "\n")
			c.printf("\nThe end of %v's %s:\n\n%s\n", id, name, indent(strings.Join(lines[max(0, len(lines)-tailLines):], "\n")))
			shown = true
		}
	}
	if !shown && quoted != "" {
		c.printf("%s\n", indent(quoted))
	}
	c.printf("\nFor all of its logs: howdah logs -applicationId %v -containerId %v\n", a.ID, id)
}

func indent(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ")
}
