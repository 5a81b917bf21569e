package shuffle

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/klauspost/compress/s2"
)

const (
	// Until an executor has spilled compressAfterBytes, its spills are likely to
	// stay in the page cache, which takes them faster than they can be compressed.
	compressAfterBytes = 2 << 30
	// After a frame that did not shrink by a quarter, skippedFrames go as they are.
	skippedFrames = 64
	// Writes of batchBytes, each aligned, let the kernel cache them in large pages.
	batchBytes = 512 << 10
)

// Compression is the user's choice of whether to compress shuffle data.
type Compression int

const (
	CompressIfItPays Compression = iota
	CompressAlways
	CompressNever
)

// Wanted reports whether to try compressing data, given whether its way is slow.
func (c Compression) Wanted(slow bool) bool {
	return c == CompressAlways || c == CompressIfItPays && slow
}

// A Packer compresses a stream of frames for as long as they shrink.
type Packer struct {
	skip   int
	packed []byte
}

// Pack returns the frame compressed, in memory that the next call reuses, or else as it is.
func (p *Packer) Pack(f Frame) (data []byte, packed bool) {
	if p.skip > 0 {
		p.skip--
		return f, false
	}
	if p.packed = s2.Encode(p.packed[:cap(p.packed)], f); len(p.packed) > len(f)/4*3 {
		p.skip = min(skippedFrames, len(f)/minFrameBytes) // a small frame says little about the rest
		return f, false
	}
	return p.packed, true
}

// Unpack returns the frame that a [Packer] compressed.
func Unpack(packed []byte) (Frame, error) { return s2.Decode(nil, packed) }

func checksum(data []byte) uint32 { return crc32.ChecksumIEEE(data) }

// A spillFile holds frames that do not fit in memory. It is created at the first write.
type spillFile struct {
	store  *Store
	file   *os.File
	batch  *bufio.Writer // nil if all is in the file
	size   int64
	packer Packer
}

// An extent is where a frame lies in a spillFile.
type extent struct {
	offset int64
	length int32 // negative if the frame is compressed
	sum    uint32
}

func (s *spillFile) write(f Frame) (extent, error) {
	if s.file == nil {
		file, err := os.CreateTemp(s.store.dir, "howdah-spill-")
		if err != nil {
			return extent{}, fmt.Errorf("spill to disk: %w", err)
		}
		// With no name, the file goes away even if the process is killed. Windows
		// refuses this, and there close removes it.
		_ = os.Remove(file.Name())
		s.file = file
	}
	data, packed := []byte(f), false
	if s.store.Compression.Wanted(s.store.spilledBytes.Load() > compressAfterBytes) {
		data, packed = s.packer.Pack(f)
	}
	if s.batch == nil {
		s.batch = bufio.NewWriterSize(s.file, batchBytes)
	}
	if _, err := s.batch.Write(data); err != nil {
		return extent{}, fmt.Errorf("spill to disk: %w", err)
	}
	written := extent{s.size, int32(len(data)), checksum(data)}
	if packed {
		written.length = -written.length
	}
	s.size += int64(len(data))
	s.store.spilledBytes.Add(int64(len(data)))
	return written, nil
}

// flush puts all that was written in the file. It may then be read concurrently.
func (s *spillFile) flush() error {
	if s.batch == nil {
		return nil
	}
	if err := s.batch.Flush(); err != nil {
		return fmt.Errorf("spill to disk: %w", err)
	}
	s.batch = nil
	return nil
}

var errChecksum = errors.New("checksum mismatch")

func (s *spillFile) read(e extent) (Frame, error) {
	f := make(Frame, max(e.length, -e.length))
	if s.batch != nil && e.offset+int64(len(f)) > s.size-int64(s.batch.Buffered()) {
		if err := s.flush(); err != nil {
			return nil, err
		}
	}
	_, err := s.file.ReadAt(f, e.offset)
	switch {
	case err != nil:
	case checksum(f) != e.sum:
		err = errChecksum
	case e.length < 0:
		f, err = Unpack(f)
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
		s.store.spilledBytes.Add(-s.size)
	}
}

// reset gives up the file's contents, so that it can be written afresh.
func (s *spillFile) reset() {
	s.close()
	s.file, s.batch, s.size = nil, nil, 0
}

// A Spool holds any number of values within a memory budget, to be read many times.
type Spool struct {
	budgetBytes int
	spill       spillFile
	spilled     []extent
	open        Frame
}

// NewSpool returns an empty spool, which must be reset when it is no longer needed.
func (s *Store) NewSpool(budgetBytes int64) *Spool {
	return &Spool{budgetBytes: int(min(max(budgetBytes/2, minFrameBytes), MaxRecordBytes)), spill: spillFile{store: s}}
}

// Add copies a value in.
func (s *Spool) Add(value []byte) error {
	if s.open = s.open.Append(nil, value); len(s.open) < s.budgetBytes {
		return nil
	}
	written, err := s.spill.write(s.open)
	s.spilled, s.open = append(s.spilled, written), nil
	return err
}

// Each passes visit the values in order. Their bytes never change.
func (s *Spool) Each(visit func(value []byte)) (err error) {
	for i := 0; i <= len(s.spilled); i++ {
		frame := s.open
		if i < len(s.spilled) {
			if frame, err = s.spill.read(s.spilled[i]); err != nil {
				return err
			}
		}
		for len(frame) > 0 {
			var value []byte
			_, value, frame = frame.Next()
			visit(value)
		}
	}
	return nil
}

// Reset empties the spool and frees its disk space.
func (s *Spool) Reset() {
	s.spill.reset()
	s.spilled, s.open = nil, s.open[len(s.open):]
}
