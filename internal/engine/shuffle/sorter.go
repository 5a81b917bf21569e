package shuffle

import (
	"bytes"
	"encoding/binary"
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

	frames    []Frame
	records   []reference
	heldBytes int64

	spill spillFile
	runs  [][]extent // sorted runs on disk, oldest first
}

// A reference locates a record in the sorter's frames.
type reference struct {
	prefix        uint64 // the key's first 8 bytes, big-endian, padded with zeros
	frame, offset uint32
}

// Each record has a reference in a slice that grows by copying, and another while sorting.
const bytesPerReference = 3 * int64(unsafe.Sizeof(reference{}))

// NewSorter returns a sorter that spills into the store's directory. If compare
// is nil, keys are ordered by their bytes.
func (s *Store) NewSorter(budgetBytes int64, compare func(a, b []byte) int) *Sorter {
	sorter := &Sorter{compare: compare, budgetBytes: budgetBytes, frameBytes: frameSize(budgetBytes / 64), spill: spillFile{dir: s.dir}}
	if compare == nil {
		sorter.compare, sorter.bytewise = bytes.Compare, true
	}
	return sorter
}

// Add copies a record in.
func (s *Sorter) Add(key, value []byte) error {
	size, err := encodedSize(key, value)
	if err != nil {
		return err
	}
	if s.heldBytes > s.budgetBytes {
		if err := s.spillMemory(); err != nil {
			return err
		}
	}
	last := len(s.frames) - 1
	if last < 0 || len(s.frames[last])+size > cap(s.frames[last]) {
		s.frames = append(s.frames, make(Frame, 0, max(size, s.frameBytes)))
		last++
		s.heldBytes += int64(cap(s.frames[last]))
	}
	var prefix [8]byte
	copy(prefix[:], key)
	s.records = append(s.records, reference{binary.BigEndian.Uint64(prefix[:]), uint32(last), uint32(len(s.frames[last]))})
	s.frames[last] = s.frames[last].Append(key, value)
	s.heldBytes += bytesPerReference
	return nil
}

// Sorted returns the records in order. The sorter takes no more after it.
func (s *Sorter) Sorted() (Cursor, error) {
	if len(s.runs) == 0 {
		return s.sortMemory(), nil
	}
	if err := s.spillMemory(); err != nil {
		return nil, err
	}
	s.records = nil
	// A merge holds a frame of each run, so too many runs take several passes.
	fanIn := max(2, int(s.budgetBytes)/s.frameBytes)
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

// Close frees the sorter's disk space.
func (s *Sorter) Close() { s.spill.close() }

func (s *Sorter) spillMemory() error {
	err := s.writeRun(s.sortMemory())
	s.frames, s.records, s.heldBytes = nil, s.records[:0], 0
	return err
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
			if err != nil {
				return err
			}
			run, frame = append(run, written), frame[:0]
		}
	}
	s.runs = append(s.runs, run)
	return records.Err()
}

func (s *Sorter) sortMemory() Cursor {
	byKey := func(a, b reference) int {
		keyA, _ := s.frames[a.frame][a.offset:].field()
		keyB, _ := s.frames[b.frame][b.offset:].field()
		return s.compare(keyA, keyB)
	}
	if !s.bytewise {
		slices.SortStableFunc(s.records, byKey)
		return &memoryCursor{s.frames, s.records}
	}
	s.records = sortByPrefix(s.records)
	for rest := s.records; len(rest) > 0; {
		tied := 1
		for tied < len(rest) && rest[tied].prefix == rest[0].prefix {
			tied++
		}
		if tied > 1 {
			slices.SortStableFunc(rest[:tied], byKey)
		}
		rest = rest[tied:]
	}
	return &memoryCursor{s.frames, s.records}
}

// sortByPrefix is a stable radix sort, least significant byte first.
func sortByPrefix(records []reference) []reference {
	var counts [8][256]int
	for _, r := range records {
		for digit := range counts {
			counts[digit][byte(r.prefix>>(8*digit))]++
		}
	}
	spare := make([]reference, len(records))
	for digit := range counts {
		next := &counts[digit]
		if slices.Contains(next[:], len(records)) {
			continue // every record has the same byte here
		}
		start := 0
		for b, count := range next {
			next[b], start = start, start+count
		}
		for _, r := range records {
			b := byte(r.prefix >> (8 * digit))
			spare[next[b]] = r
			next[b]++
		}
		records, spare = spare, records
	}
	return records
}
