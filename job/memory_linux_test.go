//go:build !race

package job_test

import (
	"fmt"
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/job"
)

const wideRows, wideBytes = 200_000, 1000

// wide has 200 MB of rows, half of them under one key.
var wide = job.Define(func(operator string) job.Dataset[int] {
	padding := strings.Repeat("x", wideBytes)
	d := job.Generate(4, func(_ *job.Task, partition int, emit func(job.Pair[int, string])) error {
		for i := partition; i < wideRows; i += 4 {
			emit(job.Pair[int, string]{i % 2 * i, padding})
		}
		return nil
	})
	length := func(p job.Pair[int, string]) int { return len(p.Value) }
	switch operator {
	case "cache":
		return job.Map(d.Cache(), length)
	case "sort":
		return job.Map(job.SortBy(d, func(p job.Pair[int, string]) int { return -p.Key }), length)
	case "group":
		return job.GroupByKey(d, func(_ int, values iter.Seq[string], emit func(int)) {
			for value := range values {
				emit(len(value))
			}
		})
	}
	unique := 0
	return job.Map(job.Distinct(job.MapPartitions(d, func(t *job.Task, rows iter.Seq[job.Pair[int, string]], emit func(string)) error {
		for row := range rows {
			unique++
			emit(fmt.Sprint(t.Partition(), " ", unique, row.Value))
		}
		return nil
	})), func(s string) int { return len(s) })
})

func TestExecutorsStayInsideTheirMemory(t *testing.T) {
	const containerMB = 128
	for _, operator := range []string{"cache", "sort", "group", "distinct"} {
		t.Run(operator, func(t *testing.T) {
			executors := inProcesses(t, 1, settings{slots: "1", slotMemory: fmt.Sprint(containerMB, "m")})
			equal(t, "the count", must(wide(operator).Count(t.Context())), wideRows)
			running, _ := executors.Running()
			_, status, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", running[1])))), "VmHWM:")
			var peakKB int
			if must(fmt.Sscan(status, &peakKB)); peakKB > containerMB<<10 {
				t.Errorf("the executor took %d MB of its %d", peakKB>>10, containerMB)
			}
			t.Logf("it took %d MB", peakKB>>10)
		})
	}
}
