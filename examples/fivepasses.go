package examples

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/howdah-dev/howdah/job"
)

var cacheOrders bool

// FivePassesFlags declares the flag of [FivePasses].
func FivePassesFlags() {
	flag.BoolVar(&cacheOrders, "cache", false, "read the orders once, and keep them in memory")
}

var loadOrders = job.Define(func(in string, cache bool) job.Dataset[order] {
	orders := job.ReadCSV[order](in)
	if cache {
		return orders.Cache()
	}
	return orders
})

var atLeast = job.Define(func(orders job.Dataset[order], amount int64) job.Dataset[order] {
	return orders.Filter(func(o order) bool { return o.Amount >= amount })
})

// FivePasses prints how many of the orders in IN reach each of five amounts. It asks
// five times, as someone exploring the data would.
func FivePasses(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("usage: five-passes [--cache] IN")
	}
	orders := loadOrders(args[0], cacheOrders)
	for _, amount := range []int64{0, 18, 20, 25, 30} {
		count, err := atLeast(orders, amount).Count(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("%d\t%d\n", amount, count)
	}
	return nil
}
