package tfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/zlib"
)

const chunkBytes = 64 << 10

// A Writer puts all records in one compressed block.
type Writer struct {
	file        *bufio.Writer // which keeps the first error for Close
	stored, raw counter
	block       *zlib.Writer
	records     int64
	first, last string // keys
}

type counter struct {
	to    io.Writer
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += int64(len(p))
	return c.to.Write(p)
}

// NewWriter starts a file, which needs at least one record.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{file: bufio.NewWriterSize(out, chunkBytes)}
	_, _ = w.file.WriteString(magic)
	w.stored.to = w.file
	w.block, _ = zlib.NewWriterLevel(&w.stored, zlib.BestSpeed) // the level is valid
	w.raw.to = w.block
	return w
}

// Append adds a record, whose value is what fill writes.
func (w *Writer) Append(key string, fill func(io.Writer) error) error {
	if w.records++; w.records == 1 {
		w.first = key
	}
	w.last = key
	if _, err := w.raw.Write(appendText(nil, key)); err != nil {
		return err
	}
	if err := fill(chunker{&w.raw}); err != nil {
		return err
	}
	_, err := w.raw.Write([]byte{0}) // the last chunk is empty
	return err
}

// A chunker puts before each piece of a value its size, negated to say that more follow.
type chunker struct{ to io.Writer }

func (c chunker) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if _, err := c.to.Write(appendNumber(nil, -int64(len(p)))); err != nil {
		return 0, err
	}
	return c.to.Write(p)
}

// Close ends the file. It does not close what the file is written to.
func (w *Writer) Close() error {
	err := w.block.Close()
	records := region{int64(len(magic)), w.stored.bytes, w.raw.bytes}
	firstKey, lastKey := appendText(nil, w.first), appendNumber(appendText(nil, w.last), w.records)
	offset, index := records.offset+records.storedBytes, appendNumber(nil, 3)
	for _, block := range []struct {
		name    string
		content []byte
	}{
		{"data:TFile.meta", appendText(appendNumber([]byte(version), w.records), "")}, // no comparator
		{"data:TFile.index", appendText(appendText(nil, string(firstKey)), string(lastKey))},
		{blockIndex, records.appendTo(appendNumber(appendText(nil, zlibbed), 1))},
	} {
		size := int64(len(block.content))
		index = region{offset, size, size}.appendTo(appendText(appendText(index, block.name), plain))
		_, _ = w.file.Write(block.content)
		offset += size
	}
	_, _ = w.file.Write(append(binary.BigEndian.AppendUint64(index, uint64(offset)), version+magic...))
	return errors.Join(err, w.file.Flush())
}
