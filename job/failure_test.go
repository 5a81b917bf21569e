package job_test

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/job"
)

func explode(line string) int { return []int{}[len(line)] }

// misbehaving does as each line says. Its notes go in dir.
var misbehaving = job.Define(func(in, dir string) job.Pairs[string, int] {
	mapper := func(t *job.Task, line string, emit func(string, int)) error {
		switch line {
		case "panic":
			explode(line)
		case "error":
			return errors.New("no such customer")
		case "exit":
			fmt.Fprintln(os.Stderr, "out of luck")
			os.Exit(3)
		case "goexit":
			runtime.Goexit()
		case "hang", "hang once":
			if line == "hang once" && names(dir) != "" {
				break
			}
			firstTime(dir, fmt.Sprint(os.Getpid()))
			<-t.Context().Done()
		case "replace the next input":
			return os.Rename(filepath.Join(dir, "other"), filepath.Join(in, "2"))
		case "make the output":
			firstTime(dir, "out")
		}
		mapped.Add(t, 1)
		emit(line, 1)
		return nil
	}
	reducer := func(_ *job.Task, line string, _ iter.Seq2[string, int], emit func(string, int)) error {
		if line == "die once in the reducer" && firstTime(dir, "died") {
			die()
		}
		emit(line, 1)
		return nil
	}
	return job.MapReduce(job.ReadLines(in), mapper, reducer, job.Shuffle[string, int]{Reducers: 3})
})

func TestFailedJobsLeaveNothing(t *testing.T) {
	inProcesses(t, 2, settings{splitSize: "6"})
	for line, want := range map[string][]string{
		"panic":  {"a task failed 4 times: panic: runtime error: index out of range", "while reading file://", "job_test.explode\n", "failure_test.go:"},
		"error":  {"a task failed 4 times: no such customer"},
		"exit":   {"its executor was lost", "exit status 3", "out of luck"},
		"goexit": {"runtime.Goexit"},
	} {
		t.Run(line, func(t *testing.T) {
			in, parent, before := writeFiles(t, "in", "fine\nfine\n"+line+"\nfine\n"), t.TempDir(), mapped.Value()
			err := misbehaving(in, "").Write(t.Context(), job.TSV(parent+"/out"))
			wantError(t, err, want...)
			if text := err.Error(); strings.Count(text, "explode") > 1 || strings.Contains(text, "internal/engine") {
				t.Errorf("want only the user's stack, once:\n%s", text)
			}
			equal(t, "what is left", names(parent), "")
			equal(t, "the counter", mapped.Value(), before)
		})
	}
	equal(t, "a later action", fmt.Sprint(misbehaving(writeFiles(t, "in", "a\nb\n"), "").Count(t.Context())), "2 <nil>")
}

func TestMalformedRowIsNamed(t *testing.T) {
	inProcess(t, settings{splitSize: "16"})
	in, parent := writeFiles(t, "in.csv", "k,v\n"+strings.Repeat("1,x\n", 50)+"oops,y\n2,z\n"), t.TempDir()
	err := keyValues(in).Write(t.Context(), job.TSV(parent+"/out"))
	wantError(t, err, "in.csv", "52", `"k"`, "oops")
	equal(t, "whether it was retried", strings.Contains(err.Error(), "times"), false)
	equal(t, "what is left", names(parent), "")
}

func TestOutputIsNeverOverwritten(t *testing.T) {
	in, parent := writeFiles(t, "in", "make the output\n"), t.TempDir()
	for range 2 { // first it appears during the job, then it is there from the start
		err := misbehaving(in, parent).Write(t.Context(), job.TSV(parent+"/out"))
		wantError(t, err, "output file://"+parent+"/out already exists")
		equal(t, "errors.Is(err, fs.ErrExist)", errors.Is(err, fs.ErrExist), true)
		equal(t, "what is left", names(parent)+names(parent+"/out"), "out")
	}
}

func TestReplacedInputFailsTheJob(t *testing.T) {
	in, dir := writeFiles(t, "1", "replace the next input\n", "2", "old\n"), writeFiles(t, "other", "new\n")
	wantError(t, count(misbehaving(in, dir))(t.Context()), in+"/2", "replaced")
}

func TestLostShuffleOutputIsMadeAgain(t *testing.T) {
	p := inProcesses(t, 2, settings{splitSize: "20"})
	in, before := writeFiles(t, "in", strings.Repeat("a\nb\nc\nd\n", 20)+"die once in the reducer\n"), mapped.Value()
	equal(t, "the count", fmt.Sprint(misbehaving(in, t.TempDir()).Count(t.Context())), "5 <nil>")
	equal(t, "the counter", mapped.Value()-before, 81)
	equal(t, "the number of executors launched", launched(p), 3)
}

// dealt sends each line to a random reducer. The last reducer to run dies once.
var dealt = job.Define(func(in, dir string, reducers int) job.Pairs[string, int] {
	deal := func(_ *job.Task, line string, emit func(int, string)) error {
		emit(rand.IntN(reducers), line)
		return nil
	}
	show := func(_ *job.Task, hand int, lines iter.Seq2[int, string], emit func(string, int)) error {
		if hand == reducers-1 && firstTime(dir, "died") {
			die()
		}
		for _, line := range lines {
			emit(line, 1)
		}
		return nil
	}
	return job.MapReduce(job.ReadLines(in), deal, show, job.Shuffle[int, string]{Reducers: reducers, Partition: func(hand, _ int) int { return hand }})
})

var addedUp = job.Define(func(d job.Pairs[string, int]) job.Pairs[string, int] {
	return job.ReduceByKey(d, func(a, b int) int { return a + b })
})

func TestOutputThatIsMadeAgainDifferentlyLosesNoRow(t *testing.T) {
	const rows = 2000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintln(&text, i)
	}
	in := writeFiles(t, "in", text.String())
	inProcesses(t, 2, settings{splitSize: "1000"})
	for name, d := range map[string]job.Pairs[string, int]{
		"one shuffle":  dealt(in, t.TempDir(), 16),
		"two shuffles": addedUp(dealt(in, t.TempDir(), 16)),
	} {
		pairs, distinct := must(d.Collect(t.Context())), map[string]bool{}
		for _, pair := range pairs {
			distinct[pair.Key] = true
		}
		equal(t, name+": rows, and distinct rows", [2]int{len(pairs), len(distinct)}, [2]int{rows, rows})
	}
}

func TestExecutorsThatCannotStart(t *testing.T) {
	inProcesses(t, 2, nil).Command = []string{"/no/such/program"}
	wantError(t, count(lines(writeFiles(t, "in", "a\n")))(t.Context()), "failed to start", "/no/such/program")
}
