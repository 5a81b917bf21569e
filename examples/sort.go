package examples

import (
	"context"
	"errors"
	"strings"

	"github.com/howdah-dev/howdah/job"
)

func firstField(line string) string {
	field, _, _ := strings.Cut(line, "\t")
	return field
}

var sortLines = job.Define(func(in string) job.Dataset[string] { return job.SortBy(job.ReadLines(in), firstField) })

// Sort writes the lines of IN to the directory OUT, in the order of what comes
// before their first tab. Its files, taken in order, are sorted as a whole.
func Sort(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: sort IN OUT")
	}
	return sortLines(args[0]).Save(ctx, args[1])
}
