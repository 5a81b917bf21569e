package writable

import (
	"fmt"
	"math"
	"testing"
)

func TestVLongIsHadoops(t *testing.T) {
	for n, want := range map[int64]string{0: "00", 127: "7f", -112: "90", 128: "8f80", -113: "8770", 256: "8e0100", math.MinInt64: "807fffffffffffffff"} {
		if got := fmt.Sprintf("%x", AppendVLong(nil, n)); got != want {
			t.Errorf("%d is %s, want %s", n, got, want)
		}
	}
}

func FuzzVLong(f *testing.F) {
	f.Add(int64(-300), []byte{0x88})
	f.Fuzz(func(t *testing.T, n int64, junk []byte) {
		b := AppendVLong(nil, n)
		if got, size := VLong(append(b, junk...)); got != n || size != len(b) {
			t.Errorf("%d came back as %d, in %d of %d bytes", n, got, size, len(b))
		}
		if _, size := VLong(junk); size > len(junk) {
			t.Errorf("read %d of %d bytes", size, len(junk))
		}
	})
}
