package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	locationType = reflect.TypeFor[time.Location]()
	varints      = integerEncoding{binary.AppendVarint, (*reader).varint, binary.AppendUvarint, (*reader).uvarint}
)

// isTime reports whether t is time.Time, under any name.
func isTime(t reflect.Type) bool { return t.ConvertibleTo(timeType) }

// A valueCompiler holds the coders under construction, so that a type may refer to itself.
type valueCompiler map[reflect.Type]*coder

func (c valueCompiler) compile(t reflect.Type, path string) (*coder, error) {
	if known, ok := c[t]; ok {
		return known, nil
	}
	result := new(coder)
	c[t] = result
	built, err := c.build(t, path)
	if err != nil {
		return nil, err
	}
	*result = *built
	return result, nil
}

func (c valueCompiler) build(t reflect.Type, path string) (*coder, error) {
	switch {
	case isTime(t):
		return leaf(appendTime, readTime), nil
	case t == locationType:
		return c.location(path)
	case t.PkgPath() == "unique": // a copy of a handle equals no other, so a netip.Addr would change its family
		return nil, refuse(path, t, "means nothing in another process; use a string or an array of bytes")
	}
	if coder := integer(t.Kind(), varints); coder != nil {
		return coder, nil
	}
	switch t.Kind() {
	case reflect.Bool:
		return leaf(appendBool, (*reader).bool), nil
	case reflect.Float32:
		return leaf(binary.BigEndian.AppendUint32, func(r *reader) uint32 { return uint32(r.bigEndian(4)) }), nil
	case reflect.Float64:
		return leaf(binary.BigEndian.AppendUint64, func(r *reader) uint64 { return r.bigEndian(8) }), nil
	case reflect.String:
		return leaf(appendString, readString), nil
	case reflect.Struct, reflect.Array:
		if t.Size() == 0 { // a filler byte keeps the rule that reader.count relies on
			return leaf(func(buf []byte, _ struct{}) []byte { return append(buf, 0) },
				func(r *reader) struct{} { r.take(1); return struct{}{} }), nil
		}
		return c.parts(t, path)
	case reflect.Pointer:
		element, err := c.compile(t.Elem(), path)
		return reference(t, pointerTo(t, element)), err
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return reference(t, leaf(appendBytes, readBytes)), nil
		}
		element, err := c.compile(t.Elem(), path+"[]")
		return reference(t, sliceOf(t, element)), err
	case reflect.Map:
		key, err := c.compile(t.Key(), path+"[key]")
		if err != nil {
			return nil, err
		}
		value, err := c.compile(t.Elem(), path+"[]")
		return reference(t, mapOf(t, key, value)), err
	}
	return nil, refuse(path, t, "cannot be sent between processes; use numbers, strings, times, and structs, slices, maps and pointers of them")
}

func (c valueCompiler) parts(t reflect.Type, path string) (*coder, error) {
	return compileParts(t, path, func(t reflect.Type, path string, _ bool) (*coder, error) { return c.compile(t, path) })
}

// location has time.Local loaded before it is copied. Until its first use it is empty, which reads as UTC.
func (c valueCompiler) location(path string) (*coder, error) {
	fields, err := c.parts(locationType, path)
	if err != nil {
		return nil, err
	}
	return &coder{decode: fields.decode, encode: func(buf []byte, p unsafe.Pointer, depth int) []byte {
		_ = (*time.Location)(p).String()
		return fields.encode(buf, p, depth)
	}}, nil
}

// reference wraps the coder of a pointer, slice or map: it tells nil from empty and bounds nesting.
func reference(t reflect.Type, target *coder) *coder {
	return &coder{
		encode: func(buf []byte, p unsafe.Pointer, depth int) []byte {
			if *(*unsafe.Pointer)(p) == nil { // all three kinds begin with a pointer
				return append(buf, 0)
			}
			if depth == maxDepth {
				panic(fmt.Sprintf("a value of type %s contains itself or is nested more than %d deep", t, maxDepth))
			}
			return target.encode(append(buf, 1), p, depth+1)
		},
		decode: func(r *reader, p unsafe.Pointer) {
			if !r.bool() {
				return
			}
			if r.depth == maxDepth {
				r.fail()
				return
			}
			r.depth++
			target.decode(r, p)
			r.depth--
		},
	}
}

