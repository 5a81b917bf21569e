package shuffle

import (
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// A Range is the numbers from First up to, but not including, End.
type Range struct{ First, End int }

// Bucket returns which of n buckets holds key. It is the same in every process.
func Bucket(key []byte, n int) int {
	bucket, _ := bits.Mul64(xxhash.Sum64(key), uint64(n))
	return int(bucket)
}

// A Store holds the output of one executor's tasks: shuffle data and cached
// partitions, each under the number of the attempt that wrote it.
type Store struct {
	// Compression must be set before the store is used.
	Compression Compression

	dir          string
	freeBytes    atomic.Int64
	spilledBytes atomic.Int64

	mu      sync.Mutex
	outputs map[int]*output
}

// NewStore returns a store that keeps up to budgetBytes in memory and the rest in dir.
func NewStore(dir string, budgetBytes int64) *Store {
	s := &Store{dir: dir, outputs: map[int]*output{}}
	s.freeBytes.Store(budgetBytes)
	return s
}

// An output's index is all that it keeps in memory of a spilled frame: 16 bytes.
type output struct {
	extents []extent // by bucket, and then in the order written
	starts  []uint32 // where each bucket's extents begin
	// An extent with no length stands for the frame in memory that its offset numbers.
	memory    []Frame
	spill     spillFile
	heldBytes int64 // taken from the store's budget
}

// Read passes visit the frames of one bucket of an output, in the order written.
func (s *Store) Read(attempt, bucket int, visit func(Frame) error) error {
	s.mu.Lock()
	out := s.outputs[attempt]
	s.mu.Unlock()
	if out == nil || bucket < 0 || bucket >= len(out.starts)-1 {
		return fmt.Errorf("bucket %d of the output of attempt %d is not here", bucket, attempt)
	}
	for _, e := range out.extents[out.starts[bucket]:out.starts[bucket+1]] {
		frame, err := out.frame(e)
		if err == nil {
			err = visit(frame)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *output) frame(e extent) (Frame, error) {
	if e.length == 0 {
		return o.memory[e.offset], nil
	}
	return o.spill.read(e)
}

// Drop frees every output that match selects.
func (s *Store) Drop(match func(attempt int) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for attempt, out := range s.outputs {
		if match(attempt) {
			s.free(out)
			delete(s.outputs, attempt)
		}
	}
}

func (s *Store) free(out *output) {
	out.spill.close()
	s.freeBytes.Add(out.heldBytes)
}

// reserve takes some of the budget, if there is that much.
func (s *Store) reserve(bytes int64) bool {
	if s.freeBytes.Add(-bytes) >= 0 {
		return true
	}
	s.freeBytes.Add(bytes)
	return false
}
