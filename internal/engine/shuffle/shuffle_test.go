package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strings"
	"testing"
)

type record struct{ key, value string }

// randomRecords have keys that share long prefixes, and values that give their order.
func randomRecords(random *rand.Rand) []record {
	records := make([]record, random.IntN(1<<random.IntN(14)))
	for i := range records {
		key := strings.Repeat("\x00", random.IntN(2)*random.IntN(12)) + fmt.Sprint(random.IntN(300))
		records[i] = record{key[random.IntN(2):], fmt.Sprintf("%*d", random.IntN(1<<random.IntN(12)), i)}
	}
	return records
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSorterIsStableAtAnyBudget(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		want, budget, direction := randomRecords(random), int64(1)<<(10+random.IntN(14)), 1
		var compare func(a, b []byte) int
		if seed%3 == 0 {
			direction, compare = -1, func(a, b []byte) int { return bytes.Compare(b, a) }
		}
		sorter := NewStore(t.TempDir(), 0).NewSorter(budget, compare)
		for _, r := range want {
			check(t, sorter.Add([]byte(r.key), []byte(r.value)))
			if sorter.heldBytes > budget+maxFrameBytes+bytesPerReference {
				t.Fatalf("seed %d: %d bytes held under a budget of %d", seed, sorter.heldBytes, budget)
			}
		}
		cursor, err := sorter.Sorted()
		check(t, err)
		var got []record
		for key, value, ok := cursor.Next(); ok; key, value, ok = cursor.Next() {
			got = append(got, record{string(key), string(value)})
		}
		check(t, cursor.Err())
		sorter.Reset()
		slices.SortStableFunc(want, func(a, b record) int { return direction * strings.Compare(a.key, b.key) })
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: %d records are not the %d added, in order", seed, len(got), len(want))
		}
	}
}

func TestStoreReturnsEachBucketAtAnyBudget(t *testing.T) {
	for seed := range uint64(40) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		budget, buckets := int64(1)<<random.IntN(24), 1+random.IntN(9)
		store, want := NewStore(dir, budget), make([][]record, buckets)
		store.Compression = Compression(seed % 3)
		w := store.NewWriter(buckets, budget)
		for _, r := range randomRecords(random) {
			bucket := Bucket([]byte(r.key), buckets)
			want[bucket] = append(want[bucket], r)
			check(t, w.Add(bucket, []byte(r.key), []byte(r.value)))
		}
		_, err := w.Commit(7)
		check(t, err)
		if store.freeBytes.Load() < 0 {
			t.Fatalf("seed %d: over budget by %d bytes", seed, -store.freeBytes.Load())
		}

		first := random.IntN(buckets)
		var got []record
		for bucket := first; bucket < buckets; bucket++ {
			check(t, store.Read(7, bucket, func(frame Frame) error {
				for len(frame) > 0 {
					key, value, rest := frame.Next()
					got, frame = append(got, record{string(key), string(value)}), rest
				}
				return nil
			}))
		}
		if !slices.Equal(got, slices.Concat(want[first:]...)) {
			t.Fatalf("seed %d: the records read are not those written", seed)
		}

		store.Drop(func(int) bool { return true })
		if left, _ := os.ReadDir(dir); len(left) > 0 || store.freeBytes.Load() != budget {
			t.Fatalf("seed %d: %d files and %d bytes are still held", seed, len(left), budget-store.freeBytes.Load())
		}
		if store.Read(7, 0, nil) == nil {
			t.Fatalf("seed %d: dropped output reads as empty", seed)
		}
	}
}

func TestDamagedSpillIsNeverServed(t *testing.T) {
	store := NewStore(t.TempDir(), 0)
	defer store.Drop(func(int) bool { return true })
	w := store.NewWriter(1, 0)
	check(t, w.Add(0, []byte("key"), []byte("value")))
	_, err := w.Commit(7)
	check(t, err)
	_, err = store.outputs[7].spill.file.WriteAt([]byte("K"), 1)
	check(t, err)
	if err := store.Read(7, 0, nil); !errors.Is(err, errChecksum) {
		t.Errorf("got %v, want a checksum error", err)
	}
}

func TestRangesFollowTheirBounds(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		sampler, records := NewSampler(200), randomRecords(random)
		for _, r := range records {
			sampler.Add([]byte("common" + r.key))
		}
		bounds := Bounds([]Sample{sampler.Sample}, 1+random.IntN(70), bytes.Compare)
		ranges := NewRanges(bounds)
		for _, r := range append(records, record{key: strings.Repeat("\xff", 9)}) {
			for _, key := range []string{"common" + r.key, r.key, "comm", "d"} {
				want := sort.Search(len(bounds), func(i int) bool { return string(bounds[i]) > key })
				if got := ranges.Bucket([]byte(key)); got != want {
					t.Fatalf("seed %d: %q is in bucket %d, want %d", seed, key, got, want)
				}
			}
		}
	}
}
