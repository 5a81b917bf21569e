package hdfs

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParseACL(f *testing.F) {
	for _, seed := range []string{"user::rwx,group:team:r-x,default:mask::---", "default", "USER:a:rw-:", ",,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		_, _ = ParseACL(spec, false) // must not panic
		entries, err := ParseACL(spec, true)
		if err != nil {
			return
		}
		var texts []string
		for _, entry := range entries {
			texts = append(texts, entry.String())
		}
		if again, err := ParseACL(strings.Join(texts, ","), true); err != nil || !slices.Equal(again, entries) {
			t.Errorf("%q prints as %q, which reads back as %v, %v", spec, texts, again, err)
		}
	})
}
