// Package codec turns Go values into bytes and back, with an encoder compiled
// once for each type.
//
// Unexported fields are kept, and equal values give equal bytes. A type that
// cannot make the trip is refused before any value is encoded, by an error that
// names the field. Keys have an encoding of their own, whose bytes sort as the
// keys do.
//
// Decoded strings are views into the bytes they came from, so those bytes must
// never change. The encodings pass only between copies of one binary and are
// never stored, so they carry no version.
package codec

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"
)

// maxDepth bounds nesting through pointers, slices and maps, which is how a
// cyclic value is noticed.
const maxDepth = 10_000

// ErrCorrupt reports bytes that this package did not write.
var ErrCorrupt = errors.New("corrupt encoded value")

// A coder is the compiled form of one type.
type coder struct {
	encode func(buf []byte, p unsafe.Pointer, depth int) []byte
	decode func(r *reader, p unsafe.Pointer)
}

// A Codec encodes values of one type. It belongs to one goroutine.
type Codec[T any] struct {
	coder *coder
	// The coder is reached through function values, so anything it is pointed at
	// escapes to the heap. Pointing it at these fields costs no allocation.
	scratch T
	reader  reader
}

// ForValue returns a codec for T.
func ForValue[T any]() (*Codec[T], error) {
	c, err := valueCoder(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	return &Codec[T]{coder: c}, nil
}

// ForKey returns a codec whose bytes compare as values of T do: numbers by size,
// strings by byte, structs and arrays field by field. A string is its own encoding.
// A struct whose only field has the tag `key:"descending"` sorts the other way.
func ForKey[T any]() (*Codec[T], error) {
	c, err := cached(&keyCoders, reflect.TypeFor[T](), func(t reflect.Type) (*coder, error) {
		return compileKey(t, t.String(), true)
	})
	if err != nil {
		return nil, err
	}
	return &Codec[T]{coder: c}, nil
}

// Append appends the encoding of v to buf. It panics if v contains itself.
func (c *Codec[T]) Append(buf []byte, v T) []byte {
	c.scratch = v
	return c.coder.encode(buf, unsafe.Pointer(&c.scratch), 0)
}

// Decode returns the value that the whole of data encodes.
func (c *Codec[T]) Decode(data []byte) (T, error) {
	var zero T
	c.scratch = zero
	c.reader = reader{rest: data}
	c.coder.decode(&c.reader, unsafe.Pointer(&c.scratch))
	return c.scratch, c.reader.finish()
}

// Marshal encodes a value whose type is known only at run time.
func Marshal(v reflect.Value) ([]byte, error) {
	c, err := valueCoder(v.Type())
	if err != nil {
		return nil, err
	}
	addressable := reflect.New(v.Type())
	addressable.Elem().Set(v)
	return c.encode(nil, addressable.UnsafePointer(), 0), nil
}

// Unmarshal decodes a value of type t.
func Unmarshal(data []byte, t reflect.Type) (reflect.Value, error) {
	c, err := valueCoder(t)
	if err != nil {
		return reflect.Value{}, err
	}
	v, r := reflect.New(t), &reader{rest: data}
	c.decode(r, v.UnsafePointer())
	return v.Elem(), r.finish()
}

// Flat reports whether a value of type t refers to no other memory, so that
// assigning it makes a complete copy.
func Flat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return Flat(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !Flat(field.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128
	}
}

var valueCoders, keyCoders sync.Map // reflect.Type → *coder

func valueCoder(t reflect.Type) (*coder, error) {
	return cached(&valueCoders, t, func(t reflect.Type) (*coder, error) {
		return valueCompiler{}.compile(t, t.String())
	})
}

func cached(cache *sync.Map, t reflect.Type, compile func(reflect.Type) (*coder, error)) (*coder, error) {
	if c, ok := cache.Load(t); ok {
		return c.(*coder), nil
	}
	c, err := compile(t)
	if err == nil {
		cache.Store(t, c)
	}
	return c, err
}

// A part is a struct's field or an array's element.
type part struct {
	coder  *coder
	offset uintptr
}

// compileParts compiles a struct or an array as its parts in order.
func compileParts(t reflect.Type, path string, compile func(t reflect.Type, path string, last bool) (*coder, error)) (*coder, error) {
	var parts []part
	if t.Kind() == reflect.Array {
		element, err := compile(t.Elem(), path+"[]", false)
		if err != nil {
			return nil, err
		}
		for i := range t.Len() {
			parts = append(parts, part{element, uintptr(i) * t.Elem().Size()})
		}
	} else {
		for i := range t.NumField() {
			field := t.Field(i)
			c, err := compile(field.Type, path+"."+field.Name, i == t.NumField()-1)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part{c, field.Offset})
		}
	}
	return &coder{
		encode: func(buf []byte, p unsafe.Pointer, depth int) []byte {
			for _, part := range parts {
				buf = part.coder.encode(buf, unsafe.Add(p, part.offset), depth)
			}
			return buf
		},
		decode: func(r *reader, p unsafe.Pointer) {
			for _, part := range parts {
				part.coder.decode(r, unsafe.Add(p, part.offset))
			}
		},
	}, nil
}

