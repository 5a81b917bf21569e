package shuffle

import (
	"bytes"
	"cmp"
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
	prefix        uint64 // while sorting: 8 bytes of the key, big-endian, padded with zeros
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
	s.records = append(s.records, reference{frame: uint32(last), offset: uint32(len(s.frames[last]))})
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
	if s.bytewise {
		s.sortFrom(0, s.records, make([]reference, len(s.records)))
	} else {
		slices.SortFunc(s.records, s.compareRecords)
	}
	return &memoryCursor{s.frames, s.records}
}

func (s *Sorter) key(r reference) []byte {
	key, _ := s.frames[r.frame][r.offset:].field()
	return key
}

// compareRecords breaks ties by place, which is the order of arrival.
func (s *Sorter) compareRecords(a, b reference) int {
	return cmp.Or(s.compare(s.key(a), s.key(b)), cmp.Compare(a.frame, b.frame), cmp.Compare(a.offset, b.offset))
}

// sortFrom sorts records whose keys agree in their first depth bytes. It sorts by
// the next 8, held in the references so as not to visit the keys, and then each tie.
func (s *Sorter) sortFrom(depth int, records, spare []reference) {
	const fewRecords, manyRecords, maxDepth = 4, 128, 256
	if len(records) <= fewRecords || depth == maxDepth {
		slices.SortFunc(records, s.compareRecords)
		return
	}
	longest := 0
	for i, r := range records {
		var prefix [8]byte
		key := s.key(r)
		copy(prefix[:], key[min(depth, len(key)):])
		records[i].prefix, longest = binary.BigEndian.Uint64(prefix[:]), max(longest, len(key))
	}
	if len(records) < manyRecords {
		slices.SortStableFunc(records, func(a, b reference) int { return cmp.Compare(a.prefix, b.prefix) })
	} else {
		radixSort(records, spare[:len(records)])
	}
	if depth += 8; depth >= longest {
		depth = maxDepth // ties are equal, or differ only in trailing zeros
	}
	for len(records) > 0 {
		tied := 1
		for tied < len(records) && records[tied].prefix == records[0].prefix {
			tied++
		}
		if tied > 1 {
			s.sortFrom(depth, records[:tied], spare)
		}
		records = records[tied:]
	}
}

// radixSort is a stable sort by prefix, least significant byte first.
func radixSort(records, spare []reference) {
	var counts [8][256]uint32
	for _, r := range records {
		for digit := range counts {
			counts[digit][byte(r.prefix>>(8*digit))]++
		}
	}
	from, to := records, spare
	for digit := range counts {
		next := &counts[digit]
		if int(next[byte(from[0].prefix>>(8*digit))]) == len(records) {
			continue // every record has the same byte here
		}
		var start uint32
		for b, count := range next {
			next[b], start = start, start+count
		}
		for _, r := range from {
			b := byte(r.prefix >> (8 * digit))
			to[next[b]] = r
			next[b]++
		}
		from, to = to, from
	}
	copy(records, from)
}
