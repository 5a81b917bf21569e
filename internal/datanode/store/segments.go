package store

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const maxOpenSegments = 256 // a disk

// segments are the files of a journal, as its readers see them.
type segments struct {
	disk *disk

	mu     sync.Mutex
	sealed map[uint64]int64 // the size of each that is no longer written
	open   map[uint64]*openSegment
}

type openSegment struct {
	vfs.File
	users int // open counts as one
}

func (s *segments) path(number uint64) string {
	return s.disk.path(journalDir, fmt.Sprintf("%010d", number))
}

// load finds the segments of earlier runs, and returns their numbers in order.
func (s *segments) load() ([]uint64, error) {
	s.sealed, s.open = map[uint64]int64{}, map[uint64]*openSegment{}
	names, err := s.disk.fs.List(s.disk.path(journalDir))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		number, err := strconv.ParseUint(name, 10, 64)
		if err != nil {
			continue
		}
		info, err := s.disk.fs.Stat(s.path(number))
		if err != nil {
			return nil, err
		}
		s.sealed[number] = info.Size()
	}
	return slices.Sorted(maps.Keys(s.sealed)), nil
}

func (s *segments) seal(end position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sealed[end.segment] = end.offset
}

func (s *segments) sealedSizes() map[uint64]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.sealed)
}

// readTail returns a sealed segment from a position on, and syncs it first if asked.
func (s *segments) readTail(from position, sync bool) ([]byte, error) {
	s.mu.Lock()
	tail := make([]byte, max(0, s.sealed[from.segment]-from.offset))
	s.mu.Unlock()
	if len(tail) == 0 {
		return nil, nil
	}
	return tail, s.use(from.segment, func(file vfs.File) error {
		if sync {
			if err := s.disk.fail(file.SyncData()); err != nil {
				return err
			}
		}
		_, err := file.ReadAt(tail, from.offset)
		return err
	})
}

func (s *segments) readAt(p []byte, at position) error {
	return s.use(at.segment, func(file vfs.File) error {
		_, err := file.ReadAt(p, at.offset)
		return err
	})
}

func (s *segments) use(number uint64, do func(vfs.File) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	segment := s.open[number]
	if segment == nil {
		file, err := s.disk.fs.Open(s.path(number))
		if err != nil {
			return err
		}
		for other := range s.open { // in random order
			if len(s.open) < maxOpenSegments {
				break
			}
			s.evict(other)
		}
		segment = &openSegment{file, 1}
		s.open[number] = segment
	}
	segment.users++
	s.mu.Unlock()
	err := do(segment.File)
	s.mu.Lock()
	segment.release()
	return err
}

func (o *openSegment) release() {
	if o.users--; o.users == 0 {
		o.Close()
	}
}

func (s *segments) evict(number uint64) {
	if segment := s.open[number]; segment != nil {
		delete(s.open, number)
		segment.release()
	}
}

// remove deletes a segment that nothing refers to. If a crash brings it back,
// it lies before the index's position, and is removed again.
func (s *segments) remove(number uint64) error {
	s.mu.Lock()
	s.evict(number)
	delete(s.sealed, number)
	s.mu.Unlock()
	return s.disk.explain(s.disk.fs.Remove(s.path(number)))
}

func (s *segments) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for number := range s.open {
		s.evict(number)
	}
}
