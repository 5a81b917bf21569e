package job_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/job"
)

var graphs = flag.Int("graphs", 60, "how many random graphs of operators to check")

// An edge is one operator of a random graph. It takes the earlier datasets A and, if it needs two, B.
type edge struct {
	Kind    string
	A, B, N int
	Faulty  bool // it fails once
}

type item struct {
	Key string
	N   int
}

type items = job.Dataset[item]

func compareItems(a, b item) int { return cmp.Or(cmp.Compare(a.Key, b.Key), a.N-b.N) }

func keyedItems(d items) job.Pairs[string, int] {
	return job.MapPairs(d, func(i item) (string, int) { return i.Key, i.N })
}

func orNone(n *int) int {
	if n == nil {
		return -1
	}
	return *n
}

func mix(a, b int) int { return (31*a + b + 32) % 1009 }

func joined[L, R any](d job.Pairs[string, job.Joined[L, R]], f func(L, R) int) items {
	return job.Map(d, func(p job.Pair[string, job.Joined[L, R]]) item { return item{p.Key, f(p.Value.Left, p.Value.Right)} })
}

func plainJoin(a, b []item, keepA, keepB bool) (out []item) {
	inA, inB := valuesByKey(a), valuesByKey(b)
	for _, i := range a {
		for _, n := range inB[i.Key] {
			out = append(out, item{i.Key, mix(i.N, n)})
		}
		if keepA && inB[i.Key] == nil {
			out = append(out, item{i.Key, mix(i.N, -1)})
		}
		if len(out) > maxItems {
			return out
		}
	}
	for _, i := range b {
		if keepB && inA[i.Key] == nil {
			out = append(out, item{i.Key, mix(-1, i.N)})
		}
	}
	return out
}

func valuesByKey(all []item) map[string][]int {
	groups := map[string][]int{}
	for _, i := range all {
		groups[i.Key] = append(groups[i.Key], i.N)
	}
	return groups
}

func perKey(all []item, f func(key string, values []int) int) (out []item) {
	for key, values := range valuesByKey(all) {
		out = append(out, item{key, f(key, values)})
	}
	return out
}

func total(values []int) (sum int) {
	for _, n := range values {
		sum += n
	}
	return sum
}

func unchanged(a, _ []item, _ int) []item { return a }

