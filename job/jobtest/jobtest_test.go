package jobtest_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/job"
	"github.com/howdah-dev/howdah/job/jobtest"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

var shortest int // which a driver wrongly sets

var longLines = job.Define(func(in string, least int) job.Dataset[string] {
	return job.ReadLines(in).Filter(func(line string) bool { return len(line) >= max(least, shortest) })
})

func TestCollectReturnsTheRecordsAndCountsOnce(t *testing.T) {
	before := job.InputRecords.Value()
	got := jobtest.Collect(t, longLines(jobtest.File(t, strings.Repeat("a\nbb\nccc\n", 50)), 3))
	if read := job.InputRecords.Value() - before; !slices.Equal(got, slices.Repeat([]string{"ccc"}, 50)) || read != 150 {
		t.Errorf("got %q from %d records", got, read)
	}
}

// A spy notes why its test was failed.
type spy struct {
	testing.TB
	failure string
}

func (s *spy) Fatalf(format string, args ...any) {
	s.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAVariableThatTheDriverSetsIsCaught(t *testing.T) {
	shortest = 3
	defer func() { shortest = 0 }()
	s, ended := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(ended)
		jobtest.Collect(s, longLines(jobtest.File(t, "a\nbb\nccc\n"), 0))
	}()
	if <-ended; !strings.Contains(s.failure, "1 records in one process and 3 across processes") {
		t.Errorf("the failure is %q", s.failure)
	}
}
