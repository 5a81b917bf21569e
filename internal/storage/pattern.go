package storage

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// Limits on a glob. Only braces that hold a slash count towards maxExpansions,
// since each of their alternatives is a walk of its own.
const (
	maxPatternBytes  = 128 << 10
	maxExpansions    = 10_000
	maxExpandedBytes = 32 << 20
)

// PatternError reports a malformed glob, in Hadoop's words.
type PatternError struct {
	Pattern string
	Problem string
	Offset  int // in bytes
}

func (e *PatternError) Error() string {
	return fmt.Sprintf("Illegal file pattern: error parsing regexp: %s at pos %d: `%s`", e.Problem, e.Offset, e.Pattern)
}

// Escape returns the glob that matches only the given path.
func Escape(path string) string { return globEscaper.Replace(path) }

// Unescape returns the one path that a glob names, unless it has a wildcard.
func Unescape(glob string) (path string, ok bool) {
	pattern, err := CompileName(glob)
	return pattern.literal, err == nil && pattern.wildcard == nil
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)

// NamePattern is a glob for one part of a path.
type NamePattern struct {
	literal  string
	wildcard *regexp.Regexp // nil if only literal matches
}

// Match reports whether the whole of name matches.
func (p NamePattern) Match(name string) bool {
	if p.wildcard == nil {
		return name == p.literal
	}
	return p.wildcard.MatchString(name)
}

// CompileName reads a glob in Hadoop's syntax: * and ?, the classes [a-z],
// [^a-z] and [!a-z], alternatives {a,b} that may nest, and \ to escape.
func CompileName(glob string) (NamePattern, error) {
	var literal, expr strings.Builder
	wild, inClass, braces := false, false, 0
	fail := func(problem string, offset int) (NamePattern, error) {
		return NamePattern{}, &PatternError{glob, problem, offset}
	}
	plain := func(c byte) {
		literal.WriteByte(c)
		if c < 0x80 {
			fmt.Fprintf(&expr, `\x%02x`, c)
		} else {
			expr.WriteByte(c)
		}
	}
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			if i++; i == len(glob) {
				return fail("Missing escaped character", i)
			}
			plain(glob[i])
		case c == '[' && inClass:
			return fail("Unclosed character class", i)
		case c == '[':
			wild, inClass = true, true
			expr.WriteByte('[')
			if i+1 < len(glob) && (glob[i+1] == '!' || glob[i+1] == '^') {
				expr.WriteByte('^')
				i++
			}
		case inClass && (c == ']' || c == '-'):
			inClass = c != ']'
			expr.WriteByte(c)
		case inClass:
			plain(c)
		case c == '*':
			wild = true
			expr.WriteString(".*")
		case c == '?':
			wild = true
			expr.WriteByte('.')
		case c == '{':
			wild = true
			braces++
			expr.WriteString("(?:")
		case c == ',' && braces > 0:
			expr.WriteByte('|')
		case c == '}' && braces > 0:
			braces--
			expr.WriteByte(')')
		default:
			plain(c)
		}
	}
	switch {
	case inClass:
		return fail("Unclosed character class", len(glob))
	case braces > 0:
		return fail("Unclosed group", len(glob))
	case !wild:
		return NamePattern{literal: literal.String()}, nil
	}
	compiled, err := regexp.Compile(`(?s)^(?:` + expr.String() + `)$`)
	if err != nil {
		problem := "Malformed pattern"
		if cause, ok := errors.AsType[*syntax.Error](err); ok {
			problem += " (" + cause.Code.String() + ")"
		}
		return fail(problem, 0)
	}
	return NamePattern{wildcard: compiled}, nil
}

// expandBraces multiplies out the braces that hold a slash, so that each
// result can be matched one part at a time.
func expandBraces(glob string) ([]string, error) {
	if len(glob) > maxPatternBytes {
		return nil, &PatternError{glob[:40] + "...", fmt.Sprintf("Longer than %d bytes", maxPatternBytes), maxPatternBytes}
	}
	var done []string
	expandedBytes := 0
	for pending := []string{glob}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		cuts := firstBracesWithSlash(next)
		if cuts == nil {
			done = append(done, next)
			continue
		}
		if len(done)+len(pending)+len(cuts)-1 > maxExpansions {
			return nil, &PatternError{glob, fmt.Sprintf("More than %d alternatives", maxExpansions), cuts[0]}
		}
		prefix, suffix := next[:cuts[0]], next[cuts[len(cuts)-1]+1:]
		for i := range len(cuts) - 1 {
			pending = append(pending, prefix+next[cuts[i]+1:cuts[i+1]]+suffix)
			if expandedBytes += len(pending[len(pending)-1]); expandedBytes > maxExpandedBytes {
				return nil, &PatternError{glob, fmt.Sprintf("Alternatives longer than %d bytes in all", maxExpandedBytes), cuts[0]}
			}
		}
	}
	return done, nil
}

// firstBracesWithSlash finds the first outermost braces that hold a slash, and
// returns the offsets of the opening brace, their own commas and the closing one.
func firstBracesWithSlash(glob string) []int {
	var cuts []int
	depth, slash := 0, false
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				cuts, slash = append(cuts[:0], i), false
			}
		case c == '/':
			slash = true
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 && slash {
				return append(cuts, i)
			}
		}
	}
	return nil
}
