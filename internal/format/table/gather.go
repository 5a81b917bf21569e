package table

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/format"
)

// A gatherer appends a value to a vector, copying what its owner might change.
type gatherer func(v *Vector, value unsafe.Pointer)

// describeFields returns the Struct that has these fields as its columns.
func describeFields(fields []format.Field, depth int) (*Type, gatherer, error) {
	t, gathers := &Type{Kind: Struct}, make([]gatherer, len(fields))
	for i, f := range fields {
		child, gather, err := describe(f.Type, depth+1)
		if err != nil && depth == 0 {
			err = fmt.Errorf("field %s: %w", f.Name, err)
		}
		if err != nil {
			return nil, nil, err
		}
		child.Name, child.Style = f.Column, format.StyleOf(f.Tag)
		t.Children, gathers[i] = append(t.Children, child), gather
	}
	return t, func(v *Vector, record unsafe.Pointer) {
		for i, gather := range gathers {
			gather(v.Children[i], unsafe.Add(record, fields[i].Offset))
		}
	}, nil
}

func gatherInt[N number](v *Vector, p unsafe.Pointer) { v.Ints = append(v.Ints, int64(*(*N)(p))) }

func gatherFloat[N number](v *Vector, p unsafe.Pointer) {
	v.Floats = append(v.Floats, float64(*(*N)(p)))
}

func (v *Vector) gatherString(s string) {
	v.Strings = append(v.Strings, s)
	*v.gathered += len(s)
}

func (v *Vector) gatherEnd(elements int) {
	const elementBytes = 8
	v.Ends = append(v.Ends, v.Start(len(v.Ends))+elements)
	*v.gathered += elements * elementBytes
}

// countIn has the vector, and all within it, add up what is gathered in one place.
func (v *Vector) countIn(gathered *int) {
	v.gathered = gathered
	for _, child := range v.Children {
		child.countIn(gathered)
	}
}

var numberGatherers = map[reflect.Kind]struct {
	kind   Kind
	gather gatherer
}{
	reflect.Int: {Int, gatherInt[int]}, reflect.Int8: {Int, gatherInt[int8]}, reflect.Int16: {Int, gatherInt[int16]},
	reflect.Int32: {Int, gatherInt[int32]}, reflect.Int64: {Int, gatherInt[int64]},
	reflect.Uint: {Uint, gatherInt[uint]}, reflect.Uint8: {Uint, gatherInt[uint8]}, reflect.Uint16: {Uint, gatherInt[uint16]},
	reflect.Uint32: {Uint, gatherInt[uint32]}, reflect.Uint64: {Uint, gatherInt[uint64]},
	reflect.Float32: {Float, gatherFloat[float32]}, reflect.Float64: {Float, gatherFloat[float64]},
}

func describe(t reflect.Type, depth int) (*Type, gatherer, error) {
	if number, ok := numberGatherers[t.Kind()]; ok {
		return &Type{Kind: number.kind, Bits: t.Bits()}, number.gather, nil
	}
	switch kind := t.Kind(); {
	case depth > MaxDepth:
		return nil, nil, errors.New("its type holds itself, which no column can")
	case kind == reflect.Bool:
		return &Type{Kind: Bool}, func(v *Vector, p unsafe.Pointer) { v.AppendBool(*(*bool)(p)) }, nil
	case kind == reflect.String:
		return &Type{Kind: String}, func(v *Vector, p unsafe.Pointer) { v.gatherString(*(*string)(p)) }, nil
	case format.IsTime(t):
		return &Type{Kind: Time}, func(v *Vector, p unsafe.Pointer) { v.Times = append(v.Times, *(*time.Time)(p)) }, nil
	case isBytes(t):
		return nullable(&Type{Kind: Bytes}, func(v *Vector, p unsafe.Pointer) { v.gatherString(string(*(*[]byte)(p))) }, nil)
	case kind == reflect.Slice:
		return nullable(describeList(t, depth))
	case kind == reflect.Map:
		return nullable(describeMap(t, depth))
	case kind == reflect.Pointer && !slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, t.Elem().Kind()):
		target, gather, err := describe(t.Elem(), depth+1)
		return nullable(target, func(v *Vector, p unsafe.Pointer) { gather(v, *(*unsafe.Pointer)(p)) }, err)
	case kind == reflect.Struct:
		fields, err := format.Fields(t)
		if err != nil {
			return nil, nil, err
		}
		return describeFields(fields, depth)
	}
	return nil, nil, fmt.Errorf("no column can hold a %s; use a number, bool, string, []byte or time.Time, "+
		"a slice, map, struct or pointer of those, or leave the field out with the tag `col:\"-\"`", t)
}

// nullable makes nil a null. A pointer, a slice and a map each start with a word that is nil if they are.
func nullable(t *Type, gather gatherer, err error) (*Type, gatherer, error) {
	if err != nil {
		return nil, nil, err
	}
	t.Optional = true
	return t, func(v *Vector, p unsafe.Pointer) {
		if *(*unsafe.Pointer)(p) == nil {
			v.AppendNull(t)
			return
		}
		v.Nulls = append(v.Nulls, false)
		gather(v, p)
	}, nil
}

func describeList(t reflect.Type, depth int) (*Type, gatherer, error) {
	element, gather, err := describe(t.Elem(), depth+1)
	size := t.Elem().Size()
	return &Type{Kind: List, Children: []*Type{element}}, func(v *Vector, p unsafe.Pointer) {
		list := *(*[]struct{})(p) // only its address and length are used
		for i := range list {
			gather(v.Children[0], slots{unsafe.Pointer(unsafe.SliceData(list)), size}.at(i))
		}
		v.gatherEnd(len(list))
	}, err
}

// describeMap writes keys in order, so that a job's output is the same each time.
func describeMap(t reflect.Type, depth int) (*Type, gatherer, error) {
	key, gatherKey, errKey := describe(t.Key(), depth+1)
	value, gatherValue, errValue := describe(t.Elem(), depth+1)
	if err := cmp.Or(errKey, errValue); err != nil {
		return nil, nil, err
	}
	if key.Optional || key.Kind != String && key.Kind != Int && key.Kind != Uint {
		return nil, nil, fmt.Errorf("the keys of a map must be strings or integers, not %s", t.Key())
	}
	return &Type{Kind: Map, Children: []*Type{key, value}}, func(v *Vector, p unsafe.Pointer) {
		m, k, element := reflect.NewAt(t, p).Elem(), reflect.New(t.Key()), reflect.New(t.Elem())
		keys := m.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int {
			if a.CanInt() {
				return cmp.Compare(a.Int(), b.Int())
			} else if a.CanUint() {
				return cmp.Compare(a.Uint(), b.Uint())
			}
			return cmp.Compare(a.String(), b.String())
		})
		for _, each := range keys {
			k.Elem().Set(each)
			element.Elem().Set(m.MapIndex(each))
			gatherKey(v.Children[0], k.UnsafePointer())
			gatherValue(v.Children[1], element.UnsafePointer())
		}
		v.gatherEnd(len(keys))
	}, nil
}
