package streaming

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/internal/conf"
)

// That jobs give what Hadoop gives is shown in compat/. These tests are of the rest.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run runs a job in this process on a file with the given text, and returns its output.
func run(t *testing.T, input string, args ...string) (string, error) {
	t.Helper()
	in, out := filepath.Join(t.TempDir(), "input.txt"), filepath.Join(t.TempDir(), "out")
	check(t, os.WriteFile(in, []byte(input), 0o644))
	o, err := parseOptions(append([]string{"-input", in, "-output", out}, args...))
	if err != nil {
		return "", err
	}
	c, err := conf.New(o.settings)
	if err != nil {
		return "", err
	}
	spec, err := newSpec(o, c)
	if err == nil {
		err = drive(t.Context(), o, spec)
	}
	if _, missing := os.Stat(out); err != nil && !errors.Is(missing, fs.ErrNotExist) {
		t.Error("a job that failed has left its output folder")
	}
	var output strings.Builder
	names, _ := filepath.Glob(filepath.Join(out, "part-*"))
	for _, name := range names {
		text, err := os.ReadFile(name)
		check(t, err)
		output.Write(text)
	}
	return output.String(), err
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v; want an error with %q", err, part)
		}
	}
}

// manyLines are more than pipes hold.
var manyLines = strings.Repeat("a line of text\n", 100_000)

func TestAFailedCommandIsShownWithItsCodeAndInput(t *testing.T) {
	const oops = "sh -c 'printf %s%s oo ps >&2; exit 3'"
	for _, input := range []string{"", manyLines} {
		_, err := run(t, input, "-mapper", oops)
		expectError(t, err, "the mapper", "input.txt", "exited with code 3", "\noops")
	}
	_, err := run(t, manyLines, "-mapper", "cat", "-combiner", oops)
	expectError(t, err, "the combiner", "exited with code 3", "\noops")
	_, err = run(t, manyLines, "-mapper", "cat", "-reducer", "sh -c 'kill -9 $$'")
	expectError(t, err, "the reducer", "signal 9")
	_, err = run(t, "a\n", "-mapper", "no-such-program")
	expectError(t, err, "no-such-program is neither among the job's -files")
	_, err = run(t, "LongValueSum:a\tone\n", "-mapper", "cat", "-reducer", "aggregate")
	expectError(t, err, `needs a number for the key "LongValueSum:a", and got "one"`)
}

func TestACommandThatHangsTimesOutWithItsChildren(t *testing.T) {
	// Each child holds the pipe open, so reading it ends only when all have gone.
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(pipe, 0o600))
	held, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	defer held.Close()
	_, err = run(t, manyLines, "-D", "mapred.task.timeout=200", "-mapper", fmt.Sprintf("sh -c 'sleep 9999 >%s & wait'", pipe))
	expectError(t, err, "timed out", "input.txt")
	check(t, syscall.SetNonblock(int(held.Fd()), false))
	if n, _ := held.Read(make([]byte, 1)); n > 0 {
		t.Error("the pipe was written to")
	}
}

func TestCommandsThatAreNoFailure(t *testing.T) {
	script := filepath.Join(t.TempDir(), "no-first-line")
	check(t, os.WriteFile(script, []byte(`echo "$1|$WORDS"; touch scratch`), 0o600))
	for _, c := range []struct {
		want string
		args []string
	}{
		{"a line of text\t\n", []string{"-mapper", "head -1", "-reducer", "uniq"}},
		{"100000\t\n", []string{"-mapper", "cat", "-reducer", "grep -c text"}},
		{"$HOME *|a b\t\n", []string{"-mapper", "./run '$HOME *'", "-cmdenv", "WORDS=a b", "-files", script + "#run", "-reducer", "uniq"}},
	} {
		if got, err := run(t, manyLines, c.args...); got != c.want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", c.args, got, err, c.want)
		}
	}
}

func TestCompressedOutputIsReadAsInput(t *testing.T) {
	const setting = "-Dmapreduce.output.fileoutputformat.compress"
	for codec, extension := range map[string]string{"Default": ".deflate", "Gzip": ".gz", "BZip2": ".bz2", "Snappy": ".snappy"} {
		packed, err := run(t, "b\t2\na\t1\n", "-mapper", "cat", setting+"=true", setting+".codec=org.apache.hadoop.io.compress."+codec+"Codec")
		check(t, err)
		file := filepath.Join(t.TempDir(), "part"+extension)
		check(t, os.WriteFile(file, []byte(packed), 0o644))
		if got, err := run(t, "", "-mapper", "cat", "-input", file); got != "a\t1\nb\t2\n" || got == packed || err != nil {
			t.Errorf("%s: got %q, %v", codec, got, err)
		}
		check(t, os.WriteFile(file, []byte(packed[:len(packed)-3]), 0o644))
		if _, err := run(t, "", "-mapper", "cat", "-input", file); err == nil || strings.Contains(err.Error(), " times: ") {
			t.Errorf("%s, cut short: got %v; want the first failure to be the last", codec, err)
		}
	}
}

func TestACombinerRunsAsOftenAsMemoryNeeds(t *testing.T) {
	var runs, values int
	c := combiner{groups: map[string]*[]string{}, run: func(feed func(stage) error) error {
		runs++
		return feed(identity(func(_, _ string) { values++ }))
	}}
	large := strings.Repeat("x", combinerBytes/4)
	for range 9 {
		check(t, c.add("key", large))
	}
	if check(t, c.flush()); runs != 3 || values != 9 {
		t.Errorf("it ran %d times, on %d values", runs, values)
	}
}

func TestCommandLinesThatAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"":                           "name a command with -mapper",
		"-mapper":                    "needs a value",
		"-mapper cat stray":          `"stray" follows no flag`,
		"-mapper cat -mapper cat":    "given twice",
		"-mapper cat -maper cat":     "no flag -maper",
		"-mapper cat -libjars a.jar": "runs no Java",
		"-mapper cat -io typedbytes": "-io cannot be typedbytes",
		"-mapper org.apache.hadoop.mapred.lib.InverseMapper":                                             "runs no Java",
		"-mapper cat -inputformat com.example.TextInputFormat":                                           "runs no Java",
		"-mapper cat -numReduceTasks -1":                                                                 "from 0 up",
		"-mapper cat -files a#../b":                                                                      "plain file name",
		"-mapper cat -files options.go,spec.go#options.go":                                               "two of the job's files",
		"-mapper cat -partitioner KeyFieldBasedPartitioner -Dmapred.text.key.partitioner.options=-k0,1x": `"-k0,1x" is not`,
	} {
		_, err := run(t, "", strings.Fields(line)...)
		expectError(t, err, want)
	}
}

func FuzzCommandLine(f *testing.F) {
	f.Add("-input a,{b,c} -output d -mapper 'x\"y' -D mapred.text.key.comparator.options=-k1 -cmdenv a=b")
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, "conf") { // it would read a file
			return
		}
		o, err := parseOptions(strings.Fields(line))
		if err != nil {
			return
		}
		c, _ := conf.New(o.settings)
		if spec, err := newSpec(o, c); err == nil && (spec.Reducers < 0 || len(spec.Inputs) == 0) {
			t.Errorf("%q gives %+v", line, spec)
		}
	})
}
