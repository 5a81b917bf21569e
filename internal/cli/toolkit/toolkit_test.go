package toolkit

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
)

func TestFormatSize(t *testing.T) {
	for n, want := range map[int64]string{
		1023: "1023", 1024: "1 K", 1025: "1.0 K", 1280: "1.3 K", -1536: "-1.5 K", 1<<20 - 1: "1.0 M", 3 << 30: "3 G", math.MaxInt64: "8.0 E",
	} {
		if got := FormatSize(n, 1); got != want {
			t.Errorf("FormatSize(%d) = %q, want %q", n, got, want)
		}
	}
}

func TestGenericOptionsHaveHadoopsPrecedence(t *testing.T) {
	site := filepath.Join(t.TempDir(), "site.xml")
	if err := os.WriteFile(site, conf.MarshalSite(map[string]string{"a": "file", "b": "file"}), 0o644); err != nil {
		t.Fatal(err)
	}
	c, rest, err := GenericOptions(nil, []string{"-D", "a=x=y", "-conf", site, "-Dc=1", "-fs", "nn:9000", "-ls", "-D"})
	want := map[string]string{"a": "x=y", "b": "file", "c": "1", "fs.defaultFS": "hdfs://nn:9000"}
	if err != nil || !maps.Equal(c.All(), want) || !slices.Equal(rest, []string{"-ls", "-D"}) {
		t.Errorf("got %v, %q, %v", c.All(), rest, err)
	}
	for _, bad := range []string{"-D", "-D a", "-D dfs.blocksize=big -ls", "-conf /no/such.xml -ls"} {
		if _, _, err := GenericOptions(nil, strings.Fields(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzFlags(f *testing.F) {
	for _, seed := range []string{"-f -t 3 a b", "-t", "-- -f", "- -t -f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Fields(line)
		if _, operands, err := ParseFlags(args, 1, 2, "f", "t="); err == nil && (len(operands) < 1 || len(operands) > 2) {
			t.Errorf("%q gave %d operands", line, len(operands))
		}
		if given, rest, err := PickFlags(args, "f", "t="); err == nil && len(given)+len(rest) > len(args) {
			t.Errorf("%q grew to %v and %q", line, given, rest)
		}
	})
}
