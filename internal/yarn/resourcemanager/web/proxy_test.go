package web

import (
	"net/netip"
	"strings"
	"testing"
)

// Nothing is dialled here.
func TestProxyKeepsToTheNetwork(t *testing.T) {
	local, networked := netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("10.0.0.1")
	for _, test := range []struct {
		target  string
		own     netip.Addr
		allowed bool
	}{
		{"10.0.0.2", networked, true},
		{"127.0.0.2", local, true},
		{"127.0.0.1", networked, false},
		{"::ffff:127.0.0.1", networked, false},
		{"0.0.0.0", networked, false},
		{"169.254.0.1", local, false},
		{"fe80::1", networked, false},
	} {
		if err := checkTarget(netip.MustParseAddr(test.target), test.own); (err == nil) != test.allowed {
			t.Errorf("from %v to %s: %v", test.own, test.target, err)
		}
	}
}

func FuzzParseSubmission(f *testing.F) {
	f.Add(`{"application-id":"application_1_0001","resource":{"memory":"64"},"application-tags":{"tag":"x"},"am-container-spec":{
		"local-resources":{"entry":{"key":"a","value":{"resource":"hdfs://h:1/a","type":"FILE","visibility":"PUBLIC"}}},"commands":{"command":"true"}}}`)
	f.Fuzz(func(t *testing.T, body string) {
		if s, err := parseSubmission(strings.NewReader(body)); err == nil && (s.ApplicationId == nil || s.AmContainerSpec == nil) {
			t.Errorf("accepted as %v", s)
		}
	})
}
