package job_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/howdah-dev/howdah/job"
)

type Order struct {
	Customer, Item string
	Amount         int
}

// In a program, plan functions are package-level variables like this one. The
// examples define theirs in place, which works only because they run in one process.
var orders = job.Define(func() job.Dataset[Order] {
	return job.Values(Order{"ann", "tea", 15}, Order{"bo", "dosa", 45}, Order{"ann", "thali", 80}, Order{"cy", "tea", 15})
})

func show[T any](d job.Dataset[T]) {
	records, err := d.Collect(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, record := range records {
		fmt.Println(record)
	}
}

func Example() {
	revenue := job.Define(func(orders job.Dataset[Order]) job.Pairs[string, int] {
		sales := job.MapPairs(orders, func(o Order) (string, int) { return o.Item, o.Amount })
		return job.ReduceByKey(sales, func(a, b int) int { return a + b })
	})
	show(revenue(orders()))
	// Unordered output:
	// {dosa 45}
	// {tea 30}
	// {thali 80}
}

// Each customer's orders reach the reducer from the largest down.
func ExampleMapReduce_secondarySort() {
	type key struct {
		Customer string
		Amount   job.Descending[int]
	}
	largest := job.Define(func(orders job.Dataset[Order]) job.Pairs[string, string] {
		mapper := func(_ *job.Task, o Order, emit func(key, string)) error {
			emit(key{o.Customer, job.Descending[int]{o.Amount}}, o.Item)
			return nil
		}
		reducer := func(_ *job.Task, first key, items iter.Seq2[key, string], emit func(string, string)) error {
			for _, item := range items {
				emit(first.Customer, item)
				break
			}
			return nil
		}
		sameCustomer := func(a, b key) bool { return a.Customer == b.Customer }
		return job.MapReduce(orders, mapper, reducer, job.Shuffle[key, string]{TotalOrder: true, Group: sameCustomer})
	})
	show(largest(orders()))
	// Output:
	// {ann thali}
	// {bo dosa}
	// {cy tea}
}

func ExampleLeftJoin() {
	withTowns := job.Define(func(orders job.Dataset[Order]) job.Dataset[string] {
		items := job.MapPairs(orders, func(o Order) (string, string) { return o.Customer, o.Item })
		towns := job.Values(job.Pair[string, string]{"ann", "Pune"}, job.Pair[string, string]{"bo", "Goa"})
		return job.Map(job.LeftJoin(items, towns), func(p job.Pair[string, job.Joined[string, *string]]) string {
			if town := p.Value.Right; town != nil {
				return p.Value.Left + " in " + *town
			}
			return p.Value.Left
		})
	})
	show(withTowns(orders()))
	// Unordered output:
	// tea in Pune
	// dosa in Goa
	// thali in Pune
	// tea
}

func ExampleGroupByKey() {
	baskets := job.Define(func(orders job.Dataset[Order]) job.Dataset[string] {
		items := job.MapPairs(orders, func(o Order) (string, string) { return o.Customer, o.Item })
		return job.GroupByKey(items, func(customer string, items iter.Seq[string], emit func(string)) {
			basket := customer + ":"
			for item := range items {
				basket += " " + item
			}
			emit(basket)
		})
	})
	show(baskets(orders()))
	// Unordered output:
	// ann: tea thali
	// bo: dosa
	// cy: tea
}

func ExampleAggregate() {
	type tally struct{ Sum, Count int }
	total := job.Define(func(orders job.Dataset[Order]) job.Dataset[tally] {
		return job.Aggregate(orders, job.Aggregator[Order, tally]{
			Add:   func(t tally, o Order) tally { return tally{t.Sum + o.Amount, t.Count + 1} },
			Merge: func(a, b tally) tally { return tally{a.Sum + b.Sum, a.Count + b.Count} },
		})
	})
	show(total(orders()))
	// Output: {155 4}
}

func ExampleTopN() {
	largest := job.Define(func(orders job.Dataset[Order], n int) job.Dataset[Order] {
		return job.TopN(orders, n, func(o Order) int { return o.Amount })
	})
	show(largest(orders(), 2))
	// Output:
	// {ann thali 80}
	// {bo dosa 45}
}

// The driver loops on results, and each pass's value is broadcast as an argument.
func ExampleDataset_Cache() {
	const made job.Counter = "squares made"
	squares := job.Define(func() job.Dataset[int] {
		return job.Generate(100, func(t *job.Task, partition int, emit func(int)) error {
			made.Add(t, 1)
			emit(partition * partition)
			return nil
		}).Cache()
	})()
	defer squares.Uncache()
	below := job.Define(func(numbers job.Dataset[int], limit int) job.Dataset[int] {
		return numbers.Filter(func(n int) bool { return n < limit })
	})
	for limit := 10; limit <= 1000; limit *= 10 {
		count, err := below(squares, limit).Count(context.Background())
		fmt.Println(count, err)
	}
	fmt.Println(made.Value(), "made")
	// Output:
	// 4 <nil>
	// 10 <nil>
	// 32 <nil>
	// 100 made
}

func ExampleDataset_Explain() {
	items := job.Define(func(in string) job.Dataset[string] {
		return job.Distinct(job.Map(job.ReadCSV[Order](in).Cache(), func(o Order) string { return o.Item }))
	})
	// Each operator comes with its file and line, which are left out here.
	fmt.Print(regexp.MustCompile(` at \S+:\d+`).ReplaceAllString(items("/orders").Explain(), ""))
	// Output:
	// stage 1
	//   ReadCSV, from "/orders"
	//   -> cache
	// stage 2
	//   Cache, from stage 1
	//   Map
	//   -> shuffle by key
	// stage 3
	//   Distinct, from stage 2
	//   -> the action
}

type jsonLines struct {
	*bufio.Writer
	encoder *json.Encoder
}

func (w jsonLines) Write(o Order) error { return w.encoder.Encode(o) }
func (w jsonLines) Close() error        { return w.Flush() }

// Orders are saved as JSON, in a folder for each item, and one folder is read back.
func ExampleDataset_Format() {
	asJSON := job.Define(func(orders job.Dataset[Order]) job.Dataset[Order] {
		open := func(_ *job.Task, file io.Writer) (job.RecordWriter[Order], error) {
			w := bufio.NewWriter(file)
			return jsonLines{w, json.NewEncoder(w)}, nil
		}
		return orders.Format(job.OutputFormat[Order]{Open: open, Extension: ".json"}).Route(func(o Order) string { return o.Item })
	})
	fromJSON := job.Define(func(in string) job.Dataset[Order] {
		return job.Read(in, job.InputFormat[Order]{
			Whole: func(string) bool { return true },
			Read: func(_ *job.Task, split job.Split, emit func(Order)) error {
				file, err := split.Open(0)
				if err != nil {
					return err
				}
				defer file.Close()
				for decoder := json.NewDecoder(file); decoder.More(); {
					var o Order
					if err := decoder.Decode(&o); err != nil {
						return job.Permanent(err)
					}
					emit(o)
				}
				return nil
			},
		})
	})
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	if err := asJSON(orders()).Save(context.Background(), filepath.Join(dir, "out")); err != nil {
		fmt.Println(err)
	}
	show(fromJSON(filepath.Join(dir, "out", "tea", "part-00000.json")))
	// Output:
	// {ann tea 15}
	// {cy tea 15}
}

// Each task sets itself up from a side file, which each executor reads once.
func ExampleAddFile() {
	onMenu := job.Define(func(orders job.Dataset[Order], menu job.SideFile) job.Dataset[Order] {
		var items string
		load := func(t *job.Task) (err error) {
			items, err = job.Shared(t, menu, func() (string, error) {
				file, err := menu.Open(t)
				if err != nil {
					return "", err
				}
				defer file.Close()
				content, err := io.ReadAll(file)
				return string(content), err
			})
			return err
		}
		return orders.Setup(load).Filter(func(o Order) bool { return strings.Contains(items, o.Item) })
	})
	menu, err := job.AddFile(context.Background(), "testdata/menu.txt")
	if err != nil {
		log.Fatal(err)
	}
	show(onMenu(orders(), menu))
	// Output:
	// {bo dosa 45}
	// {ann thali 80}
}
