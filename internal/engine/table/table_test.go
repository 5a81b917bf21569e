package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The combiner is not commutative, so this also checks the order of values.
func TestAgreesWithAMap(t *testing.T) {
	combine := func(a, b uint64) uint64 { return a*31 + b }
	for seed := range uint64(30) {
		random, table := rand.New(rand.NewPCG(seed, 0)), New(combine)
		add := table.Adder(func() {})
		for range 3 { // a drained table is used again
			var order, drained []string
			want, distinct := map[string]uint64{}, 1+random.IntN(1<<random.IntN(14))
			for range random.IntN(20_000) {
				n, value := random.IntN(distinct), random.Uint64()
				key := fmt.Sprint(n/20, strings.Repeat("\x00", n%20))[min(n%3, 1):]
				if _, seen := want[key]; !seen {
					order = append(order, key)
				}
				want[key] = combine(want[key], value)
				add(key, value)
			}
			for key, value := range table.Drain() {
				if drained = append(drained, string(key)); value != want[string(key)] {
					t.Fatalf("seed %d: key %q has %d, want %d", seed, key, value, want[string(key)])
				}
			}
			if !slices.Equal(drained, order) {
				t.Fatalf("seed %d: %d keys came back, not the %d added in their order", seed, len(drained), len(order))
			}
		}
	}
}

func TestLoad16IgnoresWhatFollowsTheKey(t *testing.T) {
	table, text := New[int](nil), strings.Repeat("\xffabc", 3000)
	for start := range 5000 {
		for length := range maxInline + 1 {
			if key := text[start:][:length]; table.canLoad16(key) && table.load16(key) != pack(key) {
				t.Fatalf("%q packs as %x and as %x", key, table.load16(key), pack(key))
			}
		}
	}
}

func TestFullCountsLongKeys(t *testing.T) {
	const limitBytes, keyBytes = 1 << 20, 1000
	table, added := New(func(a, b int) int { return a + b }), 0
	full := false
	for add := table.Adder(func() { full = table.Full(limitBytes) }); !full; added++ {
		add(fmt.Sprintf("%*d", keyBytes, added), 1)
	}
	if held := added * keyBytes; held > limitBytes || held < limitBytes/4 {
		t.Errorf("full with %d bytes of keys, under a limit of %d", held, limitBytes)
	}
}
