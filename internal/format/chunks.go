package format

import (
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/format/compress"
)

const (
	chunkBytes = 256 << 10
	// windowBytes is how much text is parsed in one go. It and its index should
	// stay in the first-level cache.
	windowBytes = 12 << 10
	// tailBytes is read past a split's end at first, to finish its last record.
	tailBytes = 4 << 10
	// slackBytes of capacity follow all text, so that it can be loaded by whole
	// blocks and words, and be given a final line end.
	slackBytes = 2 * blockBytes
)

// chunks reads a file from some offset.
type chunks struct {
	file   File
	stream io.ReadCloser // nil until the first read
	source io.Reader     // stream, or a decoder over it
	unread int64         // bytes that source has yet to give

	// Each chunk is fresh memory that never changes, unless the consumer sets
	// reuse, promising that no view of the text outlives its call.
	reuse bool
	chunk []byte

	data    []byte // read and not yet consumed
	offset  int64  // of data[0]
	end     int64  // records that start here or later are another split's
	last    bool   // data reaches the end of the file
	settled bool   // data is whole records, so that a final CR ends the last
	decoded bool   // offsets count a decoder's output, whose size is unknown

	blocks  *compress.Range // the stream, if the split is some of a compressed file
	borders [2]int64        // of such a split
}

// A consumer takes the complete records that start in text[:limit], and returns
// their size. Text begins with a record.
type consumer func(text []byte, limit int) (int, error)

func newChunks(file File, start, end int64) *chunks {
	if file.chunkBytes == 0 {
		file.chunkBytes = chunkBytes
	}
	if start = min(start, file.Size); start < file.Size && compress.ForFile(file.Name) != nil {
		return &chunks{file: file, decoded: true, unread: math.MaxInt64, end: unknownEnd}
	}
	return &chunks{file: file, offset: start, end: end, unread: file.Size - start, last: start == file.Size}
}

// openSplit returns chunks that stand at the split's first record.
func openSplit(file File, split Split, inspect func(*chunks) (Layout, error)) (c *chunks, layout Layout, err error) {
	if split.Layout != nil {
		layout = *split.Layout
	}
	whole := layout.UTF16 || compress.ForFile(file.Name) != nil
	switch {
	case inBlocks(file, split):
		c, err = openBlockSplit(file, split, inspect)
	case split.Start == 0 && (split.Layout == nil || whole):
		c = newChunks(file, 0, split.End)
		layout, err = inspect(c)
	case split.Layout == nil:
		panic("format: a split that does not start at 0 needs a Layout")
	case whole:
		c = newChunks(file, file.Size, split.End)
	case split.Exact || split.Start <= layout.DataStart:
		c = newChunks(file, max(split.Start, layout.DataStart), split.End)
	default:
		// The line that holds the byte before Start belongs to an earlier split.
		c = newChunks(file, split.Start-1, split.Start)
		var skipped Progress
		err = c.each(&skipped, lineConsumer(&skipped, func(string) {}))
		c.end = split.End
	}
	return c, layout, err
}

func (c *chunks) close() {
	if c.stream != nil {
		c.stream.Close()
	}
}

// each feeds consume every record that starts before c.end.
func (c *chunks) each(p *Progress, consume consumer) error {
	if p.First = c.position(); c.blocks != nil {
		p.First = c.borders[0] + c.offset
	}
	for c.offset < c.end && (len(c.data) > 0 || !c.last) {
		n, err := consume(c.text(), int(min(c.end-c.offset, windowBytes)))
		if err != nil {
			return err
		}
		if n > 0 {
			c.advance(n)
		} else if err := c.grow(); err != nil {
			return err
		}
	}
	p.Next = c.position()
	return nil
}

// text returns the data whose meaning is settled: a final CR is held back until
// it is known whether an LF follows.
func (c *chunks) text() []byte {
	if n := len(c.data); n > 0 && c.data[n-1] == '\r' && !c.settled {
		return c.data[:n-1]
	}
	return c.data
}

