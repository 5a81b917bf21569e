package codec

import (
	"encoding/binary"
	"unsafe"
)

// A reader consumes encoded bytes. After a fault it yields zeros, so decoders
// need not check each step.
type reader struct {
	rest    []byte
	depth   int
	corrupt bool
}

func (r *reader) fail() { r.rest, r.corrupt = nil, true }

func (r *reader) finish() error {
	if r.corrupt || len(r.rest) > 0 {
		return ErrCorrupt
	}
	return nil
}

// take returns the next n bytes, or none if there are fewer.
func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail()
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte { return byte(r.bigEndian(1)) }

func (r *reader) bool() bool { return r.byte() != 0 }

func (r *reader) bigEndian(n int) (v uint64) {
	for _, b := range r.take(n) {
		v = v<<8 | uint64(b)
	}
	return v
}

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) varint() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// count reads how many items follow. Each takes a byte at least, which bounds
// what a corrupt count can make the decoder allocate.
func (r *reader) count() int {
	n := r.uvarint()
	if n > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
