// Package shuffle moves records from the tasks that write them to the tasks that
// read them, and sorts them, in bounded memory.
//
// A record is a key and a value, both bytes. Records travel in frames, which are
// never changed once sealed, so a reader may keep views into them. A frame stays
// in memory while its executor's budget lasts and otherwise goes to a temporary
// file, under a checksum. Nothing here outlives its process: lost output is made
// again by rerunning the task that wrote it.
//
// A Store is safe for concurrent use; a Writer or Sorter belongs to one goroutine.
package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
)

const (
	// MaxRecordBytes bounds a key and its value together.
	MaxRecordBytes = 256 << 20

	minFrameBytes = 1 << 10
	maxFrameBytes = 64 << 10
)

// A Frame is a sequence of records, each a key and then a value, both after
// their length as a varint.
type Frame []byte

// Append adds a record.
func (f Frame) Append(key, value []byte) Frame {
	f = append(binary.AppendUvarint(f, uint64(len(key))), key...)
	return append(binary.AppendUvarint(f, uint64(len(value))), value...)
}

// Next splits off the first record of a frame that is not empty. Frames come
// only from Append, under a checksum, so a malformed one panics.
func (f Frame) Next() (key, value []byte, rest Frame) {
	key, rest = f.field()
	value, rest = rest.field()
	return key, value, rest
}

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
	return size + 2*binary.MaxVarintLen32, nil
}

func checksum(f Frame) uint32 { return crc32.ChecksumIEEE(f) }

// A spillFile holds frames that do not fit in memory. It is created at the first write.
type spillFile struct {
	dir  string
	file *os.File
	size int64
}

// An extent is where a frame lies in a spillFile.
type extent struct {
	offset      int64
	length, sum uint32
}

func (s *spillFile) write(f Frame) (extent, error) {
	if s.file == nil {
		file, err := os.CreateTemp(s.dir, "howdah-spill-")
		if err != nil {
			return extent{}, fmt.Errorf("spill to disk: %w", err)
		}
		// With no name, the file goes away even if the process is killed. Windows
		// refuses this, and there close removes it.
		_ = os.Remove(file.Name())
		s.file = file
	}
	if _, err := s.file.Write(f); err != nil {
		return extent{}, fmt.Errorf("spill to disk: %w", err)
	}
	written := extent{s.size, uint32(len(f)), checksum(f)}
	s.size += int64(len(f))
	return written, nil
}

var errChecksum = errors.New("checksum mismatch")

func (s *spillFile) read(e extent) (Frame, error) {
	f := make(Frame, e.length)
	_, err := s.file.ReadAt(f, e.offset)
	if err == nil && checksum(f) != e.sum {
		err = errChecksum
	}
	if err != nil {
		return nil, fmt.Errorf("read data spilled to %s: %w", s.file.Name(), err)
	}
	return f, nil
}

func (s *spillFile) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}
