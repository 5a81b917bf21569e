package tfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

var sample = []string{"a", "", strings.Repeat("k", 200), strings.Repeat("long value ", 20_000), "z", "end"}

func write(t testing.TB, pairs []string) []byte {
	var out bytes.Buffer
	w := NewWriter(&out)
	var err error
	for pair := range slices.Chunk(pairs, 2) {
		err = errors.Join(err, w.Append(pair[0], func(to io.Writer) error { _, err := io.WriteString(to, pair[1]); return err }))
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func read(file []byte) (pairs []string, err error) {
	err = Read(bytes.NewReader(file), int64(len(file)), func(key string, value io.Reader) error {
		text, err := io.ReadAll(value)
		pairs = append(pairs, key, string(text))
		return err
	})
	return pairs, err
}

func TestDamageIsNeverPassedOffAsWhole(t *testing.T) {
	file := write(t, sample)
	if got, err := read(file); err != nil || !slices.Equal(got, sample) {
		t.Fatalf("read back %.40q, %v", got, err)
	}
	for i := 0; i < len(file); i += 7 {
		if _, err := read(file[:i]); err == nil {
			t.Errorf("the first %d bytes pass for a file", i)
		}
	}
	file[len(magic)+40] ^= 1
	if _, err := read(file); err == nil {
		t.Error("a flipped bit went unnoticed")
	}
}

func TestEveryFormOfNumber(t *testing.T) {
	for encoded, want := range map[string]int64{
		"\x7f": 127, "\xe0": -32, "\xcc\x80": 128, "\xcb\xdf": -33, "\xa9\x00\x00": 65536, "\xa7\x00\x00": -65536,
		"\x90\x10\x00\x00": 1 << 20, "\x83\x40\x00\x00\x00": 1 << 30, "\x84\xff\x00\x00\x00\x00": -1 << 32,
	} {
		if got := (&decoder{Reader: bufio.NewReader(strings.NewReader(encoded))}).number(); got != want {
			t.Errorf("%x is %d, not %d", encoded, want, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(write(f, []string{"key", "value"}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if pairs, err := read(file); err == nil && len(pairs) > 0 {
			if again, err := read(write(t, pairs)); err != nil || !slices.Equal(again, pairs) {
				t.Errorf("%q became %q, %v", pairs, again, err)
			}
		}
	})
}
