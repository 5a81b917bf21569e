package resourcemanager

import (
	"cmp"
	"math"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

const (
	memoryName       = "memory-mb"
	coresName        = "vcores"
	maxLocationBytes = 255
)

var (
	// Sizes are raised to the smallest, and otherwise granted exactly.
	smallestContainer = yarn.Resource{MemoryMB: 32, Cores: 1}
	// With no workers any size may yet be met, and frameworks should not refuse their own requests.
	unknownMaximum = yarn.Resource{MemoryMB: math.MaxInt32, Cores: math.MaxInt16}
)

func (rm *manager) maximum() yarn.Resource {
	if len(rm.nodes) == 0 {
		return unknownMaximum
	}
	return rm.scheduler.Largest()
}

func unsupported(what string) error {
	return ipc.Errorf(yarn.Exception, "Howdah does not support %s: leave that out", what)
}

func invalidRequest(format string, args ...any) error {
	return ipc.Errorf(yarn.InvalidResourceRequestException, format, args...)
}

// askFrom checks one row of a request, apart from whether any worker is large enough.
func askFrom(r *yarnpb.ResourceRequest) (ask scheduler.Ask, err error) {
	size, execution := yarn.ResourceFrom(r.Capability), r.GetExecutionTypeRequest()
	switch {
	case r.GetResourceName() == "" || len(r.GetResourceName()) > maxLocationBytes:
		return ask, invalidRequest("a request must name a host, a rack or %q, in at most %d bytes", yarn.Anywhere, maxLocationBytes)
	case r.GetNumContainers() < 0 || size.MemoryMB < 0 || size.Cores < 0:
		return ask, invalidRequest("cannot ask for %d containers of %v", r.GetNumContainers(), size)
	case execution.GetEnforceExecutionType() && execution.GetExecutionType() != yarnpb.ExecutionType_GUARANTEED:
		return ask, unsupported("opportunistic containers")
	}
	for _, other := range r.Capability.GetResourceValueMap() {
		if other.GetValue() > 0 && other.GetKey() != memoryName && other.GetKey() != coresName {
			return ask, invalidRequest("no worker offers %s: Howdah schedules only memory and cores", other.GetKey())
		}
	}
	return scheduler.Ask{
		Kind:     scheduler.Kind{Priority: r.Priority.GetPriority(), RequestID: r.GetAllocationRequestId(), Size: size.Max(smallestContainer)},
		Location: r.GetResourceName(),
		Count:    int(r.GetNumContainers()),
		Relax:    r.GetRelaxLocality(),
		Label:    r.GetNodeLabelExpression(),
	}, nil
}

// asksOf checks all that an allocate call asks for.
func (rm *manager) asksOf(app *application, request *yarnpb.AllocateRequest) ([]scheduler.Ask, error) {
	if len(request.UpdateRequests) > 0 {
		return nil, unsupported("changing a container's size")
	}
	if len(request.SchedulingRequests) > 0 {
		return nil, unsupported("scheduling requests")
	}
	for _, location := range request.BlacklistRequest.GetBlacklistAdditions() {
		if location == yarn.Anywhere || len(location) > maxLocationBytes {
			return nil, invalidRequest("only a host or a rack can be excluded, and %.40q is neither", location)
		}
	}
	// After a takeover, the worker that was large enough may be the last to come back.
	settled := !app.restored || time.Since(rm.started) > conf.WorkerExpiry.Get(rm.conf)
	var asks []scheduler.Ask
	labels := map[scheduler.Kind]string{} // clients give the label only with the total
	for _, r := range request.Ask {
		ask, err := askFrom(r)
		if err != nil {
			return nil, err
		}
		if asks = append(asks, ask); ask.Label != "" {
			labels[ask.Kind] = ask.Label
		}
	}
	queue := rm.queueOf(app)
	for i, ask := range asks {
		if asks[i].Label = cmp.Or(labels[ask.Kind], app.row.Submission.GetNodeLabelExpression()); ask.Count == 0 && ask.Label == "" {
			continue
		}
		if err := rm.checkAsk(asks[i], queue, app.guest(), settled && ask.Count > 0); err != nil {
			return nil, err
		}
	}
	return asks, nil
}

// checkAsk refuses what a queue does not allow and, if the workers are all known, what none of them could hold.
func (rm *manager) checkAsk(ask scheduler.Ask, queue *scheduler.Queue, guest, workersKnown bool) error {
	if err := rm.checkLabel(ask.Label, queue); err != nil {
		return err
	}
	if ask.Count > 0 && !ask.Size.FitsIn(queue.LargestContainer) {
		return invalidRequest("the queue %s allows containers of at most %v, not %v: ask for less", queue.Path, rm.maximum().Min(queue.LargestContainer), ask.Size)
	}
	if err := rm.scheduler.Check(ask.Size, ask.Label, guest); err != nil && workersKnown {
		return invalidRequest("%v", err)
	}
	if !ask.Size.FitsIn(unknownMaximum) {
		return invalidRequest("no worker could hold a container of %v", ask.Size)
	}
	return nil
}

// masterAsks returns the rows that ask for a managed application's master.
// Some clients give only its size, and others only the rows.
func masterAsks(s *yarnpb.ApplicationSubmissionContext) (asks []scheduler.Ask, err error) {
	requests := s.AmContainerResourceRequest
	if len(requests) == 0 && s.Resource != nil {
		requests = []*yarnpb.ResourceRequest{{ResourceName: new(yarn.Anywhere), Capability: s.Resource}}
	}
	var size yarn.Resource
	label := s.GetNodeLabelExpression()
	for _, r := range requests {
		ask, err := askFrom(r)
		if err != nil {
			return nil, err
		}
		if ask.Location == yarn.Anywhere {
			size, label = ask.Size, cmp.Or(ask.Label, label)
		}
		asks = append(asks, ask)
	}
	if size == (yarn.Resource{}) {
		return nil, invalidRequest("the submission does not say how large its master's container is")
	}
	for i := range asks {
		asks[i].Kind, asks[i].Count, asks[i].Label = scheduler.Kind{Size: size, Master: true}, 1, label
	}
	return asks, nil
}
