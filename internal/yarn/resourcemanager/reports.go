package resourcemanager

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// notAvailable is Hadoop's word for a field that has no value, or none for this caller.
const notAvailable = "N/A"

func (rm clientService) GetApplicationReport(ctx context.Context, request *yarnpb.GetApplicationReportRequest) (*yarnpb.GetApplicationReportResponse, error) {
	response, call := &yarnpb.GetApplicationReportResponse{}, ipc.CallFrom(ctx)
	return response, rm.call(func() error {
		app, err := rm.find(request.ApplicationId)
		if err != nil {
			return err
		}
		response.ApplicationReport = rm.applicationReport(app, call)
		if app.unmanaged() && app.attempt != nil && app.controlledBy(call) {
			response.ApplicationReport.AmRmToken = rm.masterToken(app.attempt.id).Proto()
		}
		return nil
	})
}

func (rm clientService) GetApplications(ctx context.Context, request *yarnpb.GetApplicationsRequest) (*yarnpb.GetApplicationsResponse, error) {
	response, call := &yarnpb.GetApplicationsResponse{}, ipc.CallFrom(ctx)
	if bytes := proto.Size(request); bytes > maxDescriptionBytes {
		return nil, ipc.Errorf(yarn.Exception, "the filter takes %d bytes, and the limit is %d", bytes, maxDescriptionBytes)
	}
	return response, rm.call(func() error {
		for _, id := range slices.SortedFunc(maps.Keys(rm.applications), yarn.ApplicationID.Compare) {
			app := rm.applications[id]
			switch scope := request.GetScope(); {
			case request.Limit != nil && int64(len(response.Applications)) >= *request.Limit:
				return nil
			case scope == yarnpb.ApplicationsRequestScope_OWN && app.row.GetUser() != call.User:
			case scope == yarnpb.ApplicationsRequestScope_VIEWABLE && !app.controlledBy(call):
			default:
				if report := rm.applicationReport(app, call); matches(request, report) {
					response.Applications = append(response.Applications, report)
				}
			}
		}
		return nil
	})
}

func matches(filter *yarnpb.GetApplicationsRequest, r *yarnpb.ApplicationReport) bool {
	within := func(at int64, begin, end *int64) bool {
		return (begin == nil || at >= *begin) && (end == nil || at <= *end)
	}
	return allows(filter.ApplicationStates, r.GetYarnApplicationState()) &&
		allows(filter.Users, r.GetUser()) &&
		(allows(filter.Queues, onlyQueue) || allows(filter.Queues, "root."+onlyQueue)) &&
		allowsAny(filter.ApplicationTypes, r.GetApplicationType()) &&
		allowsAny(filter.ApplicationTags, r.ApplicationTags...) &&
		(filter.Name == nil || *filter.Name == r.GetName()) &&
		within(r.GetStartTime(), filter.StartBegin, filter.StartEnd) &&
		within(r.GetFinishTime(), filter.FinishBegin, filter.FinishEnd)
}

func allows[T comparable](filter []T, value T) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

// allowsAny ignores case, as Hadoop does for types and tags.
func allowsAny(filter []string, values ...string) bool {
	return len(filter) == 0 || slices.ContainsFunc(filter, func(wanted string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(wanted, value) })
	})
}

