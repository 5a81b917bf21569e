package conf

import (
	"fmt"
	"testing"
)

func TestYARNAddresses(t *testing.T) {
	for want, values := range map[string]map[string]string{
		"[127.0.0.1:8032] [127.0.0.1:8030]": nil,
		"[h:1] [rm:8030]":                   {"yarn.resourcemanager.hostname": "rm", "yarn.resourcemanager.address": "h:1"},
		"[a:8032 b:2] [a:8030 b:3]": {
			"yarn.resourcemanager.ha.enabled": "true", "yarn.resourcemanager.ha.rm-ids": "x, y",
			"yarn.resourcemanager.hostname.x": "a",
			"yarn.resourcemanager.address.y":  "b:2", "yarn.resourcemanager.scheduler.address.y": "b:3",
		},
	} {
		c, err := New(values)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(c.ResourceManagers(), c.Schedulers()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
