//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
)

var installTools = sync.OnceValues(func() (harness.Tools, error) { return harness.InstallTools(context.Background()) })

// tools returns the jars of Apache's examples and of its streaming.
func tools(t *testing.T) harness.Tools {
	t.Helper()
	tools, err := installTools()
	check(t, err)
	return tools
}

// A session is a user's shell after eval "$(howdah env)".
type session struct {
	*testing.T
	cluster *harness.Cluster
	dir     string
}

func newSession(t *testing.T, cluster *harness.Cluster) session {
	return session{t, cluster, t.TempDir()}
}

// command runs a script, with the arguments as $1 and so on.
func (s session) command(script string, args ...string) *exec.Cmd {
	command := howdah(s.T).Control(s.Context(), s.cluster)
	shell := exec.CommandContext(s.Context(), "bash", append([]string{"-ec", `PATH="${0%/*}:$PATH"; eval "$(howdah env)"; ` + script, command.Path}, args...)...)
	shell.Env, shell.Dir = command.Env, s.dir
	return shell
}

func (s session) run(script string, args ...string) string {
	s.Helper()
	return output(s.T, s.command(script, args...))
}

// log runs a script that must exit with the given code, and returns all that it printed.
func (s session) log(wantCode int, script string, args ...string) string {
	s.Helper()
	command := s.command(script, args...)
	text, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantCode {
		s.Fatalf("%s: %v; want exit code %d\n%s", script, err, wantCode, text)
	}
	return string(text)
}

func (s session) put(name, text string) {
	s.Helper()
	file, err := newClient(s.T, s.cluster).Create(s.Context(), name, hdfs.CreateOptions{})
	check(s.T, err)
	_, err = file.Write([]byte(text))
	check(s.T, errors.Join(err, file.Close()))
}

// parts returns the part files of a job's output, by name.
func parts(t *testing.T, fsys fs.FS, dir string) map[string]string {
	t.Helper()
	_, err := fs.Stat(fsys, dir+"/_SUCCESS")
	check(t, err)
	names, err := fs.Glob(fsys, dir+"/part-*")
	check(t, err)
	all := map[string]string{}
	for _, name := range names {
		data, err := fs.ReadFile(fsys, name)
		check(t, err)
		all[filepath.Base(name)] = string(data)
	}
	return all
}

func (s session) expectParts(dir string, want ...string) {
	s.Helper()
	named := map[string]string{}
	for i, text := range want {
		named[fmt.Sprintf("part-r-%05d", i)] = text
	}
	if diff := cmp.Diff(named, parts(s.T, files(s.T, s.cluster), dir)); diff != "" {
		s.Errorf("%s (-want +got):\n%s", dir, diff)
	}
}

func expectText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

var jobIDPattern = regexp.MustCompile(`job_\d+_\d+`)

// await repeats a script until it prints something that matches.
func (s session) await(pattern, script string, args ...string) string {
	s.Helper()
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if found := regexp.MustCompile(pattern).FindString(s.run(script, args...)); found != "" {
			return found
		}
	}
	s.Fatalf("%s never printed %s", script, pattern)
	return ""
}

// startJavaSession also compiles the jobs in java/mapreduce, as a user would, into jobs.jar.
func startJavaSession(t *testing.T) session {
	s := newSession(t, startHowdah(t))
	expectText(t, s.log(1, `hadoop jar "$1" wordcount /in /out`, tools(t).Examples), "howdah install-jars")
	s.compileJavaJobs()
	return s
}

func (s session) compileJavaJobs() {
	sources, err := filepath.Abs("java/mapreduce")
	check(s.T, err)
	s.run(`howdah install-jars; javac -proc:none -cp "$(hadoop classpath)" -d classes "$1"/*.java; jar cf jobs.jar -C classes .`, sources)
}

