package cli_test

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestUpAgainStartsWhatIsDownAsItWas(t *testing.T) {
	sh := newCluster(t, "--workers", "2", "-D", "dfs.replication=2")
	first := sh.status()
	if len(first.Nodes) != 3 || !first.Nodes[0].Leader || first.Nodes[1].Rack == first.Nodes[2].Rack {
		t.Fatalf("status: %+v", first)
	}
	for _, victim := range []int{2, 0} {
		before := sh.status()
		sh.signal(syscall.SIGKILL, before.Nodes[victim])
		sh.ok("up", "--detach")
		after := sh.status()
		for i, node := range after.Nodes {
			if restarted := node.PID != before.Nodes[i].PID; !node.Live || restarted != (i == victim) {
				t.Errorf("after killing %s: %+v, was %+v", before.Nodes[victim].Name, node, before.Nodes[i])
			}
		}
		file := fmt.Sprint("/f", victim)
		sh.put(file, "x")
		sh.contains(sh.ok("fs", "-stat", "%r replicas", file), "2 replicas")
	}

	sh.fails(words("up --detach -D dfs.replication=1"), "running with other settings")
	sh.ok("down")
	sh.awaitProcesses(0)
	for _, node := range sh.status().Nodes {
		if node.Live || node.Leader || node.PID != 0 {
			t.Errorf("after down: %+v", node)
		}
	}
	sh.fails(words("up --detach --workers 1"), "has data on 2 workers")
	sh.fails(words("up --detach --racks 1"), "on 2 racks")
	sh.ok("up", "--detach", "--workers", "3")
	if last := sh.status(); last.FS != first.FS || last.Web != first.Web || len(last.Nodes) != 4 {
		t.Errorf("status: %+v, was %+v", last, first)
	}
	sh.contains(sh.ok("fs", "-cat", "/f2"), "x")
}

func TestFoldersArePrivateAndLocked(t *testing.T) {
	sh := newShell(t)
	sh.ok("up", "--detach", "--free-ports", "--workers", "1", "-D", "dfs.datanode.data.dir=[DISK]file://"+sh.path("a")+",b")
	for dir, want := range map[string]fs.FileMode{
		"home": 0o711, "home/conf": 0o755, "home/logs": 0o700, "home/master-1": 0o700, "home/worker-1": 0o711,
		"a/worker-1": 0o700, "home/worker-1/b/worker-1": 0o700,
	} {
		info, err := os.Stat(sh.path(dir))
		if sh.must(err); info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", dir, info.Mode().Perm(), want)
		}
	}
	master := sh.status().Nodes[0]
	sh.fails([]string{"master", "--dir", master.Dir}, fmt.Sprint("in use by process ", master.PID))
}

func TestWebAnswersHealthButNotAnotherSite(t *testing.T) {
	sh := newCluster(t, "--workers", "1")
	for site, want := range map[string]int{"none": http.StatusOK, "cross-site": http.StatusForbidden} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, sh.status().Web+"/health", nil)
		sh.must(err)
		request.Header.Set("Sec-Fetch-Site", site)
		response, err := http.DefaultClient.Do(request)
		sh.must(err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("from %s: %s", site, response.Status)
		}
	}
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	sh := newShell(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	sh.must(err)
	defer taken.Close()
	sh.must(os.WriteFile(sh.path("file"), nil, 0o600))

	for flags, phrase := range map[string]string{
		"-D dfs.namenode.http-address=" + taken.Addr().String(): "address already in use",
		"-D dfs.namenode.rpc-address=0.0.0.0:0":                 "loopback alone",
		"-D dfs.datanode.data.dir=" + sh.path("file"):           "not a directory",
		"-D mapreduce.shuffle.ssl.enabled=true":                 "needs a certificate",
		"-D dfs.blocksize=big":                                  "dfs.blocksize",
		"-D blocksize":                                          "write key=value",
		"--masters 2":                                           "1, 3 or 5",
		"--workers 0":                                           "at least 1",
	} {
		r := sh.fails(words("up --detach --free-ports "+flags), phrase)
		if strings.Count(r.stderr, "\n") != 1 || r.stdout != "" {
			t.Errorf("%s said more than one line:\n%s%s", flags, r.stdout, r.stderr)
		}
		if left := sh.processes(); len(left) > 0 {
			t.Errorf("%s left %q", flags, left)
		}
	}
	sh.ok("up", "--detach", "--free-ports") // none of those settings was kept
}

func TestTakenPortGivesWayOnlyWhenAsked(t *testing.T) {
	sh := newCluster(t, "--workers", "1")
	sh.put("/f", "kept")
	address := strings.TrimPrefix(sh.status().FS, "hdfs://")
	sh.ok("down")
	taken, err := net.Listen("tcp", address)
	sh.must(err)
	defer taken.Close()
	sh.fails(words("up --detach"), address, "--free-ports")
	sh.ok("up", "--detach", "--free-ports")
	sh.contains(sh.ok("fs", "-cat", "/f"), "kept")
}