func pointerTo(t reflect.Type, element *coder) *coder {
	return &coder{
		encode: func(buf []byte, p unsafe.Pointer, depth int) []byte {
			return element.encode(buf, *(*unsafe.Pointer)(p), depth)
		},
		decode: func(r *reader, p unsafe.Pointer) {
			target := reflect.New(t.Elem()).UnsafePointer()
			element.decode(r, target)
			*(*unsafe.Pointer)(p) = target
		},
	}
}

func sliceOf(t reflect.Type, element *coder) *coder {
	size := t.Elem().Size()
	return &coder{
		encode: func(buf []byte, p unsafe.Pointer, depth int) []byte {
			header := *(*[]byte)(p) // every slice has this header, whatever its elements
			buf = binary.AppendUvarint(buf, uint64(len(header)))
			for i := range uintptr(len(header)) {
				buf = element.encode(buf, unsafe.Add(unsafe.Pointer(unsafe.SliceData(header)), i*size), depth)
			}
			return buf
		},
		decode: func(r *reader, p unsafe.Pointer) {
			n := r.count()
			slice := reflect.MakeSlice(t, n, n)
			for i := range uintptr(n) {
				element.decode(r, unsafe.Add(slice.UnsafePointer(), i*size))
			}
			reflect.NewAt(t, p).Elem().Set(slice)
		},
	}
}

// mapOf sorts the encoded entries, so that equal maps give equal bytes.
func mapOf(t reflect.Type, key, value *coder) *coder {
	return &coder{
		encode: func(buf []byte, p unsafe.Pointer, depth int) []byte {
			m, k, v := reflect.NewAt(t, p).Elem(), reflect.New(t.Key()), reflect.New(t.Elem())
			entries := make([][]byte, 0, m.Len())
			for it := m.MapRange(); it.Next(); {
				k.Elem().SetIterKey(it)
				v.Elem().SetIterValue(it)
				entries = append(entries, value.encode(key.encode(nil, k.UnsafePointer(), depth), v.UnsafePointer(), depth))
			}
			slices.SortFunc(entries, bytes.Compare)
			buf = binary.AppendUvarint(buf, uint64(len(entries)))
			for _, entry := range entries {
				buf = append(buf, entry...)
			}
			return buf
		},
		decode: func(r *reader, p unsafe.Pointer) {
			n := r.count()
			m, k, v := reflect.MakeMapWithSize(t, n), reflect.New(t.Key()), reflect.New(t.Elem())
			for range n {
				k.Elem().SetZero()
				v.Elem().SetZero()
				key.decode(r, k.UnsafePointer())
				value.decode(r, v.UnsafePointer())
				m.SetMapIndex(k.Elem(), v.Elem())
			}
			reflect.NewAt(t, p).Elem().Set(m)
		},
	}
}

func appendString(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

func readString(r *reader) string { return view(r.take(r.count())) }

func appendBytes(buf, b []byte) []byte { return appendString(buf, view(b)) }

func readBytes(r *reader) []byte { return append([]byte{}, r.take(r.count())...) }

// appendTime keeps the instant and its offset from UTC, but not the zone's name.
func appendTime(buf []byte, t time.Time) []byte {
	_, offset := t.Zone()
	buf = binary.AppendVarint(buf, t.Unix())
	buf = binary.AppendUvarint(buf, uint64(t.Nanosecond()))
	return binary.AppendVarint(buf, int64(offset))
}

func readTime(r *reader) time.Time {
	t := time.Unix(r.varint(), int64(r.uvarint()&math.MaxInt32))
	if offset := int(r.varint()); offset != 0 {
		return t.In(time.FixedZone("", offset))
	}
	return t.UTC()
}
