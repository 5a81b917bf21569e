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

func (c column) from(i int) column { return column{c.at(i), c.stride} }

// A decoder stores the value of each cell in out. On failure it returns the
// index of the cell at fault, having stored those before. Working a column at a
// time keeps the choice of type out of the inner loop.
type decoder func(s *scanner, cells []span, out column) (int, error)

// decodeStrings copies values to memory that is never written again.
func decodeStrings(s *scanner, cells []span, out column) (int, error) {
	for i := 0; i < len(cells); i++ {
		if !s.escaped {
			if i += s.copyShort(cells[i:], out.from(i)); i == len(cells) {
				break
			}
		}
		*(*string)(out.at(i)) = s.copyValue(cells[i])
	}
	return 0, nil
}

// copyShort stores cells for as long as they are short and s.free has room, and
// returns how many it stored. Copying a fixed size needs no call and no branch.
func (s *scanner) copyShort(cells []span, out column) int {
	type short [32]byte
	text, free, used := unsafe.Pointer(unsafe.SliceData(s.text)), s.free, 0
	for i, cell := range cells {
		n := int(cell.end - cell.start)
		if n > len(short{}) || used+len(short{}) > len(free) {
			cells = cells[:i]
			break
		}
		to := (*short)(unsafe.Pointer(&free[used]))
		*to = *(*short)(unsafe.Add(text, cell.start)) // may reach into the text's slack
		*(*string)(out.at(i)) = view(to[:n])
		used += n
	}
	s.free = free[used:]
	return len(cells)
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

// A pointerDecoder stores nil for null cells, and pointers to fresh values for the others.
type pointerDecoder struct {
	slice  reflect.Type // of the values
	values decoder
	nulls  nullRule
}

func (d *pointerDecoder) decode(s *scanner, cells []span, out column) (int, error) {
	values := column{reflect.MakeSlice(d.slice, len(cells), len(cells)).UnsafePointer(), d.slice.Elem().Size()}
	present := s.present[:0]
	for i, cell := range cells {
		var pointer unsafe.Pointer
		if !d.nulls.holds(s, cell) {
			pointer, present = values.at(len(present)), append(present, cell)
		}
		*(*unsafe.Pointer)(out.at(i)) = pointer
	}
	s.present = present
	bad, err := d.values(s, present, values)
	if err != nil {
		return slices.Index(cells, present[bad]), err
	}
	return 0, nil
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
