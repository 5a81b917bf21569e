//go:build unix

package yarn_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// These tests make the calls that our own client would not.

func dial(t testing.TB, address, protocol string, login *token.Token) *ipc.Client {
	conn := ipc.NewClient(ipc.ClientConfig{Addresses: []string{address}, Protocol: protocol, Token: func(string) *token.Token { return login }})
	t.Cleanup(func() { conn.Close() })
	return conn
}

func clientProtocol(t testing.TB, c *conf.Conf) yarnpb.ApplicationClientProtocolServiceClient {
	return yarnpb.ApplicationClientProtocolServiceClient{Invoker: dial(t, c.ResourceManagers()[0], yarn.ClientProtocol, nil)}
}

func (c *cluster) masterProtocol(login *token.Token) yarnpb.ApplicationMasterProtocolServiceClient {
	return yarnpb.ApplicationMasterProtocolServiceClient{Invoker: dial(c.t, c.conf.Schedulers()[0], yarn.MasterProtocol, login)}
}

// submitTwice submits an unmanaged application, as a client that retries would, and returns its AMRM token.
func (c *cluster) submitTwice() *token.Token {
	ctx, rpc := c.t.Context(), clientProtocol(c.t, c.conf)
	id := must(rpc.GetNewApplication(ctx, &yarnpb.GetNewApplicationRequest{})).ApplicationId
	for range 2 {
		must(rpc.SubmitApplication(ctx, &yarnpb.SubmitApplicationRequest{
			ApplicationSubmissionContext: &yarnpb.ApplicationSubmissionContext{ApplicationId: id, UnmanagedAm: new(true)},
		}))
	}
	return new(token.FromProto(must(rpc.GetApplicationReport(ctx, &yarnpb.GetApplicationReportRequest{ApplicationId: id})).ApplicationReport.AmRmToken))
}

func askForOne(responseID int32) *yarnpb.AllocateRequest {
	return &yarnpb.AllocateRequest{ResponseId: &responseID, Ask: []*yarnpb.ResourceRequest{{
		ResourceName: new("*"), Capability: small.Proto(), NumContainers: new(int32(1)), Priority: &yarnpb.Priority{Priority: new(int32(20))},
	}}}
}

func TestAllocateProtocol(t *testing.T) {
	c := startCluster(t, 1, conf.AllocateHold.Name, "1ms")
	ctx, rpc := t.Context(), c.masterProtocol(c.submitTwice())
	_, err := rpc.Allocate(ctx, askForOne(0))
	wantError(t, err, yarn.MasterNotRegisteredException, "must register")
	must(rpc.RegisterApplicationMaster(ctx, &yarnpb.RegisterApplicationMasterRequest{}))
	_, err = rpc.RegisterApplicationMaster(ctx, &yarnpb.RegisterApplicationMasterRequest{})
	wantError(t, err, yarn.InvalidMasterRequestException, yarn.AlreadyRegistered)

	first := must(rpc.Allocate(ctx, askForOne(0)))
	if len(first.AllocatedContainers) != 1 || len(first.NmTokens) != 1 || first.AllocatedContainers[0].Priority.GetPriority() != 20 || first.Limit.GetMemory() != 768 {
		t.Fatalf("the first answer is %v", first)
	}
	if again := must(rpc.Allocate(ctx, askForOne(0))); !proto.Equal(again, first) {
		t.Errorf("a repeated call got %v", again)
	}
	_, err = rpc.Allocate(ctx, askForOne(5))
	wantError(t, err, yarn.InvalidMasterRequestException, "where 1 is due")
	for text, spoil := range map[string]func(*yarnpb.ResourceRequest){
		"label":         func(r *yarnpb.ResourceRequest) { r.NodeLabelExpression = new("fast") },
		"-1 containers": func(r *yarnpb.ResourceRequest) { r.NumContainers = new(int32(-1)) },
		"yarn.io/gpu": func(r *yarnpb.ResourceRequest) {
			r.Capability.ResourceValueMap = []*yarnpb.ResourceInformation{{Key: new("yarn.io/gpu"), Value: new(int64(1))}}
		},
	} {
		request := askForOne(1)
		spoil(request.Ask[0])
		_, err = rpc.Allocate(ctx, request)
		wantError(t, err, yarn.InvalidResourceRequestException, text)
	}
	if idle := must(rpc.Allocate(ctx, &yarnpb.AllocateRequest{ResponseId: new(int32(1))})); idle.GetResponseId() != 2 || len(idle.AllocatedContainers) > 0 {
		t.Errorf("an idle call got %v", idle)
	}
	for range 2 {
		if !must(rpc.FinishApplicationMaster(ctx, &yarnpb.FinishApplicationMasterRequest{})).GetIsUnregistered() {
			t.Error("it is not unregistered")
		}
	}
}

