package nodemanager

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/yarn"
)

func TestNoGuestRunsAsRoot(t *testing.T) {
	if _, err := findAccount("root"); err == nil || switchesUser() && !strings.Contains(err.Error(), "superuser") {
		t.Errorf("got %v", err)
	}
}

func TestWhoseLogsAre(t *testing.T) {
	nm := &NodeManager{folders: folders{logs: t.TempDir()}, clusterUser: "operator"}
	var err error
	if nm.logs, err = retain(nm.folders.logs, time.Hour, 10, nm.remove); err != nil {
		t.Fatal(err)
	}
	defer nm.logs.close()
	anns, unlabelled := yarn.ApplicationID{Cluster: 1, Serial: 1}, yarn.ApplicationID{Cluster: 1, Serial: 2}
	if err := os.Mkdir(nm.logDir(unlabelled), passage); err != nil {
		t.Fatal(err)
	}
	claim := func(user string, id yarn.ApplicationID) error {
		return nm.claimLogs(&launch{id: yarn.ContainerID{Attempt: yarn.AttemptID{Application: id}}, user: user, app: &application{}})
	}
	if first := claim("ann", anns); first != nil || claim("ann", anns) != nil || claim("bob", unlabelled) != nil {
		t.Error("a user was kept from logging")
	}
	if claim("bob", anns) == nil {
		t.Error("another user's application was given Ann's folder")
	}
	for user, want := range map[string][2]bool{"ann": {true, false}, "operator": {true, true}, "bob": {}, "": {}, auth.Self(): {}} {
		caller := auth.Caller{User: user}
		if got := [2]bool{nm.mayReadLogs(caller, anns), nm.mayReadLogs(caller, unlabelled)}; got != want {
			t.Errorf("%q may read %v, want %v", user, got, want)
		}
	}
}
