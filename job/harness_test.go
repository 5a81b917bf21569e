package job_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/engine/remote"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/job"
)

// TestMain lets the test binary stand in for a user's program: as an executor, or
// as the driver that JOB_TEST_DRIVER names.
func TestMain(m *testing.M) {
	if name := os.Getenv("JOB_TEST_DRIVER"); name != "" || remote.IsExecutor() {
		job.Main(drivers[name])
	}
	os.Exit(m.Run())
}

type settings = map[string]string

const (
	splitSize  = "mapreduce.input.fileinputformat.split.maxsize"
	attempts   = "mapreduce.map.maxattempts"
	slots      = "howdah.job.executor.slots"
	slotMemory = "howdah.job.slot.memory"
)

// inProcess runs the test's actions in this process.
func inProcess(t testing.TB, s settings) {
	c := must(conf.New(s))
	job.UseSession(t, driver.Config{Conf: c, Files: storage.New(storage.Config{Conf: c}), Launcher: driver.InProcess(c)})
}

// inProcesses runs the test's actions in n executors that are processes of their own.
func inProcesses(t testing.TB, n int, s settings) *processes {
	c := must(conf.New(s))
	p := &processes{conf: c, n: n, dir: t.TempDir(), running: map[int]*os.Process{}}
	job.UseSession(t, driver.Config{Conf: c, Files: storage.New(storage.Config{Conf: c}), Launcher: p})
	return p
}

// processes is a launcher that does for executors what a NodeManager would.
type processes struct {
	conf       *conf.Conf
	n          int
	dir        string
	program    string // empty for the test binary
	pool       *driver.Pool
	rendezvous *remote.Rendezvous
	waits      sync.WaitGroup

	mu       sync.Mutex
	running  map[int]*os.Process
	launched int
}

func (p *processes) Open(_ context.Context, pool *driver.Pool) (driver.Capacity, error) {
	p.pool, p.rendezvous = pool, must(remote.Listen(pool.Connected))
	err := os.WriteFile(filepath.Join(p.dir, "tokens"), p.rendezvous.Credentials().Marshal(), 0o600)
	return driver.Capacity{MinExecutors: p.n, MaxExecutors: p.n, Slots: 2, SlotMemoryBytes: conf.JobSlotMemory.Get(p.conf)}, err
}

func (p *processes) Launch(id int, _ driver.Place) {
	cmd, stderr := exec.Command(must(os.Executable())), new(bytes.Buffer)
	if p.program != "" {
		cmd = exec.Command(p.program)
	}
	cmd.Stderr, cmd.Env = stderr, append(os.Environ(), token.FileVariable+"="+filepath.Join(p.dir, "tokens"), "GORACE=atexit_sleep_ms=0")
	for name, value := range p.rendezvous.Environment(id) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.launched++
	err := cmd.Start()
	if err == nil {
		p.running[id] = cmd.Process
	}
	p.waits.Go(func() {
		if p.pool.Granted(id); err == nil {
			err = cmd.Wait()
		}
		p.mu.Lock()
		delete(p.running, id)
		p.mu.Unlock()
		p.pool.Exited(id, fmt.Sprintf("%v: %s", err, stderr))
	})
}

func (p *processes) Stop(id int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if process := p.running[id]; process != nil {
		_ = process.Kill() // it may have ended already
	}
}

// Close returns only when every executor has exited of its own accord.
func (p *processes) Close(driver.Outcome) error {
	p.rendezvous.Close()
	p.waits.Wait()
	return nil
}

// firstTime is true once for each name, among all the processes that share dir.
func firstTime(dir, name string) bool { return os.Mkdir(filepath.Join(dir, name), 0o700) == nil }

func die() {
	_ = must(os.FindProcess(os.Getpid())).Kill()
	select {}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// writeFiles makes a directory of files, given as name and content in turn.
func writeFiles(t testing.TB, namesAndContents ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		name := filepath.Join(dir, namesAndContents[i])
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(namesAndContents[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func names(dir string) string {
	var list []string
	for _, entry := range must(os.ReadDir(dir)) {
		list = append(list, entry.Name())
	}
	return strings.Join(list, " ")
}

func readParts(dir string) (text string) {
	for _, part := range must(filepath.Glob(filepath.Join(dir, "part-*"))) {
		text += string(must(os.ReadFile(part)))
	}
	return text
}

func wantError(t testing.TB, err error, fragments ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", fragments)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Error(), fragment) {
			t.Errorf("error lacks %q:\n%v", fragment, err)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
