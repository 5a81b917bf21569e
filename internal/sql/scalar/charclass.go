package scalar

import (
	"cmp"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// A class is a set of characters, as ranges in any order.
type class [][2]rune

// classOf reads a class in Go's syntax, and returns nil if it is not one.
func classOf(expr string) class {
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil || parsed.Op != syntax.OpCharClass {
		return nil
	}
	var c class
	for pair := range slices.Chunk(parsed.Rune, 2) {
		c = append(c, [2]rune(pair))
	}
	return c
}

func (c class) negated() class {
	var rest class
	next := rune(0)
	for _, r := range slices.SortedFunc(slices.Values(c), func(a, b [2]rune) int { return cmp.Compare(a[0], b[0]) }) {
		if r[0] > next {
			rest = append(rest, [2]rune{next, r[0] - 1})
		}
		next = max(next, r[1]+1)
	}
	if next <= unicode.MaxRune {
		rest = append(rest, [2]rune{next, unicode.MaxRune})
	}
	return rest
}

func (c class) intersect(d class) class { return append(c.negated(), d.negated()...).negated() }

// folded adds the other case of ASCII letters, which is all that Java's (?i) does.
func (c class) folded() class {
	for _, r := range c.intersect(class{{'A', 'Z'}, {'a', 'z'}}) {
		c = append(slices.Clip(c), [2]rune{r[0] ^ 0x20, r[1] ^ 0x20})
	}
	return c
}

// String writes the class in the syntax that RE2 and regexp2 share.
func (c class) String() string {
	char := func(r rune) string {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return string(r)
		}
		return fmt.Sprintf(`\x{%x}`, r)
	}
	switch c = c.negated().negated(); {
	case len(c) == 0:
		return `[^\x{0}-\x{10ffff}]`
	case len(c) == 1 && c[0][0] == c[0][1]:
		return char(c[0][0])
	}
	var out strings.Builder
	for _, r := range c {
		out.WriteString(char(r[0]) + "-" + char(r[1]))
	}
	return "[" + out.String() + "]"
}

const lineEnds = `[\n\r\x{85}\x{2028}\x{2029}]`

var escapedClasses = map[rune]string{
	'd': `\d`, 'w': `\w`, 's': `[\t-\r ]`, 'v': `[\n-\r\x{85}\x{2028}\x{2029}]`,
	'h': `[ \t\xA0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}]`,
}

// property finds the class \p{name}: one of POSIX's, a category or a script.
func property(name string) class {
	if slices.Contains(strings.Fields("Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space"), name) {
		return classOf("[[:" + strings.ToLower(name) + ":]]")
	}
	bare, prefixed := strings.CutPrefix(name, "Is")
	if unicode.Categories[bare] == nil && (!prefixed || unicode.Scripts[bare] == nil) {
		return nil
	}
	return classOf(`\p{` + bare + `}`)
}
