package auth

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	httpHeaderPatience = 30 * time.Second
	httpIdlePatience   = 2 * time.Minute
	httpMaxHeaderBytes = 64 << 10
)

// peerKey holds a connection's [Peer], looked up at its first request so that
// the accept loop never waits for it.
type peerKey struct{}

// NewHTTPServer returns a server that lets a request reach the handler only if
// it comes straight from a program of a known OS user. A browser is such a
// program, so whatever a web page made it send is refused.
func NewHTTPServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := admit(r); err != nil {
				http.Error(w, err.Error(), http.StatusForbidden)
				return
			}
			w.Header().Set("X-Content-Type-Options", "nosniff")
			handler.ServeHTTP(w, r)
		}),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, peerKey{}, sync.OnceValues(func() (Caller, error) { return Peer(conn) }))
		},
		ReadHeaderTimeout: httpHeaderPatience,
		IdleTimeout:       httpIdlePatience,
		MaxHeaderBytes:    httpMaxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// HTTPCaller returns who sent a request that [NewHTTPServer] let through.
func HTTPCaller(r *http.Request) Caller {
	caller, _ := requestPeer(r) // admit has seen it succeed
	return caller
}

func requestPeer(r *http.Request) (Caller, error) {
	return r.Context().Value(peerKey{}).(func() (Caller, error))()
}

func admit(r *http.Request) error {
	// A page can point a name of its own at 127.0.0.1, and is then same-origin.
	if !isLoopbackHost(r.Host) {
		return fmt.Errorf("this server does not answer to the name %q; use localhost or its loopback address", r.Host)
	}
	if isCrossSite(r) {
		return fmt.Errorf("a page of another site may not call this cluster; open http://%s yourself", r.Host)
	}
	for _, header := range []string{"Forwarded", "X-Forwarded-For", "Via"} {
		if r.Header.Get(header) != "" {
			return fmt.Errorf("the %s header shows that a proxy sent this request, which hides its caller; connect directly", header)
		}
	}
	_, err := requestPeer(r)
	return err
}

// isLoopbackHost accepts any port, since a forwarded one differs from ours.
func isLoopbackHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// isCrossSite is stricter than [http.CrossOriginProtection], which lets every
// GET pass: here a GET reads a user's files.
func isCrossSite(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	return site != "" && site != "none" && site != "same-origin" || origin != "" && origin != "http://"+r.Host
}
