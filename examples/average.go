package examples

import (
	"context"
	"errors"
	"iter"

	"github.com/howdah-dev/howdah/job"
)

// An average of averages is wrong, so the combiner carries sums and counts, and
// only the reducer divides.
type tally struct {
	Sum   float64
	Count int64
}

func addTallies(a, b tally) tally { return tally{a.Sum + b.Sum, a.Count + b.Count} }

func tallyOne(_ *job.Task, row job.Pair[string, float64], emit func(string, tally)) error {
	emit(row.Key, tally{row.Value, 1})
	return nil
}

func divide(_ *job.Task, key string, tallies iter.Seq2[string, tally], emit func(string, float64)) error {
	var all tally
	for _, some := range tallies {
		all = addTallies(all, some)
	}
	emit(key, all.Sum/float64(all.Count))
	return nil
}

var averageByKey = job.Define(func(in string) job.Pairs[string, float64] {
	return job.MapReduce(job.ReadCSV[job.Pair[string, float64]](in), tallyOne, divide, job.Shuffle[string, tally]{Combine: addTallies})
})

// Average reads CSV files with the columns key and value, and writes each key with
// the mean of its values to the directory OUT.
func Average(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: average IN OUT")
	}
	return averageByKey(args[0]).Save(ctx, args[1])
}
