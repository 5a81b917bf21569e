package compress

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/dsnet/compress/bzip2"
)

// A bzip2 stream is a header, blocks and a trailer, with nothing but a marker, at
// any bit, to show where a block or the trailer begins. Each has a checksum next.
const (
	bzip2Header                          = "BZh9"
	bzip2BlockMarker, bzip2TrailerMarker = 0x314159265359, 0x177245385090
	bzip2MarkerBits, bzip2SumBits        = 48, 32
	// No block comes near this, even one that did not compress.
	bzip2MaxStoredBytes = 4 << 20
)

// A bzip2Scanner finds blocks by their markers, and decodes each as a stream of its own.
type bzip2Scanner struct {
	input   *bufio.Reader
	base    int64  // the offset of held[0]
	held    []byte // from the current marker on
	window  uint64 // the last bytes of held
	decoder *bzip2.Reader
}

// A marker is at a bit of the file.
type marker struct {
	bit     int64
	trailer bool
}

var errNoBlock = errors.New("no block is where one is due")

func bzip2Blocks(file Source, start, end int64) (blockReader, error) {
	in, err := file.from(start)
	if err != nil {
		return nil, err
	}
	s := &bzip2Scanner{input: in, base: start}
	s.decoder, _ = bzip2.NewReader(nil, nil) // it reads nothing yet
	at, err := s.find()
	if start == 0 && (err != nil || at.bit != 8*int64(len(bzip2Header)) || !bytes.HasPrefix(s.held, []byte(bzip2Header[:3]))) {
		return nil, errors.Join(cutShort(err), errNoBlock)
	}
	// The data can hold a marker by chance, so the first ones of a later range may be
	// false. If they are damaged instead, the range before meets them and fails.
	sure := start == 0
	return func(raw []byte) ([]byte, bool, error) {
		for err == nil {
			here := at
			isFirst := here.bit == 8*int64(len(bzip2Header))
			if here.trailer {
				at, err = s.afterTrailer(here, sure)
				continue
			}
			var block []byte
			if block, at, err = s.decode(raw, here, sure); block != nil && (start == 0 || !isFirst) {
				sure = true
				return block, here.bit/8 < end || isFirst, nil
			}
		}
		return nil, false, err
	}, nil
}

// find reads up to the end of the next marker.
func (s *bzip2Scanner) find() (marker, error) {
	const mask = 1<<bzip2MarkerBits - 1
	for len(s.held) < bzip2MaxStoredBytes {
		b, err := s.input.ReadByte()
		if err != nil {
			return marker{}, err
		}
		s.held, s.window = append(s.held, b), s.window<<8|uint64(b)
		for shift := range int64(8) {
			if bits := s.window >> shift & mask; bits == bzip2BlockMarker || bits == bzip2TrailerMarker {
				if bit := 8*(s.base+int64(len(s.held))) - shift - bzip2MarkerBits; bit >= 8*s.base {
					return marker{bit, bits == bzip2TrailerMarker}, nil
				}
			}
		}
	}
	return marker{}, errNoBlock
}

func (s *bzip2Scanner) dropBefore(m marker) {
	s.held = append(s.held[:0], s.held[m.bit/8-s.base:]...)
	s.base = m.bit / 8
}

// afterTrailer returns the first marker of the stream that follows, or io.EOF.
func (s *bzip2Scanner) afterTrailer(trailer marker, sure bool) (marker, error) {
	s.dropBefore(trailer)
	streamEnd := (trailer.bit + bzip2MarkerBits + bzip2SumBits + 7) / 8
	next, err := s.find()
	switch {
	case !sure:
	case errors.Is(err, io.EOF) && s.base+int64(len(s.held)) != streamEnd:
		err = io.ErrUnexpectedEOF
	case err == nil && next.bit != 8*(streamEnd+int64(len(bzip2Header))):
		err = errNoBlock
	}
	return next, err
}

// decode appends the block at a marker to raw, and returns the marker after it.
// Unless the marker is sure, failing to decode only gives no block.
func (s *bzip2Scanner) decode(raw []byte, start marker, sure bool) (_ []byte, next marker, err error) {
	const maxFalseMarkers = 2
	s.dropBefore(start)
	var failure error
	for range maxFalseMarkers + 1 {
		if next, err = s.find(); err != nil {
			return nil, next, cutShort(err)
		}
		_ = s.decoder.Reset(bytes.NewReader(s.asStream(start.bit, next.bit))) // it reads nothing yet
		var block []byte
		if block, failure = appendAll(raw, s.decoder, MaxBlockBytes); failure == nil {
			return block, next, nil
		}
	}
	if sure {
		return nil, next, cutShort(failure)
	}
	// Go back, since the markers that were taken to be false may be the true ones.
	rest := bytes.Clone(s.held[bzip2MarkerBits/8:])
	s.input = bufio.NewReader(io.MultiReader(bytes.NewReader(rest), s.input))
	s.base, s.held, s.window = s.base+bzip2MarkerBits/8, s.held[:0], 0
	next, err = s.find()
	return nil, next, err
}

// asStream wraps the block between two bits in a header and a trailer.
func (s *bzip2Scanner) asStream(from, to int64) []byte {
	held, shift, bits := append(s.held, make([]byte, 16)...), from%8, to-from //nolint:gocritic // only pads it, to read beyond
	out := append(make([]byte, 0, len(held)+16), bzip2Header...)
	for i := range max((bits+7)/8, (bzip2MarkerBits+bzip2SumBits)/8) {
		out = append(out, held[i]<<shift|held[i+1]>>(8-shift))
	}
	// The checksum of a stream with one block is that block's.
	sum := out[len(bzip2Header)+bzip2MarkerBits/8:][:bzip2SumBits/8]
	trailer := append([]byte("\x17\x72\x45\x38\x50\x90"), sum...)
	out = out[:int64(len(bzip2Header))+(bits+7)/8]
	used := bits % 8
	if used == 0 {
		return append(out, trailer...)
	}
	out[len(out)-1] &= 0xff << (8 - used)
	for _, b := range trailer {
		out[len(out)-1] |= b >> used
		out = append(out, b<<(8-used))
	}
	return out
}
