package format

import (
	"bytes"
	"reflect"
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
	if _, offset := at.Zone(); offset%60 != 0 {
		at = at.UTC()
	}
	return at.AppendFormat(buf, time.RFC3339Nano)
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
