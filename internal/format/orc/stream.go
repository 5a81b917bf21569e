package orc

import (
	"math/big"

	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/table"
)

// fetchBytes of a stream are read at a time.
const fetchBytes = 1 << 20

// A stream reads a range of the file. If that is compressed it is chunks, each
// behind a little-endian u24: twice its size, plus one if it is stored as it is.
// What it hands out never changes.
type stream struct {
	*reader
	offset, end int64
	stored      []byte // fetched, and not yet decompressed
	ready       []byte
}

func (r *reader) stream(offset, size uint64) *stream {
	if offset > uint64(r.size) || size > uint64(r.size)-offset {
		table.Fail("it is damaged: its metadata points past its end")
	}
	return &stream{reader: r, offset: int64(offset), end: int64(offset + size)}
}

func ended() { table.Fail("it is damaged: a column has fewer values than its rows") }

func (s *stream) fetch(n int) []byte {
	if missing := int64(n - len(s.stored)); missing > 0 {
		if missing > s.end-s.offset {
			ended()
		}
		have, more := len(s.stored), min(max(missing, fetchBytes), s.end-s.offset)
		s.stored = append(make([]byte, 0, have+int(more)), s.stored...)[:have+int(more)]
		if n, err := s.file.ReadAt(s.stored[have:], s.offset); n < int(more) {
			table.Check(err)
		}
		s.offset += more
	}
	fetched := s.stored[:n:n]
	s.stored = s.stored[n:]
	return fetched
}

func (s *stream) refill() {
	if s.codec == nil {
		s.ready = s.fetch(int(max(1, min(fetchBytes, s.end-s.offset))))
		return
	}
	h := s.fetch(3)
	header := int(h[0]) | int(h[1])<<8 | int(h[2])<<16
	if s.ready = s.fetch(header >> 1); header&1 == 0 {
		var err error
		s.ready, err = s.codec.Decode(make([]byte, 0, min(s.chunkBytes, 8*len(s.ready))), s.ready, s.chunkBytes)
		table.Check(err)
	}
}

func (s *stream) byte() byte {
	for len(s.ready) == 0 {
		s.refill()
	}
	b := s.ready[0]
	s.ready = s.ready[1:]
	return b
}

func (s *stream) take(n int) (taken []byte) {
	if n < 0 || n > compress.MaxBlockBytes {
		table.Fail("it is damaged, or has a value over the limit of %d MiB", compress.MaxBlockBytes>>20)
	}
	for n > len(s.ready) {
		taken, n = append(taken, s.ready...), n-len(s.ready)
		s.refill()
	}
	if taken == nil {
		taken = s.ready[:n:n]
	} else {
		taken = append(taken, s.ready[:n]...)
	}
	s.ready = s.ready[n:]
	return taken
}

func (s *stream) rest() (all []byte) {
	for s.offset < s.end || len(s.stored) > 0 {
		if s.refill(); len(all) > compress.MaxBlockBytes {
			table.Fail("its metadata is over the limit of %d MiB", compress.MaxBlockBytes>>20)
		}
		all = append(all, s.ready...)
	}
	return all
}

func (s *stream) uvarint() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := s.byte()
		if n |= uint64(b&0x7f) << min(shift, 64); b < 0x80 {
			return n
		}
	}
}

// bigVarint reads a signed number of any size that a decimal can have.
func (s *stream) bigVarint() *big.Int {
	const maxBits = 140
	n := new(big.Int)
	for shift, b := uint(0), byte(0x80); b >= 0x80; shift += 7 {
		if b = s.byte(); shift > maxBits {
			table.Fail("it is damaged: a decimal has over 38 digits")
		}
		n.Or(n, new(big.Int).Lsh(big.NewInt(int64(b&0x7f)), shift))
	}
	negative := n.Bit(0) == 1
	if n.Rsh(n, 1); negative {
		n.Not(n)
	}
	return n
}
