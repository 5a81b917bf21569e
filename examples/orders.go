package examples

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"

	"github.com/howdah-dev/howdah/job"
)

var menu = []struct {
	item  string
	price int64
}{{"tea", 15}, {"coffee", 18}, {"samosa", 20}, {"vada", 25}, {"idli", 30}, {"dosa", 45}, {"thali", 80}}

// Orders writes ROWS orders to the CSV file OUT. They are the same every time.
func Orders(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: orders ROWS OUT")
	}
	rows, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil || rows < 0 {
		return fmt.Errorf("ROWS is %q, but must be a whole number, such as 300000", args[0])
	}
	return job.WriteFile(ctx, args[1], func(file io.Writer) error {
		w, random := bufio.NewWriterSize(file, 1<<20), rand.NewPCG(1, 2)
		fmt.Fprintln(w, "order_id,item,amount")
		for id := range rows {
			choice := menu[random.Uint64()%uint64(len(menu))]
			line := append(strconv.AppendInt(w.AvailableBuffer(), id+1, 10), ',')
			line = append(append(line, choice.item...), ',')
			line = append(strconv.AppendInt(line, choice.price, 10), '\n')
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return w.Flush()
	})
}
