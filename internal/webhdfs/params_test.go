package webhdfs

import (
	"testing"

	"github.com/howdah-dev/howdah/internal/ipc"
)

func FuzzParseParams(f *testing.F) {
	for _, seed := range []string{"op=open&offset=1&Length=null", "permission=2000", "flag=create,", "a=%;b", "recursive="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		p, err := parseParams(query)
		switch {
		case err != nil && !ipc.Is(err, ipc.IllegalArgumentException):
			t.Errorf("the error %v is not for a bad request", err)
		case err == nil && (p.offset < 0 || p.length < 0 || p.permission > 0o1777 || p.Has("newlength") && p.newLength < 0):
			t.Errorf("accepted %+v", p)
		}
	})
}
