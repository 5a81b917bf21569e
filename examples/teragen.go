package examples

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"os"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/job"
)

// The sort benchmark's files hold rows of 100 bytes, of which the first ten are the key.
const (
	rowBytes    = 100
	rowKeyBytes = 10

	rowsPerBatch = 2500
	rowsPerFile  = 1_280_000 // 128 MB
)

// A uint128 wraps around.
type uint128 struct{ high, low uint64 }

// An affine function maps x to a*x + c.
type affine struct{ a, c uint128 }

// nextRandom is the benchmark's generator. Row n is made from its value after n+1 steps from 0.
var nextRandom = affine{uint128{0x2360ed051fc65da4, 0x4385df649fccf645}, uint128{0x4a696d4772617952, 0x4950202020202001}}

func (f affine) of(x uint128) uint128 {
	high, low := bits.Mul64(f.a.low, x.low)
	low, carry := bits.Add64(low, f.c.low, 0)
	return uint128{high + f.a.high*x.low + f.a.low*x.high + f.c.high + carry, low}
}

// randomAfter skips ahead, by repeated squaring.
func randomAfter(steps uint64) (x uint128) {
	for f := nextRandom; steps > 0; steps /= 2 {
		if steps%2 == 1 {
			x = f.of(x)
		}
		f = affine{affine{a: f.a}.of(f.a), f.of(f.c)}
	}
	return x
}

// appendRow writes a random key, the row's number in 32 hex digits, and filler, with markers between them.
func appendRow(out []byte, number uint64, random uint128) []byte {
	const hex = "0123456789ABCDEF"
	out = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(out, random.high), uint16(random.low>>48))
	out = append(out, "\x00\x11"+"0000000000000000"...)
	for shift := 60; shift >= 0; shift -= 4 {
		out = append(out, hex[number>>shift&15])
	}
	out = append(out, "\x88\x99\xaa\xbb"...)
	for shift := 44; shift >= 0; shift -= 4 {
		out = binary.BigEndian.AppendUint32(out, 0x01010101*uint32(hex[random.low>>shift&15]))
	}
	return append(out, "\xcc\xdd\xee\xff"...)
}

// teraChecksum is the sum of the rows' CRC-32s.
const teraChecksum job.Counter = "CHECKSUM"

var generateRows = job.Define(func(rows uint64, files int) job.Dataset[[]byte] {
	firstOf := func(file int) uint64 { return min(rows, uint64(math.Ceil(float64(rows)*float64(file)/float64(files)))) }
	batches := job.Generate(files, func(t *job.Task, file int, emit func([]byte)) error {
		row, end := firstOf(file), firstOf(file+1)
		random, batch := randomAfter(row), make([]byte, 0, rowsPerBatch*rowBytes)
		for row < end {
			var checksum int64
			for batch = batch[:0]; row < end && len(batch) < cap(batch); row++ {
				random = nextRandom.of(random)
				batch = appendRow(batch, row, random)
				checksum += int64(crc32.ChecksumIEEE(batch[len(batch)-rowBytes:]))
			}
			teraChecksum.Add(t, checksum)
			emit(batch)
		}
		return nil
	})
	return batches.Format(buffered("part-m-", 0, func(out, batch []byte) []byte { return append(out, batch...) }))
})

// TeraGen writes the rows that Hadoop's teragen does. ROWS may end in k, m, b or t.
func TeraGen(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: teragen [-D mapreduce.job.maps=FILES] ROWS OUT")
	}
	digits := args[0]
	for i, suffix := range []string{"k", "m", "b", "t"} {
		if number, found := strings.CutSuffix(args[0], suffix); found && number != "" {
			digits = number + strings.Repeat("000", i+1)
		}
	}
	rows, err := strconv.ParseUint(digits, 10, 53)
	if err != nil {
		return fmt.Errorf("%q is not a number of rows, such as 1000 or 10m", args[0])
	}
	files, err := positiveSetting("mapreduce.job.maps", max(2, int((rows+rowsPerFile-1)/rowsPerFile)))
	if err != nil {
		return err
	}
	if err := generateRows(rows, files).Save(ctx, args[1]); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s=%d\n", teraChecksum, teraChecksum.Value())
	return nil
}

func positiveSetting(key string, fallback int) (int, error) {
	text, set := job.Setting(key)
	if !set {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s is %q, but must be a number from 1 up", key, text)
	}
	return n, nil
}

// buffered is a format whose files hold what encode appends for each record.
func buffered[T any](prefix string, replicas int, encode func(out []byte, record T) []byte) job.OutputFormat[T] {
	return job.OutputFormat[T]{Prefix: prefix, Replication: replicas, Open: func(_ *job.Task, w io.Writer) (job.RecordWriter[T], error) {
		return bufferedWriter[T]{bufio.NewWriterSize(w, 2*rowsPerBatch*rowBytes), encode}, nil
	}}
}

type bufferedWriter[T any] struct {
	out    *bufio.Writer
	encode func([]byte, T) []byte
}

func (w bufferedWriter[T]) Write(record T) error {
	_, err := w.out.Write(w.encode(w.out.AvailableBuffer(), record))
	return err
}

func (w bufferedWriter[T]) Close() error { return w.out.Flush() }
