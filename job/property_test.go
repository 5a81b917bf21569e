package job_test

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	diff "github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/job"
)

type row struct {
	ID   int
	Key  string
	Note string
}

// A step is one operator of a random plan. Each has a meaning in the engine, in
// randomPlan, and in plain Go, in reference.
type step struct {
	Kind, Reducers int
	// FaultAt, if not negative, is the ID of the row at which the step fails once.
	FaultAt int
}

const (
	filterStep = iota
	flatMapStep
	sumStep
	concatStep
	groupStep
	combinedGroupStep
	secondarySortStep
	stepKinds
)

// faults says how steps fail, and where they note that they have.
type faults struct {
	Dir  string
	Kill bool
}

type keyAndID struct {
	Key string
	ID  int
}

const mapped job.Counter = "mapped"

var randomPlan = job.Define(func(in string, steps []step, f faults) job.Dataset[row] {
	rows := job.ReadCSV[row](in)
	for i, s := range steps {
		rows = job.Map(apply(rows, s), func(r row) row {
			if s.FaultAt >= 0 && r.ID%16 == s.FaultAt && firstTime(f.Dir, fmt.Sprint(i)) {
				if f.Kill {
					die()
				}
				panic(errors.New("a passing fault"))
			}
			return r
		})
	}
	return rows
})

// Rows reach a shuffle in an order that depends on the partitions of the one
// before, so these steps give the same result in any order.
func apply(rows job.Dataset[row], s step) job.Dataset[row] {
	byKey := func(t *job.Task, r row, emit func(string, int)) error {
		mapped.Add(t, 1)
		emit(r.Key, r.ID)
		return nil
	}
	sum := func(_ *job.Task, key string, ids iter.Seq2[string, int], emit func(string, int)) error {
		total := 0
		for _, id := range ids {
			total += id
		}
		emit(key, total)
		return nil
	}
	add := func(a, b int) int { return a + b }
	toRow := func(p job.Pair[string, int]) row { return row{ID: p.Value, Key: shorten(p.Key)} }
	switch s.Kind {
	case filterStep:
		return rows.Filter(func(r row) bool { return r.ID%3 != 0 })
	case flatMapStep:
		return job.FlatMap(rows, func(r row, emit func(row)) { emit(r); emit(row{r.ID + 1, r.Note, r.Key}) })
	case sumStep:
		return job.Map(job.ReduceByKey(job.MapPairs(rows, func(r row) (string, int) { return r.Key, r.ID }), add), toRow)
	case concatStep:
		var reused []string // the engine must copy what it keeps
		notes := job.MapPairs(rows, func(r row) (keyAndID, []string) {
			reused = append(reused[:0], r.Note)
			return keyAndID{r.Key, r.ID % 2}, reused
		})
		return job.Map(job.ReduceByKey(notes, func(a, b []string) []string { return append(a, b...) }), func(p job.Pair[keyAndID, []string]) row {
			return row{len(p.Value), p.Key.Key, slices.Max(p.Value)}
		})
	case groupStep:
		return job.Map(job.MapReduce(rows, byKey, sum, job.Shuffle[string, int]{Reducers: s.Reducers}), toRow)
	case combinedGroupStep:
		return job.Map(job.MapReduce(rows, byKey, sum, job.Shuffle[string, int]{Reducers: s.Reducers, Combine: add}), toRow)
	}
	highest := job.MapReduce(rows,
		func(t *job.Task, r row, emit func(keyAndID, struct{})) error {
			mapped.Add(t, 1)
			emit(keyAndID{r.Key, r.ID}, struct{}{})
			return nil
		},
		func(_ *job.Task, _ keyAndID, keys iter.Seq2[keyAndID, struct{}], emit func(string, int)) error {
			for key := range keys {
				emit(key.Key, key.ID)
				break
			}
			return nil
		},
		job.Shuffle[keyAndID, struct{}]{
			Reducers:  s.Reducers,
			Partition: func(k keyAndID, n int) int { return len(k.Key) % n },
			Sort:      func(a, b keyAndID) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(b.ID, a.ID)) },
			Group:     func(a, b keyAndID) bool { return a.Key == b.Key },
		})
	return job.Map(highest, toRow)
}

func shorten(key string) string { return key[:max(len(key)-1, 0)] }

