package web

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// reading answers with a view of one application's report.
func reading(view func(*yarnpb.ApplicationReport) any) func(request) (any, error) {
	return func(r request) (any, error) {
		app, err := r.application()
		if err != nil {
			return nil, err
		}
		return view(app), nil
	}
}

func stateOf(r *yarnpb.ApplicationReport) any {
	return object{"state": r.GetYarnApplicationState().String()}
}
func queueOf(r *yarnpb.ApplicationReport) any    { return object{"queue": r.GetQueue()} }
func priorityOf(r *yarnpb.ApplicationReport) any { return object{"priority": r.Priority.GetPriority()} }

func hasEnded(r *yarnpb.ApplicationReport) bool { return r.GetFinishTime() > 0 }

func (r request) applications() (any, error) {
	filter := &yarnpb.GetApplicationsRequest{
		Users: r.list("user"), Queues: r.list("queue"), ApplicationTypes: r.list("applicationTypes"), ApplicationTags: r.list("applicationTags"),
	}
	query := r.URL.Query()
	if query.Has("name") {
		filter.Name = new(query.Get("name"))
	}
	var limit *int64
	for parameter, into := range map[string]**int64{
		"limit": &limit, "startedTimeBegin": &filter.StartBegin, "startedTimeEnd": &filter.StartEnd,
		"finishedTimeBegin": &filter.FinishBegin, "finishedTimeEnd": &filter.FinishEnd,
	} {
		if text := query.Get(parameter); text != "" {
			n, err := strconv.ParseInt(text, 10, 64)
			if *into = &n; err != nil || n < 0 {
				return nil, badRequest("%s must be a number from 0 up, not %.100q", parameter, text)
			}
		}
	}
	results, err := enums[yarnpb.FinalApplicationStatus](r.list("finalStatus"), "APP_", yarnpb.FinalApplicationStatus_value)
	if err != nil {
		return nil, err
	}
	if filter.ApplicationStates, err = enums[yarnpb.YarnApplicationState](r.list("state", "states"), "", yarnpb.YarnApplicationState_value); err != nil {
		return nil, err
	}
	response, err := r.rm.GetApplications(r.Context(), filter)
	apps := slices.DeleteFunc(response.GetApplications(), func(app *yarnpb.ApplicationReport) bool {
		return len(results) > 0 && !slices.Contains(results, app.GetFinalApplicationStatus())
	})
	if limit != nil && *limit < int64(len(apps)) {
		apps = apps[:*limit]
	}
	return object{"apps": object{"app": describeAll(apps, describeApplication)}}, err
}

func describeApplication(r *yarnpb.ApplicationReport) object {
	id, usage := yarn.ApplicationIDFrom(r.ApplicationId), r.AppResource_Usage
	app := object{
		"id": id.String(), "clusterId": id.Cluster, "user": r.GetUser(), "name": r.GetName(), "queue": r.GetQueue(),
		"state": r.GetYarnApplicationState().String(), "finalStatus": yarn.Word(r.GetFinalApplicationStatus(), "APP_"),
		"progress": 100 * r.GetProgress(), "diagnostics": r.GetDiagnostics(), "trackingUI": "UNASSIGNED",
		"applicationType": r.GetApplicationType(), "applicationTags": strings.Join(r.ApplicationTags, ","), "priority": r.Priority.GetPriority(),
		"startedTime": r.GetStartTime(), "launchTime": r.GetLaunchTime(), "finishedTime": r.GetFinishTime(),
		"elapsedTime": cmp.Or(r.GetFinishTime(), time.Now().UnixMilli()) - r.GetStartTime(),
		"allocatedMB": usage.UsedResources.GetMemory(), "allocatedVCores": usage.UsedResources.GetVirtualCores(),
		"reservedMB": usage.ReservedResources.GetMemory(), "reservedVCores": usage.ReservedResources.GetVirtualCores(),
		"runningContainers": usage.GetNumUsedContainers(), "memorySeconds": usage.GetMemorySeconds(), "vcoreSeconds": usage.GetVcoreSeconds(),
		"preemptedMemorySeconds": usage.GetPreemptedMemorySeconds(), "preemptedVcoreSeconds": usage.GetPreemptedVcoreSeconds(),
		"queueUsagePercentage": usage.GetQueueUsagePercentage(), "clusterUsagePercentage": usage.GetClusterUsagePercentage(),
		"logAggregationStatus": yarn.Word(r.GetLogAggregationStatus(), "LOG_"), "unmanagedApplication": r.GetUnmanagedApplication(),
		"timeouts": object{"timeout": describeAll(r.AppTimeouts, func(t *yarnpb.AppTimeoutsMap) object {
			return object{"type": "LIFETIME", "expiryTime": t.ApplicationTimeout.GetExpireTime(), "remainingTimeInSeconds": t.ApplicationTimeout.GetRemainingTime()}
		})},
	}
	if r.GetTrackingUrl() != yarn.NotAvailable {
		if app["trackingUrl"], app["trackingUI"] = r.GetTrackingUrl(), "ApplicationMaster"; hasEnded(r) {
			app["trackingUI"] = "History"
		}
	}
	if r.GetRpcPort() > 0 {
		app["amRPCAddress"] = yarn.NodeID{Host: r.GetHost(), Port: r.GetRpcPort()}.String()
	}
	return app
}

