package delegation_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/tokenpb"
	"github.com/howdah-dev/howdah/internal/token"
)

type site struct {
	*testing.T
	*clustertest.Cluster
}

func start(t *testing.T, options clustertest.Options) site {
	t.Parallel()
	return site{t, clustertest.Start(t, options)}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// as connects with a token, or as the cluster's user for nil.
func (s site) as(held *token.Token, protocol string) proto.Invoker {
	rpc := ipc.NewClient(ipc.ClientConfig{Addresses: must(s.Conf.NameNodes("")), Protocol: protocol, Patience: time.Minute, Token: func(string) *token.Token { return held }})
	s.Cleanup(func() { rpc.Close() })
	return rpc
}

func (s site) tokens(held *token.Token) pb.TokensClient {
	return pb.TokensClient{Invoker: s.as(held, pb.Protocol)}
}

func (s site) create(user string, lifetime time.Duration) (*token.Token, uint32) {
	created := must(s.tokens(nil).Create(s.Context(), &pb.CreateRequest{User: user, Renewer: user, LifetimeMs: lifetime.Milliseconds()}))
	return new(token.FromProto(created.Token)), created.Description.Id
}

func (s site) refused(err error, why string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), why) {
		s.Errorf("got %v, want a refusal with %q", err, why)
	}
}

func (s site) try(held *token.Token) error {
	_, err := s.tokens(held).List(s.Context(), &pb.ListRequest{})
	return err
}

func second[T any](_ T, err error) error { return err }

func TestWhoMayDoWhat(t *testing.T) {
	s, ctx := start(t, clustertest.Options{Workers: 1}), t.Context()
	annToken, annID := s.create("ann", time.Hour)
	_, bobID := s.create("bob", time.Hour)
	ann := s.tokens(annToken)

	files := hdfspb.ClientNamenodeProtocolClient{Invoker: s.as(annToken, hdfspb.ClientProtocol)}
	s.refused(second(files.Mkdirs(ctx, &hdfspb.MkdirsRequest{Src: new("/a"), Masked: &hdfspb.FsPermission{Perm: new(uint32(0o755))}, CreateParent: new(false)})), "user=ann")
	if listed := must(ann.List(ctx, &pb.ListRequest{})).Tokens; len(listed) != 1 || listed[0].Id != annID {
		t.Errorf("ann sees %v", listed)
	}
	s.refused(second(ann.List(ctx, &pb.ListRequest{User: "bob"})), "may not see")
	s.refused(second(ann.Create(ctx, &pb.CreateRequest{})), "cannot make another")
	s.refused(second(ann.Renew(ctx, &pb.RenewRequest{Id: bobID})), "may not renew")
	s.refused(second(ann.Revoke(ctx, &pb.RevokeRequest{Id: bobID})), "may not revoke")
	s.refused(second(ann.Revoke(ctx, &pb.RevokeRequest{User: "bob"})), "may not see")
	s.refused(second(s.tokens(nil).Create(ctx, &pb.CreateRequest{Note: "a\nb"})), "plain text")

	time.Sleep(2 * time.Millisecond)
	if d := must(ann.Renew(ctx, &pb.RenewRequest{Id: annID})); d.ExpiresMs <= d.IssuedMs+time.Hour.Milliseconds() {
		t.Errorf("after renewal: %v", d)
	}
	forged := must(token.ParseDelegation(annToken.Identifier))
	forged.Owner = "bob"
	s.refused(s.try(&token.Token{Identifier: forged.Identifier(token.HDFSKind), Password: annToken.Password}), "has no token")
	s.refused(s.try(&token.Token{Identifier: annToken.Identifier, Password: []byte("guess")}), "password is wrong")
	brief, _ := s.create("ann", time.Millisecond)
	time.Sleep(2 * time.Millisecond)
	s.refused(s.try(brief), "expired at")

	// A connection that is open ends too.
	must(s.tokens(nil).Revoke(ctx, &pb.RevokeRequest{User: "ann"}))
	var err error
	for deadline := time.Now().Add(time.Minute); err == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		_, err = ann.List(ctx, &pb.ListRequest{})
	}
	s.refused(err, "was revoked at")
	s.refused(second(s.tokens(nil).Renew(ctx, &pb.RenewRequest{Id: annID})), "was revoked at")
}

func TestTokensSurviveFailoverAndRestart(t *testing.T) {
	s := start(t, clustertest.Options{Masters: 3, Workers: 1})
	kept, _ := s.create("ann", time.Hour)
	revoked, id := s.create("ann", time.Hour)
	must(s.tokens(nil).Revoke(t.Context(), &pb.RevokeRequest{Id: id}))
	for _, upset := range []func(){func() { s.Stop(s.Leader()) }, func() { s.Stop(); s.Up() }} {
		upset()
		if err := s.try(kept); err != nil {
			t.Error(err)
		}
		s.refused(s.try(revoked), "was revoked at")
	}
}

func TestWebHDFSTakesTokens(t *testing.T) {
	s := start(t, clustertest.Options{Workers: 1})
	base := "http://" + must(s.Conf.NameNodeWebAddresses(""))[0] + "/webhdfs/v1"
	expect := func(method, target, bearer string, status int, text string) {
		t.Helper()
		request := must(http.NewRequestWithContext(t.Context(), method, base+target, strings.NewReader("hello")))
		if bearer != "" {
			request.Header.Set("Authorization", "Bearer "+bearer)
		}
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		if body := string(must(io.ReadAll(response.Body))); response.StatusCode != status || !strings.Contains(body, text) {
			t.Errorf("%s %s: %d %s; want %d %s", method, target, response.StatusCode, body, status, text)
		}
	}
	annToken, annID := s.create("ann", time.Hour)
	bobToken, _ := s.create("bob", time.Hour)
	ann, bob := annToken.URLString(), bobToken.URLString()
	expect("PUT", "/open?op=MKDIRS&permission=777", "", 200, "true")
	expect("PUT", "/open/a?op=CREATE&permission=600&delegation="+ann, "", 201, "")
	expect("GET", "/open/a?op=GETFILESTATUS", bob, 200, `"owner":"ann"`)
	expect("GET", "/open/a?op=OPEN", ann, 200, "hello")
	expect("GET", "/open/a?op=OPEN&user.name=ann", bob, 403, "user=bob")
	expect("GET", "/open/a?op=OPEN&doas=ann", bob, 403, "not allowed to impersonate")
	expect("PUT", "/?op=CANCELDELEGATIONTOKEN&token="+ann, bob, 403, "takes Kerberos")
	expect("GET", "/open/a?op=OPEN&delegation="+ann[:20], "", 403, "damaged")
	must(s.tokens(nil).Revoke(t.Context(), &pb.RevokeRequest{Id: annID}))
	expect("GET", "/open/a?op=OPEN", ann, 403, "was revoked at")
	base = s.Layout.Nodes[len(s.Layout.Nodes)-1].Web() + "/webhdfs/v1"
	expect("GET", "/open/a?op=OPEN", ann, 403, "was revoked at")
}