func TestJavaMapReduce(t *testing.T) {
	t.Parallel()
	s := startJavaSession(t)
	s.put("/numbers/1", "a 5\nbb 2\na 1\nccc 9\n")
	s.put("/numbers/2", "ccc 4\na 7\ndddd 3\n")
	log := s.log(0, "hadoop jar jobs.jar Extremes -D mapreduce.job.reduces=3 -D mapreduce.map.speculative=false -D mapreduce.reduce.speculative=false /numbers /extremes")
	s.expectParts("extremes", "ccc\t2 4 9\n", "a\t3 1 7\ndddd\t1 3 3\n", "bb\t1 2 2\n")
	expectText(t, log, "Combine input records=7", "Shuffled Maps =6", "Failed Shuffles=0")
	succeeded := jobIDPattern.FindString(log)

	// This one leaves its history in the other format.
	s.put("/words", "a b\n")
	log = s.log(1, "hadoop jar jobs.jar Extremes -D mapreduce.jobhistory.jhist.format=json -D mapreduce.map.maxattempts=1 -D mapreduce.job.reduces=0 /words /none")
	failed := jobIDPattern.FindString(log)

	s.await(`Total number .*:0`, "yarn application -list")
	got := s.run(`java -cp "$(hadoop classpath):jobs.jar" Inspect "$@"`, succeeded, failed, "job_1_0001")
	got = regexp.MustCompile(`_\d{13}_000`).ReplaceAllString(got, "_")
	want := `job_1 extremes SUCCEEDED
		lines 7
		task_1_m_000000 COMPLETE 4
		task_1_m_000001 COMPLETE 3
		task_1_r_000000 COMPLETE 0
		task_1_r_000001 COMPLETE 0
		task_1_r_000002 COMPLETE 0
		attempt_1_m_000000_0 SUCCEEDED
		attempt_1_m_000001_0 SUCCEEDED
		attempt_1_r_000000_0 SUCCEEDED
		attempt_1_r_000001_0 SUCCEEDED
		attempt_1_r_000002_0 SUCCEEDED
		job_2 extremes FAILED
		lines 0
		task_2_m_000000 FAILED 0
		attempt_2_m_000000_0 FAILED
		Error: java.lang.NumberFormatException: For input string: "b"
		job_1_0001 is unknown`
	if diff := cmp.Diff(sortedLines(want), sortedLines(got)); diff != "" {
		t.Errorf("the history, to Hadoop's client (-want +got):\n%s", diff)
	}

	// Apache's "mapred job" and ours must print the same. Ours has no JVM to start.
	for _, args := range [][]string{{"-status", succeeded}, {"-events", succeeded, "1", "3"}} {
		apaches := s.run(`java -cp "$(hadoop classpath)" org.apache.hadoop.mapreduce.tools.CLI "$@"`, args...)
		if diff := cmp.Diff(sortedLines(apaches), sortedLines(s.run(`JAVA_HOME=none mapred job "$@"`, args...))); diff != "" {
			t.Errorf("mapred job %v (-Apache's +ours):\n%s", args, diff)
		}
	}
	expectText(t, s.run(`mapred job -counter $1 extremes lines; mapred job -list all; mapred job -status $2`, succeeded, failed),
		"7\nTotal jobs:2\n", "SUCCEEDED", "reason for failure: Task failed")
	expectText(t, s.log(255, "mapred job -kill $1", succeeded), "already succeeded")
	expectText(t, s.log(255, "mapred job -status job_1_0001"), "Could not find job")

	// These options fail a JVM that cannot use its class data archive, and show which it is.
	s.run(`hadoop jar "$1" wordcount -D mapreduce.job.reduces=2 -D 'mapreduce.map.java.opts=-Xshare:on -XX:+PrintCommandLineFlags' /numbers/2 /counts`, tools(t).Examples)
	s.await("SharedArchiveFile=hadoop-jars", "yarn logs -applicationId $(yarn application -list -appStates ALL | tail -1 | cut -f1) -log_files stdout || true")
	s.expectParts("counts", "3\t1\n7\t1\na\t1\nccc\t1\n", "4\t1\ndddd\t1\n")

	t.Run("a user with no jars gets the cluster's", func(t *testing.T) {
		cache := t.TempDir()
		entries := filepath.SplitList(strings.TrimSpace(s.run(`XDG_CACHE_HOME=$1 hadoop classpath --glob`, cache)))
		for _, jar := range entries[2:] {
			// Maven has resolved the harness's jars from Hadoop's own list of dependencies.
			if _, err := os.Stat(filepath.Join(java(t).Jars, filepath.Base(jar))); err != nil || !strings.HasPrefix(jar, cache) {
				t.Errorf("%s: %v", jar, err)
			}
		}
		if len(entries) < 100 {
			t.Errorf("the class path is %v", entries)
		}
	})
}

func sortedLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSpace(line))
	}
	slices.Sort(lines)
	return lines
}

func TestJavaJobIsKilled(t *testing.T) {
	long(t)
	s := startJavaSession(t)
	s.put("/endless", "a -1\n")
	client := s.command("exec hadoop jar jobs.jar Extremes /endless /out")
	check(t, client.Start())
	id := s.await(jobIDPattern.String(), "mapred job -list")
	attempt := s.await(`attempt_\w+`, "mapred job -list-attempt-ids $1 MAP running", id)
	expectText(t, s.run("mapred job -status $1; mapred job -fail-task $2", id, attempt), "Job state: RUNNING", "Killed task "+attempt+" by failing it")
	s.await("FAILED "+attempt, "mapred job -events $1 0 10", id)
	expectText(t, s.run("mapred job -kill $1", id), "Killed job "+id)
	if err := client.Wait(); client.ProcessState.ExitCode() != 1 {
		t.Errorf("its client: %v", err)
	}
	s.await(`Total number .*:0`, "yarn application -list")
	expectText(t, s.run("mapred job -status $1", id), "Job state: KILLED")
}

func TestApacheExamples(t *testing.T) {
	long(t)
	s := newSession(t, startHowdah(t))
	s.run("howdah install-jars")
	example := func(args string) string { return s.log(0, `hadoop jar "$1" `+args, tools(t).Examples) }

	expectText(t, example("pi 4 10000"), "Estimated value of Pi is 3.14140000")

	s.put("/text", "one two\nthree two\nfour three three\n")
	example("grep -D mapreduce.job.reduces=2 /text /found 't[a-z]+'")
	s.expectParts("found", "3\tthree\n2\ttwo\n")

	generated := regexp.MustCompile(`CHECKSUM=(\d+)`).FindStringSubmatch(example("teragen -D mapreduce.job.maps=3 500k /rows"))
	s.run("howdah example teragen -D mapreduce.job.maps=3 500k /our-rows")
	if !maps.Equal(parts(t, files(t, s.cluster), "rows"), parts(t, files(t, s.cluster), "our-rows")) {
		t.Error("our teragen's files differ from Apache's")
	}
	expectText(t, example("terasort -D mapreduce.job.reduces=4 -D mapreduce.map.output.compress=true /rows /sorted"), "Reduce output records=500000")
	example("teravalidate /sorted /report")
	s.expectParts("report", s.run(`printf 'checksum\t%x\n' $1`, generated[1]))
}
