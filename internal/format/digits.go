package format

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// This file reads plainly written numbers eight digits at a time. Whatever it
// declines goes to numbers.go, which defines what a number is.

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

type float interface{ float32 | float64 }

func decodeIntegers[V integer](format numberFormat) decoder {
	parse := func(s string) (V, error) { return parseInteger[V](s, format) }
	return func(s *scanner, cells []span, out column) (int, error) {
		text := s.text[:cap(s.text)]
		for i, cell := range cells {
			to := (*V)(out.at(i))
			if n := cell.end - cell.start; n-1 < 8 {
				digits := digitValues(text, cell.start) << ((64 - 8*n) & 63)
				if v := joinDigits(digits); nonDigits(digits) == 0 && v <= maxOf[V]() {
					*to = V(v)
					continue
				}
			}
			if v, ok := plainInteger(text, cell); ok && int64(V(v)) == v && (V(v) < 0) == (v < 0) {
				*to = V(v)
			} else if err := parseCell(s, cell, to, parse); err != nil {
				return i, err
			}
		}
		return 0, nil
	}
}

func maxOf[V integer]() uint64 {
	if all := ^V(0); all > 0 {
		return uint64(all)
	}
	return 1<<(8*unsafe.Sizeof(V(0))-1) - 1
}

func decodeFloats[V float](format numberFormat) decoder {
	parse := func(s string) (V, error) { return parseFloat[V](s, format) }
	// A division rounds correctly if both its operands are exact.
	maxExact, maxScale := uint64(1<<53), uint32(len(powersOfTen)-1)
	if unsafe.Sizeof(V(0)) == 4 {
		maxExact, maxScale = 1<<24, 10
	}
	return func(s *scanner, cells []span, out column) (int, error) {
		text := s.text[:cap(s.text)]
		for i, cell := range cells {
			to := (*V)(out.at(i))
			sign := minusAt(text, cell.start)
			start := cell.start + sign
			v, end := digitRun(text, start, 0)
			digits, scale := end-start, uint32(0)
			if text[end] == format.decimal && end < cell.end {
				point := end + 1
				v, end = digitRun(text, point, v)
				scale = end - point
				digits += scale
			}
			if end == cell.end && digits-1 < maxDigits && v <= maxExact && scale <= maxScale {
				*to = V(int64(v)) / V(int64(powersOfTen[scale])) * V(1-2*int32(sign))
			} else if err := parseCell(s, cell, to, parse); err != nil {
				return i, err
			}
		}
		return 0, nil
	}
}

// maxDigits always fit an int64.
const maxDigits = 18

var powersOfTen = [maxDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// plainInteger reads a cell that is only digits, after an optional minus.
func plainInteger(text []byte, cell span) (int64, bool) {
	sign := minusAt(text, cell.start)
	start := cell.start + sign
	v, end := digitRun(text, start, 0)
	return int64(v) * (1 - 2*int64(sign)), end == cell.end && end-start-1 < maxDigits
}

func minusAt(text []byte, at uint32) uint32 {
	if text[at] == '-' {
		return 1
	}
	return 0
}

// digitRun appends the digits from text[at] on to v, which may overflow, and
// returns where they end.
func digitRun(text []byte, at uint32, v uint64) (uint64, uint32) {
	for {
		digits := digitValues(text, at)
		n := uint32(bits.TrailingZeros64(nonDigits(digits))) / 8
		v = v*powersOfTen[n] + joinDigits(digits<<(64-8*n))
		if at += n; n < 8 {
			return v, at
		}
	}
}

// digitValues loads eight bytes, turning each digit into its value.
func digitValues(text []byte, at uint32) uint64 {
	return binary.LittleEndian.Uint64(text[at:int(at)+8]) ^ '0'*eachByte
}

// nonDigits marks the first byte above 9, and perhaps later ones.
func nonDigits(digits uint64) uint64 { return (digits | (digits + (0x80-10)*eachByte)) & highBits }

// joinDigits returns the number that eight digit values spell, lowest byte first.
func joinDigits(digits uint64) uint64 {
	pairs := digits * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	fours := pairs * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return fours * (10000<<32 + 1) >> 32
}
