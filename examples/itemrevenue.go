package examples

import (
	"context"
	"errors"
	"iter"

	"github.com/howdah-dev/howdah/job"
)

// An order's fields are matched to the CSV header by name. Other columns are skipped.
type order struct {
	Item   string
	Amount int64
}

type total struct{ Orders, Revenue int64 }

var revenueByItem = job.Define(func(in string) job.Pairs[string, total] {
	sales := job.MapPairs(job.ReadCSV[order](in), func(o order) (string, total) {
		return o.Item, total{1, o.Amount}
	})
	return job.ReduceByKey(sales, func(a, b total) total {
		return total{a.Orders + b.Orders, a.Revenue + b.Revenue}
	})
})

// Keys reach a reducer sorted, field by field, so one reducer puts the items in order.
type rank struct {
	MinusRevenue int64
	Item         string
}

var highestFirst = job.Define(func(items job.Pairs[string, total]) job.Pairs[string, total] {
	byRank := func(_ *job.Task, item job.Pair[string, total], emit func(rank, total)) error {
		emit(rank{-item.Value.Revenue, item.Key}, item.Value)
		return nil
	}
	byItem := func(_ *job.Task, _ rank, totals iter.Seq2[rank, total], emit func(string, total)) error {
		for r, t := range totals {
			emit(r.Item, t)
		}
		return nil
	}
	return job.MapReduce(items, byRank, byItem, job.Shuffle[rank, total]{Reducers: 1})
})

// ItemRevenue reads the orders in IN, and writes each item with its number of
// orders and its revenue to the directory OUT.
func ItemRevenue(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: item-revenue IN OUT")
	}
	return highestFirst(revenueByItem(args[0])).Write(ctx, job.TSV(args[1]))
}
