// Package shuffle moves records from the tasks that write them to the tasks that
// read them, and sorts them, in bounded memory.
//
// A record is a key and a value, both bytes. Records travel in frames, which are
// never changed once sealed, so a reader may keep views into them. A frame stays
// in memory while its executor's budget lasts and otherwise goes to a temporary
// file, under a checksum. Nothing here outlives its process: lost output is made
// again by rerunning the task that wrote it.
//
// A Store is safe for concurrent use; a Writer, Sorter or Spool belongs to one goroutine.
package shuffle

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/howdah-dev/howdah/internal/engine/prefetch"
)

const (
	// MaxRecordBytes bounds a key and its value together.
	MaxRecordBytes = 256 << 20

	minFrameBytes = 1 << 10
	maxFrameBytes = 64 << 10
	// maxLengthBytes is the most that a record takes beyond its key and value.
	maxLengthBytes = 2 * binary.MaxVarintLen32
)

// A Frame is a sequence of records, each a key and then a value, both after
// their length as a varint.
type Frame []byte

// Append adds a record.
func (f Frame) Append(key, value []byte) Frame {
	if len(key)|len(value) < 0x80 {
		return append(append(append(append(f, byte(len(key))), key...), byte(len(value))), value...)
	}
	f = append(binary.AppendUvarint(f, uint64(len(key))), key...)
	return append(binary.AppendUvarint(f, uint64(len(value))), value...)
}

// Next splits off the first record of a frame that is not empty. Frames come
// only from Append, under a checksum, so a malformed one panics.
func (f Frame) Next() (key, value []byte, rest Frame) {
	if end := 1 + int(f[0]); end <= 0x80 && f[end] < 0x80 {
		last := end + 1 + int(f[end])
		return f[1:end:end], f[end+1 : last : last], f[last:]
	}
	key, rest = f.field()
	value, rest = rest.field()
	return key, value, rest
}

// warm has the CPU fetch the memory at an offset in the frame, or past its end.
// Frames are many and short, which defeats its own guesses.
func (f Frame) warm(offset int) {
	prefetch.Lines(uintptr(unsafe.Pointer(unsafe.SliceData(f))) + uintptr(offset))
}

// readAheadBytes is how far ahead of itself a scan warms its frame.
const readAheadBytes = 2048

func (f Frame) field() ([]byte, Frame) {
	length, n := uint64(f[0]), 1
	if length >= 0x80 {
		length, n = binary.Uvarint(f)
	}
	end := n + int(length)
	return f[n:end:end], f[end:]
}

// encodedSize is an upper bound on what Append adds.
func encodedSize(key, value []byte) (int, error) {
	size := len(key) + len(value)
	if size > MaxRecordBytes {
		return 0, fmt.Errorf("a key and its value take %d bytes, over the limit of %d MiB for one record", size, MaxRecordBytes>>20)
	}
	return size + maxLengthBytes, nil
}
