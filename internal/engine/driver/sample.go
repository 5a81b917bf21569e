package driver

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/howdah-dev/howdah/internal/engine/shuffle"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

const (
	sampledTasks     = 128
	keysPerBucket    = 16
	leastSampledKeys = 4096
	// Files are sampled through about sampleWindows stretches of windowBytes.
	sampleWindows = 128
	windowBytes   = 32 << 10
)

// planSample returns a stage that draws keys from a little of what another will
// shuffle. Its counters and its errors are thrown away: a poor sample makes the
// reducers uneven, but never wrong.
func (r *run) planSample(of *stage) *stage {
	s := r.newStage(of.target, of.side, wire.ToSample)
	s.inputs = of.inputs
	chosen := evenly(of.tasks, sampledTasks)
	var tasks []*task
	for _, t := range chosen {
		tasks = append(tasks, &task{
			lane: t.lane, inLane: t.inLane, bytes: t.bytes, localBytes: t.localBytes, reads: t.reads,
			splits: t.windows(sampleWindows / len(chosen)),
		})
	}
	s.limit = int64(max(keysPerBucket*of.exchange.buckets, leastSampledKeys) / max(len(tasks), 1))
	s.setTasks(tasks)
	return s
}

// evenly returns up to n items, spread over all of them.
func evenly[T any](items []T, n int) []T {
	some := make([]T, min(n, len(items)))
	for i := range some {
		some[i] = items[i*len(items)/len(some)]
	}
	return some
}

// windows returns about n short stretches of a task's splits.
func (t *task) windows(n int) (windows []wire.Split) {
	splits := evenly(t.splits, n)
	for _, split := range splits {
		length, count := split.End-split.Start, int64(n/len(splits))
		if whole := t.lane.root.Source.Whole; length <= count*windowBytes || whole != nil && whole(split.Path) {
			windows = append(windows, split)
			continue
		}
		if split.Layout == nil { // nothing is known of the file, so only its start can be read
			split.End = split.Start + count*windowBytes
			windows = append(windows, split)
			continue
		}
		for i := range count {
			window := split
			window.Start += i * length / count
			window.End, window.Exact = window.Start+windowBytes, split.Exact && i == 0
			if i > 0 {
				window.Moved = 0
			}
			windows = append(windows, window)
		}
	}
	return windows
}

// chooseBounds divides the keys among a shuffle's buckets, once and for all.
func (s *stage) chooseBounds() (err error) {
	var samples []shuffle.Sample
	for _, t := range s.sample.tasks {
		sample, read := t.accepted.result.Sample, int64(0)
		for _, window := range t.splits {
			read += window.End - window.Start
		}
		if read > 0 {
			sample.Seen = int64(float64(sample.Seen) * float64(t.bytes) / float64(read))
		}
		samples = append(samples, sample)
	}
	compare := s.target.Shuffle.Compare
	if compare == nil {
		compare = bytes.Compare
	}
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%s: the shuffle's Sort panicked: %v", s.target, panicked)
		}
	}()
	s.exchange.bounds, s.exchange.bounded = shuffle.Bounds(samples, s.exchange.buckets, compare), true
	s.inputs = slices.DeleteFunc(s.inputs, func(input *stage) bool { return input == s.sample })
	return nil
}
