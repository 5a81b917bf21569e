package job_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/job"
)

var lines = job.Define(func(in string) job.Dataset[string] { return job.ReadLines(in) })

func TestInputPaths(t *testing.T) {
	dir := writeFiles(t,
		"a/log-09:30.txt", "1\n", "a/log-10:00.txt", "2\n", "a/x,y", "3", "a/empty", "", "a/sub/deep", "4\n",
		"a/_SUCCESS", "hidden\n", "a/.crc", "hidden\n", "a/_tmp/part", "hidden\n", "_b/part", "5\n", "none/_SUCCESS", "")
	for pattern, want := range map[string]string{
		"a":               "1 2 4 3",
		"a/":              "1 2 4 3",
		"a/*":             "1 2 4 3",
		"a/*/*":           "4",
		"a/log-*":         "1 2",
		"a/log-09:30.txt": "1",
		"a/x,y":           "3",
		"a/{sub,x?y}":     "4 3",
		"_b":              "5",
		"_*/part":         "5",
		"none":            "",
	} {
		got, err := lines("file://" + dir + "/" + pattern).Collect(t.Context())
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, %v; want %q", pattern, got, err, want)
		}
	}
	for _, pattern := range []string{"missing", "a/*.csv", "none/*"} {
		_, err := lines(dir + "/" + pattern).Count(t.Context())
		wantError(t, err, "input file://"+dir+"/"+pattern+" does not exist")
		equal(t, "errors.Is(err, fs.ErrNotExist)", errors.Is(err, fs.ErrNotExist), true)
	}
}

type keyValue struct {
	K int
	V string
}

var keyValues = job.Define(func(in string) job.Dataset[keyValue] { return job.ReadCSV[keyValue](in) })

func TestCSVAtEverySplitSize(t *testing.T) {
	dir := writeFiles(t, "in.csv", "\ufeffk,v\r\n1,\"p\nq\"\r\n2,\"r\"\",s\"\r\n3,5\" pipe\r\n")
	for size := 1; size < 40; size++ {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			inProcess(t, settings{splitSize: fmt.Sprint(size)})
			got, err := keyValues(dir).Collect(t.Context())
			equal(t, "the result", fmt.Sprint(got, err), "[{1 p\nq} {2 r\",s} {3 5\" pipe}] <nil>")
		})
	}
}

var byLength = job.Define(func(in string, reducers int) job.Pairs[int, string] {
	return job.MapReduce(lines(in),
		func(_ *job.Task, line string, emit func(int, string)) error { emit(-len(line), line); return nil },
		func(_ *job.Task, key int, values iter.Seq2[int, string], emit func(int, string)) error {
			var all string
			for _, v := range values {
				all += v
			}
			emit(key, all)
			return nil
		},
		job.Shuffle[int, string]{Reducers: reducers, Partition: func(key, n int) int { return -key % n }})
})

func TestReducersSeeSortedKeysAndValuesInInputOrder(t *testing.T) {
	inProcess(t, settings{splitSize: "4", slotMemory: "1k"})
	in, out := writeFiles(t, "in", "b\ncc\na\nffff\neee\nbb\nc\n"), filepath.Join(t.TempDir(), "new", "out")
	if err := byLength(in, 2).Write(t.Context(), job.TSV(out)); err != nil {
		t.Fatal(err)
	}
	equal(t, "the listing", names(out), "_SUCCESS part-00000 part-00001")
	equal(t, "the output", readParts(out), "-4\tffff\n-2\tccbb\n-3\teee\n-1\tbac\n")
}

func TestEmptyInputGivesEmptyOutput(t *testing.T) {
	in, out := writeFiles(t, "empty", ""), t.TempDir()
	if err := errors.Join(lines(in).Write(t.Context(), job.TSV(out+"/map")), byLength(in, 0).Write(t.Context(), job.TSV(out+"/reduce"))); err != nil {
		t.Fatal(err)
	}
	equal(t, "a map's listing", names(out+"/map"), "_SUCCESS")
	equal(t, "a reduce's listing", names(out+"/reduce"), "_SUCCESS part-00000")
}

var withAny = job.Define(func(d job.Dataset[string], parts ...string) (yes, no job.Dataset[string]) {
	has := func(line string) bool { return strings.Contains(line, parts[0]) || strings.Contains(line, parts[1]) }
	return d.Filter(has), d.Filter(func(line string) bool { return !has(line) })
})

func TestArgumentsAreCopiedAtTheCall(t *testing.T) {
	inProcesses(t, 2, settings{splitSize: "2"})
	parts := []string{"a", "b"}
	yes, no := withAny(lines(writeFiles(t, "in", "a\nb\nc\nd\n")), parts...)
	parts[1] = "c"
	later, _ := withAny(no, parts...)
	equal(t, "the first result", fmt.Sprint(yes.Collect(t.Context())), "[a b] <nil>")
	equal(t, "the second result", fmt.Sprint(no.Count(t.Context())), "2 <nil>")
	equal(t, "a later call's result", fmt.Sprint(later.Collect(t.Context())), "[c] <nil>")
}

