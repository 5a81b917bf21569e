package admin

import (
	"cmp"
	"time"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
	"github.com/howdah-dev/howdah/internal/yarn/logs"
)

// Attempt is "yarn applicationattempt".
var Attempt = Tool{name: "attempt", failure: 255, commands: []command{
	{"-list", "APPLICATION", 1, 1, withYARN(listAttempts)},
	{"-status", "ATTEMPT", 1, 1, withYARN(attemptStatus)},
	{"-fail", "ATTEMPT", 1, 1, withYARN(failAttempt)},
}}

// Container is "yarn container".
var Container = Tool{name: "container", failure: 255, commands: []command{
	{"-list", "ATTEMPT", 1, 1, withYARN(listContainers)},
	{"-status", "CONTAINER", 1, 1, withYARN(containerStatus)},
	{"-signal", "CONTAINER [OUTPUT_THREAD_DUMP | GRACEFUL_SHUTDOWN | FORCEFUL_SHUTDOWN]", 1, 2, withYARN(signalContainer)},
}}

func masterOf(r *yarnpb.ApplicationAttemptReport) string {
	if r.AmContainerId == nil {
		return yarn.NotAvailable
	}
	return yarn.ContainerIDFrom(r.AmContainerId).String()
}

func attemptState(r *yarnpb.ApplicationAttemptReport) string {
	return yarn.Word(r.GetYarnApplicationAttemptState(), "APP_ATTEMPT_")
}

func listAttempts(c *call, cluster *client.Client) error {
	id, err := yarn.ParseApplicationID(c.args[0])
	if err != nil {
		return err
	}
	response, err := cluster.Calls().GetApplicationAttempts(c.ctx, &yarnpb.GetApplicationAttemptsRequest{ApplicationId: id.Proto()})
	if err != nil {
		return err
	}
	const row = "%30s\t%20s\t%35s\t%35s\n"
	c.printf("Total number of application attempts :%d\n", len(response.ApplicationAttempts))
	c.printf(row, "ApplicationAttempt-Id", "State", "AM-Container-Id", "Tracking-URL")
	for _, r := range response.ApplicationAttempts {
		c.printf(row, yarn.AttemptIDFrom(r.ApplicationAttemptId), attemptState(r), masterOf(r), r.GetTrackingUrl())
	}
	return nil
}

// sayMissing puts an exception for something that is not there in Hadoop's words, which it is given by class.
func (c *call) sayMissing(err error, subjects map[string]string) error {
	for class, subject := range subjects {
		if ipc.Is(err, class) {
			c.printf("%s with id '%s' doesn't exist in RM or Timeline Server.\n", subject, c.args[0])
			return errSaid
		}
	}
	return err
}

func (c *call) printReport(heading string, fields ...field) {
	c.printf("%s\n", heading)
	for _, field := range fields {
		c.printf("\t%s : %v\n", field.label, field.value)
	}
}

func attemptStatus(c *call, cluster *client.Client) error {
	id, err := yarn.ParseAttemptID(c.args[0])
	if err != nil {
		return err
	}
	response, err := cluster.Calls().GetApplicationAttemptReport(c.ctx, &yarnpb.GetApplicationAttemptReportRequest{ApplicationAttemptId: id.Proto()})
	if err != nil {
		return c.sayMissing(err, map[string]string{yarn.ApplicationNotFoundException: "Application for AppAttempt", yarn.AttemptNotFoundException: "Application Attempt"})
	}
	r := response.ApplicationAttemptReport
	c.printReport("Application Attempt Report : ", field{"ApplicationAttempt-Id", id}, field{"State", attemptState(r)}, field{"AMContainer", masterOf(r)},
		field{"Tracking-URL", r.GetTrackingUrl()}, field{"RPC Port", r.GetRpcPort()}, field{"AM Host", r.GetHost()}, field{"Diagnostics", r.GetDiagnostics()})
	return nil
}

func failAttempt(c *call, cluster *client.Client) error {
	id, err := yarn.ParseAttemptID(c.args[0])
	if err != nil {
		return err
	}
	c.printf("Failing attempt %v of application %v\n", id, id.Application)
	_, err = cluster.Calls().FailApplicationAttempt(c.ctx, &yarnpb.FailApplicationAttemptRequest{ApplicationAttemptId: id.Proto()})
	return err
}

func listContainers(c *call, cluster *client.Client) error {
	id, err := yarn.ParseAttemptID(c.args[0])
	if err != nil {
		return err
	}
	response, err := cluster.Calls().GetContainers(c.ctx, &yarnpb.GetContainersRequest{ApplicationAttemptId: id.Proto()})
	if err != nil {
		return err
	}
	when := func(ms int64) string {
		if ms <= 0 {
			return yarn.NotAvailable
		}
		return time.UnixMilli(ms).Format(logs.TimeLayout)
	}
	const row = "%30s\t%20s\t%20s\t%20s\t%20s\t%20s\t%35s\n"
	c.printf("Total number of containers :%d\n", len(response.Containers))
	c.printf(row, "Container-Id", "Start Time", "Finish Time", "State", "Host", "Node Http Address", "LOG-URL")
	for _, r := range response.Containers {
		c.printf(row, yarn.ContainerIDFrom(r.ContainerId), when(r.GetCreationTime()), when(r.GetFinishTime()), yarn.Word(r.GetContainerState(), "C_"),
			yarn.NodeIDFrom(r.NodeId), cmp.Or(r.GetNodeHttpAddress(), yarn.NotAvailable), r.GetLogUrl())
	}
	return nil
}

func containerStatus(c *call, cluster *client.Client) error {
	id, err := yarn.ParseContainerID(c.args[0])
	if err != nil {
		return err
	}
	response, err := cluster.Calls().GetContainerReport(c.ctx, &yarnpb.GetContainerReportRequest{ContainerId: id.Proto()})
	if err != nil {
		return c.sayMissing(err, map[string]string{yarn.ApplicationNotFoundException: "Application for Container",
			yarn.AttemptNotFoundException: "Application Attempt for Container", yarn.ContainerNotFoundException: "Container"})
	}
	r := response.ContainerReport
	c.printReport("Container Report : ", field{"Container-Id", id}, field{"Start-Time", r.GetCreationTime()}, field{"Finish-Time", r.GetFinishTime()},
		field{"State", yarn.Word(r.GetContainerState(), "C_")}, field{"Execution-Type", r.GetExecutionType()}, field{"LOG-URL", r.GetLogUrl()},
		field{"Host", yarn.NodeIDFrom(r.NodeId)}, field{"NodeHttpAddress", cmp.Or(r.GetNodeHttpAddress(), yarn.NotAvailable)},
		field{"ExposedPorts", ""}, field{"Diagnostics", r.GetDiagnosticsInfo()})
	return nil
}

func signalContainer(c *call, cluster *client.Client) error {
	id, err := yarn.ParseContainerID(c.args[0])
	if err != nil {
		return err
	}
	signal := yarnpb.SignalContainerCommand_OUTPUT_THREAD_DUMP
	if len(c.args) == 2 {
		if signal = yarnpb.SignalContainerCommand(yarnpb.SignalContainerCommand_value[c.args[1]]); signal == 0 {
			return toolkit.Misuse("there is no signal %q", c.args[1])
		}
	}
	c.printf("Signalling container %v\n", id)
	_, err = cluster.Calls().SignalToContainer(c.ctx, &yarnpb.SignalContainerRequest{ContainerId: id.Proto(), Command: &signal})
	return err
}
