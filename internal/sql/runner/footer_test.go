//go:build cgo && !nosql

package runner

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/tables"
	"github.com/howdah-dev/howdah/internal/storage"
)

// FuzzParquetFooter reads statistics, which takes our own reading of a footer and nothing of DuckDB's.
func FuzzParquetFooter(f *testing.F) {
	s := &session{Runner: New(Config{Files: storage.New(storage.Config{})}), t: f}
	defer s.Close()
	table := s.store("SELECT 1 AS a, 'x' AS b", plan.Storage{Format: plan.Parquet}, 0)
	whole := must(os.ReadFile(filesOf(table)[0]))
	f.Add(whole)
	f.Add(whole[len(whole)/2:])
	f.Add([]byte("PAR1\x15\x02\x19\x0c\x16\x00\x19\xfc\xff\xff\xff\x7f\x0c\x00\x00\x00PAR1"))
	f.Fuzz(func(t *testing.T, content []byte) {
		path := filepath.Join(t.TempDir(), "file")
		must(0, os.WriteFile(path, content, 0o600))
		input := tables.Input{Partitions: table.Partitions, Files: [][]storage.Info{{must(s.config.Files.Stat(t.Context(), path))}}}
		if stats, err := input.Statistics(t.Context(), s.config.Files, table); err == nil && len(stats.Ranges) != 2 {
			t.Errorf("two columns have the ranges %v", stats.Ranges)
		}
	})
}