func TestWriteFile(t *testing.T) {
	dir := t.TempDir()
	write := func(err error) func(io.Writer) error {
		return func(w io.Writer) error { fmt.Fprint(w, "text"); return err }
	}
	wantError(t, job.WriteFile(t.Context(), dir+"/part-0", write(errors.New("gave up"))), "gave up")
	equal(t, "the listing after a failure", names(dir), "")
	equal(t, "the error", job.WriteFile(t.Context(), dir+"/part-0", write(nil)), nil)
	wantError(t, job.WriteFile(t.Context(), dir+"/part-0", write(nil)), "already exists")
	equal(t, "the listing", names(dir), "part-0")
	equal(t, "the content", readParts(dir), "text")
}

func count[T any](d job.Dataset[T]) func(context.Context) error {
	return func(ctx context.Context) error { _, err := d.Count(ctx); return err }
}

var (
	stray       job.Dataset[string]
	setByDriver bool
	usesStray   = job.Define(func() job.Dataset[int] { return job.Map(stray, func(s string) int { return len(s) }) })
	takesFunc   = job.Define(func(in string, keep struct{ F func(string) bool }) job.Dataset[string] {
		return lines(in).Filter(keep.F)
	})
	changesShape = job.Define(func(in string) job.Dataset[string] {
		if setByDriver {
			return lines(in).Filter(func(string) bool { return false })
		}
		return lines(in)
	})
	writesArgument = job.Define(func(in string, seen []int) job.Dataset[string] {
		return lines(in).Filter(func(string) bool { seen[0]++; return true })
	})
	shuffles = job.Define(func(in string, fault string) job.Pairs[string, int] {
		how := map[string]job.Shuffle[string, int]{
			"group":     {Group: func(a, b string) bool { return true }},
			"partition": {Partition: func(_ string, n int) int { return n }},
			"reducers":  {Reducers: -1},
		}[fault]
		return job.MapReduce(lines(in),
			func(_ *job.Task, line string, emit func(string, int)) error { emit(line, 1); return nil },
			func(_ *job.Task, _ string, values iter.Seq2[string, int], _ func(string, int)) error {
				for range values {
				}
				for range values {
				}
				return nil
			}, how)
	})
	shufflesChannel = job.Define(func(in string) job.Pairs[string, withChannel] {
		pairs := job.MapPairs(lines(in), func(s string) (string, withChannel) { return s, withChannel{} })
		return job.ReduceByKey(pairs, func(a, _ withChannel) withChannel { return a })
	})
)

type withChannel struct{ Done chan int }

func TestRefusals(t *testing.T) {
	inProcesses(t, 1, settings{"howdah.job.collect.max": "100"})
	in := writeFiles(t, "in", strings.Repeat("a line\n", 20))
	stray, setByDriver = lines(in), true
	ofUndefined, _ := withAny(job.ReadLines(in), "a", "b")
	for name, c := range map[string]struct {
		action func(context.Context) error
		want   []string
	}{
		"operator outside Define":  {count(job.ReadLines(in)), []string{"ReadLines at ", "job_test.go:", "job.Define"}},
		"operator after Define":    {count(lines(in).Filter(nil)), []string{"Filter at ", "outside any plan function"}},
		"argument outside Define":  {count(ofUndefined), []string{"argument 1", "outside any plan function"}},
		"dataset not passed":       {count(usesStray()), []string{"pass it as an argument"}},
		"zero dataset":             {count(job.Dataset[int]{}), []string{"zero value"}},
		"function as argument":     {count(takesFunc(in, struct{ F func(string) bool }{})), []string{"argument 2", ".F, of type func"}},
		"shape differs":            {count(changesShape(in)), []string{"built Filter[string] of ReadLines", "variables that the driver sets"}},
		"task writes to argument":  {count(writesArgument(in, []int{0})), []string{"changed argument 2"}},
		"Group without Partition":  {count(shuffles(in, "group")), []string{"MapReduce at ", "Group but no Partition"}},
		"partition out of range":   {count(shuffles(in, "partition")), []string{"Partition gave", "a line"}},
		"negative reducers":        {count(shuffles(in, "reducers")), []string{"-1 reducers"}},
		"values ranged over twice": {count(shuffles(in, "")), []string{"twice"}},
		"value cannot be shuffled": {count(shufflesChannel(in)), []string{"ReduceByKey at ", "withChannel.Done"}},
		"Collect too large":        {func(ctx context.Context) error { _, err := lines(in).Collect(ctx); return err }, []string{"howdah.job.collect.max"}},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, c.action(t.Context()), c.want...) })
	}
}
