package syntax

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Parse parses one statement. With nil variables, ${name} in a string is only text.
func Parse(source Source, variables Variables) (Statement, error) {
	return parse(source, variables, (*parser).statement)
}

// ParseQuery parses a query that has no variables, such as the text of a view.
func ParseQuery(text string) (*Query, error) { return parse(Source{Text: text}, nil, (*parser).query) }

// ParseType parses a type as Hive's metastore spells it.
func ParseType(text string) (*Type, error) { return parse(Source{Text: text}, nil, (*parser).dataType) }

// A parser descends recursively. It reports a fault by a panic with an [*Error], which [parse] recovers.
type parser struct {
	source    string
	lexer     lexer
	variables Variables
	tokens    []token // as far as they have been looked at
	next      int
	depth     int
	bytes     int
}

func parse[T any](source Source, variables Variables, rule func(*parser) T) (tree T, err error) {
	if source.Line == 0 {
		source.Pos = Pos{1, 1}
	}
	if len(source.Text) > MaxStatementBytes {
		return tree, source.Errorf("the statement has %d bytes, and the limit is %d", len(source.Text), MaxStatementBytes)
	}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *Error:
			err = fault
		default:
			panic(fault)
		}
	}()
	p := &parser{source: source.Text, lexer: lexer{text: source.Text, pos: source.Pos}, variables: variables, bytes: len(source.Text)}
	parsed := rule(p)
	if p.accept(";"); p.peek(0).kind != endToken {
		p.expected("the end of the statement")
	}
	return parsed, nil
}

func (p *parser) failAt(at Pos, format string, args ...any) { panic(at.Errorf(format, args...)) }

func (p *parser) expected(what string) {
	t := p.peek(0)
	found := "the end of the statement"
	if t.kind != endToken {
		found = fmt.Sprintf("%.40q", p.source[t.start:t.end])
	}
	p.failAt(t.Pos, "syntax error: expected %s but found %s", what, found)
}

// refuse fails if one of the phrases comes next.
func (p *parser) refuse(advice string, phrases ...string) {
	for _, phrase := range phrases {
		if p.at(phrase) {
			p.failAt(p.pos(), "%s is not supported%s", strings.ToUpper(strings.TrimSuffix(phrase, " (")), advice)
		}
	}
}

// deeper counts one level of the tree. A rule that calls it defers p.restore(p.depth) first.
func (p *parser) deeper() {
	if p.depth++; p.depth > MaxDepth {
		p.failAt(p.pos(), "the statement is nested more than %d levels deep", MaxDepth)
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

func (p *parser) peek(ahead int) token {
	for len(p.tokens) <= p.next+ahead {
		p.tokens = append(p.tokens, p.resolve(p.lexer.next())...)
	}
	return p.tokens[p.next+ahead]
}

func (p *parser) pos() Pos { return p.peek(0).Pos }

func (p *parser) take() token {
	t := p.peek(0)
	p.next++
	return t
}

func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && t.text == text
}

// at reports whether a phrase comes next: keywords and symbols with spaces between them.
func (p *parser) at(phrase string) bool {
	for ahead := 0; phrase != ""; ahead++ {
		var word string
		if word, phrase, _ = strings.Cut(phrase, " "); !p.peek(ahead).is(word) {
			return false
		}
	}
	return true
}

// accept takes the first of the phrases that comes next, if one does.
func (p *parser) accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if p.at(phrase) {
			p.next += strings.Count(phrase, " ") + 1
			return true
		}
	}
	return false
}

func (p *parser) expect(phrase string) {
	for word := range strings.SplitSeq(phrase, " ") {
		if !p.accept(word) {
			p.expected(strconv.Quote(strings.ToUpper(word)))
		}
	}
}

func commas[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func parenthesized[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := commas(p, item)
	p.expect(")")
	return items
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for _, word := range strings.Fields(words) {
		set[word] = true
	}
	return set
}

// reserved words are names only in backticks. They are fewer than Hive's.
var reserved = wordSet(`all and as between by case cast cross distinct else end except exists false from group having in inner
	insert intersect into is join lateral like limit not null on or order outer select then true union using when where with`)

// clauseWords may be names, but not aliases without AS.
var clauseWords = wordSet(`anti cluster distribute div full ilike left minus natural offset qualify regexp right rlike semi sort tablesample window`)

var statementWords = strings.Fields("select with from values insert create drop alter truncate load msck show describe use set reset explain")

// Keywords returns the commonest keywords, in upper case, for completion.
func Keywords() []string {
	words := slices.Concat(slices.Collect(maps.Keys(reserved)), slices.Collect(maps.Keys(clauseWords)), statementWords,
		strings.Fields(`columns database databases delimited external fields format location over overwrite partition partitioned
			partitions repair stored table tables tblproperties terminated view`))
	for i, word := range words {
		words[i] = strings.ToUpper(word)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func (t token) isName() bool {
	return t.kind == quotedToken || t.kind == variableToken || t.kind == wordToken && !reserved[t.text]
}

func (p *parser) name() Name {
	if t := p.peek(0); t.kind == wordToken && reserved[t.text] {
		p.expected("a name (a keyword needs `backticks` to be one)")
	}
	return p.anyName()
}

// anyName takes a name where even a reserved word can mean nothing else.
func (p *parser) anyName() Name {
	t := p.peek(0)
	if !t.isName() && t.kind != wordToken || t.text == "" {
		p.expected("a name")
	}
	p.next++
	return Name{t.Pos, strings.ToLower(t.text)}
}

func (p *parser) tableName() TableName {
	first := p.name()
	if p.accept(".") {
		return TableName{first.Pos, first.Text, p.anyName().Text}
	}
	if database, name, dotted := strings.Cut(first.Text, "."); dotted { // `db.table`, as old tools write it
		return TableName{first.Pos, database, name}
	}
	return TableName{Pos: first.Pos, Name: first.Text}
}

// text takes a string. Strings that follow each other are one.
func (p *parser) text() string {
	if p.peek(0).kind != stringToken {
		p.expected("a string in quotes")
	}
	var text strings.Builder
	for p.peek(0).kind == stringToken {
		text.WriteString(p.take().text)
	}
	return text.String()
}

// textAfter takes a phrase and a string, if the phrase comes next.
func (p *parser) textAfter(phrase string) *string {
	if !p.accept(phrase) {
		return nil
	}
	return new(p.text())
}

func (p *parser) count() int64 {
	n, err := strconv.ParseInt(p.peek(0).text, 10, 64)
	if p.peek(0).kind != numberToken || err != nil || n < 0 {
		p.expected("a whole number that is not negative")
	}
	p.next++
	return n
}
