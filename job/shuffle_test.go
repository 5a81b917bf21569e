package job_test

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/job"
)

var caseBlind = job.Define(func(in string, reducers int) job.Pairs[string, int] {
	mapper := func(_ *job.Task, line string, emit func(string, int)) error {
		emit(line, 1)
		return nil
	}
	reducer := func(_ *job.Task, key string, _ iter.Seq2[string, int], emit func(string, int)) error {
		emit(key, 1)
		return nil
	}
	ignoringCase := func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }
	return job.MapReduce(job.ReadLines(in), mapper, reducer, job.Shuffle[string, int]{Sort: ignoringCase, Reducers: reducers})
})

func TestGroupsDoNotDependOnWhichKeysShareAReducer(t *testing.T) {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "a%d\nA%[1]d\na%[1]d\n", i)
	}
	in := writeFiles(t, "in", text.String())
	for reducers, want := range map[int]int64{0: 200, 1: 100, 2: 200, 7: 200} {
		equal(t, fmt.Sprint("groups with reducers = ", reducers), must(caseBlind(in, reducers).Count(t.Context())), want)
	}
}
