package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// A digest stands for an answer that is too large to keep: how many lines it has, and the sum of their hashes.
type digest struct {
	lines  int
	hashes uint64
	sorted bool // the lines must come in the order of their first fields
}

// add takes a line, with its end.
func (d *digest) add(line []byte) { d.lines, d.hashes = d.lines+1, d.hashes+xxhash.Sum64(line) }

func (d *digest) check(output string) error { return d.checkStream(strings.NewReader(output)) }

func (d *digest) checkStream(output io.Reader) error {
	got, lines := digest{sorted: d.sorted}, bufio.NewReaderSize(output, 1<<20)
	var previous []byte
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			break
		} else if err != nil {
			return fmt.Errorf("wrong answer: line %d: %w", got.lines+1, err)
		}
		if got.add(line); d.sorted {
			key, _, _ := bytes.Cut(line, []byte{'\t'})
			if bytes.Compare(key, previous) < 0 {
				return fmt.Errorf("wrong answer: %q follows %q", key, previous)
			}
			previous = append(previous[:0], key...)
		}
	}
	if got != *d {
		return fmt.Errorf("wrong answer: its %d lines are not the right %d", got.lines, d.lines)
	}
	return nil
}

// writeInput writes the same file every time.
func writeInput(path string, write func(*bufio.Writer, *rand.Rand)) error {
	_, err := generate(path, func(out *bufio.Writer, random *rand.Rand, _ int) answer { write(out, random); return nil }, 0)
	return err
}

const (
	recordBytes, keyBytes = 100, 10
	hotKey                = "HotHotHot0"
	alphabet              = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/"
)

// writeRecords writes lines of a random key, a tab and random characters, and shows each
// to seen. About one in hotEvery has hotKey instead, unless that is 0.
func writeRecords(out *bufio.Writer, random *rand.Rand, rows, hotEvery int, seen func(line []byte)) {
	var line [recordBytes + 4]byte
	for range rows {
		for i := 0; i < recordBytes; i += 8 {
			binary.LittleEndian.PutUint64(line[i:], random.Uint64())
		}
		for i, b := range line {
			line[i] = alphabet[int(b)%len(alphabet)]
		}
		if line[keyBytes], line[recordBytes-1] = '\t', '\n'; hotEvery > 0 && random.IntN(hotEvery) == 0 {
			copy(line[:], hotKey)
		}
		seen(line[:recordBytes])
		_, _ = out.Write(line[:recordBytes]) // Flush reports a failed write
	}
}

// writeValues writes a CSV file in which each of some scattered keys of 12 bytes has at least one value.
func writeValues(out *bufio.Writer, random *rand.Rand, rows, keys int, want *digest) {
	const oddMultiplier, mask = 0x9e3779b97f4b, 1<<48 - 1
	sums := make([]int, keys)
	fmt.Fprintln(out, "key,value")
	for _, row := range random.Perm(rows) {
		key, value := row, random.IntN(1000)
		if row >= keys {
			key = random.IntN(keys)
		}
		sums[key] += value
		fmt.Fprintf(out, "%012x,%d\n", uint64(key)*oddMultiplier&mask, value)
	}
	for key, sum := range sums {
		want.add(fmt.Appendf(out.AvailableBuffer(), "%012x\t%d\n", uint64(key)*oddMultiplier&mask, sum))
	}
}
