package shuffle

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	prefixBytes = 8
	// Up to fewRecords are sorted by insertion.
	fewRecords = 24
	// The counts of a digit's values must fit in the first-level cache.
	maxDigitBits = 11
	// Keys that agree in maxDepth bytes are compared whole.
	maxDepth = 256
)

// prefixOf returns a number that orders keys as their first 8 bytes do.
func prefixOf(key []byte) (prefix uint64) {
	if len(key) >= prefixBytes {
		return binary.BigEndian.Uint64(key)
	}
	for i, b := range key {
		prefix |= uint64(b) << (56 - 8*i)
	}
	return prefix
}

func (s *Sorter) key(r reference) []byte {
	key, _ := s.frames[r.frame][r.offset:].field()
	return key
}

// compareRecords breaks ties by place, which is the order of arrival.
func (s *Sorter) compareRecords(a, b reference) int {
	if order := s.compare(s.key(a), s.key(b)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.frame, b.frame), cmp.Compare(a.offset, b.offset))
}

// sortByPrefix is a stable sort of records whose keys agree in their first depth
// bytes, and whose prefixes hold the next 8, so that keys need not be visited. It
// divides them by the leading digit of the range that the prefixes span.
func (s *Sorter) sortByPrefix(depth int, records []reference) {
	if len(records) <= fewRecords {
		s.insertionSort(depth, records)
		return
	}
	least, most := records[0].prefix, records[0].prefix
	for _, r := range records {
		least, most = min(least, r.prefix), max(most, r.prefix)
	}
	if least == most {
		s.sortTied(depth, records)
		return
	}
	digitBits := min(bits.Len(uint(len(records))), maxDigitBits)
	shift := uint(max(bits.Len64(most-least)-digitBits, 0)) & 63
	const digitMask = 1<<maxDigitBits - 1
	var ends [digitMask + 1]uint32
	for _, r := range records {
		ends[(r.prefix-least)>>shift&digitMask]++
	}
	used, start := ends[:(most-least)>>shift+1], uint32(0)
	for digit, count := range used {
		used[digit], start = start, start+count
	}
	spare := s.spare[:len(records)]
	for _, r := range records {
		next := &ends[(r.prefix-least)>>shift&digitMask]
		spare[*next] = r
		*next++
	}
	copy(records, spare)
	// Small groups are left to be sorted together, since no record moves far.
	start = 0
	unsorted := start
	for _, end := range used {
		if end-start > fewRecords {
			s.insertionSort(depth, records[unsorted:start])
			s.sortByPrefix(depth, records[start:end])
			unsorted = end
		}
		start = end
	}
	s.insertionSort(depth, records[unsorted:])
}

func (s *Sorter) insertionSort(depth int, records []reference) {
	tied := false
	for i := 1; i < len(records); i++ {
		r, j := records[i], i
		for ; j > 0 && records[j-1].prefix > r.prefix; j-- {
			records[j] = records[j-1]
		}
		records[j] = r
		tied = tied || j > 0 && records[j-1].prefix == r.prefix
	}
	for tied && len(records) > 1 {
		n := 1
		for n < len(records) && records[n].prefix == records[0].prefix {
			n++
		}
		if n > 1 {
			s.sortTied(depth, records[:n])
		}
		records = records[n:]
	}
}

// sortTied sorts records whose prefixes are equal, by the bytes that follow.
func (s *Sorter) sortTied(depth int, records []reference) {
	depth += prefixBytes
	shortest, longest := MaxRecordBytes, 0
	for i, r := range records {
		key := s.key(r)
		records[i].prefix = prefixOf(key[min(depth, len(key)):])
		shortest, longest = min(shortest, len(key)), max(longest, len(key))
	}
	switch {
	case longest > depth && depth < maxDepth:
		s.sortByPrefix(depth, records)
	case longest > depth || shortest < longest: // the latter differ only in trailing zeros
		slices.SortFunc(records, s.compareRecords)
	}
}
