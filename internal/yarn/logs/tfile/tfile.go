// Package tfile writes and reads Hadoop's TFile, the list of keys and values in
// which YARN keeps logs on HDFS. It knows unsorted files only, compressed with
// "gz", which is zlib, or not at all.
//
// A file is: the magic number; blocks of records; blocks that describe those;
// an index of the latter; its offset; the version; the magic number again.
package tfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

const (
	magic   = "\xd1\x11\xd3\x68\x91\xb5\xd7\xb6\x39\xdf\x41\x40\x92\xba\xe1\x50"
	version = "\x00\x01\x00\x00" // major and minor

	blockIndex = "data:BCFile.index"
	plain      = "none"
	zlibbed    = "gz"
)

// ErrFormat is the error for a file that is damaged, or of another kind.
var ErrFormat = errors.New("not a TFile of version 1, or a damaged one")

// A region is where a block lies.
type region struct{ offset, storedBytes, rawBytes int64 }

func (r region) appendTo(b []byte) []byte {
	return appendNumber(appendNumber(appendNumber(b, r.offset), r.storedBytes), r.rawBytes)
}

// appendNumber uses the shortest and the longest of TFile's forms of a number. Readers take any.
func appendNumber(b []byte, n int64) []byte {
	if n >= -32 && n <= math.MaxInt8 {
		return append(b, byte(n))
	}
	return binary.BigEndian.AppendUint64(append(b, 0x87), uint64(n))
}

func appendText(b []byte, text string) []byte {
	return append(appendNumber(b, int64(len(text))), text...)
}

// A decoder keeps its first error, and gives zeros after it.
type decoder struct {
	*bufio.Reader
	err error
}

func (d *decoder) byte() (b byte) {
	if d.err == nil {
		b, d.err = d.ReadByte()
	}
	return b
}

// number reads a first byte, which says how many follow and may hold the number's top bits.
func (d *decoder) number() int64 {
	n, more := int64(int8(d.byte())), 0
	switch {
	case n >= -32:
	case n >= -72:
		n, more = n+52, 1
	case n >= -104:
		n, more = n+88, 2
	case n >= -120:
		n, more = n+112, 3
	default:
		more = int(n + 128)
		n = int64(int8(d.byte()))
	}
	for range more {
		n = n<<8 | int64(d.byte())
	}
	return n
}

func (d *decoder) text() string {
	const maxBytes = 64 << 10 // Hadoop's limit for a key
	size := d.number()
	if d.err == nil && (size < 0 || size > maxBytes) {
		d.err = ErrFormat
	}
	if d.err != nil {
		return ""
	}
	text := make([]byte, size)
	_, d.err = io.ReadFull(d, text)
	return string(text)
}

func (d *decoder) region() region { return region{d.number(), d.number(), d.number()} }

// failure is for where the input may not end.
func (d *decoder) failure() error {
	if errors.Is(d.err, io.EOF) || errors.Is(d.err, io.ErrUnexpectedEOF) {
		return ErrFormat
	}
	return d.err
}
