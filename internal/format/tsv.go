package format

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// flushBytes is how much output is gathered for one write.
const flushBytes = 64 << 10

// A TSV writes values of type T, one a line, with a tab between fields and no
// header. Structs and arrays are flattened in order. Strings are written as they
// are, and a nil pointer is \N in each of its columns. A field with a tab or a
// line break is refused with [ErrUnwritable], except that a T which is a string
// is a whole line, and may hold tabs. A TSV belongs to one goroutine.
type TSV[T any] struct {
	w        io.Writer
	encoders []encoder
	record   T // encoders need an address, and this one costs no allocation
	buf      []byte
	err      error
}

// An encoder appends the value at an offset in a record, and a tab.
type encoder struct {
	offset uintptr
	encode func(buf []byte, value unsafe.Pointer) []byte
}

// NewTSV fails if T holds something that has no place in a table.
func NewTSV[T any](w io.Writer) (*TSV[T], error) {
	t := reflect.TypeFor[T]()
	tsv := &TSV[T]{w: w}
	plan := tsvPlan{err: &tsv.err, wholeLine: t.Kind() == reflect.String}
	if err := plan.add(t, t.String(), 0); err != nil {
		return nil, fmt.Errorf("write TSV: %w", err)
	}
	if plan.partitions > 0 { // they are not written here, so each must reach a folder
		if _, err := newRecord[T](nil, true); err != nil {
			return nil, fmt.Errorf("write TSV in partition folders: %w", err)
		}
	}
	if plan.columns == 0 {
		return nil, fmt.Errorf("write TSV: %s has no fields to write", t)
	}
	if plan.columns > MaxColumns {
		return nil, fmt.Errorf("write TSV: %s has %d columns, and a row of over %d could not be read back", t, plan.columns, MaxColumns)
	}
	tsv.encoders = plan.encoders
	return tsv, nil
}

// Write adds a line. After a failed write, every call returns that error.
func (t *TSV[T]) Write(record T) error {
	t.record = record
	buf := encodeAll(t.buf, t.encoders, unsafe.Pointer(&t.record))
	buf[len(buf)-1] = '\n'
	if len(buf) < flushBytes {
		t.buf = buf
		return t.err
	}
	t.buf, t.err = buf, cmp.Or(t.err, CheckRecord(buf[len(t.buf):]))
	return t.Flush()
}

// Flush writes what is buffered. It must follow the last Write.
func (t *TSV[T]) Flush() error {
	if t.err == nil && len(t.buf) > 0 {
		_, t.err = t.w.Write(t.buf)
	}
	t.buf = t.buf[:0]
	return t.err
}

func encodeAll(buf []byte, encoders []encoder, record unsafe.Pointer) []byte {
	for _, e := range encoders {
		buf = e.encode(buf, unsafe.Add(record, e.offset))
	}
	return buf
}

// A tsvPlan gathers the encoders of a type.
type tsvPlan struct {
	encoders   []encoder
	columns    int
	partitions int            // fields that name folders
	within     []reflect.Type // the pointers being followed

	wholeLine bool
	err       *error // where encoders report a value that cannot be written
}

var scalarEncoders = map[reflect.Kind]func([]byte, unsafe.Pointer) []byte{
	reflect.Bool:    encodeBool,
	reflect.Int:     encodeInteger[int],
	reflect.Int8:    encodeInteger[int8],
	reflect.Int16:   encodeInteger[int16],
	reflect.Int32:   encodeInteger[int32],
	reflect.Int64:   encodeInteger[int64],
	reflect.Uint:    encodeInteger[uint],
	reflect.Uint8:   encodeInteger[uint8],
	reflect.Uint16:  encodeInteger[uint16],
	reflect.Uint32:  encodeInteger[uint32],
	reflect.Uint64:  encodeInteger[uint64],
	reflect.Float32: encodeFloat[float32],
	reflect.Float64: encodeFloat[float64],
}

func (p *tsvPlan) add(t reflect.Type, name string, offset uintptr) error {
	encode := scalarEncoders[t.Kind()]
	switch kind := t.Kind(); {
	case encode != nil:
	case kind == reflect.String:
		encode = p.text(func(v unsafe.Pointer) string { return *(*string)(v) })
	case IsTime(t):
		encode = p.time
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		encode = p.text(func(v unsafe.Pointer) string { return view(*(*[]byte)(v)) })
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		n := t.Len()
		encode = p.text(func(v unsafe.Pointer) string { return unsafe.String((*byte)(v), n) })
	case kind == reflect.Array:
		before := p.partitions
		for i := range t.Len() {
			if err := p.add(t.Elem(), name+"[]", offset+uintptr(i)*t.Elem().Size()); err != nil {
				return err
			}
		}
		if p.partitions > before {
			return fmt.Errorf("%s is an array of structs with partition fields, but a record has one folder; remove their tags", name)
		}
		return nil
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if f.Tag.Get("col") == "-" || f.Name == "_" {
				continue
			}
			if isPartition(f.Tag) {
				p.partitions++
				continue
			}
			if err := p.add(f.Type, name+"."+f.Name, offset+f.Offset); err != nil {
				return err
			}
		}
		return nil
	case kind == reflect.Pointer && !slices.Contains(p.within, t):
		return p.addPointer(t, name, offset)
	default:
		return fmt.Errorf("%s is a %s, which has no fixed number of columns; "+
			"turn it into a string or into rows of its own first, or leave it out with the tag `col:\"-\"`", name, t)
	}
	p.encoders = append(p.encoders, encoder{offset, encode})
	p.columns++
	return nil
}