// operators gives each kind of edge a meaning in the engine and in plain Go. None depends on the order of its input.
var operators = map[string]struct {
	engine func(a, b items, n int) items
	plain  func(a, b []item, n int) []item
}{
	"rekey": {
		func(a, _ items, n int) items {
			return job.Map(a, func(i item) item { return item{fmt.Sprint(i.N % (n * n * n)), i.N} })
		},
		func(a, _ []item, n int) (out []item) {
			for _, i := range a {
				out = append(out, item{fmt.Sprint(i.N % (n * n * n)), i.N})
			}
			return out
		},
	},
	"union": {func(a, b items, _ int) items { return job.Union(a, b) }, func(a, b []item, _ int) []item { return slices.Concat(a, b) }},
	"cache": {func(a, _ items, _ int) items { return a.Cache() }, unchanged},
	"deal":  {func(a, _ items, n int) items { return a.Repartition(n) }, unchanged},
	"merge": {func(a, _ items, n int) items { return a.Coalesce(n) }, unchanged},
	"sort":  {func(a, _ items, _ int) items { return job.SortBy(a, func(i item) string { return i.Key }) }, unchanged},
	"partitions": {
		func(a, _ items, _ int) items {
			return job.MapPartitions(a, func(_ *job.Task, all iter.Seq[item], emit func(item)) error {
				for _, i := range slices.Backward(slices.Collect(all)) {
					emit(i)
				}
				return nil
			})
		},
		unchanged,
	},
	// The halves come out differently each time that they are computed, but must always make up the whole.
	"toss": {
		func(a, _ items, n int) items {
			tossed := job.MapPairs(a, func(i item) (bool, item) { return rand.IntN(2) == 0, i }).Repartition(n)
			if n%2 == 0 {
				tossed = tossed.Cache()
			}
			half := func(heads bool) items {
				side := tossed.Filter(func(p job.Pair[bool, item]) bool { return p.Key == heads })
				return job.Map(side, func(p job.Pair[bool, item]) item { return p.Value }).Repartition(2)
			}
			return job.Union(half(true), half(false))
		},
		unchanged,
	},
	// A sample, and what its source has beyond it, make up the source.
	"sample": {
		func(a, _ items, n int) items {
			counted := func(d items) job.Pairs[item, int] { return job.MapPairs(d, func(i item) (item, int) { return i, 1 }) }
			sample := a.Repartition(n).Sample(0.4, uint64(n)).Cache()
			return job.Union(sample, job.CoGroup(counted(a), counted(sample), func(i item, all, some iter.Seq[int], emit func(item)) {
				for range total(slices.Collect(all)) - total(slices.Collect(some)) {
					emit(i)
				}
			}))
		},
		unchanged,
	},
	"distinct": {
		func(a, _ items, _ int) items { return job.Distinct(a) },
		func(a, _ []item, _ int) []item {
			return slices.Compact(slices.SortedFunc(slices.Values(a), compareItems))
		},
	},
	"top": {
		func(a, _ items, n int) items { return job.TopN(a, n*n*n, func(i item) item { return i }) },
		func(a, _ []item, n int) []item {
			return slices.SortedFunc(slices.Values(a), compareItems)[max(len(a)-n*n*n, 0):]
		},
	},
	"group": {
		func(a, _ items, _ int) items {
			return job.GroupByKey(keyedItems(a), func(key string, values iter.Seq[int], emit func(item)) {
				emit(item{key, total(slices.Collect(values))})
			})
		},
		func(a, _ []item, _ int) []item {
			return perKey(a, func(_ string, values []int) int { return total(values) })
		},
	},
	"aggregate by key": {
		func(a, _ items, _ int) items {
			lists := job.AggregateByKey(keyedItems(a), job.Aggregator[int, []int]{
				Add:   func(list []int, n int) []int { return append(list, n) },
				Merge: func(a, b []int) []int { return append(a, b...) },
			})
			return job.Map(lists, func(p job.Pair[string, []int]) item { return item{p.Key, total(p.Value)} })
		},
		func(a, _ []item, _ int) []item {
			return perKey(a, func(_ string, values []int) int { return total(values) })
		},
	},
	"aggregate": {
		func(a, b items, _ int) items {
			add := func(sum, i item) item { return item{N: sum.N + i.N} }
			return job.Union(b, job.Aggregate(a, job.Aggregator[item, item]{Add: add, Merge: add}))
		},
		func(a, b []item, _ int) []item {
			var sum item
			for _, i := range a {
				sum.N += i.N
			}
			return append(slices.Clip(b), sum)
		},
	},
	"greatest, in total order": {
		func(a, _ items, n int) items {
			type key struct {
				Key string
				N   job.Descending[int]
			}
			how := job.Shuffle[key, bool]{TotalOrder: true, Reducers: n - 1, Group: func(a, b key) bool { return a.Key == b.Key }}
			if n%2 == 0 {
				how.Sort = func(a, b key) int { return cmp.Or(cmp.Compare(b.Key, a.Key), b.N.Of-a.N.Of) }
			}
			greatest := job.MapReduce(a,
				func(_ *job.Task, i item, emit func(key, bool)) error {
					emit(key{i.Key, job.Descending[int]{i.N}}, true)
					return nil
				},
				func(_ *job.Task, first key, _ iter.Seq2[key, bool], emit func(string, int)) error {
					emit(first.Key, first.N.Of)
					return nil
				}, how)
			return job.Map(greatest, func(p job.Pair[string, int]) item { return item{p.Key, p.Value} })
		},
		func(a, _ []item, _ int) []item {
			return perKey(a, func(_ string, values []int) int { return slices.Max(values) })
		},
	},
	"cogroup": {
		func(a, b items, _ int) items {
			return job.CoGroup(keyedItems(a), keyedItems(b), func(key string, as, bs iter.Seq[int], emit func(item)) {
				second := total(slices.Collect(bs))
				emit(item{key, mix(total(slices.Collect(as)), second)})
			})
		},
		func(a, b []item, _ int) []item {
			inA, inB := valuesByKey(a), valuesByKey(b)
			return perKey(slices.Concat(a, b), func(key string, _ []int) int { return mix(total(inA[key]), total(inB[key])) })
		},
	},
	"join": {
		func(a, b items, _ int) items { return joined(job.Join(keyedItems(a), keyedItems(b)), mix) },
		func(a, b []item, _ int) []item { return plainJoin(a, b, false, false) },
	},
	"left join": {
		func(a, b items, _ int) items {
			return joined(job.LeftJoin(keyedItems(a), keyedItems(b)), func(l int, r *int) int { return mix(l, orNone(r)) })
		},
		func(a, b []item, _ int) []item { return plainJoin(a, b, true, false) },
	},
	"right join": {
		func(a, b items, _ int) items {
			return joined(job.RightJoin(keyedItems(a), keyedItems(b)), func(l *int, r int) int { return mix(orNone(l), r) })
		},
		func(a, b []item, _ int) []item { return plainJoin(a, b, false, true) },
	},
	"full join": {
		func(a, b items, _ int) items {
			return joined(job.FullJoin(keyedItems(a), keyedItems(b)), func(l, r *int) int { return mix(orNone(l), orNone(r)) })
		},
		func(a, b []item, _ int) []item { return plainJoin(a, b, true, true) },
	},
}

// randomGraph returns its last dataset, and that in order.
var randomGraph = job.Define(func(inputs []string, edges []edge, f faults) (last, sorted items) {
	var made []items
	for _, in := range inputs {
		made = append(made, job.ReadCSV[item](in))
	}
	for index, e := range edges {
		d := operators[e.Kind].engine(made[e.A], made[e.B], e.N)
		if e.Faulty {
			d = d.Filter(func(i item) bool {
				if i.N%64 == index && firstTime(f.Dir, fmt.Sprint(index)) {
					if f.Kill {
						die()
					}
					panic("a passing fault")
				}
				return true
			})
		}
		made = append(made, d)
	}
	last = made[len(made)-1]
	return last, job.SortBy(last, func(i item) item { return i })
})

