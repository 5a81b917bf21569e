package job_test

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/engine/onyarn"
	"github.com/howdah-dev/howdah/internal/engine/remote"
	"github.com/howdah-dev/howdah/internal/engine/subprocess"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/job"
)

// TestMain lets the test binary stand in for a user's program: as an executor, or
// as the driver that JOB_TEST_DRIVER names.
func TestMain(m *testing.M) {
	if onyarn.IsDetached() { // a container has none of the test's variables
		job.Main(drivers["dies between two outputs"])
	}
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
func inProcesses(t testing.TB, n int, s settings) *subprocess.Launcher {
	return inProcessesWarning(t, n, s, nil)
}

func inProcessesWarning(t testing.TB, n int, s settings, warnings io.Writer) *subprocess.Launcher {
	c := must(conf.New(s))
	capacity := driver.Capacity{MinExecutors: n, MaxExecutors: n, Slots: cmp.Or(conf.JobSlots.Get(c), 2), SlotMemoryBytes: conf.JobSlotMemory.Get(c)}
	l := &subprocess.Launcher{Capacity: capacity, Command: []string{must(os.Executable())}, Dir: t.TempDir()}
	job.UseSession(t, driver.Config{Conf: c, Files: storage.New(storage.Config{Conf: c}), Launcher: l, Warnings: warnings})
	return l
}

func launched(l *subprocess.Launcher) int {
	_, n := l.Running()
	return n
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
