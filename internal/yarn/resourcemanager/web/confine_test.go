package web

import (
	"net/http"
	"net/url"
	"testing"
)

func TestTheProxysPortIsKnownInAnySpelling(t *testing.T) {
	for _, test := range []struct {
		proxy, page string
		same        bool
	}{{"m:9099", "m:09099", true}, {"m:9099", "alias:9099", true}, {"m", "m:80", true}, {"m:9099", "m:18080", false}, {"m:9099", "m", false}} {
		if got := sharesPort(&url.URL{Scheme: "http", Host: test.page}, &http.Request{Host: test.proxy}); got != test.same {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