const maxItems = 20_000

// checkRandomGraph runs four actions on one graph, so that caches are filled, lost and used again.
func checkRandomGraph(ctx context.Context, seed uint64, f faults) error {
	random := rand.New(rand.NewPCG(seed, 1))
	var inputs []string
	var made [][]item
	for i := range 2 {
		text, keys, hot := []string{"key,n"}, 1+random.IntN(2000), random.IntN(3) == 0
		var all []item
		for range random.IntN([]int{2, 200, 5000, 5000}[random.IntN(4)]) {
			next := item{strings.Repeat("long key ", random.IntN(2)*2) + fmt.Sprint(random.IntN(keys)), random.IntN(1000)}
			if hot && random.IntN(2) == 0 {
				next.Key = "two\nlines"
			}
			all, text = append(all, next), append(text, fmt.Sprintf("\"%s\",%d", next.Key, next.N))
		}
		name := filepath.Join(f.Dir, fmt.Sprint(i, ".csv"))
		if err := os.WriteFile(name, []byte(strings.Join(text, "\n")), 0o600); err != nil {
			return err
		}
		inputs, made = append(inputs, "file://"+name), append(made, all)
	}
	kinds := slices.Sorted(maps.Keys(operators))
	var edges []edge
	for wanted := 1 + random.IntN(6); len(edges) < wanted; {
		e := edge{kinds[random.IntN(len(kinds))], len(made) - 1, random.IntN(len(made)), 1 + random.IntN(7), random.IntN(3) == 0}
		if random.IntN(2) == 0 && strings.Contains(e.Kind, "join") {
			e.A, e.B = e.B, e.A
		}
		if next := operators[e.Kind].plain(made[e.A], made[e.B], e.N); len(next) <= maxItems {
			edges, made = append(edges, e), append(made, next)
		}
	}
	want := slices.SortedFunc(slices.Values(made[len(made)-1]), compareItems)
	last, sorted := randomGraph(inputs, edges, f)
	some := random.IntN(2 + len(want))
	all, err := last.Collect(ctx)
	slices.SortFunc(all, compareItems)
	count, countErr := last.Count(ctx)
	inOrder, sortErr := sorted.Collect(ctx)
	first, takeErr := sorted.Take(ctx, some)
	right := []bool{slices.Equal(all, want), count == int64(len(want)), slices.Equal(inOrder, want), slices.Equal(first, want[:min(some, len(want))])}
	if err = cmp.Or(err, countErr, sortErr, takeErr); err != nil || slices.Contains(right, false) {
		return fmt.Errorf("seed %d, edges %v: %d items for %d; right answers: %v; error: %w", seed, edges, len(all), len(want), right, err)
	}
	return nil
}

// checkRandomGraphs is a driver, whose arguments are a folder, a first seed and how many to check.
func checkRandomGraphs(ctx context.Context, args []string) error {
	for i := range must(strconv.Atoi(args[2])) {
		if err := checkRandomGraph(ctx, uint64(must(strconv.Atoi(args[1]))+i), faults{must(os.MkdirTemp(args[0], "")), true}); err != nil {
			return err
		}
	}
	return nil
}

func randomSettings(seed uint64) settings {
	random := rand.New(rand.NewPCG(seed, 2))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	return settings{
		splitSize:                       pick("3000", "20000", "128m"),
		slotMemory:                      pick("8k", "200k", "4m", "512m"),
		slots:                           pick("1", "2", "3"),
		attempts:                        "20",
		"mapreduce.job.reduces":         pick("-1", "-1", "-1", "1", "5"),
		"howdah.job.broadcast.max":      pick("0", "16m", "16m"),
		"mapreduce.map.output.compress": pick("true", "false", "false"),
	}
}

func TestRandomGraphsInProcess(t *testing.T) {
	for seed := range uint64(*graphs) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inProcess(t, randomSettings(seed))
			if err := checkRandomGraph(t.Context(), seed, faults{Dir: t.TempDir()}); err != nil {
				t.Error(randomSettings(seed), err)
			}
		})
	}
}

func TestRandomGraphsWithExecutorsKilled(t *testing.T) {
	for seed := uint64(1000); seed < uint64(1000+*graphs/4); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			executors, random := inProcesses(t, 2+int(seed%2), randomSettings(seed)), rand.New(rand.NewPCG(seed, 3))
			result := make(chan error)
			go func() { result <- checkRandomGraph(t.Context(), seed, faults{t.TempDir(), true}) }()
			for kills := 0; ; kills++ {
				select {
				case err := <-result:
					if err != nil {
						t.Error(randomSettings(seed), err)
					}
					return
				case <-time.After(time.Duration(random.IntN(20<<min(kills, 10))) * time.Millisecond):
					if running, _ := executors.Running(); len(running) > 0 {
						executors.Preempt(slices.Sorted(maps.Keys(running))[random.IntN(len(running))])
					}
				}
			}
		})
	}
}
