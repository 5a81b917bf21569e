package catalog

import (
	"slices"
	"testing"
)

var byCity = &Table{PartitionColumns: []Column{{Name: "city"}, {Name: "n"}}}

func TestPartitionNamesAreHives(t *testing.T) {
	for value, want := range map[string]string{"a/b=c": "a%2Fb%3Dc", "São Paulo": "São Paulo", "9:30 100%": "9%3A30 100%25", "": "__HIVE_DEFAULT_PARTITION__"} {
		if got := byCity.PartitionName([]string{value, "1"}); got != "city="+want+"/n=1" {
			t.Errorf("%q is in %s", value, got)
		}
	}
}

func FuzzPartitionName(f *testing.F) {
	f.Add("a/b=%2F", "..")
	f.Fuzz(func(t *testing.T, a, b string) {
		_, _, _ = ParsePartitionName(a)
		if _, values, err := ParsePartitionName(byCity.PartitionName([]string{a, b})); a != "" && b != "" && !slices.Equal(values, []string{a, b}) {
			t.Errorf("came back as %q, %v", values, err)
		}
	})
}

func TestMatcher(t *testing.T) {
	for pattern, want := range map[string]bool{"*": true, ".*": true, "SALES_*": true, "x|*2026": true, "sales": false, "sales_202.": true, "(": false} {
		if matches, err := Matcher(pattern); err != nil || matches("sales_2026") != want {
			t.Errorf("%s: want %v: %v", pattern, want, err)
		}
	}
}
