package fsshell

import (
	"io/fs"
	"testing"
)

func TestModes(t *testing.T) {
	for _, c := range []struct {
		old        fs.FileMode
		mode, want string
	}{
		{0o644, "1750", "rwxr-x--T"},
		{fs.ModeSticky | 0o777, "755", "rwxr-xr-x"},
		{0o644, "u+x,go-r", "rwx------"},
		{0o644, "u+x,u-w", "r-xr--r--"},
		{0o644, "a+X", "rw-r--r--"},
		{fs.ModeDir | 0o600, "a+X", "rwx--x--x"},
		{0o777, "+t", "rwxrwxrwt"},
		{0o777, "go=r", "rwxr--r--"},
	} {
		clauses, ok := parseMode(c.mode)
		if got := symbolicMode(applyMode(clauses, c.old)); !ok || got != c.want {
			t.Errorf("%s on %v gave %s, want %s", c.mode, c.old, got, c.want)
		}
	}
}

func FuzzParseMode(f *testing.F) {
	for _, seed := range []string{"+1777", "u=rwX,go-w", "u+", "8", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		clauses, _ := parseMode(text)
		once := applyMode(clauses, fs.ModeDir|0o750)
		if !once.IsDir() || applyMode(clauses, once) != once {
			t.Errorf("%q gives %v, and then %v", text, once, applyMode(clauses, once))
		}
	})
}
