//go:build cgo && !nosql

package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/sql/duck"
	"github.com/howdah-dev/howdah/internal/sql/tpc"
)

func TestDuckDBReachesOnlyItsOwnFolder(t *testing.T) {
	dir := t.TempDir()
	outside := filepath.Join(dir, "outside.csv")
	must(0, os.WriteFile(outside, []byte("a\n1\n"), 0o600))
	db := must(duck.Open(duck.Options{TempDir: dir}))
	defer db.Close()
	s := db.Begin(t.Context())
	defer s.End()
	for sql, refusal := range map[string]string{
		"FROM read_csv('" + outside + "')":                                   "disabled by configuration",
		"FROM read_csv('" + filepath.Dir(s.TempFile()) + "/../outside.csv')": "disabled by configuration",
		"COPY (SELECT 1) TO '" + filepath.Join(dir, "written.csv") + "'":     "disabled by configuration",
		"ATTACH '" + filepath.Join(dir, "attached.db") + "'":                 "disabled by configuration",
		"LOAD '" + filepath.Join(dir, "none.duckdb_extension") + "'":         "disabled",
		"SET enable_external_access=true":                                    "locked",
	} {
		if err := s.Exec(sql); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s gave %v", sql, err)
		}
	}
	const downloads = "SELECT current_setting('autoinstall_known_extensions') OR current_setting('autoload_known_extensions') OR current_setting('enable_external_access')"
	if rows := must(tpc.Rows(s, downloads)); rows[0][0] != false {
		t.Error("extensions could be downloaded")
	}
}
