package conf

import (
	"slices"
	"strings"
	"testing"
)

func FuzzHostList(f *testing.F) {
	const sample = "a b#c\r\n# d\n\te:9866 #f g\n"
	if got := HostList(sample); !slices.Equal(got, []string{"a", "b#c", "e:9866"}) {
		f.Errorf("got %q", got)
	}
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if hosts := HostList(text); !slices.Equal(HostList(strings.Join(hosts, " ")), hosts) {
			t.Errorf("%q does not read back", hosts)
		}
	})
}
