package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/sql/duck"
	"github.com/howdah-dev/howdah/internal/sql/tpc"
)

const (
	sail = "sail"
	// A script prints marker before its timed queries and after each.
	marker = "next query"
)

var tpcData = flag.String("tpc-data", "", "a folder in which to keep TPC-H's data and answers for the next run")

// A tpchRun is the queries, to be run once on a tenth of the data and then timed on all of it.
type tpchRun struct {
	*lab
	sets    [2]*tpc.Data
	answers [][][]any
}

func tpch(l *lab) (err error) {
	r, root := &tpchRun{lab: l}, *tpcData
	if root == "" {
		root = l.newLocalPath()
	}
	log.Print("making TPC-H's data and answers")
	for i, scale := range []float64{l.scale, 10 * l.scale} {
		if r.sets[i], err = tpc.H.Data(l.ctx, root, scale); err != nil {
			return err
		}
	}
	if r.answers, err = r.sets[1].Answers(l.ctx, duck.Options{Threads: runtime.NumCPU()}); err != nil {
		return err
	}
	title := fmt.Sprintf("TPC-H's 22 queries at scale %g", 10*l.scale)
	var ours, small float64
	if l.has(howdah) {
		if ours, small, err = r.onHowdah(); err != nil {
			return err
		}
	}
	for _, peer := range []struct {
		system, name string
		target       float64
	}{{spark, "Spark SQL, warm", 4}, {duckDB, "DuckDB, local files", 0.667}, {sail, "Sail, local files", 0}} {
		line := comparison{work: title, peer: peer.name, unit: seconds, ours: ours, target: peer.target}
		if l.has(peer.system) {
			var failure error
			line.theirs, failure = r.onPeer(peer.system)
			err = errors.Join(err, failure)
		}
		l.table = append(l.table, line)
	}
	l.table = append(l.table, comparison{work: title + ", in containers of 1 GB", unit: seconds, ours: small})
	return err
}

func (r *tpchRun) onHowdah() (roomy, small float64, err error) {
	cluster, err := r.cluster(howdahCluster)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, r.stopClusters()) }()
	for _, set := range r.sets {
		put := append(append([]string{}, oneReplica...), "-put", "file://"+set.Dir, "/"+filepath.Base(set.Dir))
		if _, err := harness.Output(r.shell(howdahCluster, cluster, put...)); err != nil {
			return 0, 0, err
		}
	}
	script, err := r.script(tpc.InHive, func(set *tpc.Data, table tpc.Table) string {
		var columns []string
		for _, column := range table.Columns {
			columns = append(columns, column.Name+" "+column.Type.String())
		}
		return fmt.Sprintf("DROP TABLE IF EXISTS %s;\nCREATE EXTERNAL TABLE %[1]s (%s) STORED AS PARQUET LOCATION '/%s/%[1]s'",
			table.Name, strings.Join(columns, ", "), filepath.Base(set.Dir))
	})
	run := func(memory string) (float64, error) {
		// With one attempt, a container that is killed for its memory fails the row.
		return r.time("Howdah in "+memory, r.howdah.Command(r.ctx, cluster.ConfDir, "sql", "-f", script,
			"-D", "howdah.job.executor.slots=1", "-D", "howdah.job.slot.memory="+memory, "-D", "mapreduce.map.maxattempts=1"))
	}
	if err == nil {
		roomy, err = run("2g")
	}
	if err == nil {
		small, err = run("1g")
	}
	return roomy, small, err
}

func (r *tpchRun) onPeer(system string) (_ float64, err error) {
	python, spell, view := r.python, tpc.InHive, "CREATE OR REPLACE TEMP VIEW %s AS SELECT * FROM parquet.`%s`"
	switch system {
	case duckDB:
		spell, view = strings.Clone, "CREATE OR REPLACE TEMP VIEW %s AS SELECT * FROM '%s/*.parquet'"
	case sail:
		if python, err = harness.InstallPython(r.ctx, "bench/sql"); err != nil {
			return 0, err
		}
	}
	script, err := r.script(spell, func(set *tpc.Data, table tpc.Table) string {
		return fmt.Sprintf(view, table.Name, filepath.Join(set.Dir, table.Name))
	})
	if err != nil {
		return 0, err
	}
	return r.time(system, python.Command(r.ctx, "../python/run_sql.py", system, script))
}

func (r *tpchRun) script(spell func(string) string, declare func(*tpc.Data, tpc.Table) string) (path string, _ error) {
	var statements []string
	for i, set := range r.sets {
		for _, table := range set.Tables {
			statements = append(statements, declare(set, table))
		}
		for _, query := range append(set.Queries, "") {
			if i > 0 {
				statements = append(statements, "SELECT '"+marker+"'")
			}
			if query != "" {
				statements = append(statements, spell(query))
			}
		}
	}
	path = r.newLocalPath()
	return path, os.WriteFile(path, []byte(strings.Join(statements, ";\n")+";\n"), 0o600)
}

// time returns the seconds from a script's first marker to its last, and checks the rows between them.
func (r *tpchRun) time(name string, command *exec.Cmd) (float64, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	if syscall.Sync(); err != nil || command.Start() != nil {
		return 0, fmt.Errorf("%s does not start", command)
	}
	var marks []time.Time
	results := [][][]any{nil}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if lines.Text() == marker {
			marks, results = append(marks, time.Now()), append(results, nil)
			continue
		}
		var row []any
		for value := range strings.SplitSeq(lines.Text(), "\t") {
			row = append(row, value)
		}
		results[len(marks)] = append(results[len(marks)], row)
	}
	if err := command.Wait(); err != nil || len(marks) != len(r.answers)+1 {
		return 0, fmt.Errorf("%s stopped in query %d: %w\n%s", name, len(marks), cmp.Or(err, io.ErrUnexpectedEOF), &stderr)
	}
	var each []float64
	for i, want := range r.answers {
		if wrong := tpc.Difference(results[i+1], want, false); wrong != "" {
			err = errors.Join(err, fmt.Errorf("%s: wrong answer to query %d: %s", name, i+1, wrong))
		}
		each = append(each, marks[i+1].Sub(marks[i]).Seconds())
	}
	total := marks[len(marks)-1].Sub(marks[0]).Seconds()
	log.Printf("%s: %.2f s, %.1f s in all", name, each, total)
	return total, err
}
