package tfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"
)

// Read passes each record to visit, which need not read all of its value.
func Read(file io.ReadSeeker, size int64, visit func(key string, value io.Reader) error) error {
	var tail [8 + len(version) + len(magic)]byte
	tailOffset := size - int64(len(tail))
	in, err := open(file, region{offset: tailOffset, storedBytes: int64(len(tail))}, plain)
	if err != nil {
		return err
	}
	if _, in.err = io.ReadFull(in, tail[:]); in.err != nil {
		return in.failure()
	}
	if string(tail[8:10]) != version[:2] || string(tail[8+len(version):]) != magic {
		return ErrFormat
	}
	indexOffset := int64(binary.BigEndian.Uint64(tail[:]))
	if in, err = open(file, region{offset: indexOffset, storedBytes: tailOffset - indexOffset}, plain); err != nil {
		return err
	}
	for left := in.number(); left > 0 && in.err == nil; left-- {
		if name, compression, where := in.text(), in.text(), in.region(); name == blockIndex && in.err == nil {
			return readBlocks(file, where, compression, visit)
		}
	}
	return ErrFormat
}

func readBlocks(file io.ReadSeeker, index region, compression string, visit func(string, io.Reader) error) error {
	const maxBlocks = 1 << 20
	in, err := open(file, index, compression)
	if err != nil {
		return err
	}
	compression = in.text()
	count := in.number()
	if count > maxBlocks {
		return ErrFormat
	}
	var blocks []region
	for ; count > 0 && in.err == nil; count-- {
		blocks = append(blocks, in.region())
	}
	if in.err != nil {
		return in.failure()
	}
	for _, block := range blocks {
		if in, err = open(file, block, compression); err != nil {
			return err
		}
		if err := readRecords(in, visit); err != nil {
			return err
		}
	}
	return nil
}

func readRecords(in *decoder, visit func(string, io.Reader) error) error {
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		key, value := in.text(), &chunks{in: in}
		if in.err != nil {
			return in.failure()
		}
		if err := visit(key, value); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, value); err != nil {
			return err
		}
	}
}

func open(file io.ReadSeeker, block region, compression string) (_ *decoder, err error) {
	if block.offset < 0 {
		return nil, ErrFormat
	}
	if _, err := file.Seek(block.offset, io.SeekStart); err != nil {
		return nil, err
	}
	var content io.Reader = bufio.NewReaderSize(io.LimitReader(file, block.storedBytes), chunkBytes)
	switch compression {
	case plain:
	case zlibbed:
		content, err = zlib.NewReader(content)
	default:
		err = fmt.Errorf("it is compressed with %q; only %s can be read", compression, zlibbed)
	}
	return &decoder{Reader: bufio.NewReaderSize(content, chunkBytes)}, err
}

// chunks reads one value.
type chunks struct {
	in   *decoder
	left int64 // of this chunk
	last bool
}

func (c *chunks) Read(p []byte) (n int, err error) {
	for c.left <= 0 && c.in.err == nil {
		if c.last {
			return 0, io.EOF
		}
		size := c.in.number()
		c.left, c.last = max(size, -size), size >= 0
	}
	if c.in.err == nil {
		n, c.in.err = c.in.Read(p[:min(int64(len(p)), c.left)])
		if c.left -= int64(n); c.left == 0 && errors.Is(c.in.err, io.EOF) {
			c.in.err = nil
		}
	}
	return n, c.in.failure()
}