func TestClusterEndsWithUpInTheForeground(t *testing.T) {
	sh := newShell(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		up := sh.command("up", "--free-ports", "--workers", "1")
		sh.must(up.Start())
		sh.awaitProcesses(2)
		sh.must(up.Process.Signal(signal))
		sh.finish(up)
		sh.awaitProcesses(0)
	}
}

func TestMasterOnAnEmptiedFolderDeletesNoBlock(t *testing.T) {
	sh := newCluster(t, "--workers", "1")
	sh.put("/f", "the only copy")
	master := sh.status().Nodes[0].Dir
	sh.ok("down")
	sh.must(os.Rename(master, sh.path("aside")))
	sh.fails(words("up --detach"), "worker-1 cannot start")
	sh.awaitProcesses(0)

	sh.must(os.RemoveAll(master))
	sh.must(os.Rename(sh.path("aside"), master))
	sh.ok("up", "--detach")
	sh.contains(sh.ok("fs", "-cat", "/f"), "the only copy")
}

func TestNoCluster(t *testing.T) {
	sh := newShell(t)
	sh.fails(words("status"), `start one with "howdah up"`)
	sh.fails(words("env"), `start one with "howdah up"`)
	sh.ok("down")
}

func TestEnvGivesHadoopsNames(t *testing.T) {
	sh := newShell(t)
	sh.home = sh.path("it's $HOME")
	sh.env = append(sh.env, "HOWDAH_HOME="+sh.home)
	sh.ok("up", "--detach", "--free-ports", "--workers", "1")
	script := sh.command()
	script.Path, script.Args = "/bin/sh", []string{"sh", "-ec", sh.ok("env") + `
		hadoop fs -mkdir /made
		hdfs dfs -ls /
		yarn application -list
		hdfs --config "$HADOOP_CONF_DIR" getconf -confKey fs.defaultFS
		mapred pipes 2>&1 || echo "code $?"`}
	sh.contains(sh.succeeds(script), " /made\n", "Total number of applications", "hdfs://howdah\n", `"mapred pipes" is not built`, "code 1")
}

func TestDemo(t *testing.T) {
	sh := newShell(t)
	sh.contains(sh.ok("demo"), "3 workers on 2 racks", "3 replicas on 2 racks", "application_", "plain sum of all 300000 orders")
	sh.expectNoDemo()

	demo := sh.command("demo")
	sh.must(demo.Start())
	sh.eventually("the demo has a cluster", func() bool {
		found, _ := filepath.Glob(sh.path("howdah-demo-*/master-1"))
		return len(found) > 0
	})
	sh.must(demo.Process.Signal(os.Interrupt))
	if r := sh.finish(demo); r.code != 130 && r.code != 0 {
		t.Errorf("an interrupted demo: %+v", r)
	}
	sh.expectNoDemo()
}

func (sh *shell) expectNoDemo() {
	sh.Helper()
	if left, _ := filepath.Glob(sh.path("howdah-demo-*")); len(left) > 0 {
		sh.Errorf("the demo left %v", left)
	}
	sh.awaitProcesses(0)
}

func TestServersHoldNoneOfTheCallersFiles(t *testing.T) {
	sh := newShell(t)
	reader, writer, err := os.Pipe()
	sh.must(err)
	defer reader.Close()
	up := sh.command("up", "--detach", "--free-ports", "--workers", "1")
	up.ExtraFiles = slices.Repeat([]*os.File{writer}, 10) // past those that a server is given
	sh.succeeds(up)
	writer.Close()
	sh.must(reader.SetReadDeadline(time.Now().Add(patience)))
	_, err = io.ReadAll(reader)
	sh.must(err)
}

func TestServersByHand(t *testing.T) {
	sh := newCluster(t, "--workers", "1")
	worker := sh.command("worker", "--dir", sh.path("extra"), "--rack", "annex", "-D", "dfs.datanode.address=127.0.0.1:0",
		"-D", "dfs.datanode.ipc.address=127.0.0.1:0", "-D", "dfs.datanode.http.address=127.0.0.1:0")
	sh.must(worker.Start())
	sh.eventually("it has joined", func() bool { return strings.Contains(sh.ok("dfsadmin", "-printTopology"), "Rack: /annex\n") })
	sh.must(worker.Process.Signal(syscall.SIGTERM))
	sh.succeeds(worker)
	sh.fails([]string{"master", "--dir", sh.path("open"), "-D", "dfs.namenode.rpc-address=0.0.0.0:0"}, "loopback alone")
}
