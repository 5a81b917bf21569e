package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/cluster"
)

// freePorts keeps a node off Hadoop's usual ports, which another test may hold.
func freePorts(role cluster.Role) (flags []string) {
	for _, key := range role.PortSettings() {
		flags = append(flags, "-D", key+"=0.0.0.0:0")
	}
	return flags
}

func nodeArgs(role cluster.Role, dir string, flags ...string) []string {
	return slices.Concat([]string{string(role), "--dir", dir}, freePorts(role), flags)
}

func (sh *shell) serve(args []string, stdin string) *exec.Cmd {
	cmd := sh.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	sh.must(cmd.Start())
	sh.Cleanup(func() {
		_ = cmd.Wait() // the test's context has ended it
		if sh.Failed() {
			sh.Logf("%v said:\n%s", args[:3], cmd.Stderr)
		}
	})
	return cmd
}

func (sh *shell) awaitLive(nodes int) cluster.Status {
	sh.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		said := sh.finish(sh.command("status"))
		if strings.Count(said.stdout, " live ")+strings.Count(said.stdout, " leader ") == nodes {
			return sh.status()
		}
		if time.Now().After(deadline) {
			sh.Fatalf("%d nodes are not live:\n%s%s", nodes, said.stdout, said.stderr)
		}
	}
}

// Loopback addresses stand in for hosts, which needs no root. The master's folder is the shell's home.
func TestJoiningAClusterOnANetwork(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127.0.0.0/8")
	}
	sh := newShell(t)
	script := sh.path("topology")
	sh.must(os.WriteFile(script, []byte("#!/bin/sh\necho /rack-of-$1\n"), 0o755))
	sh.serve(nodeArgs(cluster.Master, sh.home, "--host", "127.0.0.1", "-D", "net.topology.script.file.name="+script, "-D", "dfs.replication=1", "-D", "howdah.log.json=true"), "")
	master := strings.TrimPrefix(sh.awaitLive(1).FS, "hdfs://")
	secret, secretFile := sh.ok("cluster", "invite", "worker"), sh.path("secret")
	sh.must(os.WriteFile(secretFile, []byte(secret), 0o600))
	joining := func(dir, file string) []string {
		return nodeArgs(cluster.Worker, sh.path(dir), "--host", "127.0.0.2", "--join", master, "--secret-file", file)
	}
	worker := sh.serve(joining("worker", "-"), secret)
	if node := sh.awaitLive(2).Nodes[1]; node.Name != "worker-1" || node.Rack != "/rack-of-127.0.0.2" || node.PID != worker.Process.Pid {
		t.Errorf("the worker is %+v", node)
	}
	sh.put("/a", "abc")

	// A client on this very machine, of this very user, is still a stranger.
	client := &shell{T: t, home: sh.path("client"), env: append(slices.Clone(sh.env), "HOWDAH_HOME="+sh.path("client"))}
	client.ok("conf", "fetch", master, "--secret-file", secretFile)
	client.contains(client.ok("env"), filepath.Join(client.home, "conf"))
	client.contains(client.ok("getconf", "-confKey", "dfs.replication"), "1")
	client.fails([]string{"fs", "-cat", "/a"}, "howdah token create")
	client.fails([]string{"cluster", "invite", "master"}, "for the operator")
	client.fails([]string{"up"}, "a cluster on a network")
	sh.ok("token", "create", sh.path("token"))
	client.env = append(client.env, "HADOOP_TOKEN_FILE_LOCATION="+sh.path("token"))
	client.contains(client.ok("fs", "-cat", "/a"), "abc")

	sh.ok("conf", "set", "dfs.replication=2")
	sh.fails([]string{"conf", "set", "dfs.replication=many"}, "not a valid integer")
	client.ok("conf", "fetch", master, "--secret-file", secretFile)
	client.contains(client.ok("getconf", "-confKey", "dfs.replication"), "2")

	sh.fails(joining("worker", secretFile), fmt.Sprint("in use by process ", worker.Process.Pid))
	sh.fails(joining("new", strings.TrimSpace(secret)), "takes a file's name")
	sh.fails(joining("new", ""), "needs a join secret")
	sh.fails(nodeArgs(cluster.Worker, sh.path("new"), "--host", "127.0.0.2"), "needs --join")
	sh.ok("cluster", "revoke")
	sh.fails(joining("new", secretFile), "wrong, or has been revoked")

	sh.must(worker.Process.Signal(syscall.SIGTERM))
	if log := sh.finish(worker).stderr; strings.Contains(log, strings.Split(strings.TrimSpace(secret), ".")[3]) || !strings.Contains(log, `"msg":"ready"`) {
		t.Errorf("the worker's log shows the secret, or is not the JSON that the cluster asks for:\n%s", log)
	}
	sh.fails([]string{"master", "--dir", sh.path("worker")}, "belongs to worker-1")
	sh.must(os.WriteFile(secretFile, []byte(strings.Replace(secret, ".worker.", ".worker.other", 1)), 0o600))
	sh.fails(joining("worker", secretFile), "the join secret is for cluster")

	worker = sh.serve([]string{"worker", "--dir", sh.path("worker")}, "")
	sh.awaitLive(2)
	client.contains(client.ok("fs", "-cat", "/a"), "abc")
	sh.ok("cluster", "remove", "worker-1")
	sh.contains(sh.finish(worker).stderr, "worker-1 has been removed from the cluster")
}
