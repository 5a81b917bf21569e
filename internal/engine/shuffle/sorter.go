package shuffle

import (
	"bytes"
	"slices"
	"unsafe"
)

// A Sorter orders any number of records by key within a memory budget. Records
// with equal keys keep the order in which they were added.
type Sorter struct {
	compare     func(a, b []byte) int
	bytewise    bool // keys sort as their bytes do, so prefixes can be compared
	budgetBytes int64
	frameBytes  int
	// Pulse, if set, is called as runs are written. An error from it ends the sort.
	Pulse func() error

	frames         []Frame
	ownsLast       bool // the last frame is the sorter's own, and may be added to
	records, spare []reference
	heldBytes      int64

	spill        spillFile
	runs         [][]extent // sorted runs on disk, oldest first
	largestFrame int        // in them
	spilledBytes int64
}

// A reference locates a record in the sorter's frames.
type reference struct {
	prefix        uint64 // 8 bytes of the key, big-endian, padded with zeros
	frame, offset uint32
}

// Each record has a reference in a slice that grows by copying, and another while sorting.
const bytesPerReference = 3 * int64(unsafe.Sizeof(reference{}))

// NewSorter returns a sorter that spills into the store's directory. If compare
// is nil, keys are ordered by their bytes. It must be reset when it is no longer needed.
func (s *Store) NewSorter(budgetBytes int64, compare func(a, b []byte) int) *Sorter {
	sorter := &Sorter{compare: compare, budgetBytes: budgetBytes, frameBytes: frameSize(budgetBytes / 64), spill: spillFile{store: s}}
	if compare == nil {
		sorter.compare, sorter.bytewise = bytes.Compare, true
	}
	return sorter
}

// Add copies a record in.
func (s *Sorter) Add(key, value []byte) error {
	size, err := encodedSize(key, value)
	if err == nil {
		err = s.makeRoom()
	}
	if err != nil {
		return err
	}
	last := len(s.frames) - 1
	if !s.ownsLast || len(s.frames[last])+size > cap(s.frames[last]) {
		s.frames, s.ownsLast = append(s.frames, make(Frame, 0, max(size, s.frameBytes))), true
		last++
		s.heldBytes += int64(cap(s.frames[last]))
	}
	s.records = append(s.records, reference{prefixOf(key), uint32(last), uint32(len(s.frames[last]))})
	s.frames[last] = s.frames[last].Append(key, value)
	s.heldBytes += bytesPerReference
	return nil
}

// AddFrame adds the records of a sealed frame, without copying them.
func (s *Sorter) AddFrame(frame Frame) error {
	if err := s.makeRoom(); err != nil {
		return err
	}
	index, records := uint32(len(s.frames)), s.records
	for rest := frame; len(rest) > 0; {
		offset := uint32(len(frame) - len(rest))
		var key []byte
		rest.warm(readAheadBytes)
		key, _, rest = rest.Next()
		records = append(records, reference{prefixOf(key), index, offset})
	}
	s.heldBytes += int64(cap(frame)) + int64(len(records)-len(s.records))*bytesPerReference
	s.frames, s.records, s.ownsLast = append(s.frames, frame), records, false
	return nil
}

func (s *Sorter) makeRoom() error {
	if s.heldBytes <= s.budgetBytes {
		return nil
	}
	return s.spillMemory()
}

// Sorted returns the records in order. The sorter takes no more until it is reset.
func (s *Sorter) Sorted() (Cursor, error) {
	if len(s.runs) == 0 {
		return s.sortMemory(), nil
	}
	if err := s.spillMemory(); err != nil {
		return nil, err
	}
	s.records, s.spare = nil, nil
	// A merge holds a frame of each run, so too many runs take several passes.
	fanIn := max(2, int(s.budgetBytes)/max(s.largestFrame, 1))
	for len(s.runs) > fanIn {
		runs := s.runs
		s.runs = nil
		for group := range slices.Chunk(runs, fanIn) {
			if err := s.writeRun(s.merge(group)); err != nil {
				return nil, err
			}
		}
	}
	return s.merge(s.runs), nil
}

// Reset empties the sorter and frees its disk space.
func (s *Sorter) Reset() {
	s.spilledBytes += s.spill.size
	s.spill.reset()
	s.runs, s.largestFrame = nil, 0
	s.clearMemory()
}

// SpilledBytes returns how much the sorter has ever written to disk.
func (s *Sorter) SpilledBytes() int64 { return s.spilledBytes + s.spill.size }

func (s *Sorter) clearMemory() {
	s.frames, s.ownsLast, s.records, s.heldBytes = nil, false, s.records[:0], 0
}

func (s *Sorter) spillMemory() error {
	defer s.clearMemory()
	return s.writeRun(s.sortMemory())
}

func (s *Sorter) writeRun(records Cursor) error {
	var run []extent
	var frame Frame
	for more := true; more; {
		var key, value []byte
		if key, value, more = records.Next(); more {
			frame = frame.Append(key, value)
		}
		if len(frame) >= s.frameBytes || !more && len(frame) > 0 {
			written, err := s.spill.write(frame)
			if err == nil && s.Pulse != nil {
				err = s.Pulse()
			}
			if err != nil {
				return err
			}
			s.largestFrame = max(s.largestFrame, len(frame))
			run, frame = append(run, written), frame[:0]
		}
	}
	s.runs = append(s.runs, run)
	return records.Err()
}

func (s *Sorter) sortMemory() Cursor {
	if s.bytewise {
		s.spare = slices.Grow(s.spare[:0], len(s.records))
		s.sortByPrefix(0, s.records)
	} else {
		slices.SortFunc(s.records, s.compareRecords)
	}
	return &memoryCursor{s.frames, s.records}
}
