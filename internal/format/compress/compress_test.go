package compress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

// sample has runs, text and noise, so that every kind of match and literal occurs.
func sample(size int) []byte {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	var data []byte
	for len(data) < size {
		switch n := 1 + random.IntN(1<<random.IntN(11)); random.IntN(3) {
		case 0:
			for range n {
				data = append(data, byte(random.Uint32()))
			}
		case 1:
			data = fmt.Appendf(data, "line %d\n", n)
		default:
			for from := max(0, len(data)-1-random.IntN(1<<random.IntN(17))); n > 0 && len(data) > 0; n, from = n-1, from+1 {
				data = append(data, data[from])
			}
		}
	}
	return data[:size]
}

func encode(t testing.TB, c *Codec, data []byte) []byte {
	var out bytes.Buffer
	w := c.NewWriter(&out)
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestJoinedStreamsReadAsOne(t *testing.T) {
	for _, c := range all {
		var stored, want []byte
		for _, size := range []int{0, 0, 1, 3, 300, 0, 300_000} {
			if got, err := io.ReadAll(c.NewReader(bytes.NewReader(stored))); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s: got %d of %d bytes, %v", c.Name, len(got), len(want), err)
			}
			stored, want = append(stored, encode(t, c, sample(size))...), append(want, sample(size)...)
		}
		if got, err := c.Decode(nil, stored); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s: decoded %d of %d bytes, %v", c.Name, len(got), len(want), err)
		}
	}
}

func TestACutIsNeverAShortResult(t *testing.T) {
	for _, c := range all {
		stored := encode(t, c, sample(500))
		for cut := 1; cut < len(stored); cut++ {
			if got, err := io.ReadAll(c.NewReader(bytes.NewReader(stored[:cut]))); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("%s cut at %d of %d: got %d bytes, %v", c.Name, cut, len(stored), len(got), err)
			}
		}
		broken := io.MultiReader(bytes.NewReader(stored[:20]), iotest.ErrReader(io.ErrClosedPipe))
		if _, err := io.ReadAll(c.NewReader(broken)); !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrCorrupt) {
			t.Errorf("%s took a failed read for %v", c.Name, err)
		}
	}
}

// readInRanges joins what each range owns. Like a reader of lines, it looks one byte further.
func readInRanges(c *Codec, stored, index []byte, step int) (joined []byte, ranges int, _ error) {
	file := Source{Size: int64(len(stored)), Index: index, Open: func(offset int64) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(stored[offset:])), nil
	}}
	for start := 0; start < len(stored); start += step {
		r, err := c.OpenRange(file, int64(start), int64(start+step))
		var got []byte
		for buffer := make([]byte, 4096); err == nil && int64(len(got)) <= r.Owned(); {
			var n int
			n, err = r.Read(buffer)
			got = append(got, buffer[:n]...)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
		if joined = append(joined, got[:r.Owned()]...); r.Owned() > 0 {
			ranges++
		}
	}
	return joined, ranges, nil
}

func TestRangesHoldEveryByteOnce(t *testing.T) {
	for _, c := range []*Codec{Bzip2, Lzop} {
		var stored, want []byte
		for _, size := range []int{40, 0, 1, 70, 9} {
			stored, want = append(stored, encode(t, c, sample(size))...), append(want, sample(size)...)
		}
		var index bytes.Buffer
		if c == Lzop && WriteIndex(&index, bytes.NewReader(stored)) != nil {
			t.Fatal("no index")
		}
		for _, step := range []int{1, 50, len(stored)} {
			got, ranges, err := readInRanges(c, stored, index.Bytes(), step)
			if err != nil || !bytes.Equal(got, want) || step == 1 && ranges != 4 {
				t.Fatalf("%s in steps of %d: got %d of %d bytes in %d ranges, %v", c.Name, step, len(got), len(want), ranges, err)
			}
			for bit := 0; bit < 8*len(stored) && step == 50; bit += 101 {
				damaged := bytes.Clone(stored)
				damaged[bit/8] ^= 1 << (bit % 8)
				if got, _, err := readInRanges(c, damaged, index.Bytes(), step); err == nil && !bytes.Equal(got, want) {
					t.Fatalf("%s with bit %d flipped: got %d of %d bytes and no error", c.Name, bit, len(got), len(want))
				}
			}
		}
	}
}

func TestBzip2BlocksStartAtAnyBit(t *testing.T) {
	want := sample(2_000_000)
	got, ranges, err := readInRanges(Bzip2, encode(t, Bzip2, want), nil, 400_000)
	if err != nil || !bytes.Equal(got, want) || ranges < 2 {
		t.Fatalf("got %d of %d bytes in %d ranges, %v", len(got), len(want), ranges, err)
	}
}

func TestAnOldIndexLosesNothing(t *testing.T) {
	want := sample(4 * lzopBlockBytes)
	stored := encode(t, Lzop, want)
	var index bytes.Buffer
	if err := WriteIndex(&index, bytes.NewReader(stored)); err != nil {
		t.Fatal(err)
	}
	for _, entries := range []int{0, 2, 4} {
		if got, ranges, err := readInRanges(Lzop, stored, index.Bytes()[:8*entries], 10_000); err != nil || !bytes.Equal(got, want) || ranges != max(entries, 1) {
			t.Errorf("with %d entries: got %d bytes in %d ranges, %v", entries, len(got), ranges, err)
		}
	}
	index.Bytes()[15]++
	if _, _, err := readInRanges(Lzop, stored, index.Bytes(), 10_000); !errors.Is(err, ErrCorrupt) {
		t.Errorf("a wrong index gave %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for i, c := range all {
		f.Add(uint8(i), encode(f, c, sample(200)))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		c := all[int(which)%len(all)]
		_, _ = io.CopyN(io.Discard, c.NewReader(bytes.NewReader(data)), 1<<20)
		if c.Splittable() {
			_, _, _ = readInRanges(c, data, nil, 64)
		}
		if got, err := c.Decode(nil, encode(t, c, data)); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%s does not read what it wrote: %v", c.Name, err)
		}
	})
}