// leaf makes the coder of a type that has no parts.
func leaf[T any](encode func([]byte, T) []byte, decode func(*reader) T) *coder {
	return &coder{
		encode: func(buf []byte, p unsafe.Pointer, _ int) []byte { return encode(buf, *(*T)(p)) },
		decode: func(r *reader, p unsafe.Pointer) { *(*T)(p) = decode(r) },
	}
}

// integer makes the coder of any integer kind from the encodings of the two
// widest. It returns nil for other kinds.
func integer(kind reflect.Kind, e integerEncoding) *coder {
	switch kind {
	case reflect.Int:
		return widened[int](e.appendInt, e.readInt)
	case reflect.Int8:
		return widened[int8](e.appendInt, e.readInt)
	case reflect.Int16:
		return widened[int16](e.appendInt, e.readInt)
	case reflect.Int32:
		return widened[int32](e.appendInt, e.readInt)
	case reflect.Int64:
		return leaf(e.appendInt, e.readInt)
	case reflect.Uint:
		return widened[uint](e.appendUint, e.readUint)
	case reflect.Uint8:
		return leaf(func(buf []byte, b byte) []byte { return append(buf, b) }, (*reader).byte)
	case reflect.Uint16:
		return widened[uint16](e.appendUint, e.readUint)
	case reflect.Uint32:
		return widened[uint32](e.appendUint, e.readUint)
	case reflect.Uint64:
		return leaf(e.appendUint, e.readUint)
	}
	return nil
}

type integerEncoding struct {
	appendInt  func([]byte, int64) []byte
	readInt    func(*reader) int64
	appendUint func([]byte, uint64) []byte
	readUint   func(*reader) uint64
}

type number interface {
	int | int8 | int16 | int32 | int64 | uint | uint16 | uint32 | uint64 | float32 | float64
}

// widened makes the coder of Narrow from the encoding of Wide.
func widened[Narrow, Wide number](encode func([]byte, Wide) []byte, decode func(*reader) Wide) *coder {
	return &coder{
		encode: func(buf []byte, p unsafe.Pointer, _ int) []byte { return encode(buf, Wide(*(*Narrow)(p))) },
		decode: func(r *reader, p unsafe.Pointer) { *(*Narrow)(p) = Narrow(decode(r)) },
	}
}

func appendBool(buf []byte, b bool) []byte {
	if b {
		return append(buf, 1)
	}
	return append(buf, 0)
}

func refuse(path string, t reflect.Type, why string) error {
	if path == t.String() {
		return fmt.Errorf("%s %s", t, why)
	}
	return fmt.Errorf("%s, of type %s, %s", path, t, why)
}
