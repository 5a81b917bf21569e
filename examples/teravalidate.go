package examples

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"math/big"
	"os"
	"path"

	"github.com/howdah-dev/howdah/job"
)

// A finding is a line of the report, or what it takes to make one. Findings sort as the report does.
type finding struct {
	Kind  int
	Place string
}

const (
	partialChecksum = iota // of a split
	misorder               // in a file
	fileEdge               // its first or last key
)

const teraErrors job.Counter = "errors"

func checkSplit(_ *job.Task, split job.Split, emit func(job.Pair[finding, string])) error {
	find := func(kind int, place, what string) {
		emit(job.Pair[finding, string]{Key: finding{kind, place}, Value: what})
	}
	name := path.Base(split.Path)
	first, end := rowsOf(split)
	if first == end {
		return nil
	}
	var checksum uint64
	var last []byte
	number := max(first-1, 0) // the row before a split shows whether the two are in order
	err := readRows(split, number, end, func(rows []byte) {
		for ; len(rows) > 0; rows, number = rows[rowBytes:], number+1 {
			key := rows[:rowKeyBytes]
			if number == 0 {
				find(fileEdge, name+":begin", string(key))
			}
			if bytes.Compare(key, last) < 0 {
				find(misorder, name, fmt.Sprintf("misorder in %s between % x and % x", name, last, key))
			}
			if last = append(last[:0], key...); number >= first {
				checksum += uint64(crc32.ChecksumIEEE(rows[:rowBytes]))
			}
		}
	})
	if end*rowBytes == split.FileSize {
		find(fileEdge, name+":end", string(last))
	}
	find(partialChecksum, "", string(new(big.Int).SetUint64(checksum).Bytes()))
	return err
}

func writeReport(t *job.Task, findings iter.Seq[job.Pair[finding, string]], emit func(string)) error {
	var checksum *big.Int
	var edge job.Pair[finding, string]
	endChecksum := func() {
		if checksum != nil {
			emit("checksum\t" + checksum.Text(16))
			checksum = nil
		}
	}
	fault := func(text string) {
		endChecksum()
		teraErrors.Add(t, 1)
		emit("error\t" + text)
	}
	for f := range findings {
		switch f.Key.Kind {
		case partialChecksum:
			part := new(big.Int).SetBytes([]byte(f.Value))
			if checksum != nil {
				part.Add(part, checksum)
			}
			checksum = part
		case misorder:
			fault(f.Value)
		case fileEdge:
			if f.Value < edge.Value {
				fault(fmt.Sprintf("bad key partitioning:\n  file %s key % x\n  file %s key % x", edge.Key.Place, edge.Value, f.Key.Place, f.Value))
			}
			edge = f
		}
	}
	endChecksum()
	return nil
}

var validateRows = job.Define(func(in string) job.Dataset[string] {
	findings := job.Read(in, job.InputFormat[job.Pair[finding, string]]{Read: checkSplit})
	report := job.MapPartitions(job.ShuffleSort(findings, job.Shuffle[finding, string]{Reducers: 1}), writeReport)
	return report.Format(buffered("part-r-", 0, func(out []byte, line string) []byte { return append(append(out, line...), '\n') }))
})

// TeraValidate writes Hadoop's report on terasort's output: a checksum, which equals teragen's
// if no row has changed, and an error for each key that is out of order. Like Hadoop's,
// it succeeds whatever the report says.
func TeraValidate(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: teravalidate IN REPORT")
	}
	if err := validateRows(args[0]).Save(ctx, args[1]); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%d keys are out of order\n", teraErrors.Value())
	return nil
}
