// Unshared is a job whose driver sets a variable that its tasks read.
package main

import (
	"context"
	"strings"

	"github.com/howdah-dev/howdah/internal/cli/testdata/unshared/settings"
	"github.com/howdah-dev/howdah/job"
)

var matching = job.Define(func(in string) job.Dataset[string] {
	return job.ReadLines(in).Filter(matches)
})

func matches(line string) bool { return strings.HasPrefix(line, settings.Prefix) }

func main() { job.Main(drive) }

func drive(ctx context.Context, args []string) error {
	in, prefix := args[0], args[1]
	settings.Prefix = prefix
	_, err := matching(in).Count(ctx)
	return err
}
