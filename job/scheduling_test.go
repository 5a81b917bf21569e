package job_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/job"
)

const ran job.Counter = "ran"

// noted leaves a note in dir of each attempt, as PARTITION-PROCESS-ATTEMPT, and then does as it is told.
var noted = job.Define(func(partitions int, dir, behaviour string) job.Dataset[int] {
	return job.Generate(partitions, func(t *job.Task, partition int, emit func(int)) error {
		firstTime(dir, fmt.Sprintf("%d-%d-%d", partition, os.Getpid(), t.Attempt()))
		ran.Add(t, 1)
		emit(partition)
		switch behaviour {
		case "fail on the bad host":
			if os.Getenv("NM_HOST") == "bad" {
				return errors.New("bad disk")
			}
		case "straggle once":
			if partition == 0 && firstTime(dir, "straggled") {
				select {
				case <-t.Context().Done():
				case <-until(dir + "/go on"):
				}
			}
		case "hang":
			<-t.Context().Done()
		case "hang once, deaf":
			if firstTime(dir, "hung") {
				select {}
			}
		case "wait":
			<-until(dir + "/go on")
		case "crawl":
			for range 40 {
				time.Sleep(50 * time.Millisecond)
				t.Alive()
			}
		}
		return nil
	})
})

// until returns a channel that is closed once a file exists.
func until(name string) <-chan struct{} {
	exists := make(chan struct{})
	go func() {
		for _, err := os.Stat(name); err != nil; _, err = os.Stat(name) {
			time.Sleep(5 * time.Millisecond)
		}
		close(exists)
	}()
	return exists
}

// attemptsAt returns the process of each attempt at each partition.
func attemptsAt(dir string) map[int][]int {
	processes := map[int][]int{}
	for _, entry := range must(os.ReadDir(dir)) {
		var partition, pid int
		if _, err := fmt.Sscanf(entry.Name(), "%d-%d", &partition, &pid); err == nil {
			processes[partition] = append(processes[partition], pid)
		}
	}
	return processes
}

func inBackground(action func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- action() }()
	return result
}

var cached = job.Define(func(d job.Dataset[int]) job.Dataset[int] { return d.Cache() })

var noCopies = settings{"mapreduce.map.speculative": "false"}

func TestOnlyLostCachedPartitionsAreComputedAgain(t *testing.T) {
	executors, dir, before := inProcesses(t, 3, noCopies), t.TempDir(), ran.Value()
	numbers := cached(noted(12, dir, ""))
	want := must(numbers.Collect(t.Context()))
	running, _ := executors.Running()
	victim := attemptsAt(dir)[0][0]
	for id, pid := range running {
		if pid == victim {
			executors.Stop(id)
		}
	}
	first := attemptsAt(dir)
	equal(t, "the second answer", fmt.Sprint(numbers.Collect(t.Context())), fmt.Sprint(want, nil))
	for partition, pids := range attemptsAt(dir) {
		equal(t, fmt.Sprint("whether partition ", partition, " was computed again"), len(pids) > 1, first[partition][0] == victim)
	}
	equal(t, "the counter", ran.Value()-before, 12)

	numbers.Uncache()
	equal(t, "the count once it is freed", must(numbers.Count(t.Context())), 12)
	equal(t, "the counter once it is freed", ran.Value()-before, 24)
}

// stalled shuffles numbers to reducers that wait.
var stalled = job.Define(func(d job.Dataset[int], dir string) job.Dataset[int] {
	return d.Repartition(6).Setup(func(*job.Task) error {
		firstTime(dir, "reducing")
		<-until(dir + "/go on")
		return nil
	})
})

func TestOnlyLostShuffleOutputIsComputedAgain(t *testing.T) {
	executors, dir := inProcesses(t, 3, noCopies), t.TempDir()
	result := inBackground(func() error { return count(stalled(noted(12, dir, ""), dir))(t.Context()) })
	<-until(dir + "/reducing")
	first := attemptsAt(dir)
	running, _ := executors.Running()
	for id, pid := range running {
		if pid == first[0][0] {
			executors.Stop(id)
		}
	}
	firstTime(dir, "go on")
	equal(t, "the error", <-result, nil)
	for partition, pids := range attemptsAt(dir) {
		equal(t, fmt.Sprint("whether partition ", partition, " was computed again"), len(pids) > 1, first[partition][0] == first[0][0])
	}
}

