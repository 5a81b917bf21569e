package resourcemanager

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/wait"
	"github.com/howdah-dev/howdah/internal/yarn"
)

func (rm clientService) GetApplicationReport(ctx context.Context, request *yarnpb.GetApplicationReportRequest) (*yarnpb.GetApplicationReportResponse, error) {
	response, c := &yarnpb.GetApplicationReportResponse{}, rm.callerOf(ctx)
	return response, rm.call(func() error {
		app, err := rm.find(request.ApplicationId)
		if err != nil {
			return err
		}
		r := rm.applicationReport(app, c)
		if a := app.attempt; a != nil && app.unmanaged() && c.submitted(app) {
			r.AmRmToken = rm.masterToken(a.id).Proto()
		}
		response.ApplicationReport = r
		return nil
	})
}

func (rm clientService) GetApplications(ctx context.Context, request *yarnpb.GetApplicationsRequest) (*yarnpb.GetApplicationsResponse, error) {
	response, c := &yarnpb.GetApplicationsResponse{}, rm.callerOf(ctx)
	if bytes := proto.Size(request); bytes > maxDescriptionBytes {
		return nil, refuse("the filter takes %d bytes, and the limit is %d", bytes, maxDescriptionBytes)
	}
	return response, rm.call(func() error {
		for _, app := range rm.sortedApplications() {
			switch scope := request.GetScope(); {
			case request.Limit != nil && int64(len(response.Applications)) >= *request.Limit:
				return nil
			case scope == yarnpb.ApplicationsRequestScope_OWN && app.row.GetUser() != c.Name:
			case scope == yarnpb.ApplicationsRequestScope_VIEWABLE && !rm.may(c, view, app):
			case app.matches(request):
				response.Applications = append(response.Applications, rm.applicationReport(app, c))
			}
		}
		return nil
	})
}

func (rm *manager) sortedApplications() []*application {
	return slices.SortedFunc(maps.Values(rm.applications), func(a, b *application) int { return a.id.Compare(b.id) })
}

