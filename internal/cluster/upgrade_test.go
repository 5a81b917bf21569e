package cluster

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/trust"
)

func TestAUsersOwnSiteFileIsKept(t *testing.T) {
	home, own := t.TempDir(), "<configuration/>"
	path := filepath.Join(ConfDir(home), "hive-site.xml")
	if err := os.Mkdir(ConfDir(home), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(own), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, notice := range []string{siteNotice, networkNotice, siteNotice} {
		if err := writeSiteFiles(home, nil, notice); err != nil {
			t.Fatal(err)
		}
	}
	if kept, err := os.ReadFile(path + ".before"); string(kept) != own {
		t.Errorf("the user's file has become %q: %v", kept, err)
	}
}

func TestAPortThatAnUpgradeBringsMayBeTaken(t *testing.T) {
	const host = "127.0.0.1"
	own, err := conf.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	usual := conf.MetastoreAddress.Get(own)
	if taken, err := net.Listen("tcp", usual); err == nil { // or else it is taken already
		defer taken.Close()
	}
	was := trust.Member{Host: host, Addresses: map[string]string{}}
	for _, port := range Master.ports() {
		was.Addresses[port.name] = host + ":0"
	}
	delete(was.Addresses, metastorePort)
	now, err := Process{Role: Master}.locate(own, was, nil)
	if err != nil || now.Addresses[metastorePort] == usual {
		t.Errorf("it listens at %v: %v", now.Addresses, err)
	}
}
