//go:build compat

package compat

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	_ "github.com/howdah-dev/howdah/stores"
)

// A storeFault is what a storeProxy does to one request.
type storeFault int

const (
	noFault   storeFault = iota
	busy                 // it answers 503 itself
	denied               // it answers 403 itself
	hangUp               // the server never sees it
	loseReply            // the server acts, and nobody hears
	cutReply             // half of the reply's body arrives
	hold                 // nothing happens until the client goes
)

// A storeProxy stands before a real server, and injects faults.
type storeProxy struct {
	harness.ObjectStore // with the proxy as its endpoint
	rule                atomic.Pointer[func(*http.Request) storeFault]
	injected            atomic.Int32
}

func proxyFor(t *testing.T, server *harness.ObjectStore) *storeProxy {
	p, transport := &storeProxy{ObjectStore: *server}, &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64}
	p.inject(nil)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fault := (*p.rule.Load())(r)
		if fault != noFault {
			p.injected.Add(1)
		}
		if fault == noFault || fault == loseReply || fault == cutReply {
			forward(w, r, transport, strings.TrimPrefix(server.Endpoint, "http://"), fault)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		if status := map[storeFault]int{busy: http.StatusServiceUnavailable, denied: http.StatusForbidden}[fault]; status != 0 {
			w.WriteHeader(status)
			return
		}
		if fault == hold {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(func() { front.CloseClientConnections(); front.Close(); transport.CloseIdleConnections() })
	p.Settings = maps.Clone(server.Settings)
	for key, value := range p.Settings {
		p.Settings[key] = strings.Replace(value, server.Endpoint, front.URL, 1)
	}
	p.Endpoint = front.URL
	return p
}

// forward keeps the request's Host, which is signed.
func forward(w http.ResponseWriter, r *http.Request, transport http.RoundTripper, server string, fault storeFault) {
	out := r.Clone(r.Context())
	out.URL.Scheme, out.URL.Host, out.RequestURI = "http", server, ""
	reply, err := transport.RoundTrip(out)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || fault == loseReply {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	if fault == cutReply && len(body) > 1 {
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(body)
}

func (p *storeProxy) inject(rule func(*http.Request) storeFault) {
	if rule == nil {
		rule = func(*http.Request) storeFault { return noFault }
	}
	p.injected.Store(0)
	p.rule.Store(&rule)
}

// injectOnce injects a fault into the first request that matches.
func (p *storeProxy) injectOnce(fault storeFault, matches func(*http.Request) bool) {
	var done atomic.Bool
	p.inject(func(r *http.Request) storeFault {
		if matches(r) && done.CompareAndSwap(false, true) {
			return fault
		}
		return noFault
	})
}

func (p *storeProxy) checkInjected(t *testing.T) {
	t.Helper()
	if p.injected.Load() == 0 {
		t.Fatal("no fault was injected")
	}
}

// The smallest parts that S3 takes.
const storePartBytes = 5 << 20

func openStore(t *testing.T, settings ...map[string]string) *storage.Store {
	t.Helper()
	all := map[string]string{conf.S3PartSize.Name: "5m", conf.GCSPartSize.Name: "5m", conf.AzurePartSize.Name: "5m"}
	for _, more := range settings {
		maps.Copy(all, more)
	}
	c, err := conf.New(all)
	check(t, err)
	return storage.New(storage.Config{Conf: c})
}

func isCopy(r *http.Request) bool {
	return r.Header.Get("X-Amz-Copy-Source") != "" || r.Header.Get("X-Ms-Copy-Source") != "" || strings.Contains(r.URL.Path, "/rewriteTo/")
}

func isWrite(r *http.Request) bool { return r.Method == http.MethodPut || r.Method == http.MethodPost }

// isFinish reports whether a request ends an upload in parts.
func isFinish(r *http.Request) bool {
	span := r.Header.Get("Content-Range")
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") || r.URL.Query().Get("comp") == "blocklist" || span != "" && !strings.HasSuffix(span, "*")
}