func TestStragglerIsRacedAndOneAttemptCounts(t *testing.T) {
	inProcesses(t, 2, nil)
	dir, out, before := t.TempDir(), t.TempDir(), ran.Value()
	equal(t, "the error", noted(4, dir, "straggle once").Save(t.Context(), out+"/out"), nil)
	equal(t, "the output", names(out)+": "+readParts(out+"/out"), "out: 0\n1\n2\n3\n")
	equal(t, "the counter", ran.Value()-before, 4)
	pids := attemptsAt(dir)[0]
	equal(t, "whether another executor raced it", len(pids) == 2 && pids[0] != pids[1], true)
}

func TestStragglerIsLeftAloneIfAsked(t *testing.T) {
	inProcesses(t, 2, noCopies)
	dir := t.TempDir()
	defer time.AfterFunc(3*time.Second, func() { firstTime(dir, "go on") }).Stop()
	equal(t, "the count", must(noted(4, dir, "straggle once").Count(t.Context())), 4)
	equal(t, "the attempts", len(attemptsAt(dir)[0]), 1)
}

func TestTasksThatHangTimeOut(t *testing.T) {
	inProcesses(t, 1, settings{"mapreduce.task.timeout": "300", attempts: "2"})
	wantError(t, count(noted(1, t.TempDir(), "hang"))(t.Context()), "failed 2 times", "timed out", "mapreduce.task.timeout")
	inProcesses(t, 1, settings{"mapreduce.task.timeout": "1000", attempts: "20"})
	equal(t, "the count after a task that never ends", must(noted(1, t.TempDir(), "hang once, deaf").Count(t.Context())), 1)
	equal(t, "the count from a slow task", must(noted(1, t.TempDir(), "crawl").Count(t.Context())), 1)
}

func TestBadMachineIsAvoided(t *testing.T) {
	var warnings strings.Builder
	inProcessesWarning(t, 1, settings{slots: "1"}, &warnings).Hosts = []string{"bad", "good"}
	equal(t, "the count", fmt.Sprint(noted(20, t.TempDir(), "fail on the bad host").Count(t.Context())), "20 <nil>")
	equal(t, "the warnings", warnings.String(), "warning: 3 tasks or executors have failed on bad, so the job will avoid it\n")
}

func TestPreemptionIsNoFailure(t *testing.T) {
	executors, dir := inProcesses(t, 1, settings{attempts: "1"}), t.TempDir()
	result := inBackground(func() error { return count(noted(1, dir, "wait"))(t.Context()) })
	for id := 1; id <= 3; id++ {
		eventually(t, "the task starts", func() bool { return len(attemptsAt(dir)[0]) == id })
		executors.Preempt(id)
	}
	eventually(t, "the task starts a last time", func() bool { return len(attemptsAt(dir)[0]) == 4 })
	firstTime(dir, "go on")
	equal(t, "the error", <-result, nil)
}

var waitsOnEachLine = job.Define(func(in, dir string) job.Dataset[int] {
	return job.Map(lines(in), func(string) int {
		<-until(dir + "/go on")
		return 0
	})
})

func TestExecutorsComeAndGoWithTheWork(t *testing.T) {
	executors, dir := inProcesses(t, 1, settings{splitSize: "2", slots: "1", "howdah.job.executor.idle": "100ms"}), t.TempDir()
	executors.Capacity.MaxExecutors = 3
	alive := func(n int) func() bool {
		return func() bool { running, _ := executors.Running(); return len(running) == n }
	}
	result := inBackground(func() error { return count(waitsOnEachLine(writeFiles(t, "in", "a\nb\nc\nd\n"), dir))(t.Context()) })
	eventually(t, "there are three executors", alive(3))
	firstTime(dir, "go on")
	equal(t, "the error", <-result, nil)
	eventually(t, "they are released", alive(0))

	one := cached(noted(1, dir, ""))
	equal(t, "a later count", must(one.Count(t.Context())), 1)
	time.Sleep(300 * time.Millisecond)
	equal(t, "the count from the cache", must(one.Count(t.Context())), 1)
	equal(t, "the attempts to fill it", len(attemptsAt(dir)[0]), 1)
}

// skewed has 16 partitions of rows of about 100 bytes, of which two in three have the key 0.
func skewed(rows int) job.Pairs[int, string] {
	return job.Generate(16, func(_ *job.Task, partition int, emit func(job.Pair[int, string])) error {
		for i := partition * rows / 16; i < (partition+1)*rows/16; i++ {
			emit(job.Pair[int, string]{i * (1 - min(i%3, 1)), fmt.Sprintf("%0100d", i)})
		}
		return nil
	})
}

