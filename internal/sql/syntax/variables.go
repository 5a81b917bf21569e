package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Variables gives the value of the name between the braces of ${...}.
type Variables func(name string) (value string, found bool)

// variableAt returns the name and length of the ${name} that text starts with, if it does.
func variableAt(text string) (name string, length int) {
	rest, ok := strings.CutPrefix(text, "${")
	if !ok {
		return "", 0
	}
	end := strings.IndexFunc(rest, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune(".:-", r) })
	if end <= 0 || rest[end] != '}' {
		return "", 0
	}
	return rest[:end], end + 3
}

// replace puts values in the place of variables, and passes the text around them through literal.
func (p *parser) replace(at Pos, text string, literal func(string) string) (result string, replaced bool) {
	var out strings.Builder
	done := 0
	for i := 0; p.variables != nil && i < len(text); i++ {
		name, length := variableAt(text[i:])
		if length == 0 {
			continue
		}
		value, found := p.variables(name)
		if !found {
			p.failAt(at, "the variable ${%s} is not set; set it with SET or --hivevar", name)
		}
		if p.bytes += len(value); p.bytes > MaxStatementBytes {
			p.failAt(at, "with its variables the statement is longer than %d bytes", MaxStatementBytes)
		}
		out.WriteString(literal(text[done:i]))
		out.WriteString(value)
		i += length - 1
		done = i + 1
	}
	return out.String() + literal(text[done:]), done > 0
}

func verbatim(text string) string { return text }

// resolve settles a token's escapes, case and variables. Whatever a variable
// holds, the result is one string, one number or one dotted name.
func (p *parser) resolve(t token) []token {
	switch t.kind {
	case brokenToken:
		p.failAt(t.Pos, "%s", t.text)
	case stringToken:
		t.text, t.replaced = p.replace(t.Pos, t.text, unescape)
	case quotedToken:
		t.text, t.replaced = p.replace(t.Pos, t.text, strings.NewReplacer("``", "`").Replace)
	case wordToken:
		if t.text, t.replaced = p.replace(t.Pos, t.text, verbatim); t.replaced {
			return p.resolveBare(t)
		}
		if strings.Contains(t.text, "${") {
			p.failAt(t.Pos, "a variable cannot be used here")
		}
		t.text = strings.ToLower(t.text)
	}
	if !utf8.ValidString(t.text) {
		p.failAt(t.Pos, "this is not valid UTF-8")
	}
	return []token{t}
}

// resolveBare reads what a variable outside quotes holds.
func (p *parser) resolveBare(t token) []token {
	unsigned := strings.TrimPrefix(t.text, "-")
	value, size := scan(unsigned)
	switch whole := size == len(unsigned) && utf8.ValidString(unsigned); {
	case whole && value.kind == numberToken:
		t.kind, t.suffix, t.text = numberToken, value.suffix, t.text[:len(t.text)-len(value.suffix)]
		return []token{t}
	case whole && value.kind == stringToken && unsigned == t.text:
		t.kind, t.text = stringToken, unescape(value.text)
		return []token{t}
	case strings.EqualFold(t.text, "true"), strings.EqualFold(t.text, "false"), strings.EqualFold(t.text, "null"):
		t.text = strings.ToLower(t.text)
		return []token{t}
	}
	var tokens []token
	for part := range strings.SplitSeq(strings.ToLower(t.text), ".") {
		if part == "" || strings.ContainsFunc(part, func(r rune) bool { return !isWordRune(r) }) {
			p.failAt(t.Pos, "%s holds %.60q, which is not one number, string or name; a variable is never read as SQL, so write '%[1]s' to use it as text",
				p.source[t.start:t.end], t.text)
		}
		name, dot := t, t
		name.kind, name.text = variableToken, part
		dot.kind, dot.text = symbolToken, "."
		tokens = append(tokens, name, dot)
	}
	return tokens[:len(tokens)-1]
}

// spell returns the source of some tokens, with variables written out.
func (p *parser) spell(tokens []token) string {
	var out strings.Builder
	done := tokens[0].start
	for _, t := range tokens {
		if !t.replaced {
			continue
		}
		out.WriteString(p.source[min(done, t.start):t.start])
		switch done = t.end; t.kind {
		case stringToken:
			out.WriteString(QuoteString(t.text))
		case quotedToken, variableToken:
			out.WriteString(QuoteName(t.text))
		case numberToken:
			out.WriteString(" " + t.text + t.suffix) // lest two minus signs make a comment
		default:
			out.WriteString(t.text)
		}
	}
	return strings.TrimLeftFunc(out.String()+p.source[done:tokens[len(tokens)-1].end], unicode.IsSpace)
}
