package format

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"
)

// A Condition compares a column with a value. A null or a NaN meets none.
type Condition struct {
	Column, Operator string
	Value            any
}

// operators says of each whether a value passes that is less than the operand, equal, or greater.
var operators = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false},
	"!=": {true, false, true}, ">=": {false, true, true}, ">": {false, false, true},
}

// A test is a condition on a field.
type test struct {
	field   Field
	passes  func(record unsafe.Pointer) bool
	mayPass func(least, greatest any) bool
}

func compileTests(where []Condition, fields []Field) (tests []test, _ error) {
	for _, c := range where {
		i := slices.IndexFunc(fields, func(f Field) bool { return LooseName(f.Column) == LooseName(c.Column) })
		accepts, known := operators[c.Operator]
		switch {
		case i < 0:
			return nil, fmt.Errorf("a condition is on the column %s, for which the struct has no field", excerpt(c.Column))
		case !known:
			return nil, fmt.Errorf("%s is not an operator; use <, <=, =, !=, >= or >", excerpt(c.Operator))
		}
		t, ok := compileTest(fields[i], accepts, reflect.ValueOf(c.Value))
		if !ok {
			return nil, fmt.Errorf("field %s is a %s, which cannot be compared with the %T %v", fields[i].Name, fields[i].Type, c.Value, c.Value)
		}
		tests = append(tests, t)
	}
	return tests, nil
}

func compileTest(f Field, accepts [3]bool, operand reflect.Value) (test, bool) {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case !operand.IsValid():
	case zero.CanInt() && operand.CanInt():
		return newTest(f, t, accepts, operand.Int(), reflect.Value.Int, cmp.Compare), true
	case zero.CanUint() && (operand.CanUint() || operand.CanInt() && operand.Int() >= 0):
		return newTest(f, t, accepts, operand.Convert(reflect.TypeFor[uint64]()).Uint(), reflect.Value.Uint, cmp.Compare), true
	case zero.CanFloat() && (operand.CanFloat() && !math.IsNaN(operand.Float()) || operand.CanInt()):
		return newTest(f, t, accepts, operand.Convert(t).Float(), reflect.Value.Float, func(a, b float64) int {
			if math.IsNaN(a) {
				return unordered
			}
			return cmp.Compare(a, b)
		}), true
	case t.Kind() == reflect.String && operand.Kind() == reflect.String:
		return newTest(f, t, accepts, operand.String(), reflect.Value.String, strings.Compare), true
	case t.Kind() == reflect.Bool && operand.Kind() == reflect.Bool:
		rank := func(v reflect.Value) int { return slices.Index([]bool{false, true}, v.Bool()) }
		return newTest(f, t, accepts, rank(operand), rank, cmp.Compare), true
	case IsTime(t) && operand.Type() == timeType:
		at := func(v reflect.Value) time.Time { return *(*time.Time)(v.Addr().UnsafePointer()) }
		return newTest(f, t, accepts, operand.Interface().(time.Time), at, time.Time.Compare), true
	}
	return test{}, false
}

const unordered = 2

func newTest[V any](f Field, t reflect.Type, accepts [3]bool, operand V, get func(reflect.Value) V, compare func(a, b V) int) test {
	passes := func(record unsafe.Pointer) bool {
		p := unsafe.Add(record, f.Offset)
		if t != f.Type {
			if p = *(*unsafe.Pointer)(p); p == nil {
				return false
			}
		}
		order := compare(get(reflect.NewAt(t, p).Elem()), operand)
		return order != unordered && accepts[order+1]
	}
	mayPass := func(least, greatest any) bool {
		low, okLow := least.(V)
		high, okHigh := greatest.(V)
		if !okLow || !okHigh {
			return true
		}
		from, to := compare(low, operand), compare(high, operand)
		return from == unordered || to == unordered || from > to || slices.Contains(accepts[from+1:to+2], true)
	}
	return test{f, passes, mayPass}
}