func (rm *ResourceManager) applicationReport(app *application, call *ipc.Call) *yarnpb.ApplicationReport {
	row, none := app.row, yarn.Resource{}.Proto()
	usage := &yarnpb.ApplicationResourceUsageReport{UsedResources: none, ReservedResources: none, NeededResources: none}
	r := &yarnpb.ApplicationReport{
		ApplicationId:               app.id.Proto(),
		CurrentApplicationAttemptId: yarn.AttemptID{Application: app.id, Number: row.GetAttempt()}.Proto(),
		User:                        row.User,
		Queue:                       new(onlyQueue),
		Name:                        new(row.Submission.GetApplicationName()),
		ApplicationType:             new(row.Submission.GetApplicationType()),
		ApplicationTags:             row.Submission.ApplicationTags,
		UnmanagedApplication:        new(app.unmanaged()),
		Priority:                    &yarnpb.Priority{Priority: new(int32(0))},
		SubmitTime:                  row.SubmittedMs,
		StartTime:                   row.SubmittedMs,
		YarnApplicationState:        yarnpb.YarnApplicationState_ACCEPTED.Enum(),
		FinalApplicationStatus:      yarnpb.FinalApplicationStatus_APP_UNDEFINED.Enum(),
		Host:                        new(notAvailable),
		RpcPort:                     new(int32(-1)),
		AppResource_Usage:           usage,
	}
	var diagnostics, url string
	switch a := app.attempt; {
	case isClosed(app.ended):
		r.YarnApplicationState, r.FinalApplicationStatus = row.Outcome.State, row.Outcome.Status
		r.FinishTime, r.Progress = row.Outcome.FinishedMs, new(float32(1))
		diagnostics, url = row.Outcome.GetDiagnostics(), row.Outcome.GetTrackingUrl()
	case !isClosed(app.accepted):
		r.YarnApplicationState = yarnpb.YarnApplicationState_NEW_SAVING.Enum()
		diagnostics = "its submission is being recorded"
	case row.Outcome != nil:
		if row.Outcome.GetState() == yarnpb.YarnApplicationState_FINISHED {
			r.YarnApplicationState, r.Host = yarnpb.YarnApplicationState_RUNNING.Enum(), new("") // MapReduce asks again
		}
		diagnostics = "its end is being recorded"
	case a == nil:
		diagnostics = "its next attempt is being recorded\n" + row.GetLastFailure()
	default:
		if a.registered {
			r.YarnApplicationState = yarnpb.YarnApplicationState_RUNNING.Enum()
			r.Host, r.RpcPort, r.Progress, url = new(a.host), new(a.port), new(a.progress), a.trackingURL
		}
		usage.NumUsedContainers, usage.UsedResources = new(int32(len(a.containers))), rm.scheduler.Usage(a.id).Proto()
		usage.NeededResources = usage.UsedResources
		diagnostics = strings.TrimSpace(rm.waitReason(a) + "\n" + row.GetLastFailure())
	}
	if !app.controlledBy(call) {
		// Diagnostics may quote a container's stderr.
		r.Host, r.RpcPort, diagnostics, url = new(notAvailable), new(int32(-1)), notAvailable, ""
	}
	r.Diagnostics, r.TrackingUrl, r.OriginalTrackingUrl = &diagnostics, new(cmp.Or(url, notAvailable)), new(cmp.Or(url, notAvailable))
	return r
}

// waitReason is empty only for an attempt that runs and has all that it asked for.
func (rm *ResourceManager) waitReason(a *attempt) string {
	switch why := rm.scheduler.Why(a.id); {
	case a.registered && why == "":
		return ""
	case a.registered:
		return "waiting for containers: " + why
	case why != "":
		return "waiting for its master's container: " + why
	case a.master != nil:
		return fmt.Sprintf("waiting for its master, in %v on %v, to register", a.master.id, a.master.node.ID)
	case a.app.restored:
		return "waiting for its master to come back after the ResourceManager restarted"
	}
	return "waiting for its unmanaged master to register"
}

func (rm *ResourceManager) nodeReport(n *node) *yarnpb.NodeReport {
	return &yarnpb.NodeReport{
		NodeId:               n.ID.Proto(),
		HttpAddress:          new(n.httpAddress),
		RackName:             new(n.Rack),
		Capability:           n.Capacity.Proto(),
		Used:                 rm.scheduler.NodeUsage(n.ID).Proto(),
		NumContainers:        new(int32(len(n.containers))),
		NodeState:            yarnpb.NodeState_NS_RUNNING.Enum(),
		HealthReport:         new(""),
		LastHealthReportTime: new(n.lastHeard.UnixMilli()),
	}
}

func (rm clientService) GetClusterNodes(_ context.Context, request *yarnpb.GetClusterNodesRequest) (*yarnpb.GetClusterNodesResponse, error) {
	response := &yarnpb.GetClusterNodesResponse{}
	return response, rm.call(func() error {
		if allows(request.NodeStates, yarnpb.NodeState_NS_RUNNING) {
			for _, n := range rm.nodes {
				response.NodeReports = append(response.NodeReports, rm.nodeReport(n))
			}
		}
		if allows(request.NodeStates, yarnpb.NodeState_NS_LOST) {
			for _, n := range rm.lost {
				response.NodeReports = append(response.NodeReports, n.report)
			}
		}
		return nil
	})
}

func (rm clientService) GetClusterMetrics(context.Context, *yarnpb.GetClusterMetricsRequest) (*yarnpb.GetClusterMetricsResponse, error) {
	response := &yarnpb.GetClusterMetricsResponse{}
	return response, rm.call(func() error {
		live := new(int32(len(rm.nodes)))
		response.ClusterMetrics = &yarnpb.YarnClusterMetrics{NumNodeManagers: live, NumActiveNms: live, NumLostNms: new(int32(len(rm.lost)))}
		return nil
	})
}
