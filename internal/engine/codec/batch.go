package codec

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"
)

const (
	// A batch, once decoded, should stay in the first-level cache.
	batchBytes = 16 << 10
	maxColumns = 256
)

// A Batch encodes runs of values, for data that is written once and read often.
//
// If T is made only of numbers, booleans and strings, a run is stored a column at
// a time, each number in as few bytes as the column's range needs, and decodes in
// about a nanosecond a field. Other types are stored value by value. Either way a
// value is copied as it is added. A Batch belongs to one goroutine.
type Batch[T any] struct {
	whole   *Codec[T]
	columns []column // nil if values are stored whole
	maxRows int

	rows, heldBytes int
	encoded         []byte
	decoded         []T
}

// A column is one field of the values in a run.
type column struct {
	offset uintptr
	size   uintptr  // of a number; 0 for a string
	words  []uint64 // the numbers, or the strings' lengths
	text   []byte
}

// ForBatch returns an empty batch of T.
func ForBatch[T any]() (*Batch[T], error) {
	whole, err := ForValue[T]()
	if err != nil {
		return nil, err
	}
	t := reflect.TypeFor[T]()
	b := &Batch[T]{whole: whole, maxRows: max(batchBytes/max(int(t.Size()), 8), 1)}
	if !addColumns(&b.columns, t, 0) {
		b.columns = nil
	}
	for i := range b.columns {
		b.columns[i].words = make([]uint64, b.maxRows)
	}
	return b, nil
}

func addColumns(columns *[]column, t reflect.Type, offset uintptr) (ok bool) {
	switch kind := t.Kind(); {
	case kind <= reflect.Float64:
		*columns = append(*columns, column{offset: offset, size: t.Size()})
	case kind == reflect.String:
		*columns = append(*columns, column{offset: offset})
	case kind == reflect.Array:
		for i := range uintptr(t.Len()) {
			if !addColumns(columns, t.Elem(), offset+i*t.Elem().Size()) {
				return false
			}
		}
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if !addColumns(columns, field.Type, offset+field.Offset) {
				return false
			}
		}
	default:
		return false
	}
	return len(*columns) <= maxColumns
}

// Adder returns the function that adds a value. Whenever a run is complete it
// calls full, which must call [Batch.Take].
func (b *Batch[T]) Adder(full func()) func(T) {
	return func(value T) {
		if b.columns == nil {
			b.encoded = b.whole.Append(b.encoded, value)
			b.heldBytes = len(b.encoded)
		}
		for i := range b.columns {
			c := &b.columns[i]
			switch field := unsafe.Add(unsafe.Pointer(&value), c.offset); c.size {
			case 0:
				text := *(*string)(field)
				c.words[b.rows], c.text = uint64(len(text)), appendText(c.text, text)
				b.heldBytes += len(text)
			case 1:
				c.words[b.rows] = uint64(*(*uint8)(field))
			case 2:
				c.words[b.rows] = uint64(*(*int16)(field))
			case 4:
				c.words[b.rows] = uint64(*(*int32)(field))
			default:
				c.words[b.rows] = *(*uint64)(field)
			}
		}
		if b.rows++; b.rows == b.maxRows || b.heldBytes >= batchBytes {
			full()
		}
	}
}

// appendText is append with no branch on the length of a word, which real text makes
// unpredictable: four moves of four bytes, which overlap, cover any from 4 to 16.
func appendText(buf []byte, text string) []byte {
	n := len(text)
	if n < 4 || n > 16 || cap(buf)-len(buf) < n {
		return append(buf, text...)
	}
	from, to := unsafe.Pointer(unsafe.StringData(text)), unsafe.Add(unsafe.Pointer(unsafe.SliceData(buf)), len(buf))
	move := func(offset int) { *(*[4]byte)(unsafe.Add(to, offset)) = *(*[4]byte)(unsafe.Add(from, offset)) }
	inner := n / 8 * 4
	move(0)
	move(inner)
	move(n - 4 - inner)
	move(n - 4)
	return buf[:len(buf)+n]
}

