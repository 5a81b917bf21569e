package format

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"
)

// This file reads plainly written numbers eight digits at a time. Whatever it
// declines goes to numbers.go, which defines what a number is.

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

type float interface{ float32 | float64 }

// The decoders are methods, since the compiler may not inline within a closure.
type (
	integerDecoder[V integer] struct{ format numberFormat }
	floatDecoder[V float]     struct{ format numberFormat }
)

func decodeIntegers[V integer](f numberFormat) decoder { return (&integerDecoder[V]{f}).decode }
func decodeFloats[V float](f numberFormat) decoder     { return (&floatDecoder[V]{f}).decode }

func (d *integerDecoder[V]) decode(s *scanner, cells []span, out column) (int, error) {
	text := s.text[:cap(s.text)]
	for i := 0; i < len(cells); i++ {
		if i += shortIntegers[V](text, cells[i:], out.from(i)); i == len(cells) {
			break
		}
		to := (*V)(out.at(i))
		if v, ok := plainInteger(text, cells[i]); ok && fits[V](v) {
			*to = V(v)
		} else if err := parseCell(s, cells[i], to, d.parse); err != nil {
			return i, err
		}
	}
	return 0, nil
}

// shortIntegers stores cells for as long as they are one to eight digits, and
// returns how many it stored. With no call in it, its loop stays in registers.
func shortIntegers[V integer](text []byte, cells []span, out column) int {
	for i, cell := range cells {
		n := cell.end - cell.start
		digits := digitValues(text, cell.start) << ((64 - 8*n) & 63)
		v := int64(joinDigits(digits))
		if n-1 >= 8 || nonDigits(digits) != 0 || int64(V(v)) != v {
			return i
		}
		*(*V)(out.at(i)) = V(v)
	}
	return len(cells)
}

func fits[V integer](v int64) bool { return int64(V(v)) == v && (V(v) < 0) == (v < 0) }

func (d *floatDecoder[V]) decode(s *scanner, cells []span, out column) (int, error) {
	text, decimal := s.text[:cap(s.text)], d.format.decimal
	for i, cell := range cells {
		to := (*V)(out.at(i))
		sign := minusAt(text, cell.start)
		start := cell.start + sign
		v, end := digitRun(text, start, 0)
		digits, scale := end-start, uint32(0)
		if text[end] == decimal && end < cell.end {
			point := end + 1
			v, end = digitRun(text, point, v)
			scale = end - point
			digits += scale
		}
		if end != cell.end || digits-1 >= maxDigits {
			if err := parseCell(s, cell, to, d.parse); err != nil {
				return i, err
			}
			continue
		}
		// A division rounds correctly if both its operands are exact.
		divisor := powersOfTen[scale]
		x := V(int64(v)) / V(int64(divisor))
		if unsafe.Sizeof(x) == 8 && v > 1<<53 || unsafe.Sizeof(x) == 4 && v|divisor > 1<<24 {
			quotient, unit := divide(v, divisor)
			x = V(quotient) * V(unit)
		}
		*to = x * V(1-2*int32(sign))
	}
	return 0, nil
}

// divide returns a/b as a quotient of over 60 bits, times a power of two. Its
// lowest bit is set if anything was left over, so it rounds as a/b would.
func divide(a, b uint64) (quotient int64, unit float64) {
	const exponentBias, fractionBits = 1023, 52
	shiftA, shiftB := bits.LeadingZeros64(a), bits.LeadingZeros64(b)
	a, b = a<<shiftA, b<<shiftB
	q, rest := bits.Div64(a>>2, a<<62, b)
	return int64(q | min(rest, 1)), math.Float64frombits(uint64(exponentBias+shiftB-shiftA-62) << fractionBits)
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

// ShortInteger reads up to 18 digits, after an optional minus.
func ShortInteger(text string) (int64, bool) {
	digits, negative := strings.CutPrefix(text, "-")
	n, end := textDigits(digits, 0, 0)
	if negative {
		n = -n
	}
	return int64(n), end == len(digits) && end > 0 && end <= maxDigits
}

// textDigits is digitRun for text that has no slack after it.
func textDigits(text string, at int, v uint64) (uint64, int) {
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		v = 10*v + uint64(text[at]-'0')
	}
	return v, at
}

// ParseFloat is strconv.ParseFloat without Go's own spellings, and faster on a few plain digits.
func ParseFloat(text string, bits int) (float64, bool) {
	const exactDigits = 15
	digits, negative := strings.CutPrefix(text, "-")
	v, point := textDigits(digits, 0, 0)
	end := point
	if point < len(digits) && digits[point] == '.' {
		v, end = textDigits(digits, point+1, v)
	}
	if bits == 64 && point > 0 && end == len(digits) && end <= exactDigits {
		x := float64(v) / float64(powersOfTen[max(end-point-1, 0)])
		if negative {
			x = -x
		}
		return x, true
	}
	x, err := strconv.ParseFloat(numberFormat{}.plain(text), bits)
	return x, err == nil
}
