package kerberos

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Principal is a name such as nn/host@REALM.
type Principal struct {
	Parts []string
	Realm string // may be empty
}

// ParsePrincipal splits a name.
func ParsePrincipal(name string) Principal {
	parts, realm, _ := strings.Cut(name, "@")
	return Principal{strings.Split(parts, "/"), realm}
}

func (p Principal) String() string {
	return strings.TrimSuffix(strings.Join(p.Parts, "/")+"@"+p.Realm, "@")
}

// Host returns the second of two parts, or "".
func (p Principal) Host() string {
	if len(p.Parts) != 2 {
		return ""
	}
	return p.Parts[1]
}

// Covers reports whether the two are the same, where both have a realm to compare.
func (p Principal) Covers(other Principal) bool {
	return slices.Equal(p.Parts, other.Parts) && (p.Realm == other.Realm || p.Realm == "" || other.Realm == "")
}

func (p Principal) withHost(host string) Principal {
	if p.Host() == "_HOST" {
		p.Parts = []string{p.Parts[0], strings.ToLower(host)}
	}
	return p
}

// OnHost parses a configured principal, in which _HOST stands for host.
func OnHost(configured, host string) Principal { return ParsePrincipal(configured).withHost(host) }

// Rules map principals to user names, as hadoop.security.auth_to_local says.
type Rules struct {
	rules        []rule
	defaultRealm string
}

// A rule is DEFAULT, if it has no parts, or
// RULE:[parts:format](match)s/pattern/replacement/g/L, of which all after the bracket is optional.
type rule struct {
	parts               int
	format, replacement string
	match, pattern      *regexp.Regexp
	everywhere, lower   bool
}

// ParseRules reads rules that are separated by white space.
func ParseRules(text, defaultRealm string) (*Rules, error) {
	syntax := regexp.MustCompile(`^(?:DEFAULT|RULE:\[([1-9]):([^\]]*)\](?:\(([^)]*)\))?(?:s/([^/]*)/([^/]*)/(g)?)?)/?(L)?`)
	reference := regexp.MustCompile(`\$(\d)`)
	all := &Rules{defaultRealm: defaultRealm}
	for text = strings.TrimSpace(text); text != ""; {
		m := syntax.FindStringSubmatch(text)
		if m == nil {
			return nil, fmt.Errorf("%q is not a rule; write DEFAULT, or one like RULE:[2:$1@$0](nn@REALM)s/.*/hdfs/", strings.Fields(text)[0])
		}
		r := rule{format: m[2], replacement: reference.ReplaceAllString(m[5], "$${$1}"), everywhere: m[6] != "", lower: m[7] != ""}
		r.parts, _ = strconv.Atoi(m[1]) // zero for DEFAULT
		var err error
		if m[3] != "" {
			r.match, err = regexp.Compile("^(?:" + m[3] + ")$")
		}
		if m[4] != "" && err == nil {
			r.pattern, err = regexp.Compile(m[4])
		}
		if err != nil {
			return nil, fmt.Errorf("the rule %s: %w", m[0], err)
		}
		all.rules, text = append(all.rules, r), strings.TrimSpace(text[len(m[0]):])
	}
	return all, nil
}

// User returns the name that the first fitting rule gives. A name with no realm and no host is itself.
func (all *Rules) User(p Principal) (string, error) {
	if p.Realm == "" && len(p.Parts) == 1 {
		return p.Parts[0], nil
	}
	for _, r := range all.rules {
		name, fits := r.apply(p, all.defaultRealm)
		if !fits {
			continue
		}
		if name == "" || strings.ContainsAny(name, "/@") {
			return "", fmt.Errorf("hadoop.security.auth_to_local turns %s into %q, which is no user's name; correct the rule", p, name)
		}
		if r.lower {
			name = strings.ToLower(name)
		}
		return name, nil
	}
	return "", fmt.Errorf("no rule of hadoop.security.auth_to_local gives %s a user's name; add one", p)
}

func (r rule) apply(p Principal, defaultRealm string) (name string, fits bool) {
	if r.parts == 0 {
		return p.Parts[0], p.Realm == defaultRealm
	}
	if r.parts != len(p.Parts) {
		return "", false
	}
	references := []string{"$0", p.Realm}
	for i, part := range p.Parts {
		references = append(references, "$"+strconv.Itoa(i+1), part)
	}
	name = strings.NewReplacer(references...).Replace(r.format)
	if r.match != nil && !r.match.MatchString(name) {
		return "", false
	}
	if r.pattern == nil {
		return name, true
	}
	if r.everywhere {
		return r.pattern.ReplaceAllString(name, r.replacement), true
	}
	if at := r.pattern.FindStringSubmatchIndex(name); at != nil {
		name = string(r.pattern.ExpandString([]byte(name[:at[0]]), r.replacement, name, at)) + name[at[1]:]
	}
	return name, true
}