func (r request) attempts() (any, error) {
	id, err := r.applicationID()
	if err != nil {
		return nil, err
	}
	response, err := r.rm.GetApplicationAttempts(r.Context(), &yarnpb.GetApplicationAttemptsRequest{ApplicationId: id})
	return object{"appAttempts": object{"appAttempt": describeAll(response.GetApplicationAttempts(), func(a *yarnpb.ApplicationAttemptReport) object {
		id := yarn.AttemptIDFrom(a.ApplicationAttemptId)
		attempt := object{
			"id": id.Number, "appAttemptId": id.String(), "appAttemptState": yarn.Word(a.GetYarnApplicationAttemptState(), "APP_ATTEMPT_"),
			"startTime": a.GetStartTime(), "finishedTime": a.GetFinishTime(), "diagnosticsInfo": a.GetDiagnostics(),
			"containerId": "", "nodeId": "", "nodeHttpAddress": "", "logsLink": "",
		}
		if a.AmContainerId == nil {
			return attempt
		}
		attempt["containerId"] = yarn.ContainerIDFrom(a.AmContainerId).String()
		// Just after a takeover its worker may not be known.
		if found, err := r.rm.GetContainerReport(r.Context(), &yarnpb.GetContainerReportRequest{ContainerId: a.AmContainerId}); err == nil {
			master := found.ContainerReport
			attempt["nodeId"], attempt["logsLink"] = yarn.NodeIDFrom(master.NodeId).String(), master.GetLogUrl()
			if page, err := url.Parse(master.GetNodeHttpAddress()); err == nil {
				attempt["nodeHttpAddress"] = page.Host
			}
		}
		return attempt
	})}}, err
}

func (r request) containers() (any, error) {
	id, err := yarn.ParseAttemptID(r.PathValue("attempt"))
	if err != nil {
		return nil, badRequest("%v", err)
	}
	response, err := r.rm.GetContainers(r.Context(), &yarnpb.GetContainersRequest{ApplicationAttemptId: id.Proto()})
	return object{"container": describeAll(response.GetContainers(), func(c *yarnpb.ContainerReport) object {
		node := yarn.NodeIDFrom(c.NodeId).String()
		return object{
			"containerId": yarn.ContainerIDFrom(c.ContainerId).String(), "containerState": yarn.Word(c.GetContainerState(), "C_"),
			"allocatedMB": c.Resource.GetMemory(), "allocatedVCores": c.Resource.GetVirtualCores(), "priority": c.Priority.GetPriority(),
			"assignedNodeId": node, "nodeId": node, "nodeHttpAddress": c.GetNodeHttpAddress(), "logUrl": c.GetLogUrl(),
			"startedTime": c.GetCreationTime(), "finishedTime": c.GetFinishTime(),
			"containerExitStatus": c.GetContainerExitStatus(), "diagnosticsInfo": c.GetDiagnosticsInfo(),
		}
	})}, err
}
