package shuffle

import (
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// An OutputID names what one attempt of one task wrote.
type OutputID struct{ Action, Attempt int }

// A Range is the buckets from First up to, but not including, End.
type Range struct{ First, End int }

// Bucket returns which of n buckets holds key. It is the same in every process.
func Bucket(key []byte, n int) int {
	bucket, _ := bits.Mul64(xxhash.Sum64(key), uint64(n))
	return int(bucket)
}

// A Store holds the shuffle output of one executor.
type Store struct {
	dir       string
	freeBytes atomic.Int64

	mu      sync.Mutex
	outputs map[OutputID]*output
}

// NewStore returns a store that keeps up to budgetBytes in memory and the rest in dir.
func NewStore(dir string, budgetBytes int64) *Store {
	s := &Store{dir: dir, outputs: map[OutputID]*output{}}
	s.freeBytes.Store(budgetBytes)
	return s
}

type output struct {
	buckets   [][]storedFrame
	spill     spillFile
	heldBytes int64 // taken from the store's budget
}

// A storedFrame is in memory or, if that is nil, at its extent.
type storedFrame struct {
	memory Frame
	extent extent
}

// Read passes visit the frames of some buckets of an output, in the order written.
func (s *Store) Read(id OutputID, buckets Range, visit func(Frame) error) error {
	s.mu.Lock()
	out := s.outputs[id]
	s.mu.Unlock()
	if out == nil || buckets.First < 0 || buckets.First > buckets.End || buckets.End > len(out.buckets) {
		return fmt.Errorf("buckets %d to %d of shuffle output %d are not here", buckets.First, buckets.End, id.Attempt)
	}
	for _, bucket := range out.buckets[buckets.First:buckets.End] {
		for _, stored := range bucket {
			frame, err := stored.memory, error(nil)
			if frame == nil {
				frame, err = out.spill.read(stored.extent)
			}
			if err == nil {
				err = visit(frame)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Drop frees every output that match selects.
func (s *Store) Drop(match func(OutputID) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, out := range s.outputs {
		if match(id) {
			s.free(out)
			delete(s.outputs, id)
		}
	}
}

func (s *Store) free(out *output) {
	out.spill.close()
	s.freeBytes.Add(out.heldBytes)
}

// A Writer sorts one task's records into buckets.
type Writer struct {
	store      *Store
	out        *output // nil once committed or discarded
	open       []Frame
	sizes      []int64
	frameBytes int
	digest     uint64
}

// NewWriter returns a writer whose unsealed frames take about budgetBytes at most.
func (s *Store) NewWriter(buckets int, budgetBytes int64) *Writer {
	return &Writer{
		store:      s,
		out:        &output{buckets: make([][]storedFrame, buckets), spill: spillFile{dir: s.dir}},
		open:       make([]Frame, buckets),
		sizes:      make([]int64, buckets),
		frameBytes: frameSize(budgetBytes / int64(buckets)),
	}
}

func frameSize(wanted int64) int { return int(min(max(wanted, minFrameBytes), maxFrameBytes)) }

// Buckets returns how many buckets there are.
func (w *Writer) Buckets() int { return len(w.open) }

// Add copies a record into a bucket.
func (w *Writer) Add(bucket int, key, value []byte) error {
	size, err := encodedSize(key, value)
	if err != nil {
		return err
	}
	if frame := w.open[bucket]; len(frame)+size > cap(frame) {
		if err := w.seal(bucket); err != nil {
			return err
		}
		// Frames start small and double, so that a small output stays small and nothing is copied.
		w.open[bucket] = make(Frame, 0, max(size, min(2*cap(frame), w.frameBytes), minFrameBytes))
	}
	w.open[bucket] = w.open[bucket].Append(key, value)
	return nil
}

func (w *Writer) seal(bucket int) (err error) {
	frame := w.open[bucket]
	if len(frame) == 0 {
		return nil
	}
	w.digest = (bits.RotateLeft64(w.digest, 29) ^ uint64(bucket)<<32 ^ uint64(checksum(frame))) * oddMultiplier
	var stored storedFrame
	if size := int64(cap(frame)); w.store.freeBytes.Add(-size) >= 0 {
		stored.memory = frame
		w.out.heldBytes += size
	} else {
		w.store.freeBytes.Add(size)
		stored.extent, err = w.out.spill.write(frame)
	}
	w.out.buckets[bucket] = append(w.out.buckets[bucket], stored)
	w.sizes[bucket] += int64(len(frame))
	return err
}

// Commit makes the output readable as id, and returns the bytes in each bucket.
func (w *Writer) Commit(id OutputID) ([]int64, error) {
	for bucket := range w.open {
		if err := w.seal(bucket); err != nil {
			return nil, err
		}
	}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.store.outputs[id], w.out = w.out, nil
	return w.sizes, nil
}

const oddMultiplier = 0x9e3779b97f4a7c15

// Digest tells committed outputs apart by their records, buckets and order.
func (w *Writer) Digest() uint64 { return w.digest }

// Discard frees an output that was not committed. After Commit it does nothing.
func (w *Writer) Discard() {
	if w.out != nil {
		w.store.free(w.out)
		w.out = nil
	}
}