func (c *chunks) advance(n int) {
	c.data = c.data[n:]
	c.offset += int64(n)
}

// position is c.offset as a place in the stored file.
func (c *chunks) position() int64 {
	switch {
	case c.blocks != nil && c.offset >= c.blocks.Owned():
		return c.borders[1] + c.offset - c.blocks.Owned()
	case c.decoded && c.last && len(c.data) == 0:
		return c.file.Size
	case c.decoded:
		return 0
	}
	return min(c.offset, c.file.Size)
}

// grow moves the unconsumed data to a new chunk and reads more after it. The
// file's last chunk always ends with LF.
func (c *chunks) grow() error {
	kept := int64(len(c.data))
	if kept >= MaxRecordBytes {
		return c.fault(0, "", errTooLong)
	}
	if c.source == nil {
		open := func() (io.ReadCloser, error) { return c.file.Open(c.offset) }
		if c.decoded {
			open = c.file.Decompressed
		}
		stream, err := open()
		if err != nil {
			return err
		}
		c.stream, c.source = stream, stream
	}
	// A whole chunk, with its slack, fills a whole number of pages.
	want := min(int64(c.file.chunkBytes), max(c.end-c.offset, 0)+tailBytes)
	if want == chunkBytes {
		want -= kept + slackBytes
	}
	want = min(max(want, kept), MaxRecordBytes-kept, c.unread) // doubling keeps a long record linear
	if size := int(kept+want) + slackBytes; !c.reuse || size > len(c.chunk) {
		c.chunk = make([]byte, size)
	}
	chunk := c.chunk[:kept+want]
	copy(chunk, c.data)
	n, err := fill(c.source, chunk[kept:])
	c.data, c.unread = chunk[:int(kept)+n], c.unread-int64(n)
	switch c.noteBlocks(); {
	case err == nil:
	case !errors.Is(err, io.EOF):
		return c.file.Explain(err)
	case c.decoded:
		c.unread = 0
	case c.unread > 0:
		return c.shrunk()
	}
	c.last = c.unread == 0
	if c.last && len(c.data) > 0 && c.data[len(c.data)-1] != '\n' {
		c.data = append(c.data, '\n')
	}
	return nil
}

// Explain names the file in an error of reading it, and marks damage as [ErrUnreadable].
func (f File) Explain(err error) error {
	if errors.Is(err, compress.ErrCorrupt) {
		return unreadable(f, "%v", err)
	}
	return fmt.Errorf("read %s: %w", f.Name, err)
}

// fill is io.ReadFull, but keeps the stream's end apart from the stream's own
// io.ErrUnexpectedEOF, which means a broken connection.
func fill(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	return n, err
}

func (c *chunks) shrunk() error {
	return fmt.Errorf("read %s: %w: it had %d bytes when the job began; run the job again once the file has stopped changing",
		c.file.Name, io.ErrUnexpectedEOF, c.file.Size)
}

// decode starts the file again, through a decoder, as one split.
func (c *chunks) decode(decoder func(io.Reader) io.Reader) error {
	c.close()
	stream, err := c.file.Decompressed()
	if err != nil {
		c.stream = nil
		return err
	}
	*c = chunks{file: c.file, stream: stream, decoded: true, unread: math.MaxInt64, end: unknownEnd}
	c.source = decoder(stream)
	return nil
}

// A sizedReader gives exactly N bytes, or fails.
type sizedReader struct{ io.LimitedReader }

func (r *sizedReader) Read(p []byte) (int, error) {
	n, err := r.LimitedReader.Read(p)
	if errors.Is(err, io.EOF) && r.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// fault places err at an index of the unconsumed data.
func (c *chunks) fault(index int, column string, err error) error {
	return &RecordError{File: c.file.Name, Offset: c.offset + int64(index), Column: column, Err: err}
}

// view returns text as a string, which is valid for as long as text does not change.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
