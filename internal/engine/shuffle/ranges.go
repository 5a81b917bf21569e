package shuffle

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"
)

// A Sample is keys drawn evenly from those that a task saw.
type Sample struct {
	Keys [][]byte
	Seen int64
}

// A Sampler draws a Sample, the same one each time from the same keys.
type Sampler struct {
	Sample
	size   int
	random *rand.Rand
}

// Longer keys are left out of a sample, so that it and its bounds stay small.
const maxSampledKeyBytes = 4 << 10

// NewSampler returns a sampler that keeps up to size keys.
func NewSampler(size int) *Sampler { return &Sampler{size: size, random: rand.New(rand.NewPCG(1, 1))} }

// Add offers a key, which is copied if it is kept.
func (s *Sampler) Add(key []byte) {
	if len(key) > maxSampledKeyBytes {
		return
	}
	if s.Seen++; len(s.Keys) < s.size {
		s.Keys = append(s.Keys, bytes.Clone(key))
	} else if i := s.random.Int64N(s.Seen); i < int64(s.size) {
		s.Keys[i] = append(s.Keys[i][:0], key...)
	}
}

// Bounds returns the keys that divide those sampled evenly among some buckets:
// one fewer than the buckets, or none if no key was seen. A frequent key repeats.
func Bounds(samples []Sample, buckets int, compare func(a, b []byte) int) (bounds [][]byte) {
	type weighted struct {
		key    []byte
		weight float64
	}
	var keys []weighted
	var total, passed float64
	for _, sample := range samples {
		for _, key := range sample.Keys {
			keys = append(keys, weighted{key, float64(sample.Seen) / float64(len(sample.Keys))})
		}
		total += float64(sample.Seen)
	}
	slices.SortFunc(keys, func(a, b weighted) int { return compare(a.key, b.key) })
	for _, k := range keys {
		for passed += k.weight; len(bounds) < buckets-1 && passed > total*float64(len(bounds)+1)/float64(buckets); {
			bounds = append(bounds, k.key)
		}
	}
	return bounds
}

// Ranges finds the bucket of a key that sorts by its bytes.
type Ranges struct {
	bounds   [][]byte
	common   []byte   // what all bounds begin with
	prefixes []uint64 // the bounds' next 8 bytes, padded for a search with no branches
	// The span of the prefixes is cut into equal cells, so that only one is searched.
	least, span uint64
	shift       uint
	before      [1 << cellBits]uint32 // how many prefixes lie in earlier cells
	firstStep   int                   // of a search that covers the fullest cell
}

const cellBits = 12

// NewRanges returns the ranges between some bounds, which are in order.
func NewRanges(bounds [][]byte) *Ranges {
	r := &Ranges{bounds: bounds}
	if len(bounds) == 0 {
		return r
	}
	first, last := bounds[0], bounds[len(bounds)-1]
	for n := 0; n < min(len(first), len(last)) && first[n] == last[n]; n++ {
		r.common = first[:n+1]
	}
	r.least = prefixOf(first[len(r.common):])
	r.span = prefixOf(last[len(r.common):]) - r.least
	r.shift = uint(max(bits.Len64(r.span)-cellBits, 0))
	for _, bound := range bounds {
		prefix := prefixOf(bound[len(r.common):])
		r.prefixes = append(r.prefixes, prefix)
		r.before[r.cell(prefix)]++
	}
	r.firstStep = 1 << (bits.Len32(slices.Max(r.before[:])) - 1)
	var passed uint32
	for cell, count := range r.before {
		r.before[cell], passed = passed, passed+count
	}
	r.prefixes = append(r.prefixes, slices.Repeat([]uint64{math.MaxUint64}, 2*r.firstStep)...)
	return r
}

func (r *Ranges) cell(prefix uint64) uint64 {
	return min(prefix-min(prefix, r.least), r.span) >> (r.shift & 63) % (1 << cellBits)
}

// Bucket returns how many bounds are at or below key.
func (r *Ranges) Bucket(key []byte) int {
	if len(r.common) > 0 && !bytes.HasPrefix(key, r.common) {
		return len(r.bounds) * max(bytes.Compare(key, r.common), 0)
	}
	prefix := prefixOf(key[len(r.common):])
	below := int(r.before[r.cell(prefix)])
	for step := r.firstStep; step > 0; step /= 2 {
		_, less := bits.Sub64(r.prefixes[below+step-1], prefix, 0)
		below += step & -int(less)
	}
	if below >= len(r.bounds) || r.prefixes[below] != prefix {
		return below
	}
	return below + sort.Search(len(r.bounds)-below, func(i int) bool {
		return cmp.Or(cmp.Compare(r.prefixes[below+i], prefix), bytes.Compare(r.bounds[below+i], key)) > 0
	})
}
