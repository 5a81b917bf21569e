package format

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
)

var timeType = reflect.TypeFor[time.Time]()

// A field is one struct field that a CSV column fills.
type field struct {
	name   string // as in Order.Amount
	column string
	offset uintptr
	trim   bool
	decode decoder
}

// structFields lists the fields of t, with those of structs embedded in it.
func structFields(t reflect.Type, prefix string, offset uintptr) ([]field, error) {
	var fields []field
	for sf := range t.Fields() {
		f := field{name: prefix + sf.Name, column: sf.Tag.Get("col"), offset: offset + sf.Offset}
		switch {
		case f.column == "-" || sf.Name == "_":
			continue
		case sf.Anonymous && sf.Type.Kind() == reflect.Struct && !isTime(sf.Type):
			inner, err := structFields(sf.Type, f.name+".", f.offset)
			if err != nil {
				return nil, err
			}
			fields = append(fields, inner...)
			continue
		case !sf.IsExported():
			return nil, fmt.Errorf("field %s is not exported; capitalise it, or leave it out with the tag `col:\"-\"`", f.name)
		case f.column == "":
			f.column = sf.Name
		}
		if err := f.compile(sf.Type, sf.Tag); err != nil {
			return nil, fmt.Errorf("field %s: %w", f.name, err)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func isTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

// compile chooses the field's decoder.
func (f *field) compile(t reflect.Type, tag reflect.StructTag) (err error) {
	pointer := t.Kind() == reflect.Pointer
	if pointer {
		t = t.Elem()
	}
	null, format := tag.Get("null"), tag.Get("format")
	if null != "" && !pointer {
		return fmt.Errorf("a `null` tag needs a pointer to hold nil; make the field a *%s", t)
	}
	if t.Kind() == reflect.String && format == "trim" {
		f.trim, format = true, ""
	}
	if f.decode, err = decoderFor(t, format); err != nil {
		return err
	}
	if pointer {
		f.decode = (&pointerDecoder{reflect.SliceOf(t), f.decode, strings.FieldsFunc(null, func(r rune) bool { return r == '|' })}).decode
	}
	return nil
}

var numberDecoders = map[reflect.Kind]func(numberFormat) decoder{
	reflect.Int:     decodeIntegers[int],
	reflect.Int8:    decodeIntegers[int8],
	reflect.Int16:   decodeIntegers[int16],
	reflect.Int32:   decodeIntegers[int32],
	reflect.Int64:   decodeIntegers[int64],
	reflect.Uint:    decodeIntegers[uint],
	reflect.Uint8:   decodeIntegers[uint8],
	reflect.Uint16:  decodeIntegers[uint16],
	reflect.Uint32:  decodeIntegers[uint32],
	reflect.Uint64:  decodeIntegers[uint64],
	reflect.Float32: decodeFloats[float32],
	reflect.Float64: decodeFloats[float64],
}

func decoderFor(t reflect.Type, format string) (decoder, error) {
	switch kind := t.Kind(); {
	case numberDecoders[kind] != nil:
		numbers, err := parseNumberFormat(format)
		return numberDecoders[kind](numbers), err
	case isTime(t):
		return decodeTimes(format)
	case kind != reflect.String && kind != reflect.Bool:
		return nil, fmt.Errorf("a column cannot fill a %s; use a string, number, bool or time.Time, or a pointer to one, "+
			"or leave the field out with the tag `col:\"-\"`", t)
	case format != "":
		return nil, errors.New("a string takes only the tag `format:\"trim\"`, and a bool takes no format")
	case kind == reflect.Bool:
		return decodeWith(parseBool), nil
	default:
		return decodeStrings, nil
	}
}
