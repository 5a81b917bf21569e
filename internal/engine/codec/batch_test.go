package codec

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

type flatRow struct {
	Small  int8
	Name   string
	Medium [2]int16
	Yes    bool
	Ratio  float32
	Large  int64
	Note   string
}

type deepRow struct {
	When  time.Time
	Parts []int
}

func checkBatches[T any](t *testing.T, rows int, next func() T) {
	writer, _ := ForBatch[T]()
	reader, _ := ForBatch[T]()
	var got, want []T
	flush := func() {
		_, encoded := writer.Take()
		decoded, err := reader.Decode(bytes.Clone(encoded))
		if got = append(got, decoded...); err != nil {
			t.Fatal(err)
		}
	}
	for add := writer.Adder(flush); len(want) < rows; add(want[len(want)-1]) {
		want = append(want, next())
	}
	if flush(); !reflect.DeepEqual(got, want) {
		t.Errorf("%d values of %T came back as %d others", len(want), want, len(got))
	}
}

func TestBatchesHoldWhatWasAdded(t *testing.T) {
	for seed := range uint64(64) {
		random := rand.New(rand.NewPCG(seed, 0))
		number := func() int64 { return int64(random.Uint64()) >> seed }
		text := func() string { return strings.Repeat("abcdefghijk", 3)[random.IntN(5):][:random.IntN(20)] }
		checkBatches(t, random.IntN(1000), func() flatRow {
			return flatRow{int8(number()), text(), [2]int16{int16(number()), 7}, number() > 0, float32(number()), number(), text()}
		})
		checkBatches(t, random.IntN(1000), func() deepRow { return deepRow{time.Unix(number()>>24, 0).UTC(), []int{int(number())}} })
		checkBatches(t, random.IntN(5000), func() struct{} { return struct{}{} })
	}
}

func FuzzBatch(f *testing.F) {
	batch, _ := ForBatch[flatRow]()
	batch.Adder(nil)(flatRow{Name: "seed", Large: 1})
	_, encoded := batch.Take()
	f.Add(bytes.Clone(encoded))
	f.Fuzz(func(t *testing.T, data []byte) {
		if rows, err := batch.Decode(data); err == nil && len(rows) > batch.maxRows {
			t.Errorf("%d rows", len(rows))
		}
	})
}

func TestDescendingKeysSortTheOtherWay(t *testing.T) {
	type down struct {
		Of string `key:"descending"`
	}
	type key struct {
		First down
		Then  int
	}
	keys, _ := ForKey[key]()
	texts := []string{"", "\x00", "\x00\x00", "\x00a", "a", "a\x00", "ab", "\xff"}
	for i, a := range texts {
		for j, b := range texts {
			first, second := keys.Append(nil, key{down{a}, j}), keys.Append(nil, key{down{b}, i})
			if back, err := keys.Decode(first); bytes.Compare(first, second) != cmp.Compare(j, i) || back != (key{down{a}, j}) || err != nil {
				t.Errorf("%q against %q is out of order, or comes back as %v, %v", a, b, back, err)
			}
		}
	}
}