func reference(rows []row, steps []step) (_ []row, mapped int64) {
	for _, s := range steps {
		var next []row
		groups := map[keyAndID][]row{}
		for _, r := range rows {
			switch {
			case s.Kind == filterStep && r.ID%3 != 0:
				next = append(next, r)
			case s.Kind == flatMapStep:
				next = append(next, r, row{r.ID + 1, r.Note, r.Key})
			case s.Kind == concatStep:
				groups[keyAndID{r.Key, r.ID % 2}] = append(groups[keyAndID{r.Key, r.ID % 2}], r)
			case s.Kind >= sumStep:
				groups[keyAndID{Key: r.Key}] = append(groups[keyAndID{Key: r.Key}], r)
			}
		}
		if s.Kind >= groupStep {
			mapped += int64(len(rows))
		}
		for group := range maps.Values(groups) {
			out := row{Key: shorten(group[0].Key)}
			for _, r := range group {
				switch s.Kind {
				case concatStep:
					out = row{len(group), r.Key, max(out.Note, r.Note)}
				case secondarySortStep:
					out.ID = max(out.ID, r.ID)
				default:
					out.ID += r.ID
				}
			}
			next = append(next, out)
		}
		rows = next
	}
	return rows, mapped
}

// randomInput writes CSV files whose quoted fields hold line ends, and text that
// passes for rows, so that splits guess wrong with and without an error.
func randomInput(t *testing.T, random *rand.Rand) (dir string, rows []row, bytes int) {
	pieces := []string{"a", "b", "é", "a long piece of a key", "\n", `"`, ",", "\n7,fake,row\n"}
	text := func(most int) (s string) {
		for range random.IntN(most) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	quote := func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }
	var files []string
	for file := range 1 + random.IntN(4) {
		var csv strings.Builder
		csv.WriteString("id,key,note\n")
		for range random.IntN(1 + []int{5, 300, 3000}[random.IntN(3)]) {
			r := row{random.IntN(1000), text(6), text(4)}
			fmt.Fprintf(&csv, "%d,%s,%s\n", r.ID, quote(r.Key), quote(r.Note))
			rows = append(rows, r)
		}
		files, bytes = append(files, fmt.Sprint(file, ".csv"), csv.String()), bytes+csv.Len()
	}
	return writeFiles(t, files...), rows, bytes
}

func quoteRow(r row) string { return fmt.Sprintf("%#v", r) }

var quoted = job.Define(func(rows job.Dataset[row]) job.Dataset[string] { return job.Map(rows, quoteRow) })

func checkRandomPlan(t *testing.T, seed uint64, executors int) {
	random := rand.New(rand.NewPCG(seed, 0))
	in, rows, bytes := randomInput(t, random)
	steps := make([]step, random.IntN(4))
	for i := range steps {
		steps[i] = step{random.IntN(stepKinds), random.IntN(4), random.IntN(24) - 8}
	}
	s := settings{
		splitSize:  fmt.Sprint(max(bytes/(1+random.IntN(60)), 8)),
		slotMemory: []string{"8k", "200k", "512m"}[random.IntN(3)],
		slots:      fmt.Sprint(1 + random.IntN(4)),
		attempts:   "10",
	}
	t.Logf("%d rows, steps %v, settings %v", len(rows), steps, s)
	if executors == 0 {
		inProcess(t, s)
	} else {
		inProcesses(t, executors, s)
	}

	mappedBefore, readBefore := mapped.Value(), job.InputRecords.Value()
	dataset := randomPlan(in, steps, faults{t.TempDir(), executors > 0})
	got, err := dataset.Collect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want, wantMapped := reference(rows, steps)
	if slices.ContainsFunc(steps, func(s step) bool { return s.Kind >= sumStep }) {
		order := func(a, b row) int { return cmp.Or(a.ID-b.ID, cmp.Compare(a.Key, b.Key), cmp.Compare(a.Note, b.Note)) }
		slices.SortFunc(got, order)
		slices.SortFunc(want, order)
	}
	if !slices.Equal(got, want) {
		t.Errorf("rows differ (-want +got):\n%s", diff.Diff(want, got))
	}
	equal(t, "the mapped counter", mapped.Value()-mappedBefore, wantMapped)
	equal(t, "the input counter", job.InputRecords.Value()-readBefore, int64(len(rows)))

	if seed%4 == 0 {
		parent := t.TempDir()
		if err := quoted(randomPlan(in, steps, faults{t.TempDir(), executors > 0})).Write(t.Context(), job.TSV(filepath.Join(parent, "out"))); err != nil {
			t.Fatal(err)
		}
		var wantLines []string
		for _, r := range want {
			wantLines = append(wantLines, quoteRow(r)+"\n")
		}
		slices.Sort(wantLines)
		if got := slices.Sorted(strings.Lines(readParts(filepath.Join(parent, "out")))); !slices.Equal(got, wantLines) {
			t.Errorf("lines written differ (-want +got):\n%s", diff.Diff(wantLines, got))
		}
		equal(t, "what is beside the output", names(parent), "out")
	}
}

func TestRandomPlansInProcess(t *testing.T) {
	for seed := range uint64(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkRandomPlan(t, seed, 0) })
	}
}

func TestRandomPlansWithExecutorsKilled(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkRandomPlan(t, 1000+seed, 1+int(seed%3)) })
	}
}
