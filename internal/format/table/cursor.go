package table

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/format/compress"
)

// A Cursor reads a file in which a marker stands between runs of records. A run
// belongs to the split in which the marker before it starts; the first, to the first split.
type Cursor struct {
	in     *Input
	stream *bufio.Reader
	Offset int64
}

// Cursor opens the file at its start.
func (in *Input) Cursor() *Cursor {
	c := &Cursor{in: in}
	c.moveTo(0)
	return c
}

func (c *Cursor) moveTo(offset int64) {
	stream, err := c.in.Open(offset)
	Check(err)
	c.in.Keep(stream)
	c.stream, c.Offset = bufio.NewReaderSize(stream, int(min(64<<10, c.in.Size-offset+16))), offset
}

// AtEnd reports whether the whole file has been read.
func (c *Cursor) AtEnd() bool { return c.Offset == c.in.Size }

// Read returns the next n bytes, in memory of their own.
func (c *Cursor) Read(n int64) []byte { return c.ReadInto(nil, n) }

// ReadInto is Read into a buffer, if that is large enough.
func (c *Cursor) ReadInto(b []byte, n int64) []byte {
	if c.need(n); int64(cap(b)) < n {
		b = make([]byte, n)
	}
	b = b[:n]
	_, err := io.ReadFull(c.stream, b)
	Check(err)
	c.Offset += n
	return b
}

// Peek returns the next few bytes, valid until the next call, and [Cursor.Skip] passes them.
func (c *Cursor) Peek(n int) []byte {
	b, err := c.stream.Peek(int(min(int64(n), c.in.Size-c.Offset)))
	Check(err)
	return b
}

// Skip passes bytes that were peeked at.
func (c *Cursor) Skip(n int) {
	c.need(int64(n))
	_, err := c.stream.Discard(n)
	Check(err)
	c.Offset += int64(n)
}

func (c *Cursor) need(n int64) {
	switch {
	case n < 0 || n > compress.MaxBlockBytes:
		Fail("it is damaged at byte %d, or has a block over the limit of %d MiB", c.Offset, compress.MaxBlockBytes>>20)
	case n > c.in.Size-c.Offset:
		Fail("it is cut short, or damaged at byte %d", c.Offset)
	}
}

// FindRun, called where the first run starts, moves to the split's first, and reports whether there is one.
func (c *Cursor) FindRun(marker []byte) bool {
	if c.in.Split.Start == 0 {
		return true
	}
	if c.in.Split.Start >= c.in.Size {
		return false
	}
	if c.in.Split.Start > c.Offset {
		c.moveTo(c.in.Split.Start)
	}
	for c.Offset < c.in.Split.End {
		window, err := c.stream.Peek(c.stream.Size())
		if i := bytes.Index(window, marker); i >= 0 {
			c.Skip(i)
			return c.PassMarker(marker)
		}
		if errors.Is(err, io.EOF) && c.Offset+int64(len(window)) >= c.in.Size {
			break
		}
		Check(err)
		c.Skip(len(window) - len(marker) + 1)
	}
	return false
}

// PassMarker checks that a marker is next, and reports whether the run after it is the split's.
func (c *Cursor) PassMarker(marker []byte) bool {
	start := c.Offset
	if !bytes.Equal(c.Read(int64(len(marker))), marker) {
		Fail("it is damaged: there is no sync marker at byte %d", start)
	}
	return start < c.in.Split.End
}

// View returns bytes as a string. They must never change.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// NewMarker draws a marker.
func NewMarker(size int) []byte {
	marker := make([]byte, size)
	rand.Read(marker)
	return marker
}
