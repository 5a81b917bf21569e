package webhdfs

import (
	"strconv"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
)

func TestOnlyIdleSessionsAreDropped(t *testing.T) {
	c, err := conf.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(Config{Conf: c, NameNode: "127.0.0.1:1"}) // never dialled
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for i := range 3 * keptSessions {
		session, err := s.sessions.acquire(login{user: strconv.Itoa(i)})
		if err != nil {
			t.Fatal(err)
		}
		if i > 0 {
			s.sessions.release(session)
		}
	}
	if kept := s.sessions.byLogin; len(kept) != keptSessions || kept[login{user: "0"}] == nil {
		t.Errorf("kept %d sessions, want %d; the busy one is %v", len(kept), keptSessions, kept[login{user: "0"}])
	}
}
