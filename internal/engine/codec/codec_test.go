package codec

import (
	"bytes"
	"cmp"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

type everything struct {
	B      bool
	I8     int8
	I      int
	U16    uint16
	U      uint64
	F32    float32
	F      float64
	hidden string
	Bytes  []byte
	Array  [2]string
	Empty  []struct{}
	Map    map[string][]int32
	When   time.Time
	Next   *everything
}

var sample = everything{
	B: true, I8: -128, I: math.MinInt64, U16: 65535, U: math.MaxUint64, F32: 1.5, F: -2.25, hidden: "kept",
	Bytes: []byte{}, Array: [2]string{"", "é"}, Empty: make([]struct{}, 3),
	Map:  map[string][]int32{"a": {1, -2}, "b": nil, "c": {}, "d": {4}},
	When: time.Date(2020, 2, 29, 1, 2, 3, 4, time.FixedZone("", 19800)),
	Next: &everything{Bytes: []byte("x")},
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestValuesSurvive(t *testing.T) {
	c := must(ForValue[everything]())
	encoded := c.Append(nil, sample)
	if got := must(c.Decode(encoded)); !reflect.DeepEqual(got, sample) {
		t.Errorf("got %+v, want %+v", got, sample)
	}
	for range 20 {
		if !bytes.Equal(must(Marshal(reflect.ValueOf(sample))), encoded) {
			t.Fatal("one value has two encodings")
		}
	}
	for n := range len(encoded) {
		if _, err := c.Decode(encoded[:n]); err == nil {
			t.Fatalf("the first %d of %d bytes were accepted", n, len(encoded))
		}
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	type inner struct{ Any any }
	type outer struct{ List []inner }
	if _, err := ForValue[outer](); err == nil || !strings.Contains(err.Error(), "outer.List[].Any") {
		t.Errorf("a value with an interface gave %v", err)
	}
	if _, err := ForKey[outer](); err == nil || !strings.Contains(err.Error(), "outer.List, of type") {
		t.Errorf("a key with a slice gave %v", err)
	}
	type visit struct{ From netip.Addr }
	if _, err := ForValue[visit](); err == nil || !strings.Contains(err.Error(), "visit.From") {
		t.Errorf("a value with a unique.Handle gave %v", err)
	}
}

// It is made before any test, and so before anything has used time.Local.
var localZone = must(ForValue[*time.Location]()).Append(nil, time.Local)

func TestZonesAndNamedTimesSurvive(t *testing.T) {
	if zone := must(must(ForValue[*time.Location]()).Decode(localZone)); zone.String() != time.Local.String() {
		t.Errorf("the zone %q became %q", time.Local, zone)
	}
	type day time.Time
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.FixedZone("", 3600))
	for _, c := range []*Codec[day]{must(ForKey[day]()), must(ForValue[day]())} {
		if got := time.Time(must(c.Decode(c.Append(nil, day(noon))))); !got.Equal(noon) {
			t.Errorf("%v became %v", noon, got)
		}
	}
}

func TestCyclicValuePanics(t *testing.T) {
	loop := &everything{}
	loop.Next = loop
	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "contains itself") {
			t.Errorf("recovered %q", message)
		}
	}()
	must(ForValue[*everything]()).Append(nil, loop)
}

type key struct {
	First string
	I     int64
	F     float64
	U     uint64
	When  time.Time
	Last  string
}

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.I, b.I), cmp.Compare(a.F, b.F),
		cmp.Compare(a.U, b.U), a.When.Compare(b.When), cmp.Compare(a.Last, b.Last))
}

func TestKeyBytesSortAsKeysDo(t *testing.T) {
	var keys []key
	for _, s := range []string{"", "\x00", "\x00\x00", "\x00\x01", "\x01", "a", "a\x00", "a\x00b", "ab", "\xff"} {
		keys = append(keys, key{First: s}, key{First: s, I: -1}, key{Last: s})
	}
	for shift := range 64 {
		for _, n := range []int64{1 << shift, 1<<shift - 1, -1 << shift, -1<<shift - 1} {
			keys = append(keys, key{I: n}, key{U: uint64(n)}, key{F: float64(n)}, key{When: time.Unix(0, n)})
		}
	}
	for _, f := range []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 5e-324, -5e-324} {
		keys = append(keys, key{F: f})
	}
	c := must(ForKey[key]())
	encoded := make([][]byte, len(keys))
	for i, a := range keys {
		encoded[i] = c.Append(nil, a)
		if got := must(c.Decode(encoded[i])); compareKeys(got, a) != 0 {
			t.Fatalf("%+v came back as %+v", a, got)
		}
		for j, b := range keys[:i] {
			if got, want := bytes.Compare(encoded[i], encoded[j]), compareKeys(a, b); got != want {
				t.Fatalf("%+v and %+v compare as %d, want %d", a, b, got, want)
			}
		}
	}
}

// FuzzDecode checks that any bytes are either refused or give a value that survives another trip.
func FuzzDecode(f *testing.F) {
	f.Add(must(ForValue[everything]()).Append(nil, sample))
	f.Add(must(ForKey[key]()).Append(nil, key{First: "a\x00", I: -300, Last: "z"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkStable(t, must(ForValue[everything]()), data)
		checkStable(t, must(ForKey[key]()), data)
	})
}

func checkStable[T any](t *testing.T, c *Codec[T], data []byte) {
	if v, err := c.Decode(data); err == nil {
		encoded := c.Append(nil, v)
		if again := c.Append(nil, must(c.Decode(encoded))); !bytes.Equal(again, encoded) {
			t.Errorf("%x became %x", encoded, again)
		}
	}
}
