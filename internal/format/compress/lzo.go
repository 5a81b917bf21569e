package compress

import "encoding/binary"

// The limits of LZO1X's three kinds of match.
const (
	nearDistance, nearLength     = 0x800, 8
	middleDistance, middleLength = 0x4000, 33
	farDistance, farLength       = 0xbfff, 9
)

// appendLZO compresses to LZO1X, greedily. No library under a free licence writes it.
func appendLZO(dst, src []byte) []byte {
	const hashBits, minMatch = 14, 4
	var seen [1 << hashBits]int32 // one past the last position of each hash
	written := 0
	for at := 0; at+minMatch <= len(src); {
		word := binary.LittleEndian.Uint32(src[at:])
		slot := &seen[word*0x9e3779b1>>(32-hashBits)]
		from := int(*slot) - 1
		if *slot = int32(at + 1); from < 0 || at-from > farDistance || binary.LittleEndian.Uint32(src[from:]) != word {
			at += 1 + (at-written)>>5 // hurry through what does not compress
			continue
		}
		length := minMatch
		for at+length < len(src) && src[from+length] == src[at+length] {
			length++
		}
		dst = appendMatch(appendLiterals(dst, src[written:at], written == 0), at-from, length)
		at += length
		written = at
	}
	return append(appendLiterals(dst, src[written:], written == 0), 0x11, 0, 0)
}

func appendLiterals(dst, literals []byte, first bool) []byte {
	switch n := len(literals); {
	case n == 0:
	case first && n <= 238:
		dst = append(dst, byte(17+n))
	case n <= 3:
		dst[len(dst)-2] |= byte(n) // the match before has room for the count
	default:
		dst = appendLength(dst, 0, n-3, 15)
	}
	return append(dst, literals...)
}

func appendMatch(dst []byte, distance, length int) []byte {
	switch {
	case distance <= nearDistance && length <= nearLength:
		distance--
		return append(dst, byte((length-1)<<5|distance&7<<2), byte(distance>>3))
	case distance <= middleDistance:
		distance--
		dst = appendLength(dst, 0x20, length-2, middleLength-2)
	default:
		distance -= middleDistance
		dst = appendLength(dst, byte(0x10|distance>>11&8), length-2, farLength-2)
	}
	return append(dst, byte(distance<<2), byte(distance>>6))
}

// appendLength puts n into an instruction if it fits, and else the excess after it.
func appendLength(dst []byte, instruction byte, n, fits int) []byte {
	if n <= fits {
		return append(dst, instruction|byte(n))
	}
	dst = append(dst, instruction)
	for n -= fits; n > 255; n -= 255 {
		dst = append(dst, 0)
	}
	return append(dst, byte(n))
}
