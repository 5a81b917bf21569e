package scalar

import (
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// What these functions answer is compared with Hive and Spark by the binder's tests.

func TestPatternsThatAreRefused(t *testing.T) {
	for pattern, want := range map[string]string{
		"(a": "never closed", "a)": "a ) with no (", "[a": "ends too soon", "*": "nothing to repeat", "a**": "nothing to repeat", "{": "nothing to repeat",
		"[z-a]": "backwards", `\G`: `\G is not supported`, "(?x)a": "the flags are", `\p{InGreek}`: "not supported", `\2`: "no earlier group",
		strings.Repeat("(", 1000): "nested more than", strings.Repeat("[", 1000): "nested more than", strings.Repeat(`\pL`, 10000): "too large",
	} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %s", pattern, err, want)
		}
	}
}

func TestCommonPatternsStayInDuckDB(t *testing.T) {
	for _, pattern := range []string{`^\d+$`, `(\w+)@(\w+)\.com`, `[^a-zA-Z0-9]`, `(?i)error|warn`, `\s+`, `//(.*?)/`, `\p{L}`} {
		if p, err := Compile(pattern); err != nil || p.RE2 == "" || p.MatchesEmpty {
			t.Errorf("%s: %+v, %v", pattern, p, err)
		}
	}
}

// Whenever a pattern is handed to RE2, that must find what the backtracking engine finds.
func FuzzPattern(f *testing.F) {
	for _, pattern := range []string{`^(a|ab)(c|bcd)$`, `(?i)[^a-c&&[b]]+?`, `(a*)+b`, `\Qa.\E{2,}`, `(?s:.)\R(?<n>x)\k<n>`} {
		f.Add(pattern, "abcd a.. B\n")
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if len(pattern) > 24 || len(text) > 16 || !utf8.ValidString(pattern) || !utf8.ValidString(text) {
			return
		}
		p, err := Compile(pattern)
		if err != nil || p.RE2 == "" || p.SeesLineEnd && strings.ContainsAny(text, "\n\r\u0085\u2028\u2029") {
			return
		}
		if got, want := extract(text, pattern, 0), regexp.MustCompile(p.RE2).FindString(text); got != want {
			t.Fatalf("%q in %q: %q by backtracking, %q by RE2", pattern, text, got, want)
		}
	})
}

// A panic here would end the process, since DuckDB's threads make the calls.
func FuzzFunctions(f *testing.F) {
	for _, seed := range [][2]string{
		{`{"a":[{"b":1.50},"\n"]}`, "$.a[*].b"}, {"http://u@[::1]:80/p?k=v#f", "QUERY"}, {"29/Feb/2024:10 +0530", "dd/MMM/yyyy:HH Z"},
		{"2024-02-29T01:02:03.5+01", "GMT+8"}, {"-1.5e3", "%,08.2f"}, {"a,,b", ",*"}, {"é", "UTF-16LE"}, {"", ""},
	} {
		f.Add(seed[0], seed[1], int64(2), 0.5)
	}
	f.Fuzz(func(t *testing.T, first, second string, n int64, x float64) {
		if len(first) > 64 || len(second) > 24 || !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		for _, function := range Functions() {
			texts := []string{first, second, first}
			var args []any
			for i, kind := range function.Parameters {
				args = append(args, map[plan.Kind]any{
					plan.String: texts[i%3], plan.Binary: []byte(first), plan.BigInt: n % 400, plan.Boolean: n > 0,
					plan.Float: float32(x), plan.Double: x, plan.Timestamp: time.UnixMicro(n).UTC(),
				}[kind])
			}
			result, _ := function.Call(args)
			if text, ok := result.(string); ok && !utf8.ValidString(text) {
				t.Fatalf("%s%q gives %q, which is not UTF-8", function.Name, args, text)
			}
		}
	})
}
