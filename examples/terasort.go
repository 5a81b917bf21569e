package examples

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/howdah-dev/howdah/job"
)

// rowsOf returns the numbers of the rows that start in a split.
func rowsOf(split job.Split) (first, end int64) {
	return (split.Start + rowBytes - 1) / rowBytes, (split.End + rowBytes - 1) / rowBytes
}

// readRows calls use with the rows from first up to end, some thousands at a time, in a buffer that it uses again.
func readRows(split job.Split, first, end int64, use func(rows []byte)) error {
	if split.FileSize%rowBytes != 0 {
		return job.Permanent(fmt.Errorf("%s has %d bytes, so it is not made of teragen's rows of %d", split.Path, split.FileSize, rowBytes))
	}
	file, err := split.Open(first * rowBytes)
	if err != nil {
		return err
	}
	defer file.Close()
	for buffer := make([]byte, min(end-first, rowsPerBatch)*rowBytes); first < end; first += rowsPerBatch {
		rows := buffer[:min(end-first, rowsPerBatch)*rowBytes]
		if _, err := io.ReadFull(file, rows); err != nil {
			return err
		}
		use(rows)
	}
	return nil
}

type row = job.Pair[string, string]

var sortRows = job.Define(func(in string, replicas int) job.Dataset[row] {
	rows := job.Read(in, job.InputFormat[row]{Read: func(_ *job.Task, split job.Split, emit func(row)) error {
		first, end := rowsOf(split)
		return readRows(split, first, end, func(batch []byte) {
			for rest := string(batch); rest != ""; rest = rest[rowBytes:] {
				emit(row{Key: rest[:rowKeyBytes], Value: rest[rowKeyBytes:rowBytes]})
			}
		})
	}})
	sorted := job.ShuffleSort(rows, job.Shuffle[string, string]{TotalOrder: true})
	return sorted.Format(buffered("part-r-", replicas, func(out []byte, r row) []byte { return append(append(out, r.Key...), r.Value...) }))
})

// TeraSort sorts teragen's rows by key, into files that are in order too. Like
// Hadoop's, it keeps one replica of them unless told otherwise.
func TeraSort(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: terasort [-D mapreduce.job.reduces=FILES] IN OUT")
	}
	replicas, err := positiveSetting("mapreduce.terasort.output.replication", 1)
	if err != nil {
		return err
	}
	return sortRows(args[0], replicas).Save(ctx, args[1])
}
