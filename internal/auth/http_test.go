package auth

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
)

func TestHTTPGuard(t *testing.T) {
	listener, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := NewHTTPServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "owner=", HTTPCaller(r).Owner)
	}), nil, slog.New(slog.DiscardHandler))
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()
	self := "http://" + listener.Addr().String()

	for _, test := range []struct {
		header, value string
		status        int
		body          string
	}{
		{"Accept", "*/*", 200, "owner=true"},
		{"Host", "localhost:1234", 200, "owner=true"},
		{"Host", "[::1]:1234", 200, "owner=true"},
		{"Origin", self, 200, "owner=true"},
		{"Sec-Fetch-Site", "none", 200, "owner=true"},
		{"Sec-Fetch-Site", "same-origin", 200, "owner=true"},
		{"Host", "rebound.example:9870", 403, "does not answer to the name"},
		{"Host", "127.0.0.1.example", 403, "does not answer to the name"},
		{"Origin", "http://page.example", 403, "another site"},
		{"Origin", "null", 403, "another site"},
		{"Sec-Fetch-Site", "cross-site", 403, "another site"},
		{"Sec-Fetch-Site", "same-site", 403, "another site"},
		{"X-Forwarded-For", "192.0.2.1", 403, "proxy"},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, self, nil)
		if request.Header.Set(test.header, test.value); test.header == "Host" {
			request.Host = test.value
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != test.status || !strings.Contains(string(body), test.body) {
			t.Errorf("%s: %s gave %d %q, want %d %q", test.header, test.value, response.StatusCode, body, test.status, test.body)
		}
	}
}
