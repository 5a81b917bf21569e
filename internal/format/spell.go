package format

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A Style is what a field's tags say of its text. A writer must heed it, or the
// same struct would read other values back.
type Style struct {
	Format string   // of a number or a time
	Nulls  []string // texts that stand for nil
}

// StyleOf reads the tags `format` and `null`.
func StyleOf(tag reflect.StructTag) Style {
	return Style{tag.Get("format"), strings.FieldsFunc(tag.Get("null"), func(r rune) bool { return r == '|' })}
}

func (s Style) hasDecimalComma() bool { return strings.HasSuffix(s.Format, "234,5") }

// Punctuate gives the text of a float the style's decimal mark, in place.
func (s Style) Punctuate(number []byte) {
	if !s.hasDecimalComma() {
		return
	}
	if i := bytes.IndexByte(number, '.'); i >= 0 {
		number[i] = ','
	}
}

// AppendTime writes RFC 3339. That has no seconds in its offsets, as zones had before 1972, so it gives such a time in UTC.
func AppendTime(buf []byte, at time.Time) []byte {
	switch _, offset := at.Zone(); {
	case offset%60 != 0:
		at = at.UTC()
	case offset != 0:
		return at.AppendFormat(buf, time.RFC3339Nano)
	}
	hour, minute, second := at.Clock()
	d := eightDigits(uint64(hour*1_000_000+minute*1000+second)) + '0'*eachByte + (':'-'0')<<16 + (':'-'0')<<40
	buf = binary.LittleEndian.AppendUint64(append(AppendDate(buf, at), 'T'), d)
	if n := uint64(at.Nanosecond()); n%10 != 0 {
		buf = binary.LittleEndian.AppendUint64(append(buf, '.', byte('0'+n/1e8)), eightDigits(n%1e8)+'0'*eachByte)
	} else {
		buf = appendFraction(buf, n/10)
	}
	return append(buf, 'Z')
}

// appendFraction appends a point and eight places, without the zeros at their end; or nothing for none.
func appendFraction(buf []byte, places uint64) []byte {
	if places == 0 {
		return buf
	}
	digits := eightDigits(places)
	return binary.LittleEndian.AppendUint64(append(buf, '.'), digits+'0'*eachByte)[:len(buf)+9-bits.LeadingZeros64(digits)/8]
}

// AppendInt is strconv.AppendInt, but faster.
func AppendInt(buf []byte, n int64) []byte {
	if n < 0 {
		return appendDecimal(append(buf, '-'), -uint64(n))
	}
	return appendDecimal(buf, uint64(n))
}

// AppendFloat writes the fewest digits that read back the same, with an
// exponent only where JSON would use one.
func AppendFloat(buf []byte, x float64, bits int) []byte {
	size := math.Abs(x)
	if size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(buf, x, 'e', -1, bits)
	}
	// No two numbers of 15 digits are the same float, so one that reads back is the shortest.
	if bits == 64 && size < 1e9 {
		if millionths := uint64(int64(size*1e6 + 0.5)); float64(int64(millionths))/1e6 == size {
			if math.Signbit(x) {
				buf = append(buf, '-')
			}
			return appendFraction(appendDecimal(buf, millionths/1e6), millionths%1e6*100)
		}
	}
	return strconv.AppendFloat(buf, x, 'f', -1, bits)
}

// AppendDate writes the day of a time, in its own zone.
func AppendDate(buf []byte, at time.Time) []byte {
	year, month, day := at.Date()
	if year < 0 || year > 9999 {
		return at.AppendFormat(buf, time.DateOnly)
	}
	d := eightDigits(uint64(year*10_000+int(month)*100+day)) + '0'*eachByte
	return append(buf, byte(d), byte(d>>8), byte(d>>16), byte(d>>24), '-', byte(d>>32), byte(d>>40), '-', byte(d>>48), byte(d>>56))
}
