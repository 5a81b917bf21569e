package namespace

import (
	"math/rand/v2"
	"testing"
)

func TestUsedCallsNeverForgetsAndSeldomGuesses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var calls usedCalls
	used := map[uint64]bool{}
	for range 20_000 {
		reach := []int64{8, callWindow / 2, 2 * callWindow}[random.IntN(3)]
		id := uint64(max(0, int64(calls.next)+random.Int64N(2*reach)-reach))
		if got, old := calls.mayHave(id), id+callWindow < calls.next; got != (used[id] || old) {
			t.Fatalf("call %d, below %d: got %v, but used is %v", id, calls.next, got, used[id])
		}
		calls.add(id)
		used[id] = true
	}
}
