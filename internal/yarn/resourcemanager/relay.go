package resourcemanager

import (
	"context"
	"time"

	wire "google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
)

const (
	relayProtocol = "howdah.appstore.Relay"
	relayPatience = 5 * time.Second // outlasts an election
)

// A relay makes client calls for the caller in their context: here if this
// master leads, else on the one that does. So any master answers HTTP.
type relay struct {
	local   map[string]proto.Method
	masters func() *conf.Conf
}

func newRelay(masters func() *conf.Conf, methods []proto.Method) *relay {
	r := &relay{local: map[string]proto.Method{}, masters: masters}
	for _, method := range methods {
		r.local[method.Name] = method
	}
	return r
}

func (r *relay) Invoke(ctx context.Context, method string, request, response proto.Message) error {
	answer, err := r.local[method].Call(ctx, request)
	if err == nil {
		wire.Merge(response, answer)
	}
	if !ipc.Is(err, ipc.StandbyException) {
		return err
	}
	call := ipc.CallFrom(ctx)
	data, err := wire.Marshal(request)
	if err != nil {
		return err
	}
	leader := ipc.NewClient(ipc.ClientConfig{Addresses: r.masters().ResourceManagers(), Protocol: relayProtocol, Masters: true, Patience: relayPatience})
	defer leader.Close()
	relayed, err := appstorepb.RelayClient{Invoker: leader}.Relay(ctx, &appstorepb.RelayRequest{
		Method: &method, Request: data, User: &call.User, OsUser: new(osUser(call)),
	})
	if err != nil {
		return err
	}
	return wire.Unmarshal(relayed.Response, response)
}

func (r *relay) Relay(ctx context.Context, relayed *appstorepb.RelayRequest) (*appstorepb.RelayResponse, error) {
	method, known := r.local[relayed.GetMethod()]
	if !known {
		return nil, ipc.Errorf(ipc.NoSuchMethodException, "this master does not know the call %q", relayed.GetMethod())
	}
	request := method.NewRequest()
	if err := wire.Unmarshal(relayed.Request, request); err != nil {
		return nil, err
	}
	call := &ipc.Call{User: relayed.GetUser(), OSUser: relayed.GetOsUser(), Owner: relayed.GetOsUser() == ""}
	answer, err := method.Call(ipc.WithCall(ctx, call), request)
	if err != nil {
		return nil, err
	}
	data, err := wire.Marshal(answer)
	return &appstorepb.RelayResponse{Response: data}, err
}
