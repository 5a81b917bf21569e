package format

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

var timeType = reflect.TypeFor[time.Time]()

// A Field is one struct field that a column fills.
type Field struct {
	Name   string // as in Order.Amount
	Column string
	Offset uintptr
	Type   reflect.Type
	Tag    reflect.StructTag
}

// Fields lists the fields of a struct, with those of structs embedded in it.
func Fields(t reflect.Type) ([]Field, error) {
	return structFields(t, namePrefix(t), 0, false)
}

func namePrefix(t reflect.Type) string { return strings.TrimPrefix(t.Name()+".", ".") }

// structFields, with flat, also takes the fields of inner structs that have names.
func structFields(t reflect.Type, prefix string, offset uintptr, flat bool) ([]Field, error) {
	var fields []Field
	for sf := range t.Fields() {
		f := Field{prefix + sf.Name, cmp.Or(sf.Tag.Get("col"), sf.Name), offset + sf.Offset, sf.Type, sf.Tag}
		switch {
		case f.Column == "-" || sf.Name == "_":
		case (sf.Anonymous || flat) && sf.Type.Kind() == reflect.Struct && !IsTime(sf.Type):
			inner, err := structFields(sf.Type, f.Name+".", f.Offset, flat)
			if err != nil {
				return nil, err
			}
			fields = append(fields, inner...)
		case !sf.IsExported():
			return nil, fmt.Errorf("field %s is not exported; capitalise it, or leave it out with the tag `col:\"-\"`", f.Name)
		case f.optional() && !slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, f.Type.Kind()):
			return nil, fmt.Errorf("field %s is optional, so it needs a pointer to hold nil; make it a *%s", f.Name, f.Type)
		default:
			fields = append(fields, f)
		}
	}
	return fields, nil
}

// optional reports whether a file may lack the field's column.
func (f Field) optional() bool { return f.Tag.Get("optional") == "true" }

// IsTime reports whether t is time.Time, under any name.
func IsTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

// A textField is a field that is read from text.
type textField struct {
	Field
	trim   bool
	nulls  nullRule
	decode decoder
}

// compileText chooses the fields' decoders. In raw text a null is \N.
func compileText(fields []Field, raw bool) ([]textField, error) {
	compiled := make([]textField, len(fields))
	for i, f := range fields {
		compiled[i].Field = f
		if err := compiled[i].compile(raw); err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return compiled, nil
}

func (f *textField) compile(raw bool) (err error) {
	t, pointer := f.Type, f.Type.Kind() == reflect.Pointer
	if pointer {
		t = t.Elem()
	}
	style := StyleOf(f.Tag)
	nulls, format := style.Nulls, style.Format
	if len(nulls) > 0 && !pointer {
		return fmt.Errorf("a `null` tag needs a pointer to hold nil; make the field a *%s", t)
	}
	if t.Kind() == reflect.String && format == "trim" {
		f.trim, format = true, ""
	}
	if f.decode, err = decoderFor(t, format); err != nil {
		return err
	}
	if raw && style.hasDecimalComma() && reflect.Zero(t).CanFloat() {
		return errors.New("TSV has a decimal point, which its `format` tag would misread; remove the tag, or use ReadCSV with Columns and Separator")
	}
	if raw {
		nulls = append(nulls, `\N`)
	}
	if f.nulls = (nullRule{nulls, t.Kind() == reflect.String}); pointer {
		f.decode = (&pointerDecoder{reflect.SliceOf(t), f.decode, f.nulls}).decode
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
	case IsTime(t):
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