func (p *tsvPlan) addPointer(t reflect.Type, name string, offset uintptr) error {
	target := tsvPlan{within: append(p.within, t), err: p.err}
	if err := target.add(t.Elem(), name, 0); err != nil {
		return err
	}
	if target.partitions > 0 {
		return fmt.Errorf("%s is a pointer to a struct with partition fields, which a nil would lack; use the struct itself", name)
	}
	nulls := strings.Repeat("\\N\t", target.columns)
	p.encoders = append(p.encoders, encoder{offset, func(buf []byte, v unsafe.Pointer) []byte {
		if value := *(*unsafe.Pointer)(v); value != nil {
			return encodeAll(buf, target.encoders, value)
		}
		return append(buf, nulls...)
	}})
	p.columns += target.columns
	return nil
}

// text returns the encoder of the string that get finds.
func (p *tsvPlan) text(get func(unsafe.Pointer) string) func([]byte, unsafe.Pointer) []byte {
	forbidden, what := holdsTabOrLineBreak, "a tab or a line break"
	if p.wholeLine {
		forbidden, what = holdsLineBreak, "a line break"
	}
	return func(buf []byte, v unsafe.Pointer) []byte {
		s := get(v)
		if forbidden(s) && *p.err == nil {
			*p.err = fmt.Errorf("%w %.100q as TSV: it holds %s; replace or escape that first", ErrUnwritable, s, what)
		}
		return append(append(buf, s...), '\t')
	}
}

func holdsLineBreak(s string) bool {
	return strings.IndexByte(s, '\n') >= 0 || strings.IndexByte(s, '\r') >= 0
}

func holdsTabOrLineBreak(s string) bool { return mayHoldControl(s) && strings.ContainsAny(s, "\t\n\r") }

// mayHoldControl is false only if s has no byte up to CR.
func mayHoldControl(s string) bool {
	text := unsafe.Slice(unsafe.StringData(s), len(s))
	holds := func(word uint64) bool { return (word-('\r'+1)*eachByte)&^word&highBits != 0 }
	switch n := len(text); {
	case n < 4:
		return slices.ContainsFunc(text, func(b byte) bool { return b <= '\r' })
	case n <= 8:
		return holds(uint64(binary.LittleEndian.Uint32(text))<<32 | uint64(binary.LittleEndian.Uint32(text[n-4:])))
	}
	for rest := text; len(rest) > 8; rest = rest[8:] {
		if holds(binary.LittleEndian.Uint64(rest)) {
			return true
		}
	}
	return holds(binary.LittleEndian.Uint64(text[len(text)-8:]))
}

func encodeBool(buf []byte, v unsafe.Pointer) []byte {
	return append(strconv.AppendBool(buf, *(*bool)(v)), '\t')
}

func encodeInteger[V integer](buf []byte, v unsafe.Pointer) []byte {
	n := *(*V)(v)
	if n < 0 {
		return append(AppendInt(buf, int64(n)), '\t')
	}
	return append(appendDecimal(buf, uint64(n)), '\t')
}

// appendDecimal is strconv.AppendUint with no branch on how many digits a small
// number has, which real data makes unpredictable.
func appendDecimal(buf []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendDecimal(buf, n/1e8), eightDigits(n%1e8)+'0'*eachByte)
	}
	digits := eightDigits(n)
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return binary.LittleEndian.AppendUint64(buf, (digits+'0'*eachByte)>>(8*zeros&63))[:len(buf)+8-zeros]
}

// eightDigits puts a digit of n in each byte, the first lowest. It halves all lanes at once, three times.
func eightDigits(n uint64) uint64 {
	n = n/10_000 | n%10_000<<32
	high := n * 10486 >> 20 & 0x0000007f_0000007f // n / 100
	n = high | (n-100*high)<<16
	high = n * 103 >> 10 & 0x000f_000f_000f_000f // n / 10
	return high | (n-10*high)<<8
}

func encodeFloat[V float](buf []byte, v unsafe.Pointer) []byte {
	return append(AppendFloat(buf, float64(*(*V)(v)), int(8*unsafe.Sizeof(V(0)))), '\t')
}

func (p *tsvPlan) time(buf []byte, v unsafe.Pointer) []byte {
	at := *(*time.Time)(v)
	if err := CheckYear(at); err != nil && *p.err == nil {
		*p.err = err
	}
	return append(AppendTime(buf, at), '\t')
}
