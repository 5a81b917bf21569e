package driver

import (
	"fmt"

	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

// maxReduceBytes is how much shuffled data a task takes before there are more
// tasks than slots.
const maxReduceBytes = 128 << 20

// planReducers makes the tasks that read a complete shuffle.
func (r *run) planReducers(l *lane) (tasks []*task) {
	x, how := l.from[0].exchange, l.root.Shuffle
	if how.Layout == plan.InOrder && how.ReducerBytes == 0 {
		return l.divide(0, 0, how.Reducers)
	}
	sizes := make([]int64, x.buckets)
	for _, from := range l.from {
		for _, t := range from.tasks {
			for bucket, bytes := range t.accepted.result.Output.BucketBytes {
				sizes[bucket] += bytes
			}
		}
	}
	total := sum(sizes)
	r.reportHotKey(l, total)
	add := func(buckets shuffle.Range) {
		if buckets.First < buckets.End {
			tasks = append(tasks, &task{bytes: sum(sizes[buckets.First:buckets.End]), reads: l.readAll(buckets)})
		}
	}
	if how.ReducerBytes > 0 {
		for _, buckets := range evenRuns(sizes, int(ceilDiv(total, how.ReducerBytes))) {
			for bucket := buckets.First; bucket < buckets.End; bucket++ {
				if sizes[bucket] > how.ReducerBytes {
					add(shuffle.Range{First: buckets.First, End: bucket})
					tasks, buckets.First = append(tasks, l.divide(0, bucket, int(ceilDiv(sizes[bucket], how.ReducerBytes)))...), bucket+1
				}
			}
			add(buckets)
		}
		return tasks
	}
	if x.reducers > 0 {
		for first, each := 0, x.buckets/x.reducers; first < x.buckets; first += each {
			add(shuffle.Range{First: first, End: first + each})
		}
		return tasks
	}
	wanted := reducersFor(total, r.slots())
	fair := max(total/int64(wanted), minTaskBytes)
	for _, buckets := range evenRuns(sizes, wanted) {
		// A bucket that holds much of a join, as a hot key's does, is shared out.
		for bucket := buckets.First; bucket < buckets.End && how.Join != nil; bucket++ {
			if sizes[bucket] < fair/2 || sizes[bucket] < 4*total/int64(len(sizes)) {
				continue
			}
			if pieces := l.spread(bucket, max(fair/4, minTaskBytes)); len(pieces) > 1 {
				add(shuffle.Range{First: buckets.First, End: bucket})
				tasks, buckets.First = append(tasks, pieces...), bucket+1
			}
		}
		add(buckets)
	}
	return tasks
}

// reducersFor returns how many tasks should share a shuffle: whole rounds of the slots, if it is large.
func reducersFor(bytes int64, slots int) int {
	rounds := ceilDiv(bytes, int64(slots)*maxReduceBytes)
	return int(max(min(bytes/minTaskBytes, rounds*int64(slots)), 1))
}

func (l *lane) readAll(buckets shuffle.Range) (reads []read) {
	for _, from := range l.from {
		reads = append(reads, read{shuffle.Range{End: len(from.tasks)}, buckets})
	}
	return reads
}

func (s *stage) bucketByTask(bucket int) (sizes []int64) {
	for _, t := range s.tasks {
		sizes = append(sizes, t.accepted.result.Output.BucketBytes[bucket])
	}
	return sizes
}

// divide returns up to n tasks that share one side of a bucket, by the tasks that
// wrote it. Each reads all of any other side.
func (l *lane) divide(side, bucket, n int) (tasks []*task) {
	sizes := l.from[side].bucketByTask(bucket)
	for _, writers := range evenRuns(sizes, n) {
		t := &task{bytes: sum(sizes[writers.First:writers.End]), reads: l.readAll(shuffle.Range{First: bucket, End: bucket + 1})}
		t.reads[side].tasks = writers
		tasks = append(tasks, t)
	}
	return tasks
}

// spread divides the larger side of one of a join's buckets, unless the other's
// unmatched records are kept, which each piece would then find for itself.
func (l *lane) spread(bucket int, pieceBytes int64) []*task {
	bytes := [2]int64{sum(l.from[0].bucketByTask(bucket)), sum(l.from[1].bucketByTask(bucket))}
	larger := 0
	if bytes[1] > bytes[0] {
		larger = 1
	}
	if l.root.Shuffle.Join.Outer[1-larger] {
		return nil
	}
	return l.divide(larger, bucket, int(ceilDiv(bytes[larger], pieceBytes)))
}

// evenRuns cuts some sizes into at most n runs that are about equally large.
func evenRuns(sizes []int64, n int) (runs []shuffle.Range) {
	left, wanted := sum(sizes), int64(n)
	for first := 0; first < len(sizes); wanted-- {
		end, bytes := first+1, sizes[first]
		for end < len(sizes) && (wanted <= 1 || bytes == 0 || bytes == left || bytes+sizes[end]/2 < left/wanted) {
			bytes += sizes[end]
			end++
		}
		runs = append(runs, shuffle.Range{First: first, End: end})
		first, left = end, left-bytes
	}
	return runs
}

// A key is hot if it takes a tenth of its shuffle, and enough to be felt.
const hotShare, hotBytes = 10, 4 << 20

// reportHotKey warns of a key that one task must read alone while others stand idle.
func (r *run) reportHotKey(l *lane, total int64) {
	x, how := l.from[0].exchange, l.root.Shuffle
	if x.reported || x.buckets == 1 || how.Describe == nil {
		return
	}
	x.reported = true
	byKey, hottest := map[string]int64{}, ""
	for side, from := range l.from {
		if how.Join != nil && !how.Join.Outer[1-side] && x.reducers == 0 {
			continue // it is spread instead
		}
		for _, t := range from.tasks {
			key := string(t.accepted.result.Output.HotKey)
			if byKey[key] += t.accepted.result.Output.HotBytes; byKey[key] > byKey[hottest] {
				hottest = key
			}
		}
	}
	if bytes := byKey[hottest]; bytes >= hotBytes && bytes >= total/hotShare {
		fmt.Fprintf(r.Warnings, "warning: %s: the key %s has about %d%% of the %d MB shuffled, and one task must read it all; "+
			"filter it out, or merge its values with ReduceByKey or a Combine\n", l.root, how.Describe([]byte(hottest)), 100*bytes/total, total/1e6)
	}
}
