package cluster

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
)

func savedLayout(t testing.TB, shape Shape) *Layout {
	t.Helper()
	layout, err := NewLayout(t.TempDir(), shape)
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range layout.Nodes {
		listeners, err := layout.Listen(node, true)
		if err != nil {
			t.Fatal(err)
		}
		listeners.Close()
	}
	if err := layout.Save(); err != nil {
		t.Fatal(err)
	}
	return layout
}

func TestLayoutIsSavedWithItsSiteFiles(t *testing.T) {
	layout := savedLayout(t, Shape{Settings: map[string]string{"dfs.replication": "2", "odd": "<&>"}})
	if loaded, err := Load(layout.home); err != nil || !reflect.DeepEqual(loaded, layout) {
		t.Errorf("loaded %+v, %v; saved %+v", loaded, err, layout)
	}
	c, err := conf.LoadDir(ConfDir(layout.home), nil)
	if err != nil {
		t.Fatal(err)
	}
	address, _ := c.Lookup("dfs.namenode.rpc-address.howdah.master-1")
	if odd, _ := c.Lookup("odd"); "hdfs://"+address != layout.FS() || conf.Replication.Get(c) != 2 || odd != "<&>" {
		t.Errorf("site files: %v", c.All())
	}
	for _, finding := range c.Review() {
		if finding.Verdict == conf.Unsupported && finding.Key != "odd" {
			t.Errorf("our own site files hold %+v", finding)
		}
	}
}

func TestLoadRefusesWhatItDoesNotUnderstand(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 3, "nodes": 7}`: "use a newer Howdah",
		`{"version": 1`:              "is damaged",
		`{"version": 1, "racks": 1, "nodes": [{"name": "../elsewhere"}, null]}`: "lacks a master",
	} {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, layoutFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(home); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func TestDataDirs(t *testing.T) {
	for list, want := range map[string][]string{
		"data":                          {"/w/data"},
		"/a, [ssd]file:///b/ ,file:/c ": {"/a", "/b", "/c"},
		"/a,/a/":                        nil,
		"[RAM_DISK]/a":                  nil,
		"hdfs://host/a":                 nil,
		",":                             nil,
	} {
		c, _ := conf.New(map[string]string{conf.DataDirs.Name: list})
		if got, err := dataDirs(c, "/w"); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q: %q, %v; want %q", list, got, err, want)
		}
	}
}

func FuzzDataDirs(f *testing.F) {
	f.Add("[DISK]file:///a,]b")
	f.Fuzz(func(t *testing.T, list string) {
		c, _ := conf.New(map[string]string{conf.DataDirs.Name: list})
		dirs, _ := dataDirs(c, "/w")
		if slices.ContainsFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) }) {
			t.Errorf("%q gives %q", list, dirs)
		}
	})
}

func TestMasterListensWhereClientsLook(t *testing.T) {
	const twoMasters = "fs.defaultFS=hdfs://ns dfs.ha.namenodes.ns=a,b dfs.namenode.rpc-address.ns.a=h:1 dfs.namenode.rpc-address.ns.b=h:2"
	for settings, want := range map[string]string{
		"":                                   "127.0.0.1:8020",
		"fs.defaultFS=hdfs://localhost:9000": "localhost:9000",
		"fs.defaultFS=hdfs://localhost:9000 dfs.namenode.rpc-address=h:3": "h:3",
		twoMasters + " dfs.ha.namenodes.ns=b":                             "h:2",
		twoMasters:                                                        "",
	} {
		values := map[string]string{}
		for setting := range strings.FieldsSeq(settings) {
			key, value, _ := strings.Cut(setting, "=")
			values[key] = value
		}
		c, _ := conf.New(values)
		if got, err := (port{hdfsPort, conf.NameNodeAddress}).address(c); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: %q, %v; want %q", settings, got, err, want)
		}
	}
}
