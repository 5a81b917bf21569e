package auth

import (
	"os/user"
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

// Allows reports whether the list names a user, or one of their groups on this machine.
func (a ACL) Allows(name string) bool {
	if a.everyone || slices.Contains(a.users, name) {
		return true
	}
	if len(a.groups) == 0 {
		return false
	}
	account, err := user.Lookup(name)
	if err != nil {
		return false
	}
	ids, _ := account.GroupIds() // groups that cannot be read give no rights
	return slices.ContainsFunc(a.groups, func(name string) bool {
		group, err := user.LookupGroup(name)
		return err == nil && slices.Contains(ids, group.Gid)
	})
}