func sizes[T any](d job.Dataset[T]) job.Dataset[int] {
	return job.MapPartitions(d, func(_ *job.Task, records iter.Seq[T], emit func(int)) error {
		emit(len(slices.Collect(records)))
		return nil
	})
}

var partitionsOf = job.Define(func(operator string, rows int) job.Dataset[int] {
	d, few := skewed(rows), job.Values(job.Pair[int, bool]{0, true}, job.Pair[int, bool]{3, true})
	return map[string]job.Dataset[int]{
		"join":        sizes(job.LeftJoin(d, few)),
		"full join":   sizes(job.FullJoin(d, few)),
		"sort":        sizes(job.SortBy(d, func(p job.Pair[int, string]) int { return p.Key })),
		"shuffle":     sizes(job.ShuffleSort(d, job.Shuffle[int, string]{})),
		"repartition": sizes(d.Repartition(7)),
		"coalesce":    sizes(d.Coalesce(4)),
	}[operator]
})

func TestHotKeysAreSpreadOrReported(t *testing.T) {
	const rows = 120_000
	for operator, spread := range map[string]bool{"join": true, "sort": true, "full join": false, "shuffle": false} {
		var warnings strings.Builder
		inProcessesWarning(t, 1, settings{slots: "4", "howdah.job.broadcast.max": "0"}, &warnings)
		partitions := must(partitionsOf(operator, rows).Collect(t.Context()))
		if total(partitions) != rows || slices.Max(partitions) < rows*2/5 != spread || strings.Contains(warnings.String(), `the key "0" has about`) == spread {
			t.Errorf("%s has partitions of %v, and warns: %s", operator, partitions, &warnings)
		}
	}
}

func TestSmallSideOfAJoinIsBroadcast(t *testing.T) {
	for most, want := range map[string]int64{"16m": 2, "0": 1602} {
		inProcess(t, settings{"howdah.job.broadcast.max": most})
		before := job.ShuffleRecords.Value()
		equal(t, "the rows", total(must(partitionsOf("join", 1600).Collect(t.Context()))), 1600)
		equal(t, "the records shuffled", job.ShuffleRecords.Value()-before, want)
	}
}

func TestNumberOfPartitions(t *testing.T) {
	inProcess(t, settings{slots: "4"})
	partitions := func(operator string, rows int) []int { return must(partitionsOf(operator, rows).Collect(t.Context())) }
	equal(t, "a small shuffle's", len(partitions("shuffle", 160)), 1)
	equal(t, "a larger sort's", len(partitions("sort", 32_000)), 4)
	equal(t, "those dealt", fmt.Sprint(partitions("repartition", 16*70)), "[160 160 160 160 160 160 160]")
	equal(t, "those merged", fmt.Sprint(partitions("coalesce", 1600)), "[400 400 400 400]")
	inProcess(t, settings{"mapreduce.job.reduces": "3"})
	equal(t, "those that Hadoop's setting asks for", len(partitions("shuffle", 160)), 3)
}

func TestSpillsAreCompressedIfAsked(t *testing.T) {
	spilled := map[string]int64{}
	for _, compress := range []string{"true", "false"} {
		inProcess(t, settings{slotMemory: "1m", slots: "1", "mapreduce.map.output.compress": compress})
		before := job.SpilledBytes.Value()
		equal(t, "the rows", total(must(partitionsOf("repartition", 16_000).Collect(t.Context()))), 16_000)
		spilled[compress] = job.SpilledBytes.Value() - before
	}
	if bytes := slices.Collect(maps.Values(spilled)); spilled["true"] == 0 || 2*spilled["true"] > spilled["false"] {
		t.Errorf("%d bytes were spilled, %d of them with compression", bytes, spilled["true"])
	}
}

func TestSecondDriverCountsACacheOnce(t *testing.T) {
	numbers, out := cached(noted(4, t.TempDir(), "")), t.TempDir()+"/out"
	for _, attempt := range []string{"first", "second"} {
		job.UseSession(t, driver.Config{Application: "the same", Files: storage.New(storage.Config{}), Launcher: driver.InProcess(nil)})
		before := ran.Value()
		equal(t, attempt+": the error", numbers.Save(t.Context(), out), nil)
		equal(t, attempt+": the count", must(numbers.Count(t.Context())), 4)
		equal(t, attempt+": the counter", ran.Value()-before, 4)
		numbers.Uncache()
		equal(t, attempt+": the count once it is freed", must(numbers.Count(t.Context())), 4)
		equal(t, attempt+": the counter once it is freed", ran.Value()-before, 8)
	}
}
