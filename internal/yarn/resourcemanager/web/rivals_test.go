package web

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// pages is a cluster whose applications, numbered from 1, only their users may view.
type pages []struct{ user, url string }

func (p pages) Invoke(ctx context.Context, _ string, request, response proto.Message) error {
	report := func(serial int32) *yarnpb.ApplicationReport {
		url := yarn.NotAvailable
		if call := ipc.CallFrom(ctx); call.Owner || call.User == p[serial-1].user {
			url = p[serial-1].url
		}
		return &yarnpb.ApplicationReport{
			ApplicationId: yarn.ApplicationID{Cluster: 1, Serial: serial}.Proto(), YarnApplicationState: yarnpb.YarnApplicationState_RUNNING.Enum(),
			Host: new(yarn.NotAvailable), Diagnostics: new(yarn.NotAvailable), OriginalTrackingUrl: &url,
		}
	}
	switch response := response.(type) {
	case *yarnpb.GetApplicationReportResponse:
		response.ApplicationReport = report(request.(*yarnpb.GetApplicationReportRequest).ApplicationId.GetId())
	case *yarnpb.GetApplicationsResponse:
		for i := range p {
			response.Applications = append(response.Applications, report(int32(i+1)))
		}
	}
	return nil
}

func TestProxyShowsNoOtherUsersPage(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer page.Close()
	address := page.Listener.Addr().String()
	settings, err := conf.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	gate := &auth.Gate{GateConfig: auth.GateConfig{Conf: settings, Verify: func(context.Context, token.Token) (auth.Caller, error) {
		return auth.Caller{User: "bob", Proof: auth.ByToken}, nil
	}}}
	for _, test := range []struct {
		cluster pages
		status  int
	}{
		{pages{{"bob", page.URL}, {"ann", page.URL}}, http.StatusForbidden},
		{pages{{"bob", strings.Replace(address, ":", ":0", 1) + "/jobs"}, {"ann", page.URL}}, http.StatusForbidden},
		{pages{{"bob", page.URL}, {"ann", strings.Replace(address, "127.0.0.1", "localhost", 1)}}, http.StatusForbidden},
		{pages{{"bob", page.URL}, {"bob", page.URL}, {"ann", "127.0.0.1:1"}}, http.StatusOK},
	} {
		proxy := auth.NewHTTPServer(Proxy(Config{Cluster: test.cluster}, netip.MustParseAddr("127.0.0.1")), gate, slog.New(slog.DiscardHandler))
		request, answer := httptest.NewRequest(http.MethodGet, "/proxy/application_1_0001/", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token.Token{Identifier: []byte("bob")}.URLString())
		if proxy.Handler.ServeHTTP(answer, request); answer.Code != test.status {
			t.Errorf("with %v the proxy gave %d %s", test.cluster, answer.Code, answer.Body)
		}
	}
}
