package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

const nobody = 65534

func clusterWithSecret(t *testing.T) *shell {
	if os.Geteuid() != 0 {
		t.Skip("acting as another OS user needs root")
	}
	sh := newCluster(t, "--workers", "1")
	sh.put("/secret", "classified")
	sh.ok("fs", "-chmod", "600", "/secret")
	return sh
}

// asNobody runs a command as another OS user who claims to be the owner.
func (sh *shell) asNobody(args ...string) result {
	cmd := sh.command(args...)
	cmd.Dir, cmd.Env = "/", append(cmd.Env, "HADOOP_USER_NAME=root")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return sh.finish(cmd)
}

func TestAnotherUserCannotClaimTheOwnersName(t *testing.T) {
	sh := clusterWithSecret(t)
	if r := sh.asNobody("fs", "-cat", "/secret"); r.code != 1 || r.stdout != "" || !strings.Contains(r.stderr, "Permission denied") {
		t.Errorf("reading a private file: %+v", r)
	}

	open := sh.path("open")
	sh.must(errors.Join(os.Mkdir(open, 0o777), os.Chmod(open, 0o777)))
	defer sh.send(nobody, conf.ResourceManagerAddress.Get(sh.conf()), sh.recordSubmission(nobody, "touch", open+"/mark")).Close()
	var mark unix.Stat_t
	sh.eventually("its container has run", func() bool { return unix.Stat(open+"/mark", &mark) == nil })
	if mark.Uid != nobody {
		t.Errorf("its container ran as user %d", mark.Uid)
	}

	// As itself, the same user is welcome.
	sh.ok("fs", "-mkdir", "-p", "/open", "/tmp", "/user")
	sh.ok("fs", "-chmod", "777", "/open", "/tmp", "/user")
	sh.put("/open/text", "a b a\n")
	if r := sh.asNobody("example", "wordcount", "/open/text", "/open/counts"); r.code != 0 {
		t.Fatalf("a job of its own: %+v", r)
	}
	if listing := sh.ok("app", "-list", "-appStates", "ALL") + sh.ok("fs", "-ls", "/open/counts"); strings.Contains(strings.ReplaceAll(listing, "root.default", "its queue"), "root") {
		t.Errorf("its job ran under the owner's name:\n%s", listing)
	}
	if r := sh.asNobody("example", "wordcount", "/secret", "/open/stolen"); r.code == 0 || !strings.Contains(r.stderr, "Permission denied") {
		t.Errorf("a job on a private file: %+v", r)
	}
}

// Linux shows a socket that its process has closed as root's.
func TestRequestOfACallerThatHasGoneIsIgnored(t *testing.T) {
	sh := clusterWithSecret(t)
	hdfsAddress, yarnAddress := strings.TrimPrefix(sh.status().FS, "hdfs://"), conf.ResourceManagerAddress.Get(sh.conf())
	mark := sh.path("started") // only the owner can make it

	requests := map[string][]byte{
		hdfsAddress: sh.record(hdfspb.ClientProtocol, func(ctx context.Context, rpc *ipc.Client) {
			_, _ = hdfspb.ClientNamenodeProtocolClient{Invoker: rpc}.SetPermission(ctx, &hdfspb.SetPermissionRequest{
				Src: new("/secret"), Permission: &hdfspb.FsPermission{Perm: new(uint32(0o644))},
			})
		}),
		yarnAddress: sh.recordSubmission(0, "touch", mark),
	}

	// The master is paused, so that it sees each request only after the close.
	master := sh.status().Nodes[0]
	sh.signal(syscall.SIGSTOP, master)
	for address, request := range requests {
		conn := sh.send(nobody, address, request)
		conn.Close()
		sh.eventually("the kernel has forgotten whose socket it was", func() bool { return !sh.listedAs(nobody, conn) })
	}
	sh.signal(syscall.SIGCONT, master)
	sh.put("/later", "a write that the master answers after those")
	sh.contains(sh.ok("fs", "-ls", "/secret"), "-rw------- ")
	if listing := sh.ok("app", "-list", "-appStates", "ALL"); strings.Contains(listing, "root") {
		t.Errorf("an application runs under the owner's name:\n%s", listing)
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("a container ran as the owner")
	}

	// The same bytes work for the owner, so it was the caller that was refused.
	for address, request := range requests {
		defer sh.send(0, address, request).Close()
	}
	sh.eventually("the owner's requests have had their effect", func() bool {
		_, err := os.Stat(mark)
		return err == nil && strings.Contains(sh.ok("fs", "-ls", "/secret"), "-rw-r--r-- ")
	})
}

