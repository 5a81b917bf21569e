package auth

import (
	"os/user"
	"testing"
)

func TestACL(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Skip(err)
	}
	group, err := user.LookupGroupId(me.Gid)
	if err != nil {
		t.Skip(err)
	}
	for text, want := range map[string]bool{
		"": false, " ": false, "*": true, "ann," + me.Username: true, "ann " + group.Name: true, " " + group.Name: true, "ann no-such-group": false,
	} {
		if got := ParseACL(text).Allows(me.Username); got != want {
			t.Errorf("%q allows %s: %v", text, me.Username, got)
		}
	}
}
