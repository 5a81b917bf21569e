// Package tpc gives tests and benchmarks the data and the queries of TPC-H and
// TPC-DS, which come from DuckDB's extensions when they are asked for.
package tpc

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/howdah-dev/howdah/internal/sql/batch"
	"github.com/howdah-dev/howdah/internal/sql/duck"
	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// A Suite is a benchmark, by the name of its extension.
type Suite string

// The suites.
const (
	H  Suite = "tpch"
	DS Suite = "tpcds"
)

func texts(s *duck.Statement, sql string) (texts []string, _ error) {
	rows := batch.New([]plan.Field{{Type: plan.Of(plan.String)}})
	err := s.Query(sql, rows, func() error { return nil })
	for i := range rows.Len {
		texts = append(texts, string(rows.Children[0].Bytes(i)))
	}
	return texts, err
}

// Queries returns the suite's queries in DuckDB's SQL, in order.
func (suite Suite) Queries(ctx context.Context, db *duck.DB) ([]string, error) {
	s := db.Begin(ctx)
	defer s.End()
	return texts(s, fmt.Sprintf("SELECT rtrim(query, E'; \\n') FROM %s_queries() ORDER BY query_nr", suite))
}

var quotedName = regexp.MustCompile(`"([^"]*)"`)

// InHive returns a query with its quoted names in Hive's quotes.
func InHive(query string) string { return quotedName.ReplaceAllString(query, "`$1`") }

// Generate writes each table to dir/NAME.parquet, in row groups of some size, and returns their names.
func (suite Suite) Generate(ctx context.Context, dir string, scale float64, groupRows int) ([]string, error) {
	const memoryBytes = 3 << 30
	db, err := duck.Open(duck.Options{Threads: runtime.GOMAXPROCS(0), MemoryBytes: memoryBytes, TempDir: dir})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	s := db.Begin(ctx)
	defer s.End()
	generator := map[Suite]string{H: "dbgen", DS: "dsdgen"}[suite]
	// On disk the tables are compressed.
	if err := s.Exec(fmt.Sprintf("ATTACH %s AS tpc; USE tpc; CALL %s(sf=%g)", plan.QuoteString(s.TempFile()), generator, scale)); err != nil {
		return nil, err
	}
	names, err := texts(s, "SELECT table_name FROM duckdb_tables() ORDER BY 1")
	for _, name := range names {
		path := s.TempFile()
		if err := s.Exec(fmt.Sprintf("COPY %s TO %s (FORMAT parquet, ROW_GROUP_SIZE %d)", name, plan.QuoteString(path), groupRows)); err != nil {
			return nil, err
		}
		if err := os.Rename(path, filepath.Join(dir, name+".parquet")); err != nil {
			return nil, err
		}
	}
	return names, err
}

// Load makes views in a DB of the tables that Generate wrote, for as long as a statement lasts.
func Load(s *duck.Statement, dir string, names []string) (io.Closer, error) {
	var files closers
	for _, name := range names {
		file, err := os.Open(filepath.Join(dir, name+".parquet"))
		if err != nil {
			return files, err
		}
		files = append(files, file)
		size, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return files, err
		}
		path, err := s.Mount(duck.File{Name: file.Name(), Size: size, ReaderAt: file, Ranges: [][2]int64{{0, size}}})
		if err == nil {
			err = s.Exec(fmt.Sprintf("CREATE TEMP VIEW %s AS FROM read_parquet(%s)", name, plan.QuoteString(path)))
		}
		if err != nil {
			return files, err
		}
	}
	return files, nil
}

type closers []*os.File

func (files closers) Close() error {
	for _, file := range files {
		file.Close()
	}
	return nil
}
