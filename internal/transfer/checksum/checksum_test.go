package checksum

import (
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"testing"
)

func TestSumsAreTheStandardOnes(t *testing.T) {
	for kind, want := range map[Type]string{None: "", CRC32: "cbf43926cbf43926", CRC32C: "e3069283e3069283"} {
		if got := hex.EncodeToString(Scheme{kind, 9}.Append(nil, []byte("123456789123456789"))); got != want {
			t.Errorf("type %d: got %s; want %s", kind, got, want)
		}
	}
}

func TestVerifyNamesTheDamagedChunk(t *testing.T) {
	data := make([]byte, 1300)
	sums := Default.Append(nil, data)
	for i := range data {
		data[i] ^= 4
		if mismatch, ok := errors.AsType[*MismatchError](Default.Verify(data, sums, 5120)); !ok || mismatch.Offset != int64(5120+i/512*512) {
			t.Fatalf("damage to byte %d: %v", i, mismatch)
		}
		data[i] ^= 4
	}
	if err := Default.Verify(data, sums, 0); err != nil {
		t.Error(err)
	}
}

func TestComposedSumIsTheSumOfTheWhole(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, data := rand.New(source), make([]byte, 300_000)
	_, _ = source.Read(data)
	for _, kind := range []Type{CRC32, CRC32C} {
		composer := Composer{Type: kind}
		for end := 0; end < len(data); {
			part := data[end:min(len(data), end+random.IntN(1<<random.IntN(17)))]
			composer.Add(kind.Extend(0, part), int64(len(part)))
			if end += len(part); composer.Sum != kind.Extend(0, data[:end]) {
				t.Fatalf("type %d: wrong after %d bytes", kind, end)
			}
		}
	}
}
