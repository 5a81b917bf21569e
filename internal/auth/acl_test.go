package auth

import "testing"

func TestACL(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, " ": false, "*": true, "ann,bob": true, "ann staff": true, " staff": true, "staff": false, "ann bob": false,
	} {
		if got := ParseACL(text).Lists("bob", []string{"staff"}); got != want {
			t.Errorf("%q lists bob of staff: %v", text, got)
		}
	}
}
