package storage

import (
	"errors"
	"strings"
	"testing"
)

func TestNamePatterns(t *testing.T) {
	for _, c := range []struct{ glob, matches, misses string }{
		{"*", ".hidden", ""},
		{"a?c", "aéc", "ac"},
		{"a.c+", "a.c+", "abcc"},
		{"(a|b)$*", "(a|b)$", "a"},
		{"[a-c]x", "bx", "dx"},
		{"[!a-c]x", "dx", "bx"},
		{"[^a-c]x", "dx", "bx"},
		{"[*,]", ",", "."},
		{"{a,b{c,d}}e", "bde", "be"},
		{"{a,}b", "b", "a"},
		{"a,b}", "a,b}", "a"},
		{`\*\d*`, "*d1", "*11"},
		{"a*b", "a\nb", "a\nb\n"},
	} {
		pattern, err := CompileName(c.glob)
		if err != nil {
			t.Fatal(err)
		}
		if !pattern.Match(c.matches) || c.misses != "" && pattern.Match(c.misses) {
			t.Errorf("%q should match %q and not %q", c.glob, c.matches, c.misses)
		}
	}
}

func TestMalformedPatterns(t *testing.T) {
	store := New(Config{})
	defer store.Close()
	for _, glob := range []string{"[a", "{a,b", `a\`, "[z-a]", "[]", "[a[b]]", strings.Repeat("{a/,b/}", 20), strings.Repeat("{/}", 40_000), strings.Repeat("a", 1<<20)} {
		_, err := store.Glob(t.Context(), "file:///"+glob)
		if _, ok := errors.AsType[*PatternError](err); !ok {
			t.Errorf("%.40q: got %v, want a PatternError", glob, err)
		}
	}
}

func FuzzGlob(f *testing.F) {
	for _, seed := range []string{"a*", "{a/b,c{d,e}}/[!x-z]?", `\{a`, "[]", "\xff*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		globs, _ := expandBraces(text)
		for _, glob := range globs {
			if firstBracesWithSlash(glob) != nil {
				t.Errorf("%q is not fully expanded", glob)
			}
		}
		if pattern, err := CompileName(text); err == nil {
			pattern.Match(text)
		}
		escaped, err := CompileName(Escape(text))
		if err != nil || !escaped.Match(text) || escaped.Match(text+"x") {
			t.Errorf("the escaped form of %q does not match just that: %v", text, err)
		}
	})
}
