package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
)

func TestDFSAdmin(t *testing.T) {
	sh := newCluster(t)
	sh.ok("fs", "-mkdir", "/a1", "/a2")
	sh.contains(sh.ok("dfsadmin", "-report"), "Live datanodes (3):\n", "Rack: /rack-2\n", "\tMissing blocks: 0\n")
	sh.contains(sh.ok("dfsadmin", "-report", "-dead"), "-\nDead datanodes (0):\n")
	if topology := sh.ok("dfsadmin", "-printTopology"); strings.Count(topology, "Rack: ") != 2 || strings.Count(topology, " In Service\n") != 3 {
		t.Errorf("topology:\n%s", topology)
	}

	sh.contains(sh.ok("dfsadmin", "-safemode", "enter"), "Safe mode is ON in ")
	sh.fails(words("fs -mkdir /refused"), "is in safe mode")
	sh.contains(sh.ok("dfsadmin", "-saveNamespace"), "Save namespace successful")
	sh.ok("dfsadmin", "-safemode", "leave")
	sh.contains(sh.ok("dfsadmin", "-fs", sh.status().FS, "-safemode", "wait"), "Safe mode is OFF\n")

	sh.fails(words("dfsadmin -setQuota 1 /missing /a*"), "setQuota: ", "/missing")
	sh.fails(words("fs -mkdir /a2/over"), "is exceeded")
	sh.ok("dfsadmin", "-clrQuota", "/a2")
	sh.ok("fs", "-mkdir", "/a2/over")
	sh.ok("dfsadmin", "-setSpaceQuota", "2g", "/a2")
	sh.contains(sh.ok("fs", "-count", "-q", "/a2"), "2147483648")
	sh.ok("dfsadmin", "-clrSpaceQuota", "/a2")
	sh.fails(words("dfsadmin -setSpaceQuota lots /a2"), `"lots" is not a valid value`)

	sh.contains(sh.ok("dfsadmin", "-allowSnapshot", "/a2"), "Allowing snapshot on /a2 succeeded\n")
	sh.ok("fs", "-createSnapshot", "/a2", "s")
	sh.fails(words("dfsadmin -disallowSnapshot /a2"), "disallowSnapshot: ")

	sh.put("/gone", "x")
	sh.ok("fs", "-rm", "-skipTrash", "/gone")
	sh.contains(sh.ok("dfsadmin", "-purgeDeleted", "/gone"), ": 1\n")
	sh.fails(words("fs -undelete /gone"))

	if r := sh.fails(words("dfsadmin -rollEdits"), "not built"); r.code != 255 {
		t.Errorf("an unknown command exited with %d", r.code)
	}
}

func TestRecoverLease(t *testing.T) {
	sh := newCluster(t, "--workers", "1")
	writer := sh.command("fs", "-put", "-d", "-", "/open")
	_, err := writer.StdinPipe()
	sh.must(err)
	sh.must(writer.Start())
	isOpen := func() bool { return strings.Contains(sh.ok("dfsadmin", "-listOpenFiles"), " /open\n") }
	sh.eventually("the file is open", isOpen)
	sh.must(writer.Process.Kill())
	sh.finish(writer)

	sh.contains(sh.ok("debug", "recoverLease", "-path", "/open", "-retries", "3"), "recoverLease SUCCEEDED on /open\n")
	if isOpen() {
		t.Error("the file is still open")
	}
	sh.fails(words("debug recoverLease -path /missing -retries 3"), "Giving up on recoverLease for /missing after 1 try")
}

func TestSettingsCommands(t *testing.T) {
	sh := newShell(t)
	sh.must(os.WriteFile(sh.path("hdfs-site.xml"), conf.MarshalSite(map[string]string{
		"fs.defaultFS":                    "hdfs://prod",
		"dfs.nameservices":                "prod",
		"dfs.ha.namenodes.prod":           "a,b",
		"dfs.namenode.rpc-address.prod.a": "127.0.0.1:1",
		"dfs.namenode.rpc-address.prod.b": "127.0.0.2:1",
		"dfs.namenode.handler.count":      "100",
		"dfs.encryption.key.provider.uri": "kms://keys",
		"dfs.made.up.password":            "hunter2",
	}), 0o600))
	sh.env = append(sh.env, "HADOOP_CONF_DIR="+sh.path(""))

	for flags, want := range map[string]string{
		"-namenodes":             "127.0.0.1 127.0.0.2\n",
		"-nnRpcAddresses":        "127.0.0.1:1\n127.0.0.2:1\n",
		"-confKey dfs.blocksize": "134217728\n",
		"-confKey fs.defaultFS":  "hdfs://prod\n",
	} {
		if got := sh.ok(words("getconf " + flags)...); got != want {
			t.Errorf("getconf %s: %q, want %q", flags, got, want)
		}
	}
	sh.fails(words("getconf -confKey nonesuch"), "Configuration nonesuch is missing.\n")

	r := sh.fails(words("conf check"))
	sh.contains(strings.Join(words(r.stdout), " "), "honoured fs.defaultFS", "not needed dfs.namenode.handler.count",
		"unsupported dfs.made.up.password", "unsafe dfs.encryption.key.provider.uri")
	if strings.Contains(r.stdout+r.stderr, "hunter2") {
		t.Error("conf check printed a value")
	}
	sh.fails([]string{"master", "--dir", sh.path("master"), "-D", "dfs.ha.namenode.id=a", "-D", "dfs.namenode.rpc-address=127.0.0.1:0",
		"-D", "dfs.namenode.http-address=127.0.0.1:0", "-D", "yarn.resourcemanager.address=127.0.0.1:0",
		"-D", "yarn.resourcemanager.scheduler.address=127.0.0.1:0"}, "promises encryption at rest")
}
