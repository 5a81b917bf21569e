package examples

import (
	"context"
	"errors"
	"iter"

	"github.com/howdah-dev/howdah/job"
)

type groupSize struct {
	Key          string
	Lines, Bytes int
}

var groupLines = job.Define(func(in string) job.Dataset[groupSize] {
	lines := job.MapPairs(job.ReadLines(in), func(line string) (string, string) { return firstField(line), line })
	return job.GroupByKey(lines, func(key string, lines iter.Seq[string], emit func(groupSize)) {
		size := groupSize{Key: key}
		for line := range lines { // streamed, so a group may be larger than memory
			size.Lines, size.Bytes = size.Lines+1, size.Bytes+len(line)
		}
		emit(size)
	})
})

// Group brings together the lines of IN that have the same text before their first
// tab, and writes that text with their number and their bytes to the directory OUT.
func Group(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: group IN OUT")
	}
	return groupLines(args[0]).Save(ctx, args[1])
}
