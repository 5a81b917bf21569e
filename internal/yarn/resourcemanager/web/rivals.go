package web

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// hiddenPages returns the hosts at which applications that the caller may not view
// have their pages, on the same port as this one. An application can give any
// address as its own, and nothing says which of two is right, so neither is shown.
func (r request) hiddenPages(page *url.URL) (map[netip.Addr]yarn.ApplicationID, error) {
	asOwner := ipc.WithCall(r.Context(), &ipc.Call{User: auth.Self(), OSUser: auth.Self(), Owner: true})
	running, err := r.rm.GetApplications(asOwner, &yarnpb.GetApplicationsRequest{
		ApplicationStates: []yarnpb.YarnApplicationState{yarnpb.YarnApplicationState_RUNNING},
	})
	if err != nil {
		return nil, err
	}
	hidden := map[netip.Addr]yarn.ApplicationID{}
	for _, app := range running.Applications {
		other, err := pageOf(app)
		if err != nil || portOf(r.Context(), other) != portOf(r.Context(), page) {
			continue
		}
		seen, err := r.rm.GetApplicationReport(r.Context(), &yarnpb.GetApplicationReportRequest{ApplicationId: app.ApplicationId})
		if err != nil {
			return nil, err
		}
		if !isHidden(seen.ApplicationReport) {
			continue
		}
		// A name that leads nowhere must not close everyone else's page.
		addresses, _ := net.DefaultResolver.LookupNetIP(r.Context(), "ip", other.Hostname())
		for _, address := range addresses {
			hidden[hostOf(address)] = yarn.ApplicationIDFrom(app.ApplicationId)
		}
	}
	return hidden, r.Context().Err()
}

func isHidden(app *yarnpb.ApplicationReport) bool {
	return app.GetDiagnostics() == yarn.NotAvailable && app.GetHost() == yarn.NotAvailable && app.GetOriginalTrackingUrl() == yarn.NotAvailable
}

// portOf reads a port as the dialer will, however it is spelt.
func portOf(ctx context.Context, page *url.URL) int {
	port, _ := net.DefaultResolver.LookupPort(ctx, "tcp", cmp.Or(page.Port(), page.Scheme)) // one that is invalid is never reached
	return port
}

// hostOf gives one form to the addresses that are known to reach the same host.
func hostOf(address netip.Addr) netip.Addr {
	if address = address.Unmap().WithZone(""); address.IsLoopback() || address.IsUnspecified() {
		return netip.IPv6Loopback()
	}
	return address
}
