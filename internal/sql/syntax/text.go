package syntax

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// QuoteName spells any name as one identifier.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// QuoteString spells any text as one string.
func QuoteString(text string) string {
	quoted := []byte{'\''}
	for _, c := range []byte(text) {
		switch {
		case c == '\'' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c == '\t':
			quoted = append(quoted, `\t`...)
		case c == '\n':
			quoted = append(quoted, `\n`...)
		case c < ' ':
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '\''))
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// unescape resolves backslashes as Hive does: one before a character with no meaning is dropped.
func unescape(text string) string {
	var out strings.Builder
	for {
		before, after, _ := strings.Cut(text, `\`)
		out.WriteString(before)
		if after == "" {
			return out.String()
		}
		meaning, size := escapeAt(after)
		out.WriteString(meaning)
		text = after[size:]
	}
}

func escapeAt(text string) (meaning string, size int) {
	number := func(from, digits, base int) (rune, bool) {
		if len(text) < from+digits {
			return 0, false
		}
		n, err := strconv.ParseUint(text[from:from+digits], base, 16)
		return rune(n), err == nil
	}
	if r, ok := number(1, 4, 16); ok && text[0] == 'u' {
		if low, ok := number(7, 4, 16); ok && utf16.IsSurrogate(r) && text[5:7] == `\u` {
			return string(utf16.DecodeRune(r, low)), 11
		}
		return string(r), 5
	}
	if r, ok := number(0, 3, 8); ok && r < utf8.RuneSelf {
		return string(r), 3
	}
	return cmp.Or(escapes[text[0]], text[:1]), 1
}

// Suggest returns the end of an error message that names the candidate nearest
// to a misspelled name, or nothing if none is near.
func Suggest(name string, candidates []string) string {
	const longest = 256 // the distance costs the product of the lengths
	best, least := "", len(name)/3+2
	for _, candidate := range candidates {
		if len(name) > longest || len(candidate) > longest {
			continue
		}
		if d := distance(strings.ToLower(name), strings.ToLower(candidate)); d < least && d < max(len(name), len(candidate)) {
			best, least = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	var older, old []int
	for i := 0; i <= len(a); i++ {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = old[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(old[j], row[j-1], older[j-2])
			default:
				row[j] = 1 + min(old[j], row[j-1], old[j-1])
			}
		}
		older, old = old, row
	}
	return old[len(b)]
}
