//go:build compat

package compat

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/sql"
	"github.com/howdah-dev/howdah/internal/sql/bind/bindtest"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

var recordAnswers = flag.Bool("hiveql.record", false, "write what Hive and Spark answer into the binder's test data")

type question struct {
	Columns     []bindtest.Column `json:"columns"`
	Expressions []string          `json:"expressions"`
	Statements  []string          `json:"statements"`
}

type reply struct {
	bindtest.Answer
	Error string `json:"error"`
}

// ask starts a program on a question, and returns a function that waits for its replies.
func ask(t *testing.T, program *exec.Cmd, q question) func() []reply {
	request, err := json.Marshal(q)
	check(t, err)
	var stdout, stderr bytes.Buffer
	program.Stdin, program.Stdout, program.Stderr = bytes.NewReader(request), &stdout, &stderr
	program.Env = append(program.Environ(), "TZ=UTC")
	check(t, program.Start())
	wait := sync.OnceValue(program.Wait)
	t.Cleanup(func() { _ = wait() }) // which the test's context has killed, if it still runs
	return func() (replies []reply) {
		if err := wait(); err != nil {
			t.Fatalf("%s: %v\n%s", program.Path, err, &stderr)
		}
		check(t, json.Unmarshal(stdout.Bytes(), &replies))
		return replies
	}
}

// hiveEvaluator runs Hive 2.3's own jars. They come with Spark 3.5; Spark 4 leaves out some that Hive's functions need.
func hiveEvaluator(t *testing.T) *exec.Cmd {
	python, err := harness.InstallPython(t.Context(), "compat/python/spark3")
	check(t, err)
	jars, err := filepath.Glob(filepath.Join(python.Bin(), "../lib/*/site-packages/pyspark/jars"))
	check(t, err)
	source, err := harness.Path("compat/hiveql/HiveAnswers.java")
	check(t, err)
	return exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US",
		"--add-opens=java.base/java.net=ALL-UNNAMED", "-cp", filepath.Join(jars[0], "*"), source)
}

func TestHiveQLMeansWhatSparkAndHiveMean(t *testing.T) {
	long(t)
	q := question{Columns: bindtest.Columns()}
	for _, c := range bindtest.Cases() {
		q.Expressions = append(q.Expressions, c.SQL)
	}
	fromHive := ask(t, hiveEvaluator(t), q)
	statements, _ := syntax.Split(bindtest.Statements())
	for _, statement := range statements {
		q.Statements = append(q.Statements, statement.Text)
	}
	python, err := harness.InstallPython(t.Context(), "compat/python")
	check(t, err)
	fromSpark := ask(t, python.Command(t.Context(), "spark_answers.py", t.TempDir()), q)

	settings, err := conf.LoadDir(startHowdah(t).ConfDir, nil)
	check(t, err)
	session := sql.New(sql.Config{Conf: settings})
	defer session.Close()
	spark := fromSpark()
	for i, statement := range statements {
		var got result
		_, err := session.Run(t.Context(), statement, &got)
		if want := spark[i]; err != nil || want.Error != "" {
			t.Errorf("%s\nHowdah: %v\nSpark: %s", statement.Text, err, want.Error)
		} else if got.fields != nil && !got.matches(want.Answer, endsInOrder.MatchString(statement.Text)) || got.fields == nil && !hasNoResult.MatchString(statement.Text) {
			t.Errorf("%s\nHowdah: %v\nSpark:  %v", statement.Text, got.Answer, want.Answer)
		}
	}
	checkRecords(t, q.Expressions, spark[len(statements):], fromHive())
	t.Logf("compared %d statements and %d expressions", len(statements), len(q.Expressions))
}

var (
	endsInOrder = regexp.MustCompile(`ORDER BY ([^()]|\(\w*\))*$`)
	hasNoResult = regexp.MustCompile(`^(CREATE|USE|SET|ALTER|TRUNCATE|DROP) |\bINSERT `)
)

// A result gathers the rows of a statement.
type result struct {
	bindtest.Answer
	fields []plan.Field
}

func (r *result) Begin(fields []plan.Field) error {
	var types []string
	for _, f := range fields {
		types = append(types, f.Type.String())
	}
	r.fields, r.Type = fields, strings.Join(types, ",")
	return nil
}

func (r *result) Row(values []any) error {
	r.Values = append(r.Values, bindtest.Plain(values, plan.StructOf(r.fields...)))
	return nil
}

func (r *result) End() error { return nil }

func (r *result) matches(want bindtest.Answer, ordered bool) bool {
	for _, rows := range [][]any{r.Values, want.Values} {
		if !ordered {
			slices.SortFunc(rows, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	}
	return r.Type == want.Type && bindtest.Same(r.Values, want.Values)
}

// checkRecords holds the answers that the binder's tests expect to those just given.
func checkRecords(t *testing.T, expressions []string, spark, hive []reply) {
	recorded, err := bindtest.Records()
	check(t, err)
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	for i, expression := range expressions {
		record := bindtest.Record{SQL: expression, Spark: spark[i].Brief()}
		if answer := hive[i].Brief(); !reflect.DeepEqual(answer, record.Spark) {
			record.Hive = &answer
		}
		check(t, encoder.Encode(record))
		if !*recordAnswers && (i >= len(recorded) || !sameRecord(record, recorded[i])) {
			t.Errorf("%s: the record is not what Spark and Hive answer\nSpark: %v\nHive: %v", expression, spark[i], hive[i])
		}
	}
	if *recordAnswers {
		path, err := harness.Path("internal/sql/bind/bindtest/answers.jsonl")
		check(t, err)
		check(t, os.WriteFile(path, file.Bytes(), 0o644))
	}
}

func sameRecord(a, b bindtest.Record) bool {
	same := func(a, b bindtest.Answer) bool { return a.Type == b.Type && bindtest.Same(a.Values, b.Values) }
	return a.SQL == b.SQL && same(a.Spark, b.Spark) && same(a.HiveAnswer(), b.HiveAnswer())
}