func TestTokensAreChecked(t *testing.T) {
	c := startCluster(t, 1)
	ctx := t.Context()
	mine, theirs := c.submitTwice(), c.submitTwice()
	_, err := c.masterProtocol(nil).RegisterApplicationMaster(ctx, &yarnpb.RegisterApplicationMasterRequest{})
	wantError(t, err, ipc.AccessControlException, "")
	forged := &token.Token{Identifier: theirs.Identifier, Password: mine.Password, Kind: mine.Kind}
	if _, err = c.masterProtocol(forged).RegisterApplicationMaster(ctx, &yarnpb.RegisterApplicationMasterRequest{}); err == nil {
		t.Fatal("a forged AMRM token was accepted")
	}

	grant := func(login *token.Token) (*yarnpb.Container, yarnpb.ContainerManagementProtocolServiceClient) {
		rpc := c.masterProtocol(login)
		must(rpc.RegisterApplicationMaster(ctx, &yarnpb.RegisterApplicationMasterRequest{}))
		response := must(rpc.Allocate(ctx, askForOne(0)))
		conn := dial(t, c.workers[0].id.String(), yarn.ContainerProtocol, new(token.FromProto(response.NmTokens[0].Token)))
		return response.AllocatedContainers[0], yarnpb.ContainerManagementProtocolServiceClient{Invoker: conn}
	}
	container, owner := grant(mine)
	_, stranger := grant(theirs)
	start := &yarnpb.StartContainersRequest{StartContainerRequest: []*yarnpb.StartContainerRequest{{
		ContainerToken: container.ContainerToken, ContainerLaunchContext: &yarnpb.ContainerLaunchContext{Command: []string{"sleep", "600"}},
	}}}
	refused := func(failures []*yarnpb.ContainerExceptionMap, class, text string) {
		t.Helper()
		if len(failures) != 1 {
			t.Fatalf("got the failures %v, want %q", failures, text)
		}
		wantError(t, ipc.Errorf(failures[0].Exception.GetClassName(), "%s", failures[0].Exception.GetMessage()), class, text)
	}
	_, err = yarnpb.ContainerManagementProtocolServiceClient{Invoker: dial(t, c.workers[0].id.String(), yarn.ContainerProtocol, nil)}.StartContainers(ctx, start)
	wantError(t, err, ipc.AccessControlException, "")
	refused(must(stranger.StartContainers(ctx, start)).FailedRequests, yarn.InvalidContainerException, "does not belong")

	altered := proto.CloneOf(start)
	identifier := &altered.StartContainerRequest[0].ContainerToken.Identifier
	*identifier = append(*identifier, must(proto.Marshal(&nodepb.Grant{OsUser: new("nobody")}))...)
	refused(must(owner.StartContainers(ctx, altered)).FailedRequests, yarn.InvalidContainerException, "is not one for")

	must(owner.StartContainers(ctx, start))
	ids := []*yarnpb.ContainerId{container.Id}
	refused(must(stranger.StopContainers(ctx, &yarnpb.StopContainersRequest{ContainerId: ids})).FailedRequests, yarn.Exception, "has not started")
	statuses := must(owner.GetContainerStatuses(ctx, &yarnpb.GetContainerStatusesRequest{ContainerId: ids})).Status
	if len(statuses) != 1 || statuses[0].GetState() != yarnpb.ContainerState_C_RUNNING {
		t.Errorf("its status is %v", statuses)
	}
}
