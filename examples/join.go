package examples

import (
	"context"
	"errors"

	"github.com/howdah-dev/howdah/job"
)

type purchase struct {
	Order    int64 `col:"order_id"`
	Customer int64 `col:"customer_id"`
	Amount   int64
}

type customer struct {
	ID   int64 `col:"customer_id"`
	Name string
}

type sale struct{ Order, Amount int64 }

var withNames = job.Define(func(orders, customers string) job.Pairs[int64, job.Joined[sale, string]] {
	sales := job.MapPairs(job.ReadCSV[purchase](orders), func(p purchase) (int64, sale) { return p.Customer, sale{p.Order, p.Amount} })
	names := job.MapPairs(job.ReadCSV[customer](customers), func(c customer) (int64, string) { return c.ID, c.Name })
	return job.Join(sales, names)
})

// Join reads CSV files of orders (order_id, customer_id, amount) and of customers
// (customer_id, name). For each order of a known customer it writes the customer,
// the order, the amount and the name to the directory OUT.
func Join(ctx context.Context, args []string) error {
	if len(args) != 3 {
		return errors.New("usage: join ORDERS CUSTOMERS OUT")
	}
	return withNames(args[0], args[1]).Save(ctx, args[2])
}
