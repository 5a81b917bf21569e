package cli_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cluster"
)

// masters returns the leader and the others, once one leads.
func (sh *shell) masters() (leader cluster.NodeStatus, others []cluster.NodeStatus) {
	sh.Helper()
	sh.eventually("a master leads", func() bool {
		others = slices.DeleteFunc(sh.status().Nodes, func(n cluster.NodeStatus) bool { return n.Role != cluster.Master })
		i := slices.IndexFunc(others, func(n cluster.NodeStatus) bool { return n.Leader })
		if i >= 0 {
			leader = others[i]
			others = slices.Delete(others, i, i+1)
		}
		return i >= 0
	})
	return leader, others
}

// end signals processes and waits until they are gone.
func (sh *shell) end(signal syscall.Signal, nodes ...cluster.NodeStatus) {
	sh.Helper()
	sh.signal(signal, nodes...)
	sh.eventually("they have ended", func() bool {
		return !slices.ContainsFunc(sh.status().Nodes, func(now cluster.NodeStatus) bool {
			return slices.ContainsFunc(nodes, func(was cluster.NodeStatus) bool { return was.PID == now.PID })
		})
	})
}

func (sh *shell) loseMetadata(masters ...cluster.NodeStatus) {
	for _, master := range masters {
		sh.must(os.RemoveAll(cluster.StateDir(master.Dir)))
	}
}

func (sh *shell) awaitHealthy() {
	sh.Helper()
	var report string
	defer func() {
		if sh.Failed() {
			sh.Log(report)
		}
	}()
	sh.eventually("fsck finds every replica", func() bool {
		report = sh.finish(sh.command("fsck", "/")).stdout
		return strings.Contains(report, "is HEALTHY") && !strings.Contains(report, "Under replicated")
	})
}

func TestLeaderIsKilledFrozenAndReplacedUnderLoad(t *testing.T) {
	sh := newCluster(t, "--masters", "3")
	l := sh.startLoad("/load")

	leader, _ := sh.masters()
	sh.signal(syscall.SIGKILL, leader)
	l.progress()
	sh.ok("up", "--detach")

	leader, _ = sh.masters()
	sh.signal(syscall.SIGSTOP, leader)
	sh.Cleanup(func() { _ = syscall.Kill(leader.PID, syscall.SIGCONT) }) // it may have ended
	l.progress()
	sh.put("/after-the-freeze", "x")
	sh.signal(syscall.SIGCONT, leader)
	address, _ := sh.conf().Lookup("dfs.namenode.rpc-address.howdah." + leader.Name)
	if r := sh.finish(sh.command("fs", "-D", "howdah.client.patience=1ms", "-cat", "hdfs://"+address+"/after-the-freeze")); r.stdout != "x" && !strings.Contains(r.stderr, "does not lead") {
		t.Errorf("the deposed leader answered a read: %s", r.stderr)
	}

	lost, _ := sh.masters()
	sh.end(syscall.SIGKILL, lost)
	sh.loseMetadata(lost)
	sh.ok("up", "--detach")
	sh.contains(sh.ok("haadmin", "-failover", lost.Name), "successful")
	if state := sh.ok("haadmin", "-getServiceState", lost.Name); state != "active\n" {
		t.Errorf("the replaced master is %q", state)
	}
	l.progress()
	sh.verify(l.end())
	if table := sh.ok("haadmin", "-status"); strings.Count(table, " follower ") != 2 || strings.Count(table, " leader ") != 1 {
		t.Errorf("the masters are:\n%s", table)
	}
}

func TestEveryProcessRestartsInTurnUnderLoad(t *testing.T) {
	for _, masters := range []string{"1", "3"} {
		t.Run(masters+" masters", func(t *testing.T) {
			sh := newCluster(t, "--masters", masters)
			l := sh.startLoad("/load")
			for _, node := range sh.status().Nodes {
				sh.end(syscall.SIGTERM, node)
				sh.ok("up", "--detach")
				l.progress()
			}
			sh.verify(l.end())
			sh.awaitHealthy()
		})
	}
}

func TestFollowersAnswerWhatOperatorsAsk(t *testing.T) {
	sh := newCluster(t, "--masters", "3", "--workers", "1")
	sh.put("/a", "abc")
	leader, followers := sh.masters()
	web, _ := sh.conf().Lookup("dfs.namenode.http-address.howdah." + followers[0].Name)
	for path, want := range map[string]string{"/webhdfs/v1/a?op=OPEN": "abc", "/webhdfs/v1/?op=LISTSTATUS": `"pathSuffix":"a"`, "/fsck?path=/": "Number of data-nodes:\t1"} {
		response, err := http.Get("http://" + web + path)
		sh.must(err)
		body, err := io.ReadAll(response.Body)
		sh.must(errors.Join(err, response.Body.Close()))
		sh.contains(string(body), want)
	}

	if said := sh.ok("dfsadmin", "-safemode", "enter"); strings.Count(said, "is ON") != 3 {
		t.Errorf("dfsadmin said:\n%s", said)
	}
	sh.ok("haadmin", "-transitionToStandby", leader.Name)
	if states := sh.ok("haadmin", "-getAllServiceState"); strings.Count(states, "standby") < 2 {
		t.Errorf("the states are:\n%s", states)
	}
	sh.fails(words("fs -mkdir /b"), "is in safe mode")
	sh.ok("dfsadmin", "-safemode", "leave")

	sh.fails(words("haadmin -removeMaster master-9"), `no master called "master-9"`)
	leader, followers = sh.masters()
	sh.fails([]string{"haadmin", "-recover", followers[0].Dir}, "nothing needs recovery")
	sh.contains(sh.ok("haadmin", "-removeMaster", leader.Name), "has 2 masters")
	sh.eventually("the removed master stops", func() bool {
		return !slices.ContainsFunc(sh.status().Nodes, func(n cluster.NodeStatus) bool { return n.PID == leader.PID })
	})
	sh.ok("fs", "-mkdir", "/b")
	sh.fails(words("up --detach"), "no longer a member")
}

