// Package jobtest tests jobs with no cluster.
//
// Actions already work in any Go test, in its own process. What that cannot show is
// a job that leans on sharing memory with its tasks, such as through a package
// variable that the driver sets. So this package runs executors as processes of
// their own. It also cuts input into splits of a few lines, which shows up a
// combiner that is not associative, and so suits small inputs only.
//
// The test binary is its own executor, for which it needs:
//
//	func TestMain(m *testing.M) { jobtest.Main(m) }
package jobtest

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/engine/remote"
	"github.com/howdah-dev/howdah/internal/engine/subprocess"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/job"
)

const executors = 2 // of one slot each

var inMain bool

// Main runs the tests and exits, unless this process was started as an executor.
func Main(m *testing.M) {
	if remote.IsExecutor() {
		job.Main(nil)
	}
	inMain = true
	os.Exit(m.Run())
}

// Context returns a context whose actions run in executors that are processes of
// their own, on local files, until the test ends. Give it to a job's driver.
func Context(t testing.TB) context.Context {
	t.Helper()
	if !inMain {
		t.Fatal("jobtest needs this in the package's tests: func TestMain(m *testing.M) { jobtest.Main(m) }")
	}
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	c := settings(t)
	return contextOf(t, driver.Config{Conf: c, Launcher: &subprocess.Launcher{
		Capacity: driver.Capacity{MinExecutors: executors, MaxExecutors: executors, Slots: 1, SlotMemoryBytes: conf.JobSlotMemory.Get(c)},
		Command:  append([]string{program}, os.Args[1:]...),
		Dir:      t.TempDir(),
	}})
}

func settings(t testing.TB) *conf.Conf {
	c, err := conf.New(map[string]string{conf.JobSplitMax.Name: "64", conf.JobSlots.Name: "2"})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func contextOf(t testing.TB, config driver.Config) context.Context {
	config.Files = storage.New(storage.Config{})
	d := driver.New(config)
	t.Cleanup(func() {
		if err := d.Close(nil); err != nil {
			t.Error(err)
		}
		config.Files.Close()
	})
	return driver.NewContext(t.Context(), d)
}

// Collect returns a dataset's records. It computes them as [Context] does and again
// in this process, and fails the test if either fails or if they differ in more
// than order. Counters count only the first.
func Collect[T any](t testing.TB, d job.Dataset[T]) []T {
	t.Helper()
	apart, err := d.Collect(Context(t))
	if err != nil {
		t.Fatal(err)
	}
	c := settings(t)
	together, err := d.Collect(contextOf(t, driver.Config{Conf: c, Launcher: driver.InProcess(c), Uncounted: true}))
	if err != nil {
		t.Fatal(err)
	}
	encoder, err := codec.ForValue[T]()
	if err != nil {
		t.Fatal(err)
	}
	surplus := map[string]int{}
	for _, record := range together {
		surplus[string(encoder.Append(nil, record))]++
	}
	for _, record := range apart {
		surplus[string(encoder.Append(nil, record))]--
	}
	for _, record := range append(together, apart...) {
		if n := surplus[string(encoder.Append(nil, record))]; n != 0 {
			t.Fatalf("the job gives %d records in one process and %d across processes, as on a cluster, and they differ in %+v; "+
				"tasks must not depend on the clock, on chance or on variables that the driver sets, so pass such values to the plan function",
				len(together), len(apart), record)
		}
	}
	return apart
}

// File writes a file that lasts as long as the test, and returns its path.
func File(t testing.TB, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}
