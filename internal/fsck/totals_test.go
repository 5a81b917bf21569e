package fsck

import "testing"

func TestQuotientPrintsAsJavaDoes(t *testing.T) {
	for want, q := range map[string][2]uint64{
		"0.0": {0, 1}, "3.0": {3, 1}, "66.666664": {200, 3}, "0.001": {1, 1000}, "1.0E-4": {1, 10_000}, "2.5E-10": {1, 4_000_000_000},
	} {
		if got := quotient(q[0], q[1]); got != want {
			t.Errorf("%d/%d is %s, want %s", q[0], q[1], got, want)
		}
	}
}
