package resourcemanager

import (
	"math"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

const (
	onlyQueue        = "default"
	maxLocationBytes = 255
)

var (
	// Sizes are raised to the smallest, and otherwise granted exactly.
	smallestContainer = yarn.Resource{MemoryMB: 32, Cores: 1}
	// With no workers any size may yet be met, and frameworks should not refuse their own requests.
	unknownMaximum = yarn.Resource{MemoryMB: math.MaxInt32, Cores: math.MaxInt16}
)

func (rm *ResourceManager) maximum() yarn.Resource {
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
	case r.GetNodeLabelExpression() != "":
		return ask, invalidRequest("no worker has the label %q: Howdah has no node labels", r.GetNodeLabelExpression())
	case execution.GetEnforceExecutionType() && execution.GetExecutionType() != yarnpb.ExecutionType_GUARANTEED:
		return ask, unsupported("opportunistic containers")
	}
	for _, other := range r.Capability.GetResourceValueMap() {
		if other.GetValue() > 0 && other.GetKey() != "memory-mb" && other.GetKey() != "vcores" {
			return ask, invalidRequest("no worker offers %s: Howdah schedules only memory and cores", other.GetKey())
		}
	}
	return scheduler.Ask{
		Kind:     scheduler.Kind{Priority: r.Priority.GetPriority(), RequestID: r.GetAllocationRequestId(), Size: size.Max(smallestContainer)},
		Location: r.GetResourceName(),
		Count:    int(r.GetNumContainers()),
		Relax:    r.GetRelaxLocality(),
	}, nil
}

// asksOf checks all that an allocate call asks for.
func (rm *ResourceManager) asksOf(app *application, request *yarnpb.AllocateRequest) ([]scheduler.Ask, error) {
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
	// After a restart, the worker that was large enough may be the last to come back.
	settled := !app.restored || time.Since(rm.started) > conf.WorkerExpiry.Get(rm.conf)
	var asks []scheduler.Ask
	for _, r := range request.Ask {
		ask, err := askFrom(r)
		if err != nil {
			return nil, err
		}
		if ask.Count > 0 && settled {
			if err := rm.scheduler.Check(ask.Size, app.guest()); err != nil {
				return nil, invalidRequest("%v", err)
			}
		}
		asks = append(asks, ask)
	}
	return asks, nil
}

// masterAsks returns the rows that ask for a managed application's master.
// Some clients give only its size, and others only the rows.
func masterAsks(s *yarnpb.ApplicationSubmissionContext) (asks []scheduler.Ask, err error) {
	requests := s.AmContainerResourceRequest
	if len(requests) == 0 && s.Resource != nil {
		requests = []*yarnpb.ResourceRequest{{ResourceName: new(yarn.Anywhere), Capability: s.Resource}}
	}
	var size yarn.Resource
	for _, r := range requests {
		ask, err := askFrom(r)
		if err != nil {
			return nil, err
		}
		if ask.Location == yarn.Anywhere {
			size = ask.Size
		}
		asks = append(asks, ask)
	}
	if size == (yarn.Resource{}) {
		return nil, invalidRequest("the submission does not say how large its master's container is")
	}
	for i := range asks {
		asks[i].Kind, asks[i].Count = scheduler.Kind{Size: size}, 1
	}
	return asks, nil
}