func (app *application) matches(filter *yarnpb.GetApplicationsRequest) bool {
	within := func(at int64, begin, end *int64) bool {
		return (begin == nil || at >= *begin) && (end == nil || at <= *end)
	}
	submission, finishedMs := app.row.Submission, int64(0)
	if wait.Happened(app.ended) {
		finishedMs = app.row.Outcome.GetFinishedMs()
	}
	return allows(filter.ApplicationStates, app.state()) && allows(filter.Users, app.row.GetUser()) &&
		(len(filter.Queues) == 0 || slices.ContainsFunc(filter.Queues, func(name string) bool { return strings.HasSuffix("."+app.queue(), "."+name) })) &&
		allowsAny(filter.ApplicationTypes, submission.GetApplicationType()) &&
		allowsAny(filter.ApplicationTags, submission.ApplicationTags...) &&
		(filter.Name == nil || *filter.Name == submission.GetApplicationName()) &&
		within(app.row.GetSubmittedMs(), filter.StartBegin, filter.StartEnd) &&
		within(finishedMs, filter.FinishBegin, filter.FinishEnd)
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

// state is as much as is durable.
func (app *application) state() yarnpb.YarnApplicationState {
	switch {
	case wait.Happened(app.ended):
		return app.row.Outcome.GetState()
	case !wait.Happened(app.accepted):
		return yarnpb.YarnApplicationState_NEW_SAVING
	case app.row.Outcome.GetState() == yarnpb.YarnApplicationState_FINISHED, app.attempt != nil && app.attempt.registered:
		return yarnpb.YarnApplicationState_RUNNING
	}
	return yarnpb.YarnApplicationState_ACCEPTED
}

func (rm *manager) applicationReport(app *application, c caller) *yarnpb.ApplicationReport {
	row := app.row
	r := &yarnpb.ApplicationReport{
		ApplicationId:               app.id.Proto(),
		CurrentApplicationAttemptId: yarn.AttemptID{Application: app.id, Number: row.GetAttempt()}.Proto(),
		User:                        row.User,
		Queue:                       new(app.queue()),
		Name:                        new(row.Submission.GetApplicationName()),
		ApplicationType:             new(row.Submission.GetApplicationType()),
		ApplicationTags:             row.Submission.ApplicationTags,
		UnmanagedApplication:        new(app.unmanaged()),
		Priority:                    priority(app.priority()),
		SubmitTime:                  row.SubmittedMs,
		StartTime:                   row.SubmittedMs,
		LaunchTime:                  row.LaunchedMs,
		YarnApplicationState:        app.state().Enum(),
		FinalApplicationStatus:      yarnpb.FinalApplicationStatus_APP_UNDEFINED.Enum(),
		Host:                        new(yarn.NotAvailable),
		RpcPort:                     new(int32(-1)),
		AppResource_Usage:           rm.usageReport(app),
		LogAggregationStatus:        rm.logStatus(app).Enum(),
		AppTimeouts:                 []*yarnpb.AppTimeoutsMap{{ApplicationTimeoutType: lifetime.Enum(), ApplicationTimeout: app.timeout()}},
		AppNodeLabelExpression:      new(cmp.Or(row.Submission.GetNodeLabelExpression(), "<Not set>")),
	}
	if asks, err := masterAsks(row.Submission); err == nil {
		r.AmNodeLabelExpression = new(cmp.Or(asks[0].Label, yarn.NoLabel))
	}
	var diagnostics, url string
	switch a := app.attempt; {
	case wait.Happened(app.ended):
		r.FinalApplicationStatus, r.FinishTime, r.Progress = row.Outcome.Status, row.Outcome.FinishedMs, new(float32(1))
		diagnostics, url = row.Outcome.GetDiagnostics(), row.Outcome.GetTrackingUrl()
	case !wait.Happened(app.accepted):
		diagnostics = "its submission is being recorded"
	case row.Outcome != nil:
		r.Host, diagnostics = new(""), "its end is being recorded" // MapReduce asks again
	case a == nil:
		diagnostics = "its next attempt is being recorded\n" + row.GetLastFailure()
	default:
		if a.registered {
			r.Host, r.RpcPort, r.Progress, url = new(a.host), new(a.port), new(a.progress), a.trackingURL
			if row.ClientSecret != nil {
				r.ClientToAmToken = a.clientToken(c.Name).Proto()
			}
		}
		diagnostics = strings.TrimSpace(a.waitReason() + "\n" + row.GetLastFailure())
	}
	if !rm.may(c, view, app) {
		// Diagnostics may quote a container's stderr.
		r.Host, r.RpcPort, r.ClientToAmToken, diagnostics, url = new(yarn.NotAvailable), new(int32(-1)), nil, yarn.NotAvailable, ""
	}
	r.Diagnostics = &diagnostics
	r.TrackingUrl, r.OriginalTrackingUrl = rm.trackingURLs(app, url)
	return r
}

// trackingURLs returns the address of an application's own page through the proxy, and as it was given.
func (rm *manager) trackingURLs(app *application, given string) (proxied, original *string) {
	if given == "" || given == yarn.NotAvailable {
		return new(yarn.NotAvailable), new(yarn.NotAvailable)
	}
	if rm.proxyURL == "" {
		return &given, &given
	}
	return new(rm.proxyURL + yarn.ProxyPath(app.id) + "/"), &given
}

func (rm *manager) usageReport(app *application) *yarnpb.ApplicationResourceUsageReport {
	var used, reserved yarn.Resource
	usage, consumed := &yarnpb.ApplicationResourceUsageReport{NumUsedContainers: new(int32(0))}, app.row.Consumed
	if app.share != nil {
		used, reserved = app.share.Usage()
		for _, c := range app.containers {
			consumed = c.addConsumption(consumed)
		}
		ofQueue, ofCluster := app.share.Fractions()
		usage.NumUsedContainers = new(int32(len(app.containers)))
		usage.QueueUsagePercentage, usage.ClusterUsagePercentage = new(float32(100*ofQueue)), new(float32(100*ofCluster))
	}
	usage.UsedResources, usage.ReservedResources, usage.NeededResources = used.Proto(), reserved.Proto(), used.Plus(reserved).Proto()
	usage.MemorySeconds, usage.VcoreSeconds, usage.ApplicationResourceUsageMap = seconds(consumed)
	usage.PreemptedMemorySeconds, usage.PreemptedVcoreSeconds, usage.ApplicationPreemptedResourceUsageMap = seconds(app.row.Preempted)
	return usage
}

func seconds(c *appstorepb.Consumption) (memory, cores *int64, both []*yarnpb.StringLongMap) {
	memory, cores = new(int64(c.GetMemoryMbSeconds())), new(int64(c.GetCoreSeconds()))
	return memory, cores, []*yarnpb.StringLongMap{{Key: new(memoryName), Value: memory}, {Key: new(coresName), Value: cores}}
}

func (app *application) timeout() *yarnpb.ApplicationTimeout {
	timeout := &yarnpb.ApplicationTimeout{ApplicationTimeoutType: lifetime.Enum(), ExpireTime: new("UNLIMITED"), RemainingTime: new(int64(-1))}
	if app.row.DeadlineMs != nil {
		deadline := time.UnixMilli(*app.row.DeadlineMs)
		if *timeout.ExpireTime, *timeout.RemainingTime = deadline.Format(yarn.TimeLayout), 0; app.row.Outcome == nil {
			*timeout.RemainingTime = max(0, int64(time.Until(deadline).Seconds()))
		}
	}
	return timeout
}

// logPatience is how long after an application's end its workers' word on its logs is expected.
const logPatience = 10 * time.Minute

func (rm *manager) logStatus(app *application) yarnpb.LogAggregationStatus {
	switch {
	case app.row.Logs != nil:
		return *app.row.Logs
	case !conf.LogAggregation.Get(rm.conf):
		return yarnpb.LogAggregationStatus_LOG_DISABLED
	case !wait.Happened(app.ended) || len(app.nodes) == 0 && !app.restored:
		return yarnpb.LogAggregationStatus_LOG_NOT_START
	case len(app.nodes) == 0 || time.Since(time.UnixMilli(app.row.Outcome.GetFinishedMs())) > logPatience:
		return yarnpb.LogAggregationStatus_LOG_TIME_OUT
	}
	return yarnpb.LogAggregationStatus_LOG_RUNNING
}

// waitReason is empty only for an attempt that runs and has all that it asked for.
func (a *attempt) waitReason() string {
	switch why := a.app.share.Why(); {
	case a.registered && why == "":
		return ""
	case a.registered:
		return yarn.WantsContainers + why
	case why != "":
		return "waiting for its master's container: " + why
	case a.master != nil:
		return fmt.Sprintf("waiting for its master, in %v on %v, to register", a.master.id, a.master.node.ID)
	case a.app.restored:
		return "waiting for its master to come back after the ResourceManager restarted"
	}
	return "waiting for its unmanaged master to register"
}

func (rm *manager) nodeReport(n *node) *yarnpb.NodeReport {
	return &yarnpb.NodeReport{
		NodeId:               n.ID.Proto(),
		HttpAddress:          new(n.httpAddress),
		RackName:             new(n.Rack),
		Capability:           n.Capacity.Proto(),
		Used:                 rm.scheduler.NodeUsage(n.ID).Proto(),
		NumContainers:        new(int32(len(n.containers))),
		NodeState:            rm.stateOf(n).Enum(),
		HealthReport:         new(n.Closed),
		NodeLabels:           strings.Fields(n.Label),
		LastHealthReportTime: new(n.lastHeard.UnixMilli()),
	}
}

func (rm clientService) GetClusterNodes(_ context.Context, request *yarnpb.GetClusterNodesRequest) (*yarnpb.GetClusterNodesResponse, error) {
	response := &yarnpb.GetClusterNodesResponse{}
	return response, rm.call(func() error {
		for _, n := range rm.nodes {
			if allows(request.NodeStates, rm.stateOf(n)) {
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
		count := map[yarnpb.NodeState]int32{}
		for _, n := range rm.nodes {
			count[rm.stateOf(n)]++
		}
		response.ClusterMetrics = &yarnpb.YarnClusterMetrics{
			NumNodeManagers:       new(int32(len(rm.nodes)) - count[yarnpb.NodeState_NS_DECOMMISSIONED]),
			NumActiveNms:          new(count[yarnpb.NodeState_NS_RUNNING]),
			NumUnhealthyNms:       new(count[yarnpb.NodeState_NS_UNHEALTHY]),
			NumDecommissioningNms: new(count[yarnpb.NodeState_NS_DECOMMISSIONING]),
			NumDecommissionedNms:  new(count[yarnpb.NodeState_NS_DECOMMISSIONED]),
			NumLostNms:            new(int32(len(rm.lost))),
		}
		return nil
	})
}
