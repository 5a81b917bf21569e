// Package checksum computes the CRCs that guard a block: one for each chunk,
// four bytes big-endian, the same on the wire and on disk.
package checksum

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// A Type is a CRC polynomial, numbered as Hadoop numbers them.
type Type uint8

// The types. Under None there are no sums, and every check passes.
const (
	None Type = iota
	CRC32
	CRC32C
)

const (
	// SumBytes is the size of one sum.
	SumBytes = 4
	// MaxChunkBytes bounds a chunk, which is the least that can be read.
	MaxChunkBytes = 1 << 20
)

// A Scheme says how a block is summed.
type Scheme struct {
	Type       Type
	ChunkBytes int
}

// Default is Hadoop's default scheme.
var Default = Scheme{CRC32C, 512}

// A MismatchError reports a chunk that does not have its sum.
type MismatchError struct {
	Offset    int64 // of the chunk in its block
	Want, Got uint32
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("checksum error at byte %d of the block: expected %08x, computed %08x", e.Offset, e.Want, e.Got)
}

// Validate refuses a scheme that the other methods cannot work with.
func (s Scheme) Validate() error {
	if s.Type > CRC32C {
		return fmt.Errorf("checksum type %d is unknown; use CRC32C or CRC32", s.Type)
	}
	if s.ChunkBytes < 1 || s.ChunkBytes > MaxChunkBytes {
		return fmt.Errorf("%d bytes per checksum is outside 1 to %d; change dfs.bytes-per-checksum", s.ChunkBytes, MaxChunkBytes)
	}
	return nil
}

// SumsBytes returns the size of the sums of so much data.
func (s Scheme) SumsBytes(dataBytes int) int {
	if s.Type == None {
		return 0
	}
	return (dataBytes + s.ChunkBytes - 1) / s.ChunkBytes * SumBytes
}

// ChunkStart rounds an offset down to the start of its chunk.
func (s Scheme) ChunkStart(offset int64) int64 {
	return offset - offset%int64(s.ChunkBytes)
}

// WholeChunks rounds a size down to whole chunks, but to no less than one.
func (s Scheme) WholeChunks(bytes int) int {
	return max(1, bytes/s.ChunkBytes) * s.ChunkBytes
}

// Append appends the sum of each chunk of data to sums. The last may be short.
func (s Scheme) Append(sums, data []byte) []byte {
	if s.Type == None {
		return sums
	}
	table := s.Type.table()
	for len(data) > 0 {
		n := min(len(data), s.ChunkBytes)
		sums = binary.BigEndian.AppendUint32(sums, crc32.Update(0, table, data[:n]))
		data = data[n:]
	}
	return sums
}

// Verify checks data, which lies at offset in its block, against the sums at
// the start of sums. The error is a [*MismatchError].
func (s Scheme) Verify(data, sums []byte, offset int64) error {
	if s.Type == None {
		return nil
	}
	table := s.Type.table()
	for len(data) > 0 {
		n := min(len(data), s.ChunkBytes)
		if want, got := binary.BigEndian.Uint32(sums), crc32.Update(0, table, data[:n]); got != want {
			return &MismatchError{Offset: offset, Want: want, Got: got}
		}
		data, sums, offset = data[n:], sums[SumBytes:], offset+int64(n)
	}
	return nil
}

// Extend returns the sum of some bytes followed by data, given their sum. The
// sum of no bytes is zero.
func (t Type) Extend(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, t.table(), data)
}

func (t Type) table() *crc32.Table {
	return crc32.MakeTable(t.polynomial()) // both tables are made once and shared
}

func (t Type) polynomial() uint32 {
	if t == CRC32 {
		return crc32.IEEE
	}
	return crc32.Castagnoli
}
