package streaming

import (
	"cmp"
	"flag"
	"io"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, which -rapid.seed=0 makes random again.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func FuzzLinesAreTheSameForAnySplitsAndChunks(f *testing.F) {
	for size := range uint8(12) {
		f.Add("one\ntwo\r\n\r\n\nlone\rreturn\na much longer line\n\nno end", size)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		want := regexp.MustCompile("\r\n|\r|\n").Split(text, -1)
		if last := len(want) - 1; last >= 0 && want[last] == "" {
			want = want[:last]
		}
		for _, chunked := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			var got []string
			for start := 0; start < len(text); start += int(size) + 1 {
				offset, end := max(start-1, 0), min(start+int(size)+1, len(text))
				lines := lineSplitter{emit: func(line string) { got = append(got, line) }}
				split := &splitReader{chunked(strings.NewReader(text[offset:])), start > 0, int64(end - 1 - offset), false}
				for buffer, err := make([]byte, 7), error(nil); err == nil; {
					var n int
					n, err = split.Read(buffer)
					lines.split(string(buffer[:n]))
				}
				lines.finish()
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestEncodedKeysSortAsTheirFieldsDo(t *testing.T) {
	spans, err := parseSpans("-k1,1nr -k 2,2 -r -k3n")
	check(t, err)
	order := KeyFields{"|", spans}
	number := rapid.StringMatching(`-?[019]{1,3}(\.[019]{1,2})?`)
	key := rapid.Custom(func(t *rapid.T) []string {
		return []string{number.Draw(t, "first"), rapid.StringMatching("[\x00\x01a]{0,3}").Draw(t, "text"), number.Draw(t, "third")}
	})
	value := func(text string) *big.Rat {
		n, _ := new(big.Rat).SetString(text + "e0")
		return n
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b := key.Draw(t, "a"), key.Draw(t, "b")
		if rapid.Bool().Draw(t, "tie") {
			b[0] = a[0]
		}
		want := cmp.Or(value(b[0]).Cmp(value(a[0])), strings.Compare(b[1], a[1]), value(a[2]).Cmp(value(b[2])))
		if got := strings.Compare(order.encode(strings.Join(a, "|")), order.encode(strings.Join(b, "|"))); want != 0 && got != want {
			t.Errorf("%q and %q compare as %d", a, b, got)
		}
	})
}

func FuzzKeyFields(f *testing.F) {
	f.Add("-k2.2,3.1nr -k1", "::", "a::-1.5::c")
	f.Fuzz(func(t *testing.T, options, separator, key string) {
		spans, err := parseSpans(options)
		if err != nil || separator == "" {
			return
		}
		fields := KeyFields{separator, spans}
		if part := fields.partition(key, 7); part < 0 || part >= 7 || fields.decode(fields.encode(key)) != key {
			t.Errorf("%q goes to %d, and comes back as %q", key, part, fields.decode(fields.encode(key)))
		}
	})
}

func TestDoublesPrintAsInJava(t *testing.T) {
	for f, want := range map[float64]string{
		0: "0.0", 100: "100.0", 0.001: "0.001", 0.00099: "9.9E-4", 9999999: "9999999.0", 1e7: "1.0E7", -1.5e300: "-1.5E300", math.Inf(-1): "-Infinity",
	} {
		if got := formatDouble(f); got != want {
			t.Errorf("%g prints as %s, want %s", f, got, want)
		}
	}
}
