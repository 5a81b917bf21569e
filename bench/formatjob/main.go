// Formatjob is Howdah's program for the benchmark's format rows. It uses only the public API.
//
//	formatjob write  FORMAT ROWS OUT   writes orders
//	formatjob check  FORMAT ROWS IN    fails unless the files hold exactly those
//	formatjob read   FORMAT IN OUT     writes their totals
//	formatjob expect FORMAT ROWS       prints those totals, without reading anything
package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/job"
)

const (
	text     = "text"
	sequence = "sequencefile"
)

type pair = job.Pair[int64, string]

func newPair(id int64) pair { return pair{Key: id, Value: newNote(id)} }

func generate[T any](rows int64, parts int, row func(id int64) T) job.Dataset[T] {
	return job.Generate(parts, func(_ *job.Task, part int, emit func(T)) error {
		for id, end := rows*int64(part)/int64(parts), rows*int64(part+1)/int64(parts); id < end; id++ {
			emit(row(id))
		}
		return nil
	})
}

var (
	toWrite = job.Define(func(format string, rows int64, parts int) job.Dataset[order] {
		return generate(rows, parts, newOrder).Format(map[string]func(...job.FileOption) job.OutputFormat[order]{
			text: job.Text[order], "csv": job.CSV[order], "json": job.JSON[order], "avro": job.Avro[order], "parquet": job.Parquet[order],
		}[format]())
	})
	pairsToWrite = job.Define(func(rows int64, parts int) job.Pairs[int64, string] {
		return generate(rows, parts, newPair).Format(job.SequenceFile[int64, string]())
	})
)

func readOrders(format, in string) job.Dataset[order] {
	return map[string]func(string, ...job.FileOption) job.Dataset[order]{
		"csv": job.ReadCSV[order], "json": job.ReadJSON[order], "avro": job.ReadAvro[order], "parquet": job.ReadParquet[order],
	}[format](in)
}

func sum[T any](records job.Dataset[T], of func(T) tally) job.Dataset[tally] {
	return job.Aggregate(records, job.Aggregator[T, tally]{Add: func(t tally, record T) tally { return t.plus(of(record)) }, Merge: tally.plus})
}

var (
	lineTallies = job.Define(func(in string) job.Dataset[tally] { return sum(job.ReadLines(in), lineTally) })
	pairTallies = job.Define(func(in string) job.Dataset[tally] { return sum(job.ReadSequenceFile[int64, string](in), pairTally) })
	cityTotals  = job.Define(func(format, in string) job.Pairs[string, totals] {
		return job.ReduceByKey(job.MapPairs(readOrders(format, in), orderTotals), totals.plus)
	})
)

func read(ctx context.Context, format, in, out string) error {
	switch format {
	case text:
		return lineTallies(in).Save(ctx, out)
	case sequence:
		return pairTallies(in).Save(ctx, out)
	}
	return cityTotals(format, in).Save(ctx, out)
}

// A textOrder is an order with no format for its day, which text has as a date or as a time.
type textOrder struct {
	ID            int64
	City, Note    string
	Quantity      int32
	Price, Weight float64
	Coupon        *string
	Rating        *int32
	Paid          bool
	Day, At       time.Time
}

// idTally adds up the rows, their ids and their squares, and the rows that are not as they were made.
func idTally(id int64, right bool) tally { return tally{1, id, id * id, one(!right)} }

var checked = job.Define(func(format, in string) job.Dataset[tally] {
	right := func(o order) tally { return idTally(o.ID, o.equal(newOrder(o.ID))) }
	switch format {
	case text:
		return sum(job.ReadTSV[textOrder](in), func(o textOrder) tally { return right(order(o)) })
	case sequence:
		return sum(job.ReadSequenceFile[int64, string](in), func(p pair) tally { return idTally(p.Key, p == newPair(p.Key)) })
	}
	return sum(readOrders(format, in), right)
})

func check(ctx context.Context, format string, rows int64, in string) error {
	var want tally
	for id := range rows {
		want = want.plus(idTally(id, true))
	}
	got, err := checked(format, in).Collect(ctx)
	if err == nil && (len(got) != 1 || got[0] != want) {
		err = fmt.Errorf("wrong rows in %s: their tally is %v, not %v", in, got, want)
	}
	return err
}

func expect(format string, rows int64) {
	var all tally
	cities := map[string]totals{}
	for id := range rows {
		switch format {
		case text:
			all = all.plus(lineTally(newNote(id)))
		case sequence:
			all = all.plus(pairTally(newPair(id)))
		default:
			city, t := orderTotals(newOrder(id))
			cities[city] = cities[city].plus(t)
		}
	}
	asLine := strings.NewReplacer(" ", "\t", "[", "", "]", "", "{", "", "}", "")
	if all.Records > 0 {
		fmt.Print(asLine.Replace(fmt.Sprintln(all)))
	}
	for city, t := range cities {
		fmt.Print(asLine.Replace(fmt.Sprintln(city, t)))
	}
}

func run(ctx context.Context, args []string) error {
	usage := errors.New("usage: formatjob write|check|read|expect FORMAT ROWS|IN [OUT|IN]")
	if len(args) < 3 || len(args) != 4 && args[0] != "expect" {
		return usage
	}
	verb, format := args[0], args[1]
	if verb == "read" {
		return read(ctx, format, args[2], args[3])
	}
	rows, err := strconv.ParseInt(args[2], 10, 64)
	switch {
	case err != nil:
		return err
	case verb == "write" && format == sequence:
		return pairsToWrite(rows, runtime.NumCPU()).Save(ctx, args[3])
	case verb == "write":
		return toWrite(format, rows, runtime.NumCPU()).Save(ctx, args[3])
	case verb == "check":
		return check(ctx, format, rows, args[3])
	case verb == "expect":
		expect(format, rows)
		return nil
	}
	return usage
}

func main() { job.Main(run) }