func TestLostMajorityIsRecovered(t *testing.T) {
	sh := newCluster(t, "--masters", "3")
	l := sh.startLoad("/load")
	l.progress()
	// The leader's log has all that was acknowledged. Clients wait while it is recovered.
	leader, others := sh.masters()
	sh.end(syscall.SIGKILL, append(others, leader)...)
	sh.contains(sh.ok("haadmin", "-inspect", leader.Dir), "ends in term")
	sh.ok("haadmin", "-recover", leader.Dir)
	sh.loseMetadata(others[0])
	sh.fails(words("up --detach"), "has been restored or recovered")
	sh.loseMetadata(others[1])
	sh.ok("up", "--detach")
	l.progress()
	sh.verify(l.end())
	sh.awaitHealthy()
}

func TestBackupIsRestoredAndNewerBlocksStay(t *testing.T) {
	sh := newCluster(t)
	sh.put("/appended", "before")
	sh.put("/being-appended", "before")
	l := sh.startLoad("/load")
	saved, backup := l.acknowledged(), sh.path("backup")
	sh.ok("haadmin", "-backup", backup)
	l.progress()
	client := sh.connect()
	for _, name := range []string{"/appended", "/being-appended"} {
		w, err := client.Append(t.Context(), name, hdfs.AppendOptions{})
		sh.must(err)
		_, err = w.Write([]byte(" and after"))
		if sh.must(errors.Join(err, w.Sync())); name == "/appended" {
			sh.must(w.Close())
		}
		defer w.Abort()
	}
	newer := l.end()
	master := sh.status().Nodes[0]
	sh.ok("down")

	state, aside := cluster.StateDir(master.Dir), sh.path("aside")
	sh.fails([]string{"haadmin", "-restore", backup, master.Dir}, "never overwrites")
	sh.must(os.Rename(state, aside))
	whole, err := os.ReadFile(backup)
	sh.must(err)
	sh.must(os.WriteFile(sh.path("damaged"), bytes.Replace(whole, []byte("supergroup"), []byte("supergrouq"), 1), 0o600))
	sh.fails([]string{"haadmin", "-restore", sh.path("damaged"), master.Dir}, "damaged or cut short")
	sh.ok("haadmin", "-restore", backup, master.Dir)
	sh.ok("up", "--detach")

	saved["/appended"], saved["/being-appended"] = []byte("before"), []byte("before")
	sh.verify(saved)
	maps.Copy(saved, sh.startLoad("/restored").end())
	for _, name := range []string{"/appended", "/being-appended"} {
		sh.eventually("the grown block is taken on", func() bool { return !strings.Contains(sh.ok("fsck", name, "-files", "-blocks"), "_1001 ") })
	}
	sh.must(os.WriteFile(sh.path("more"), []byte(" and again"), 0o600))
	sh.ok("fs", "-appendToFile", sh.path("more"), "/appended")
	saved["/appended"] = []byte("before and again")
	sh.verify(saved)
	sh.ok("down")

	// The restored master has neither deleted nor overwritten a block that it did not
	// know, so the newer metadata still finds them all. But workers take it only once told to.
	sh.must(errors.Join(os.RemoveAll(state), os.Rename(aside, state)))
	sh.fails(words("up --detach"), "folder is an old copy")
	sh.ok("haadmin", "-recover", master.Dir)
	sh.ok("up", "--detach")
	sh.verify(newer)
}

func TestDamagedMasterSaysHowToMendIt(t *testing.T) {
	sh := newCluster(t, "--masters", "3", "--workers", "1")
	sh.put("/a", "abc")
	_, followers := sh.masters()
	sh.end(syscall.SIGKILL, followers[0])
	path := filepath.Join(cluster.StateDir(followers[0].Dir), "log")
	log, err := os.ReadFile(path)
	sh.must(err)
	log[30] ^= 1
	sh.must(os.WriteFile(path, log, 0o600))
	sh.fails(words("up --detach"), "the log is damaged at byte", "move that folder away")
	sh.fails([]string{"haadmin", "-restore", path, followers[1].Dir}, "in use by another master")
	sh.loseMetadata(followers[0])
	sh.ok("up", "--detach")
	sh.ok("haadmin", "-failover", followers[0].Name)
	sh.verify(map[string][]byte{"/a": []byte("abc")})
}

func TestDecommissionOutlastsAFailoverUnderLoad(t *testing.T) {
	sh := newCluster(t, "--masters", "3", "--workers", "4")
	layout, err := cluster.Load(sh.home)
	sh.must(err)
	l, leaving := sh.startLoad("/load"), layout.Workers()[0]
	sh.ok("decommission", leaving.Addresses["blocks"])
	leader, _ := sh.masters()
	sh.end(syscall.SIGKILL, leader)
	sh.eventually("the worker is drained", func() bool { return strings.Contains(sh.ok("dfsadmin", "-report"), "Status : Decommissioned") })
	sh.end(syscall.SIGKILL, sh.status().Nodes[len(layout.Masters())])
	l.progress()
	sh.verify(l.end())
	sh.awaitHealthy()
}
