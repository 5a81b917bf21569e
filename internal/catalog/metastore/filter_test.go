package metastore

import (
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/format"
)

var filterColumns = []catalog.Column{{Name: "n", Type: "int"}, {Name: "city", Type: "string"}, {Name: "day", Type: "date"}, {Name: "x", Type: "double"}}

func TestFilters(t *testing.T) {
	partitions := [][]string{{"9", "a b", "2026-01-31", "1"}, {"10", `say "x"`, "2026-02-01", "1"}, {format.NullPartition, format.NullPartition, format.NullPartition, "1"}}
	for filter, want := range map[string]string{
		``: "012", `n > 9`: "1", `10 > n`: "0", `N != 9`: "1", `n >= -1 and (city = "a b" or city = 'say "x"')`: "01",
		`n = 9 or n = 10 and city = "none"`: "0", `day < 2026-02-01`: "0", "`day` >= \"2026-02-01\"": "1", `city like ".*y.*"`: "1", `city like "a.b"`: "",
		`other = 1`: "refused", `n = "a"`: "refused", `n = 1 and`: "refused", `(n = 1`: "refused", `x > 1`: "refused", strings.Repeat("(", 1e5): "refused",
	} {
		got := "refused"
		if holds, err := parseFilter(filter, filterColumns); err == nil {
			got = ""
			for i, values := range partitions {
				if holds(values) {
					got += string(rune('0' + i))
				}
			}
		}
		if got != want {
			t.Errorf("%.60s selects %q, want %q", filter, got, want)
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add(`(n >= 1 or city like "a.*") and day = 2026-01-31`)
	f.Fuzz(func(_ *testing.T, filter string) {
		if holds, err := parseFilter(filter, filterColumns); err == nil {
			holds([]string{"1", "a", "2026-01-31", "1"})
		}
	})
}
