package fsshell_test

import (
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
)

// The comparison with Apache's shell, in compat/, covers each command. These are the promises beyond it.
func TestOnCluster(t *testing.T) {
	cluster := clustertest.Start(t, clustertest.Options{Workers: 1})
	start := func(t *testing.T) session {
		s := newSession(t, map[string]string{"old": "old", "new": "new", "tree/a": "a", "tree/sub/b": "b"})
		s.conf = cluster.Conf
		return s
	}

	t.Run("round trip", func(t *testing.T) {
		s := start(t)
		s.prints("-moveFromLocal tree /tree", "")
		s.prints("-get /tree back", "")
		s.leaves(map[string]string{"old": "old", "new": "new", "back/a": "a", "back/sub/b": "b"})
	})

	t.Run("a broken put leaves nothing", func(t *testing.T) {
		s := start(t)
		s.prints("-mkdir /broken", "")
		s.prints("-put old /broken/f", "")
		s.breakPut("/broken/f")
		s.prints("-ls -C /broken", "/broken/f\n")
		s.prints("-cat /broken/f", "old")
	})

	t.Run("append on one worker", func(t *testing.T) {
		s := start(t)
		s.prints("-put old /log", "")
		s.prints("-appendToFile new /log", "")
		s.prints("-appendToFile old new /log", "")
		s.prints("-cat /log", "oldnewoldnew")
	})

	t.Run("trash", func(t *testing.T) {
		s := start(t)
		s.prints("-put old /thrown", "")
		s.prints("-rm /thrown", "")
		s.prints("-mv .Trash/Current/thrown /", "")
		s.prints("-cat /thrown", "old")
	})

	t.Run("undelete", func(t *testing.T) {
		s := start(t)
		s.prints("-mkdir /u", "")
		s.prints("-put old /u/f", "")
		s.prints("-put -f new /u/f", "")
		s.prints("-undelete /u/f /u/overwritten", "Restored /u/overwritten\n")
		s.prints("-rm -skipTrash /u/f", "Deleted /u/f\n")
		_, list, _ := s.run("-undelete -list /u")
		rows := strings.Split(strings.TrimSpace(list), "\n")
		if len(rows) != 2 || !strings.HasSuffix(rows[1], " /u/f") {
			t.Fatalf("-list printed:\n%s", list)
		}
		s.prints("-undelete -id "+strings.Fields(rows[1])[0]+" /u/f", "Restored /u/f\n")
		s.prints("-cat /u/f /u/overwritten", "newold")
		s.prints("-rm -r -skipTrash /u", "Deleted /u\n")
		s.prints("-undelete -purge /u", "Purged 1 deletions under /u\n")
		s.fails("-undelete /u", 1, "/u")
	})
}
