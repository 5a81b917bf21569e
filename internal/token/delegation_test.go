package token

import "testing"

func FuzzDelegation(f *testing.F) {
	d := Delegation{"ann", "yarn", "hue", 1798892348000, 1799497148000, 300}
	for _, kind := range []string{HDFSKind, ResourceManagerKind} {
		if got, err := ParseDelegation(d.Identifier(kind)); got != d {
			f.Errorf("%s: %v, %v", kind, got, err)
		}
		f.Add(d.Identifier(kind))
	}
	f.Fuzz(func(t *testing.T, identifier []byte) {
		if d, err := ParseDelegation(identifier); err == nil {
			if again, err := ParseDelegation(d.Identifier(HDFSKind)); again != d {
				t.Errorf("%v became %v, %v", d, again, err)
			}
		}
	})
}
