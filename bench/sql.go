package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/howdah-dev/howdah/compat/harness"
)

// sqlCommand times whole commands that sum a small CSV file.
func sqlCommand(l *lab) (err error) {
	rows, input := l.scaled(300_000), l.newLocalPath()+".csv"
	want, err := generate(input, orders, rows)
	if err != nil {
		return err
	}
	time := func(name, path string, command func(query string) *exec.Cmd) (float64, error) {
		return typical(name, func() (float64, error) {
			var got string
			took, err := timed(func() (err error) {
				got, err = harness.Output(command("SELECT item, count(*), sum(amount) FROM '" + path + "' GROUP BY item"))
				return err
			})
			return took, errors.Join(err, want.check(got))
		})
	}
	line := comparison{work: fmt.Sprintf("`sql -e` of item revenue, %d rows on HDFS", rows), peer: "The `duckdb` command, local file", unit: seconds, target: 0.333}
	if l.has(howdah) {
		cluster, err := l.cluster(howdahCluster)
		if err != nil {
			return err
		}
		stored := "/" + filepath.Base(input)
		if _, err := harness.Output(l.shell(howdahCluster, cluster, "-put", "file://"+input, stored)); err != nil {
			return err
		}
		line.ours, err = time("howdah sql", stored, func(query string) *exec.Cmd { return l.howdah.Command(l.ctx, cluster.ConfDir, "sql", "-e", query) })
		if err != nil {
			return err
		}
	}
	if l.has(duckDB) {
		python, err := harness.InstallPython(l.ctx, "bench/sql")
		if err != nil {
			return err
		}
		// The program itself, and not the Python that starts it.
		programs, _ := filepath.Glob(filepath.Join(python.Bin(), "../lib/*/site-packages/duckdb_cli/duckdb"))
		if len(programs) != 1 {
			return fmt.Errorf("the package duckdb-cli has left no program beside %s", python.Bin())
		}
		line.theirs, err = time("duckdb", input, func(query string) *exec.Cmd {
			return exec.CommandContext(l.ctx, programs[0], "-list", "-noheader", "-separator", "\t", "-c", query)
		})
		if err != nil {
			return err
		}
	}
	l.table = append(l.table, line)
	return nil
}
