package format

import (
	"errors"
	"io"
	"io/fs"
	"math"

	"github.com/howdah-dev/howdah/internal/format/compress"
)

// unknownEnd is the end of a stream whose size is unknown.
const unknownEnd = math.MaxInt64 - tailBytes

// IsWhole reports whether a file's name shows that it cannot be split.
func IsWhole(name string) bool {
	codec := compress.ForFile(name)
	return codec != nil && !codec.Splittable()
}

// Decompressed opens a whole file, through the codec that its extension names, if any.
func (f File) Decompressed() (io.ReadCloser, error) {
	stream, err := f.Open(0)
	if err != nil {
		return nil, err
	}
	var content io.Reader = &sizedReader{io.LimitedReader{R: stream, N: f.Size}}
	if codec := compress.ForFile(f.Name); codec != nil {
		content = codec.NewReader(content)
		if f.Size > chunkBytes {
			return readAhead(content, stream), nil
		}
	}
	return struct {
		io.Reader
		io.Closer
	}{content, stream}, nil
}

// An ahead reads on a goroutine of its own, so that decompressing and parsing take a core each.
type ahead struct {
	full, empty chan []byte
	stop        chan struct{}
	err         error // set before full is closed
	held, ready []byte
	source      io.Closer
}

func readAhead(r io.Reader, source io.Closer) io.ReadCloser {
	const buffers = 4
	a := &ahead{full: make(chan []byte, buffers), empty: make(chan []byte, buffers), stop: make(chan struct{}), source: source}
	for range buffers {
		a.empty <- nil
	}
	go func() {
		defer close(a.full)
		for a.err == nil {
			select {
			case buffer := <-a.empty:
				buffer = append(buffer[:0], make([]byte, chunkBytes)...)
				var n int
				n, a.err = fill(r, buffer)
				a.full <- buffer[:n]
			case <-a.stop:
				a.err = fs.ErrClosed
			}
		}
	}()
	return a
}

func (a *ahead) Read(p []byte) (int, error) {
	for len(a.ready) == 0 {
		if a.held != nil {
			a.empty <- a.held
		}
		if a.held = <-a.full; a.held == nil {
			return 0, a.err
		}
		a.ready = a.held
	}
	n := copy(p, a.ready)
	a.ready = a.ready[n:]
	return n, nil
}

func (a *ahead) Close() error {
	close(a.stop)
	for range a.full { //nolint:revive // waits for the goroutine
	}
	return a.source.Close()
}

// hasIndex reports whether a file needs an index to be split, and has one.
func (f File) hasIndex() (bool, error) {
	if compress.ForFile(f.Name) != compress.Lzop || f.Beside == nil {
		return false, nil
	}
	_, err := f.Beside(compress.IndexSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// inBlocks reports whether a split is some of a compressed file's blocks.
func inBlocks(file File, split Split) bool {
	codec, layout := compress.ForFile(file.Name), split.Layout
	return codec != nil && codec.Splittable() && layout != nil && !layout.UTF16 && (layout.Indexed || codec != compress.Lzop)
}

func openBlocks(file File, layout *Layout, start, end int64) (_ *compress.Range, err error) {
	source := compress.Source{Size: file.Size, Open: file.Open}
	if layout.Indexed {
		if source.Index, err = file.Beside(compress.IndexSuffix); err != nil {
			return nil, err
		}
	}
	return compress.ForFile(file.Name).OpenRange(source, start, end)
}

// openBlockSplit is openSplit for such a split. Nothing says where the byte before it
// is, so it always leaves its first line to the split before. A place in it is given
// as that of a border, plus how far it is into the blocks that start from there.
func openBlockSplit(file File, split Split, inspect func(*chunks) (Layout, error)) (c *chunks, err error) {
	c = newChunks(file, 0, 0)
	c.borders = [2]int64{split.Start - split.Moved, split.End}
	if c.blocks, err = openBlocks(file, split.Layout, c.borders[0], split.End); err != nil {
		return c, file.Explain(err)
	}
	c.stream, c.source = c.blocks, c.blocks
	switch {
	case c.borders[0] == 0:
		_, err = inspect(c)
	case split.Exact:
		for err == nil && c.offset < split.Moved && (len(c.data) > 0 || !c.last) {
			if c.advance(int(min(split.Moved-c.offset, int64(len(c.data))))); c.offset < split.Moved && !c.last {
				err = c.grow()
			}
		}
	default:
		var skipped Progress
		c.end = 1
		err = c.each(&skipped, lineConsumer(&skipped, func(string) {}))
		c.end = unknownEnd
		c.noteBlocks()
	}
	return c, err
}

// noteBlocks ends the split where its blocks do, once that is known.
func (c *chunks) noteBlocks() {
	if c.blocks != nil && c.blocks.Owned() < c.end {
		c.end = c.blocks.Owned() + 1
	}
}

// decodedBefore returns how much text lies before a split's blocks.
func decodedBefore(file File, split Split) (int64, error) {
	if split.Start == split.Moved || !inBlocks(file, split) {
		return 0, nil
	}
	blocks, err := openBlocks(file, split.Layout, 0, split.Start-split.Moved)
	if err != nil {
		return 0, err
	}
	defer blocks.Close()
	for read := int64(0); err == nil && read <= min(blocks.Owned(), maxLineCountBytes); read += chunkBytes {
		_, err = io.CopyN(io.Discard, blocks, chunkBytes)
	}
	if blocks.Owned() > maxLineCountBytes {
		return 0, errors.Join(err, errors.New("too far"))
	}
	return blocks.Owned(), nil
}
