package auth

import (
	"net/netip"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
)

func TestProxyUsers(t *testing.T) {
	settings, _ := conf.New(map[string]string{
		"hadoop.proxyuser.hue.users": "ann", "hadoop.proxyuser.hue.groups": "staff", "hadoop.proxyuser.hue.hosts": "10.1.0.0/16,10.2.0.1",
		"hadoop.proxyuser.nowhere.users": "*", conf.StaticGroups.Name: "bob=staff;cy=guests",
	})
	gate, err := NewGate(GateConfig{Conf: settings})
	if err != nil {
		t.Fatal(err)
	}
	hue := Caller{User: "hue", Proof: ByKerberos}
	for _, test := range []struct {
		caller   Caller
		as, from string
		allowed  bool
	}{
		{hue, "ann", "10.1.2.3", true},
		{hue, "bob", "10.2.0.1", true},
		{hue, "hue", "10.9.9.9", true},
		{hue, "cy", "10.1.2.3", false},
		{hue, "ann", "10.2.0.2", false},
		{Caller{User: "ann", Proof: ByKerberos}, "bob", "10.1.2.3", false},
		{Caller{User: "nowhere", Proof: ByKerberos}, "bob", "10.1.2.3", false},
		{Caller{User: "hue", Proof: ByApplicationToken}, "ann", "10.1.2.3", false},
		{Caller{User: "hue", Real: "other", Proof: ByToken}, "ann", "10.1.2.3", false},
	} {
		got, err := gate.Impersonate(test.caller, test.as, netip.MustParseAddr(test.from))
		if (err == nil) != test.allowed || (got.User == test.as) != test.allowed {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}
