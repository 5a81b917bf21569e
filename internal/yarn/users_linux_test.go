package yarn_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/nodepb"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

// asNobody returns settings that reach the test's ResourceManager through
// sockets owned by the user nobody.
func (c *cluster) asNobody() *conf.Conf {
	nobody, err := user.Lookup("nobody")
	if err != nil || os.Geteuid() != 0 {
		c.t.Skip("needs root, and a user called nobody")
	}
	listener := must(auth.Listen("127.0.0.1:0"))
	c.t.Cleanup(func() { listener.Close() })
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		must(unix.SetfsuidRetUid(must(strconv.Atoi(nobody.Uid))))
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			out := must(net.Dial("tcp", c.conf.ResourceManagers()[0]))
			for _, pair := range [][2]net.Conn{{in, out}, {out, in}} {
				go func() {
					_, _ = io.Copy(pair[0], pair[1])
					pair[0].Close()
				}()
			}
		}
	}()
	return must(c.conf.With(map[string]string{conf.ResourceManagerAddress.Name: listener.Addr().String()}))
}

func TestContainerRunsAsItsSubmitter(t *testing.T) {
	c := startCluster(t, 1)
	guest := drive(t, c.clientOf(c.asNobody(), "root"))
	launch := c.shell(`set -e; test -r $HADOOP_TOKEN_FILE_LOCATION; touch tmp/x $LOCAL_DIRS/x; echo $(id -un) $(id -G) $USER $(cat in) >$OUT/guest`)
	launch.Files = map[string]client.File{"in": c.file("public", "open", 0o644)}
	guest.succeed(launch)
	if got, want := c.read("guest"), "nobody "+must(user.Lookup("nobody")).Gid+" nobody open\n"; got != want {
		t.Errorf("claiming to be root gave %q, want %q", got, want)
	}
	drive(t, c.clientOf(c.conf, "alice")).succeed(c.shell(`echo $(id -un) $USER >$OUT/owner`))
	if got := c.read("owner"); got != "root alice\n" {
		t.Errorf("the owner, claiming to be alice, gave %q", got)
	}
}

func TestGuestCannotReadOthersFiles(t *testing.T) {
	c := startCluster(t, 1)
	guest := drive(t, c.clientOf(c.asNobody(), "root"))
	secret := map[string]client.File{"secret": c.file("secret", "swordfish", 0o600)}
	holder := c.shell(`echo $HADOOP_TOKEN_FILE_LOCATION $LOG_DIRS/stdout $(readlink secret) >$OUT/new; mv $OUT/new $OUT/paths; sleep 600`)
	holder.Files = secret
	drive(t, c.clientOf(c.conf, "nobody")).start(holder) // the owner, under the guest's name, fills the cache
	eventually(t, "it runs", func() bool { return exists(c.path("paths")) })
	check(t, os.Chmod(c.path("paths"), 0o644))

	guest.expect(guest.start(client.Launch{Args: []string{"true"}, Files: secret}), yarn.ExitNeverStarted, "nobody may not read it")
	guest.expect(guest.start(c.shell(`for f in $(cat $OUT/paths); do cat $f || n=$((n+1)); done; exit $n`)), 3, "Permission denied")
	end := guest.expect(guest.start(c.shell(`ln -sf $OUT/secret $LOG_DIRS/stderr; exit 1`)), 1, "")
	if end.Diagnostics[len(end.Diagnostics)-len(end.ID.String()):] != end.ID.String() {
		t.Errorf("a link was followed: %s", end.Diagnostics)
	}
}

func TestGuestCannotTouchOthersApplications(t *testing.T) {
	c := startCluster(t, 1)
	settings := c.asNobody()
	guest := c.clientOf(settings, "root")
	owners := drive(t, c.clientOf(c.conf, "nobody"))
	wantError(t, guest.Kill(t.Context(), owners.ID(), ""), yarn.Exception, "nobody may not kill")

	rpc := clientProtocol(t, settings)
	report := must(rpc.GetApplicationReport(t.Context(), &yarnpb.GetApplicationReportRequest{ApplicationId: owners.ID().Proto()})).ApplicationReport
	if report.AmRmToken != nil || report.GetDiagnostics() != "N/A" {
		t.Errorf("a guest sees %v", report)
	}
	reserved := must(clientProtocol(t, c.conf).GetNewApplication(t.Context(), &yarnpb.GetNewApplicationRequest{})).ApplicationId
	for _, id := range []*yarnpb.ApplicationId{owners.ID().Proto(), reserved} {
		_, err := rpc.SubmitApplication(t.Context(), &yarnpb.SubmitApplicationRequest{
			ApplicationSubmissionContext: &yarnpb.ApplicationSubmissionContext{ApplicationId: id, UnmanagedAm: new(true)},
		})
		wantError(t, err, yarn.Exception, "not yours")
	}
	tracker := nodepb.TrackerClient{Invoker: dial(t, settings.ResourceManagers()[0], yarn.TrackerProtocol, nil)}
	_, err := tracker.Join(t.Context(), &nodepb.JoinRequest{})
	wantError(t, err, ipc.AccessControlException, "")

	first, second := drive(t, guest), drive(t, guest)
	check(t, errors.Join(guest.Kill(t.Context(), first.ID(), ""), c.Kill(t.Context(), second.ID(), "")))
	c.await(owners.ID(), client.Running, "")
}

// The guest's own container is the one program here that can call as the guest.
func TestGuestReadsOnlyItsOwnLogs(t *testing.T) {
	c := startCluster(t, 1)
	guest := drive(t, c.clientOf(c.asNobody(), ""))
	listener, mux := must(auth.Listen("127.0.0.1:0")), http.NewServeMux()
	c.workers[0].Mount(mux)
	web := auth.NewHTTPServer(mux, nil, slog.New(slog.DiscardHandler))
	defer web.Close()
	go web.Serve(listener) //nolint:errcheck // it ends with the test
	others, own := drive(t, c.clientOf(c.conf, "alice")).succeed(c.shell("echo private")), guest.succeed(c.shell("echo mine"))
	for path, want := range map[string]string{
		fmt.Sprintf("/node/containerlogs/%v/nobody/stdout", own.ID):                 "\r\n\r\nmine\n",
		fmt.Sprintf("/node/containerlogs/%v/nobody/stdout", others.ID):              "403 Forbidden",
		fmt.Sprintf("/ws/v1/node/containers/%v/logs", others.ID):                    "403 Forbidden",
		fmt.Sprintf("/ws/v1/node/apps/%v/logs", others.ID.Attempt.Application):      "403 Forbidden",
		fmt.Sprintf("/node/containerlogs/%v/nobody/..%%2F%s", own.ID, "owner.json"): "404 Not Found",
	} {
		guest.succeed(c.shell(fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/%d; printf 'GET %%s HTTP/1.0\r\nHost: localhost\r\n\r\n' '%s' >&3; cat <&3 >$OUT/answer`,
			auth.AddrPort(listener.Addr()).Port(), path)))
		if got := c.read("answer"); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", path, got, want)
		}
	}
}
