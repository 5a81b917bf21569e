//go:build compat

package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// fsckNoise is what differs between any two clusters: times, ids, racks and addresses.
// Howdah's disk id is empty for a block that is being written.
var fsckNoise = regexp.MustCompile(`at \w{3} \w{3} .*|BP-[\w.-]+|blk_[\d_-]+|/(default-rack|rack-1)|127\.0\.0\.\d+:\d+|,[\w-]*,DISK`)

// Apache's server gives the reference text. Howdah must give the same, to Apache's command and to ours.
func TestFsckMatchesApache(t *testing.T) {
	long(t)
	apache, ours := startApache(t, harness.ApacheOptions{}), startHowdah(t, "--racks", "1")
	run := func(command *exec.Cmd) string {
		stdout, _ := harness.Output(command)
		return fmt.Sprintf("%sexit code %d", fsckNoise.ReplaceAllString(stdout, "*"), command.ProcessState.ExitCode())
	}
	ourCommand := func(cluster *harness.Cluster, args string) string {
		return run(howdah(t).Command(t.Context(), cluster.ConfDir, strings.Fields("fsck "+args)...))
	}
	javaCommand := func(cluster *harness.Cluster, args string) string {
		return run(java(t).Command(t.Context(), cluster.ConfDir, "org.apache.hadoop.hdfs.tools.DFSck", strings.Fields(args)...))
	}
	for _, cluster := range []*harness.Cluster{apache, ours} {
		damageATree(t, cluster)
		for giveUp := time.Now().Add(time.Minute); !strings.HasSuffix(ourCommand(cluster, "/"), "exit code 1"); {
			if time.Now().After(giveUp) {
				t.Fatal("fsck does not see the damage:\n", ourCommand(cluster, "/"))
			}
		}
	}
	same := func(args, want, got string) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("fsck %s (-Apache +Howdah):\n%s", args, diff)
		}
	}
	for _, args := range []string{"/good -files -blocks -locations", "/ -files -blocks -racks", "/ -list-corruptfileblocks", "/none"} {
		want := javaCommand(apache, args)
		same(args, want, javaCommand(ours, args))
		same(args, want, ourCommand(ours, args))
		same(args, want, ourCommand(apache, args))
	}
	for _, args := range []string{
		"/", "/good -openforwrite", "/good -openforwrite -files -blocks -locations", "/good -list-corruptfileblocks", "/good/empty -files -blocks", "/ -delete", "/",
	} {
		same(args, ourCommand(apache, args), ourCommand(ours, args))
	}
}

// damageATree makes files that are whole, short of replicas, open and corrupt.
func damageATree(t *testing.T, cluster *harness.Cluster) {
	const damagedBytes = 654_321 // which no other file on disk has
	client, err := hdfs.New(hdfs.Config{Address: cluster.URI, Settings: map[string]string{}})
	check(t, err)
	t.Cleanup(func() { client.Close() })
	write := func(name string, size, replicas int) *hdfs.Writer {
		file, err := client.Create(t.Context(), name, hdfs.CreateOptions{Replication: replicas, BlockSize: 1 << 20})
		check(t, err)
		_, err = file.Write([]byte(strings.Repeat("x", size)))
		check(t, errors.Join(err, file.Flush()))
		return file
	}
	check(t, errors.Join(write("/good/two blocks", 1<<20+1, 3).Close(), write("/good/empty", 0, 3).Close(),
		write("/short", 5, 4).Close(), write("/damaged", damagedBytes, 1).Close()))
	t.Cleanup(write("/good/open", 7, 3).Abort)

	check(t, filepath.WalkDir(cluster.Dir, func(name string, entry fs.DirEntry, _ error) error {
		if info, err := os.Stat(name); err == nil && info.Size() == damagedBytes && strings.HasPrefix(entry.Name(), "blk_") {
			return os.WriteFile(name, make([]byte, damagedBytes), 0o600)
		}
		return nil
	}))
	rpc := ipc.NewClient(ipc.ClientConfig{Addresses: []string{strings.TrimPrefix(cluster.URI, "hdfs://")}, Protocol: hdfspb.ClientProtocol})
	defer rpc.Close()
	nameNode := hdfspb.ClientNamenodeProtocolClient{Invoker: rpc}
	file, err := nameNode.GetLocatedFileInfo(t.Context(), &hdfspb.GetLocatedFileInfoRequest{Src: new("/damaged")})
	check(t, err)
	_, err = nameNode.ReportBadBlocks(t.Context(), &hdfspb.ReportBadBlocksRequest{Blocks: file.Fs.Locations.Blocks})
	check(t, err)
}
