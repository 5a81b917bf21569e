package conf

import (
	"io/fs"
	"strings"
	"testing"
)

func TestNameNodes(t *testing.T) {
	c, err := New(map[string]string{
		"fs.defaultFS": "hdfs://ha/", "dfs.ha.namenodes.ha": "a, b", "dfs.ha.namenodes.half": "a",
		"dfs.namenode.rpc-address.ha.a": "one:1", "dfs.namenode.rpc-address.ha.b": "two:2", "dfs.namenode.rpc-address.solo": "three:3",
	})
	if err != nil {
		t.Fatal(err)
	}
	for authority, want := range map[string]string{"": "one:1 two:2", "ha:8020": "one:1 two:2", "solo": "three:3", "host": "host:8020", "[::1]": "[::1]:8020", "host:9": "host:9", "half": ""} {
		if got, err := c.NameNodes(authority); strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("NameNodes(%q) = %q, %v; want %q", authority, got, err, want)
		}
	}
}

func FuzzUmask(f *testing.F) {
	known := map[string]fs.FileMode{"022": 0o022, "0077": 0o077, "u=rwx,g=rx,o=": 0o027, "a=r": 0o333}
	for text := range known {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		mask, err := parseUmask(text)
		if want, ok := known[text]; ok && (mask != want || err != nil) || mask > fs.ModePerm {
			t.Errorf("parseUmask(%q) = %o, %v", text, mask, err)
		}
	})
}

func TestNameNodeWebAddressesAreNeverGuessed(t *testing.T) {
	c, err := New(map[string]string{
		"dfs.ha.namenodes.ns": "a", "dfs.namenode.rpc-address.ns.a": "h:1", "dfs.namenode.http-address.ns.a": "0.0.0.0:2",
	})
	if err != nil {
		t.Fatal(err)
	}
	for authority, want := range map[string]string{"ns": "h:2", "h:1": "h:2", "other": "other:9870", "h:3": ""} {
		if got, err := c.NameNodeWebAddresses(authority); strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %v, %v; want %q", authority, got, err, want)
		}
	}
}
