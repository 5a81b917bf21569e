package format

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

var errEmpty = errors.New("the cell is empty; fill it in, or make the field a pointer, which is nil for an empty cell")

// A column is the place of one field in consecutive records.
type column struct {
	first  unsafe.Pointer
	stride uintptr
}

func (c column) at(i int) unsafe.Pointer { return unsafe.Add(c.first, uintptr(i)*c.stride) }

// A decoder stores the value of each cell in out. On failure it returns the
// index of the cell at fault, having stored those before. Working a column at a
// time keeps the choice of type out of the inner loop.
type decoder func(s *scanner, cells []span, out column) (int, error)

func decodeStrings(s *scanner, cells []span, out column) (int, error) {
	if s.escaped {
		for i, cell := range cells {
			*(*string)(out.at(i)) = s.value(cell)
		}
		return 0, nil
	}
	text := view(s.text)
	for i, cell := range cells {
		*(*string)(out.at(i)) = text[cell.start:cell.end]
	}
	return 0, nil
}

// decodeWith makes a decoder of a function that parses one value.
func decodeWith[V any](parse func(string) (V, error)) decoder {
	return func(s *scanner, cells []span, out column) (int, error) {
		for i, cell := range cells {
			if err := parseCell(s, cell, (*V)(out.at(i)), parse); err != nil {
				return i, err
			}
		}
		return 0, nil
	}
}

// parseCell parses a cell without the white space round it.
func parseCell[V any](s *scanner, cell span, out *V, parse func(string) (V, error)) (err error) {
	value := strings.TrimSpace(s.value(cell))
	if value == "" {
		return errEmpty
	}
	if *out, err = parse(value); err != nil {
		return fmt.Errorf("%s %w", excerpt(value), err)
	}
	return nil
}

// decodePointers stores nil for empty cells and those among nulls, and pointers
// to fresh values for the others. For a string, "" in quotes is a value.
func decodePointers(elem reflect.Type, decode decoder, nulls []string) decoder {
	isString, sliceType := elem.Kind() == reflect.String, reflect.SliceOf(elem)
	isNull := func(s *scanner, cell span) bool {
		value := view(s.text)[cell.start:cell.end]
		if !isString {
			value = strings.TrimSpace(value)
		} else if s.isQuoted(cell) {
			return false
		}
		return value == "" || slices.Contains(nulls, value)
	}
	return func(s *scanner, cells []span, out column) (int, error) {
		values := column{reflect.MakeSlice(sliceType, len(cells), len(cells)).UnsafePointer(), elem.Size()}
		for i := 0; i < len(cells); i++ {
			run := i
			for ; i < len(cells) && !isNull(s, cells[i]); i++ {
				*(*unsafe.Pointer)(out.at(i)) = values.at(i)
			}
			if bad, err := decode(s, cells[run:i], column{values.at(run), values.stride}); err != nil {
				return run + bad, err
			}
			if i < len(cells) {
				*(*unsafe.Pointer)(out.at(i)) = nil
			}
		}
		return 0, nil
	}
}

var errNotBool = errors.New("is not true, false, yes, no, their first letters, 1 or 0; correct it, or read the column as a string")

func parseBool(s string) (bool, error) {
	var lower [len("false")]byte
	if len(s) > len(lower) {
		return false, errNotBool
	}
	for i := range len(s) {
		if lower[i] = s[i]; 'A' <= s[i] && s[i] <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	switch string(lower[:len(s)]) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	}
	return false, errNotBool
}
