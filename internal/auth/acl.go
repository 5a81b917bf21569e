package auth

import (
	"slices"
	"strings"
)

// An ACL is one of Hadoop's lists of who may do something. The zero value allows nobody.
type ACL struct {
	everyone      bool
	users, groups []string
}

// ParseACL reads "*", or users, a space and groups, each list with commas: "ann,bob staff".
func ParseACL(text string) ACL {
	users, groups, _ := strings.Cut(text, " ")
	names := func(list string) []string {
		return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	}
	acl := ACL{users: names(users), groups: names(groups)}
	acl.everyone = slices.Contains(acl.users, "*") || slices.Contains(acl.groups, "*")
	return acl
}

// Lists reports whether the list names a user, or one of the given groups.
func (a ACL) Lists(name string, groups []string) bool {
	return a.everyone || slices.Contains(a.users, name) || slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(a.groups, g) })
}
