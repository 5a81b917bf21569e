// Package writable encodes numbers and text as Hadoop's Writables do.
package writable

import "math/bits"

// MaxVLongBytes is the size of the longest number.
const MaxVLongBytes = 9

// A number from -112 to 127 is its own byte. Any other has a first byte that
// counts down from one of these by the number of big-endian bytes that follow;
// those of a negative number are its complement.
const positiveBase, negativeBase = -112, -120

// AppendVLong appends a number of variable length.
func AppendVLong(b []byte, n int64) []byte {
	if positiveBase <= n && n <= 127 {
		return append(b, byte(n))
	}
	base := positiveBase
	if n < 0 {
		base, n = negativeBase, ^n
	}
	width := (bits.Len64(uint64(n)) + 7) / 8
	b = append(b, byte(base-width))
	for i := width - 1; i >= 0; i-- {
		b = append(b, byte(n>>(8*i)))
	}
	return b
}

// VLong returns the number at the start of b and its size, which is 0 if b is too short.
func VLong(b []byte) (n int64, size int) {
	if len(b) == 0 {
		return 0, 0
	}
	first := int(int8(b[0]))
	if first >= positiveBase {
		return int64(first), 1
	}
	if size = 1 + positiveBase - first; first < negativeBase {
		size = 1 + negativeBase - first
	}
	if len(b) < size {
		return 0, 0
	}
	for _, each := range b[1:size] {
		n = n<<8 | int64(each)
	}
	if first < negativeBase {
		n = ^n
	}
	return n, size
}

// AppendText appends bytes behind their count.
func AppendText[S string | []byte](b []byte, text S) []byte {
	return append(AppendVLong(b, int64(len(text))), text...)
}
