// Package seqfile reads and writes Hadoop's SequenceFiles, as rows of a key and a value.
//
// After the header come records: i32 size of both, i32 size of the key, the key and
// the value, which may be compressed. Or else come blocks: a count, then the keys'
// sizes, the keys, the values' sizes and the values, each compressed and counted.
// A sync, which is -1 and the header's marker, precedes each block and some records.
package seqfile

import (
	"bytes"
	"encoding/binary"

	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/internal/writable"
)

// Magic starts every file, with the version that Hadoop has written since 2007.
const Magic = "SEQ\x06"

const (
	syncEscape  = "\xff\xff\xff\xff"
	markerBytes = 16
	// batchBytes of records are read at a time, into one piece of memory.
	batchBytes = 64 << 10
)

type reader struct {
	cursor  *table.Cursor
	schema  *table.Type
	codec   *compress.Codec
	blocked bool
	sync    []byte
	more    bool // what follows is the split's

	left         int64 // records in the block
	keys, values run
}

// A run is the keys or the values of a block.
type run struct{ sizes, data []byte }

// Open is a [table.Open].
func Open(in *table.Input) table.Reader {
	r := &reader{cursor: in.Cursor()}
	if string(r.cursor.Peek(len(Magic))) != Magic {
		table.Fail("it is not a SequenceFile")
	}
	r.cursor.Skip(len(Magic))
	r.schema = &table.Type{Kind: table.Struct, Children: []*table.Type{typeOf("key", string(r.counted())), typeOf("value", string(r.counted()))}}
	flags := r.cursor.Read(2)
	if r.blocked = flags[1] != 0; flags[0] != 0 || r.blocked {
		var err error
		if r.codec, err = compress.Named(string(r.counted())); err != nil {
			table.Fail("%w", err)
		}
	}
	for range 2 * int64(binary.BigEndian.Uint32(r.cursor.Read(4))) {
		r.counted() // metadata
	}
	r.sync = append([]byte(syncEscape), r.cursor.Read(markerBytes)...)
	r.more = r.cursor.FindRun(r.sync)
	return r
}

func (r *reader) vlong() int64 {
	n, size := writable.VLong(r.cursor.Peek(writable.MaxVLongBytes))
	if size == 0 {
		table.Fail("it is cut short")
	}
	r.cursor.Skip(size)
	return n
}

func (r *reader) counted() []byte { return r.cursor.Read(r.vlong()) }

func (r *reader) Schema() *table.Type { return r.schema }

// atRecord passes any syncs, and reports whether a record or block of the split's is next.
func (r *reader) atRecord() bool {
	for r.more && !r.cursor.AtEnd() && string(r.cursor.Peek(len(syncEscape))) == syncEscape {
		r.more = r.cursor.PassMarker(r.sync)
	}
	return r.more && !r.cursor.AtEnd()
}

func (r *reader) Next(batch *table.Vector) (rows int) {
	if r.blocked {
		return r.nextInBlock(batch)
	}
	if !r.atRecord() {
		return 0
	}
	const sizesBytes = 8
	data := r.cursor.Peek(batchBytes)
	whole := 0
	for whole+sizesBytes <= len(data) {
		next := whole + sizesBytes + int(binary.BigEndian.Uint32(data[whole:]))
		if next > len(data) || next < 0 { // as a sync is too
			break
		}
		whole = next
	}
	if whole == 0 { // one record is longer than that, or cut short
		size := int64(binary.BigEndian.Uint32(append(bytes.Clone(data[:min(4, len(data))]), 0, 0, 0, 0)))
		if size > format.MaxRecordBytes {
			table.Fail("it is damaged at byte %d, or has a record over the limit of %d MiB", r.cursor.Offset, format.MaxRecordBytes>>20)
		}
		whole = sizesBytes + int(size)
	}
	for data = r.cursor.Read(int64(whole)); len(data) > 0; rows++ {
		size, keySize := binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
		key, value := data[sizesBytes:][:size][:keySize], data[sizesBytes:][:size][keySize:]
		if r.codec != nil && r.schema.Children[1].Wanted {
			value = r.decompress(value)
		}
		r.add(batch, 0, key)
		r.add(batch, 1, value)
		data = data[sizesBytes+size:]
	}
	return rows
}

func (r *reader) add(batch *table.Vector, column int, b []byte) {
	if t := r.schema.Children[column]; t.Wanted {
		decode(t, batch.Children[column], b)
	}
}

func (r *reader) decompress(stored []byte) []byte {
	raw, err := r.codec.Decode(nil, stored)
	table.Check(err)
	return raw
}

func (r *reader) nextInBlock(batch *table.Vector) int {
	for r.left == 0 {
		if len(r.keys.data)+len(r.values.data) > 0 {
			table.Fail("the block before byte %d is damaged", r.cursor.Offset)
		}
		if !r.atRecord() {
			return 0
		}
		r.left = r.vlong()
		for _, part := range []*[]byte{&r.keys.sizes, &r.keys.data, &r.values.sizes, &r.values.data} {
			*part = r.decompress(r.counted())
		}
		if next := r.cursor.Peek(len(syncEscape)); r.left < 0 || len(next) > 0 && string(next) != syncEscape {
			table.Fail("it is cut short, or damaged before byte %d", r.cursor.Offset)
		}
	}
	rows := min(r.left, table.BatchRows)
	for range rows {
		r.add(batch, 0, r.keys.next())
		r.add(batch, 1, r.values.next())
	}
	r.left -= rows
	return int(rows)
}

func (r *run) next() (b []byte) {
	size, used := writable.VLong(r.sizes)
	if used == 0 || size < 0 || size > int64(len(r.data)) {
		table.Fail("a block is damaged")
	}
	r.sizes, b, r.data = r.sizes[used:], r.data[:size], r.data[size:]
	return b
}
