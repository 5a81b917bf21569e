package xattr

import (
	"bytes"
	"testing"
)

func FuzzDecodeUndoesEveryEncoder(f *testing.F) {
	for _, seed := range []string{"", `"`, "0x", "0sQQ==", "é\x00\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		_, _ = Decode(string(value))
		for name, encode := range Encoders {
			if got, err := Decode(encode(value)); err != nil || !bytes.Equal(got, value) {
				t.Errorf("%s: %q came back as %q, %v", name, value, got, err)
			}
		}
	})
}