// recordSubmission returns the bytes of a submission in root's name, under an
// application id that was issued to the given user.
func (sh *shell) recordSubmission(uid int, command ...string) []byte {
	conn := sh.send(uid, conf.ResourceManagerAddress.Get(sh.conf()), sh.record(yarn.ClientProtocol, func(ctx context.Context, rpc *ipc.Client) {
		_, _ = yarnpb.ApplicationClientProtocolServiceClient{Invoker: rpc}.GetNewApplication(ctx, &yarnpb.GetNewApplicationRequest{})
	}))
	defer conn.Close()
	var fresh yarnpb.GetNewApplicationResponse
	reply := bufio.NewReader(conn)
	_, err := reply.Discard(4) // the frame's length; a header follows
	sh.must(errors.Join(err, protodelim.UnmarshalFrom(reply, &emptypb.Empty{}), protodelim.UnmarshalFrom(reply, &fresh)))

	return sh.record(yarn.ClientProtocol, func(ctx context.Context, rpc *ipc.Client) {
		_, _ = yarnpb.ApplicationClientProtocolServiceClient{Invoker: rpc}.SubmitApplication(ctx, &yarnpb.SubmitApplicationRequest{
			ApplicationSubmissionContext: &yarnpb.ApplicationSubmissionContext{
				ApplicationId:   fresh.ApplicationId,
				Resource:        yarn.Resource{MemoryMB: 128, Cores: 1}.Proto(),
				AmContainerSpec: &yarnpb.ContainerLaunchContext{Command: command},
			},
		})
	})
}

// record returns the bytes of a connection that makes one call as root.
func (sh *shell) record(protocol string, call func(context.Context, *ipc.Client)) []byte {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	sh.must(err)
	defer listener.Close()
	rpc := ipc.NewClient(ipc.ClientConfig{Addresses: []string{listener.Addr().String()}, Protocol: protocol, User: "root"})
	defer rpc.Close()
	go call(sh.Context(), rpc)
	conn, err := listener.Accept()
	sh.must(err)
	defer conn.Close()

	var sent bytes.Buffer
	take := func(n uint32) []byte {
		_, err := io.CopyN(&sent, conn, int64(n))
		sh.must(err)
		return sent.Bytes()[sent.Len()-int(n):]
	}
	take(7)       // the preamble
	for range 2 { // the frame that names the user, and the call
		take(binary.BigEndian.Uint32(take(4)))
	}
	return sent.Bytes()
}

// send writes a request on a new socket that belongs to the given user.
func (sh *shell) send(uid int, address string, request []byte) net.Conn {
	runtime.LockOSThread() // a socket's owner is its thread's file-system user
	defer runtime.UnlockOSThread()
	sh.must(unix.Setfsuid(uid))
	conn, err := net.Dial("tcp", address)
	sh.must(unix.Setfsuid(0))
	sh.must(err)
	_, err = conn.Write(request)
	sh.must(err)
	return conn
}

// listedAs reports whether the kernel shows a connection's near end as this user's.
func (sh *shell) listedAs(uid int, conn net.Conn) bool {
	table, err := os.ReadFile("/proc/net/tcp")
	sh.must(err)
	port := fmt.Sprintf(":%04X", conn.LocalAddr().(*net.TCPAddr).Port)
	for line := range strings.Lines(string(table)) {
		if columns := strings.Fields(line); strings.HasSuffix(columns[1], port) && columns[7] == strconv.Itoa(uid) {
			return true
		}
	}
	return false
}

func TestAnotherUserCannotClaimANameOverHTTP(t *testing.T) {
	sh := clusterWithSecret(t)
	ask := func(uid int, link string) string {
		target, err := url.Parse(link)
		sh.must(err)
		conn := sh.send(uid, target.Host, fmt.Appendf(nil, "GET %s HTTP/1.0\r\nHost: %s\r\n\r\n", target.RequestURI(), target.Host))
		defer conn.Close()
		reply, err := io.ReadAll(conn)
		sh.must(err)
		return string(reply)
	}
	master := sh.status().Web
	open := master + "/webhdfs/v1/secret?op=OPEN&user.name=root&doas=root"
	_, atWorker, _ := strings.Cut(ask(0, open), "Location: ")
	for _, link := range []string{open + "&data=true", strings.Fields(atWorker)[0]} {
		sh.contains(ask(0, link), "classified")
		sh.contains(ask(nobody, link), "Permission denied: user=nobody")
	}
	sh.contains(ask(nobody, master+"/fsck?ugi=root"), "FSCK started by nobody")
}
