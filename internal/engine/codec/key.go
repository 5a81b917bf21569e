package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"time"
	"unsafe"
)

var orderedIntegers = integerEncoding{appendOrderedInt, readOrderedInt, appendOrderedUint, readOrderedUint}

// compileKey compiles the order-preserving encoding. Nothing follows the last
// part of a key, so a string there needs no terminator.
func compileKey(t reflect.Type, path string, last bool) (*coder, error) {
	if isTime(t) {
		return leaf(appendOrderedTime, readOrderedTime), nil
	}
	if t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Tag.Get("key") == "descending" {
		ascending, err := compileKey(t.Field(0).Type, path+"."+t.Field(0).Name, false)
		return descending(ascending), err
	}
	if coder := integer(t.Kind(), orderedIntegers); coder != nil {
		return coder, nil
	}
	switch t.Kind() {
	case reflect.Bool:
		return leaf(appendBool, (*reader).bool), nil
	case reflect.Float32:
		return widened[float32](appendOrderedFloat, readOrderedFloat), nil
	case reflect.Float64:
		return leaf(appendOrderedFloat, readOrderedFloat), nil
	case reflect.String:
		if last {
			return leaf(func(buf []byte, s string) []byte { return append(buf, s...) },
				func(r *reader) string { return view(r.take(len(r.rest))) }), nil
		}
		return leaf(appendTerminated, readTerminated), nil
	case reflect.Struct, reflect.Array:
		return compileParts(t, path, func(t reflect.Type, path string, lastPart bool) (*coder, error) {
			return compileKey(t, path, last && lastPart)
		})
	}
	return nil, refuse(path, t, "cannot be part of a key; use numbers, strings, booleans, times, and structs and arrays of them")
}

// descending inverts an encoding, which reverses its order since no value's is a prefix of another's.
func descending(ascending *coder) *coder {
	return &coder{
		encode: func(buf []byte, p unsafe.Pointer, depth int) []byte {
			start := len(buf)
			buf = ascending.encode(buf, p, depth)
			invert(buf[start:])
			return buf
		},
		decode: func(r *reader, p unsafe.Pointer) {
			rest := r.rest
			r.rest = bytes.Clone(rest)
			invert(r.rest)
			ascending.decode(r, p)
			r.rest = rest[len(rest)-len(r.rest):]
		},
	}
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// An integer is a byte that grows with its length, then its significant bytes.
// For a negative one the first byte shrinks as the length grows.
const positive = 0x80

func appendOrderedUint(buf []byte, v uint64) []byte {
	n := (bits.Len64(v) + 7) / 8
	return appendLow(append(buf, byte(positive+n)), v, n)
}

func appendOrderedInt(buf []byte, v int64) []byte {
	if v >= 0 {
		return appendOrderedUint(buf, uint64(v))
	}
	n := (bits.Len64(uint64(^v)) + 7) / 8
	return appendLow(append(buf, byte(positive-1-n)), uint64(v), n)
}

// appendLow appends the n low bytes of v, most significant first.
func appendLow(buf []byte, v uint64, n int) []byte {
	return binary.BigEndian.AppendUint64(buf, v<<(64-8*n))[:len(buf)+n]
}

func readOrderedUint(r *reader) uint64 { return uint64(readOrderedInt(r)) }

func readOrderedInt(r *reader) int64 {
	first := int(r.byte())
	if first >= positive {
		return int64(r.bigEndian(first - positive))
	}
	n := positive - 1 - first
	return int64(r.bigEndian(n) | math.MaxUint64<<(8*n))
}

const signBit = 1 << 63

// appendOrderedFloat orders as cmp.Compare does: the two zeros are one key, and
// so are all NaNs, which come first.
func appendOrderedFloat(buf []byte, f float64) []byte {
	var ordered uint64
	switch {
	case f >= 0:
		ordered = math.Float64bits(f) | signBit
	case f < 0:
		ordered = ^math.Float64bits(f)
	}
	return binary.BigEndian.AppendUint64(buf, ordered)
}

func readOrderedFloat(r *reader) float64 {
	ordered := r.bigEndian(8)
	if ordered&signBit != 0 {
		return math.Float64frombits(ordered &^ signBit)
	}
	return math.Float64frombits(^ordered)
}

// appendOrderedTime keeps only the instant: one moment is one key in any zone.
func appendOrderedTime(buf []byte, t time.Time) []byte {
	return appendOrderedInt(appendOrderedInt(buf, t.Unix()), int64(t.Nanosecond()))
}

func readOrderedTime(r *reader) time.Time {
	return time.Unix(readOrderedInt(r), readOrderedInt(r)).UTC()
}

// appendTerminated ends s with 00 00, and writes a zero byte inside it as 00 01.
func appendTerminated(buf []byte, s string) []byte {
	for i := range len(s) {
		if buf = append(buf, s[i]); s[i] == 0 {
			buf = append(buf, 1)
		}
	}
	return append(buf, 0, 0)
}

func readTerminated(r *reader) string {
	end := bytes.Index(r.rest, []byte{0, 0})
	if end < 0 {
		r.fail()
		return ""
	}
	text := r.take(end + 2)[:end]
	if bytes.IndexByte(text, 0) >= 0 {
		text = bytes.ReplaceAll(text, []byte{0, 1}, []byte{0})
	}
	return view(text)
}
