package batch

import (
	"encoding/binary"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// Encode appends a column as a block: its length, then its NULLs, data and ends,
// each after its size in bytes, then its children.
func (c *Column) Encode(block []byte) []byte {
	block = binary.AppendUvarint(block, uint64(c.Len))
	for _, part := range [...][]byte{View[byte](c.Nulls), c.Data, View[byte](c.Ends)} {
		block = append(binary.AppendUvarint(block, uint64(len(part))), part...)
	}
	for _, child := range c.Children {
		block = child.Encode(block)
	}
	return block
}

// Decode returns a view of the batch in a block. Blocks come only from [Column.Encode],
// under a checksum, so a malformed one panics.
func Decode(fields []plan.Field, block []byte) *Column {
	c := New(fields)
	c.decode(&block)
	return c
}

func (c *Column) decode(block *[]byte) {
	number := func() int {
		n, size := binary.Uvarint(*block)
		*block = (*block)[size:]
		return int(n)
	}
	part := func() (bytes []byte) {
		n := number()
		bytes, *block = (*block)[:n:n], (*block)[n:]
		return bytes
	}
	c.Len, c.Nulls, c.Data, c.Ends = number(), View[bool](part()), part(), View[uint32](part())
	for _, child := range c.Children {
		child.decode(block)
	}
}
