package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/cli"
	"github.com/howdah-dev/howdah/internal/cluster"
	"github.com/howdah-dev/howdah/internal/conf"
)

// patience bounds every wait. It is far above what a loaded machine needs.
const patience = time.Minute

// howdah is the real howdah program, and scratch a folder that any user may enter.
var howdah, scratch string

func TestMain(m *testing.M) {
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Calling Main also links all of howdah into the test binary. Otherwise the test
// cache would replay these tests' results after a change to a server.
func TestUnknownCommandFails(t *testing.T) {
	if code := cli.Main([]string{"howdah", "nonesuch"}); code != 1 {
		t.Errorf("exit code %d", code)
	}
}

func buildAndRun(m *testing.M) (code int, err error) {
	if scratch, err = os.MkdirTemp("", "howdah-test-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	howdah = filepath.Join(scratch, "howdah")
	if output, err := exec.Command("go", "build", "-o", howdah, "../../cmd/howdah").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("build howdah: %w\n%s", err, output)
	}
	if err := errors.Join(os.Chmod(scratch, 0o755), os.Chmod(howdah, 0o755)); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// shell runs commands against one home folder.
type shell struct {
	*testing.T
	home string
	env  []string
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	dir, err := os.MkdirTemp(scratch, "")
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	sh := &shell{T: t, home: filepath.Join(dir, "home")}
	sh.env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "HADOOP_") })
	sh.env = append(sh.env, "HOWDAH_HOME="+sh.home, "TMPDIR="+dir)
	t.Cleanup(func() {
		if _, err := cluster.Down(context.Background(), sh.home); err != nil {
			t.Error(err)
		}
		logs, _ := filepath.Glob(filepath.Join(sh.home, "logs", "*"))
		for _, log := range logs {
			if text, _ := os.ReadFile(log); t.Failed() {
				t.Logf("%s ends:\n%s", filepath.Base(log), text[max(0, len(text)-2000):])
			}
		}
	})
	return sh
}

// newCluster returns a shell whose cluster is running.
func newCluster(t *testing.T, flags ...string) *shell {
	sh := newShell(t)
	sh.ok(append([]string{"up", "--detach", "--free-ports"}, flags...)...)
	return sh
}

// path names a local file beside the home.
func (sh *shell) path(name string) string { return filepath.Join(filepath.Dir(sh.home), name) }

func (sh *shell) must(err error) {
	sh.Helper()
	if err != nil {
		sh.Fatal(err)
	}
}

func (sh *shell) conf() *conf.Conf {
	c, err := conf.LoadDir(cluster.ConfDir(sh.home), nil)
	sh.must(err)
	return c
}

func (sh *shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(sh.Context(), 3*patience) // some commands compile
	sh.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, howdah, args...)
	cmd.Env = slices.Clone(sh.env)
	cmd.Stdout, cmd.Stderr = new(bytes.Buffer), new(bytes.Buffer)
	return cmd
}

type result struct {
	stdout, stderr string
	code           int
}

// finish runs a command to its end, starting it if need be.
func (sh *shell) finish(cmd *exec.Cmd) result {
	sh.Helper()
	if cmd.Process == nil {
		sh.must(cmd.Start())
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		sh.Fatal(err)
	}
	return result{fmt.Sprint(cmd.Stdout), fmt.Sprint(cmd.Stderr), cmd.ProcessState.ExitCode()}
}

// ok runs a command that must succeed, and returns its stdout.
func (sh *shell) ok(args ...string) string {
	sh.Helper()
	return sh.succeeds(sh.command(args...))
}

func (sh *shell) succeeds(cmd *exec.Cmd) string {
	sh.Helper()
	r := sh.finish(cmd)
	if r.code != 0 {
		sh.Fatalf("%v exited with %d:\n%s%s", cmd.Args[1:], r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

// fails runs a command that must fail, and say each of the phrases once.
func (sh *shell) fails(args []string, phrases ...string) result {
	sh.Helper()
	r := sh.finish(sh.command(args...))
	if r.code <= 0 {
		sh.Errorf("%v exited with %d:\n%s%s", args, r.code, r.stdout, r.stderr)
	}
	for _, phrase := range phrases {
		if n := strings.Count(r.stdout+r.stderr, phrase); n != 1 {
			sh.Errorf("%v said %q %d times:\n%s%s", args, phrase, n, r.stdout, r.stderr)
		}
	}
	return r
}

func (sh *shell) contains(text string, phrases ...string) {
	sh.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			sh.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func (sh *shell) put(path, contents string) {
	sh.Helper()
	cmd := sh.command("fs", "-put", "-", path)
	cmd.Stdin = strings.NewReader(contents)
	sh.succeeds(cmd)
}

func (sh *shell) status() (status cluster.Status) {
	sh.Helper()
	sh.must(json.Unmarshal([]byte(sh.ok("status", "--json")), &status))
	return status
}

func (sh *shell) signal(signal syscall.Signal, nodes ...cluster.NodeStatus) {
	sh.Helper()
	for _, node := range nodes {
		if node.PID <= 0 {
			sh.Fatalf("%s is not running", node.Name)
		}
		sh.must(syscall.Kill(node.PID, signal))
	}
}

func (sh *shell) eventually(what string, done func() bool) {
	sh.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			sh.Fatalf("gave up waiting until %s", what)
		}
	}
}

// processes lists those whose command line mentions this shell's folder.
func (sh *shell) processes() (found []string) {
	all, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	if errors.Is(err, exec.ErrNotFound) {
		sh.Skip("finding stray processes needs ps")
	}
	sh.must(err)
	for line := range strings.Lines(string(all)) {
		if strings.Contains(line, filepath.Dir(sh.home)+"/") {
			found = append(found, line)
		}
	}
	return found
}

func (sh *shell) awaitProcesses(count int) {
	sh.Helper()
	sh.eventually(fmt.Sprint(count, " processes are left"), func() bool { return len(sh.processes()) == count })
}

func words(line string) []string { return strings.Fields(line) }
