package examples

import (
	"context"
	"errors"

	"github.com/howdah-dev/howdah/job"
)

var sumByKey = job.Define(func(in string) job.Pairs[string, int64] {
	// A pair's fields are Key and Value, so it can be read as it is.
	return job.ReduceByKey(job.ReadCSV[job.Pair[string, int64]](in), func(a, b int64) int64 { return a + b })
})

// Sum reads CSV files with the columns key and value, and writes each key with the
// sum of its values to the directory OUT.
func Sum(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: sum IN OUT")
	}
	return sumByKey(args[0]).Save(ctx, args[1])
}