// Take empties the batch. It returns how many values it held, and their encoding,
// which is valid until the next is added.
func (b *Batch[T]) Take() (rows int, encoded []byte) {
	rows, encoded = b.rows, b.encoded
	for i := range b.columns {
		c := &b.columns[i]
		encoded = appendWords(encoded, c.words[:rows])
		if c.size == 0 {
			encoded, c.text = appendString(encoded, view(c.text)), c.text[:0]
		}
	}
	encoded = binary.LittleEndian.AppendUint64(encoded, uint64(rows)) // also lets the last column be loaded by words
	b.rows, b.heldBytes, b.encoded = 0, 0, encoded[:0]
	return rows, encoded
}

// appendWords appends the least word, a width in bytes, and each word's excess in that width.
func appendWords(buf []byte, words []uint64) []byte {
	var least, most int64
	if len(words) > 0 {
		least, most = int64(words[0]), int64(words[0])
	}
	for _, word := range words {
		least, most = min(least, int64(word)), max(most, int64(word))
	}
	width := (bits.Len64(uint64(most-least)) + 7) / 8
	buf = append(binary.AppendVarint(buf, least), byte(width))
	start := len(buf)
	buf = slices.Grow(buf, width*len(words)+8)
	to := unsafe.Pointer(&buf[:start+1][start])
	for _, word := range words {
		binary.LittleEndian.PutUint64((*[8]byte)(to)[:], word-uint64(least))
		to = unsafe.Add(to, width)
	}
	return buf[:start+width*len(words)]
}

// Decode returns the values of a run. The slice is valid until the next call.
func (b *Batch[T]) Decode(data []byte) ([]T, error) {
	if len(data) < 8 || binary.LittleEndian.Uint64(data[len(data)-8:]) > uint64(b.maxRows) {
		return nil, ErrCorrupt
	}
	if b.decoded == nil {
		b.decoded = make([]T, b.maxRows)
	}
	values := b.decoded[:binary.LittleEndian.Uint64(data[len(data)-8:])]
	r := &reader{rest: data[:len(data)-8]}
	if b.columns == nil {
		clear(values)
		for i := range values {
			b.whole.coder.decode(r, unsafe.Pointer(&values[i]))
		}
	}
	for i := range b.columns {
		b.columns[i].decode(r, unsafe.Pointer(&b.decoded[0]), unsafe.Sizeof(b.decoded[0]), len(values))
	}
	return values, r.finish()
}

func (c *column) decode(r *reader, values unsafe.Pointer, stride uintptr, rows int) {
	least, width := uint64(r.varint()), int(r.byte())
	packed := r.take(width * rows)
	if r.corrupt || width > 8 {
		r.fail()
		return
	}
	words := packedWords{unsafe.Pointer(&packed[:len(packed)+8][0]), uintptr(width), least, 1<<(8*width) - 1}
	switch first := unsafe.Add(values, c.offset); c.size {
	case 0:
		if !unpackStrings(words, readString(r), first, stride, uintptr(rows)) {
			r.fail()
		}
	case 1:
		unpack[uint8](words, first, stride, uintptr(rows))
	case 2:
		unpack[uint16](words, first, stride, uintptr(rows))
	case 4:
		unpack[uint32](words, first, stride, uintptr(rows))
	default:
		unpack[uint64](words, first, stride, uintptr(rows))
	}
}

// packedWords are followed by at least 8 bytes, so each can be loaded whole and masked.
type packedWords struct {
	first       unsafe.Pointer
	width       uintptr
	least, mask uint64
}

func (w packedWords) at(i uintptr) uint64 {
	return w.least + binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(w.first, i*w.width))[:])&w.mask
}

func unpack[N uint8 | uint16 | uint32 | uint64](words packedWords, first unsafe.Pointer, stride, rows uintptr) {
	for i := range rows {
		*(*N)(unsafe.Add(first, i*stride)) = N(words.at(i))
	}
}

func unpackStrings(lengths packedWords, text string, first unsafe.Pointer, stride, rows uintptr) (ok bool) {
	var start uint64
	for i := range rows {
		end := start + lengths.at(i)
		if end < start || end > uint64(len(text)) {
			return false
		}
		*(*string)(unsafe.Add(first, i*stride)), start = text[start:end], end
	}
	return true
}
