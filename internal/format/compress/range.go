package compress

import (
	"bufio"
	"errors"
	"io"
	"math"
)

// A Source is a compressed file that is read in parts.
type Source struct {
	Size  int64
	Open  func(offset int64) (io.ReadCloser, error)
	Index []byte // of an lzop file; without it the first part has everything

	from func(offset int64) (*bufio.Reader, error)
}

// A blockReader appends the next block to a buffer, and says whether it starts within the range.
type blockReader func(buffer []byte) (block []byte, owned bool, err error)

func noBlocks([]byte) ([]byte, bool, error) { return nil, false, io.EOF }

// Splittable reports whether [Codec.OpenRange] can be used.
func (c *Codec) Splittable() bool { return c.blocks != nil }

// A Range reads a file from the first block that starts at or after an offset to
// the end. The file's first block counts as starting at 0.
type Range struct {
	codec  *Codec
	input  input
	stream io.Closer
	blocks blockStream
	read   int64
	owned  int64
}

// OpenRange opens the range of the blocks that start from start and before end.
func (c *Codec) OpenRange(file Source, start, end int64) (*Range, error) {
	r := &Range{codec: c, owned: math.MaxInt64}
	file.from = func(offset int64) (*bufio.Reader, error) {
		r.Close()
		stream, err := file.Open(offset)
		if r.input.err = err; err != nil {
			return nil, err
		}
		r.stream, r.input.Reader = stream, stream
		return bufio.NewReaderSize(&r.input, 64<<10), nil
	}
	next, err := blockReader(noBlocks), error(nil)
	if start < file.Size {
		next, err = c.blocks(file, start, end)
	}
	if err != nil {
		r.Close()
		return nil, r.input.explain(c, cutShort(err))
	}
	r.blocks.next = func(buffer []byte) ([]byte, error) {
		block, owned, err := next(buffer)
		if !owned && err == nil || errors.Is(err, io.EOF) {
			r.owned = min(r.owned, r.read)
		}
		r.read += int64(len(block))
		return block, err
	}
	return r, nil
}

func (r *Range) Read(p []byte) (int, error) {
	n, err := r.blocks.Read(p)
	return n, r.input.explain(r.codec, err)
}

// Owned returns how many bytes the range's own blocks hold. That is known once
// a byte beyond them has been read, or the end; until then it is math.MaxInt64.
func (r *Range) Owned() int64 { return r.owned }

// Close closes the file.
func (r *Range) Close() error {
	if r.stream == nil {
		return nil
	}
	defer func() { r.stream = nil }()
	return r.stream.Close()
}
