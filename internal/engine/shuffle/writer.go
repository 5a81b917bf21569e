package shuffle

import (
	"bytes"
	"math/bits"
)

// A Writer sorts one task's records into buckets.
type Writer struct {
	store      *Store
	out        *output // nil once committed or discarded
	open       []Frame
	buckets    []bucket
	frameBytes int
	summary    Summary
}

type bucket struct {
	extents []extent
	// The first key of each frame votes, with the frame's size, for the key that
	// fills the bucket, and against any other.
	leader    []byte
	leadBytes int64
}

// maxHotKeyBytes bounds what a writer spends on finding a hot key.
const maxHotKeyBytes = 256

// A Summary describes a committed output.
type Summary struct {
	BucketBytes  []int64
	Records      int64
	SpilledBytes int64
	// Digest tells outputs apart by their records, buckets and order.
	Digest uint64
	// The records of HotKey take about HotBytes or more, which no other key's were seen to.
	HotKey   []byte
	HotBytes int64
}

// NewWriter returns a writer whose unsealed frames take about budgetBytes at most.
func (s *Store) NewWriter(buckets int, budgetBytes int64) *Writer {
	return &Writer{
		store:      s,
		out:        &output{spill: spillFile{store: s}},
		open:       make([]Frame, buckets),
		buckets:    make([]bucket, buckets),
		frameBytes: frameSize(budgetBytes / int64(buckets)),
		summary:    Summary{BucketBytes: make([]int64, buckets)},
	}
}

// frameSize returns a power of two, for which the allocator wastes nothing.
func frameSize(wanted int64) int {
	return 1 << (bits.Len64(uint64(min(max(wanted, minFrameBytes), maxFrameBytes))) - 1)
}

// Buckets returns how many buckets there are.
func (w *Writer) Buckets() int { return len(w.open) }

// Add copies a record into a bucket.
func (w *Writer) Add(bucket int, key, value []byte) error {
	frame := &w.open[bucket]
	if len(*frame)+len(key)+len(value)+maxLengthBytes > cap(*frame) {
		return w.addToFull(bucket, key, value)
	}
	*frame = frame.Append(key, value)
	frame.warm(len(*frame) + 64) // for the bucket's next record
	w.summary.Records++
	return nil
}

func (w *Writer) addToFull(bucket int, key, value []byte) error {
	size, err := encodedSize(key, value)
	if err != nil {
		return err
	}
	// A bucket's first frame starts small and grows, so that a small output stays
	// small. Where frames end depends on the records alone, and so does the digest.
	full := w.open[bucket]
	if grown := max(4*cap(full), minFrameBytes); len(full)+size <= min(grown, w.frameBytes) {
		w.open[bucket] = append(make(Frame, 0, min(grown, w.frameBytes)), full...)
		return w.Add(bucket, key, value)
	}
	kept, err := w.seal(bucket, full)
	switch {
	case err != nil:
		return err
	case size > w.frameBytes: // so that no bucket holds on to a large record
		w.open[bucket] = nil
		w.summary.Records++
		_, err = w.seal(bucket, make(Frame, 0, size).Append(key, value))
		return err
	case kept || cap(full) < w.frameBytes:
		w.open[bucket] = make(Frame, 0, w.frameBytes)
	default:
		w.open[bucket] = full[:0]
	}
	return w.Add(bucket, key, value)
}

const oddMultiplier = 0x9e3779b97f4a7c15

// seal adds a frame to the output, and reports whether its memory was kept.
func (w *Writer) seal(index int, frame Frame) (kept bool, err error) {
	if len(frame) == 0 {
		return false, nil
	}
	b, stored := &w.buckets[index], extent{offset: int64(len(w.out.memory))}
	if kept = w.store.reserve(int64(cap(frame))); kept {
		w.out.memory, w.out.heldBytes = append(w.out.memory, frame), w.out.heldBytes+int64(cap(frame))
	} else if stored, err = w.out.spill.write(frame); err != nil {
		return false, err
	}
	sum := stored.sum
	if stored.length <= 0 {
		sum = checksum(frame)
	}
	w.summary.Digest = (bits.RotateLeft64(w.summary.Digest, 29) ^ uint64(index)<<32 ^ uint64(sum)) * oddMultiplier
	w.summary.BucketBytes[index] += int64(len(frame))
	b.extents = append(b.extents, stored)
	b.vote(frame)
	return kept, nil
}

func (b *bucket) vote(frame Frame) {
	switch key, _ := frame.field(); {
	case b.leadBytes > 0 && bytes.Equal(key, b.leader):
		b.leadBytes += int64(len(frame))
	case b.leadBytes > int64(len(frame)) || len(key) > maxHotKeyBytes:
		b.leadBytes -= int64(len(frame))
	default:
		b.leader, b.leadBytes = append(b.leader[:0], key...), 1
	}
}

// Commit makes the output readable as an attempt's.
func (w *Writer) Commit(attempt int) (Summary, error) {
	out := w.out
	out.starts = make([]uint32, 1, len(w.open)+1)
	for i, frame := range w.open {
		if _, err := w.seal(i, frame); err != nil {
			return Summary{}, err
		}
		b := &w.buckets[i]
		out.extents = append(out.extents, b.extents...)
		out.starts = append(out.starts, uint32(len(out.extents)))
		if b.leadBytes > w.summary.HotBytes {
			w.summary.HotKey, w.summary.HotBytes = b.leader, b.leadBytes
		}
	}
	if err := out.spill.flush(); err != nil {
		return Summary{}, err
	}
	w.summary.SpilledBytes, out.spill.packer = out.spill.size, Packer{}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.store.outputs[attempt], w.out = out, nil
	return w.summary, nil
}

// Discard frees an output that was not committed. After Commit it does nothing.
func (w *Writer) Discard() {
	if w.out != nil {
		w.store.free(w.out)
		w.out = nil
	}
}
