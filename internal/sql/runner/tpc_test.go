//go:build cgo && !nosql

package runner

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/sql/duck"
	"github.com/howdah-dev/howdah/internal/sql/tpc"
)

var (
	tpcScale = flag.Float64("scale", 0, "run every TPC query in every way, at this scale; 0 is a quick run on little data")
	tpcData  = flag.String("data", "", "a folder in which to keep TPC data for the next run")
	explain  = flag.Bool("explain", false, "log the stages of each TPC query")
)

const tinyScale = 0.01

func tpcTables(t *testing.T, suite tpc.Suite, scale float64) (dir string, names []string) {
	dir = filepath.Join(cmp.Or(*tpcData, t.TempDir()), fmt.Sprint(suite, "-", scale))
	if _, err := os.Stat(dir); err != nil {
		groupRows := map[bool]int{true: 2048, false: 122_880}[scale < 1]
		if err := os.MkdirAll(dir+".new", 0o777); err != nil {
			t.Fatal(err)
		}
		must(suite.Generate(t.Context(), dir+".new", scale, groupRows))
		must(0, os.Rename(dir+".new", dir))
	}
	for _, file := range must(os.ReadDir(dir)) {
		names = append(names, strings.TrimSuffix(file.Name(), ".parquet"))
	}
	return dir, names
}

// unsplitRows returns the most rows that the last query brought to one task without reducing them first.
func (s *session) unsplitRows() (most int64) {
	for name, rows := range s.counters {
		if strings.HasPrefix(name, gatheredRows) {
			most = max(most, rows)
		}
	}
	return most
}

// killing runs a query while one executor is killed, at a moment within some time.
func (s *session) killing(within time.Duration, random *rand.Rand, text string) ([][]any, error) {
	launcher, choice := s.launcher, random.IntN(3)
	killed := make(chan struct{})
	time.AfterFunc(time.Duration(random.Float64()*float64(within)), func() {
		defer close(killed)
		pids, _ := launcher.Running()
		for id := range pids {
			if choice--; choice < 0 || len(pids) < 3 {
				launcher.Stop(id)
				break
			}
		}
	})
	defer func() { <-killed }()
	return s.query(text)
}

// Hive rounds quotients and averages of decimals to six places or more, where DuckDB has doubles.
const hiveRounding = 1e-6

func testTPC(t *testing.T, suite tpc.Suite) {
	scale := cmp.Or(*tpcScale, tinyScale)
	dir, names := tpcTables(t, suite, scale)
	db := must(duck.Open(duck.Options{Threads: 2, MemoryBytes: 4 << 30}))
	defer db.Close()
	reference := db.Begin(t.Context())
	defer reference.End()
	defer must(tpc.Load(reference, dir, names)).Close()
	must(0, reference.Exec("SET default_null_order='nulls_first_on_asc_last_on_desc'")) // as in Hive

	base := settings{conf.SQLLocalMax.Name: "0", conf.JobSplitMax.Name: strconv.Itoa(int(scale * (32 << 20)))}
	s := newSession(t, base)
	s.onExecutors(3, 512<<20)
	for _, name := range names {
		s.tables[name] = must(s.Describe(t.Context(), filepath.Join(dir, name+".parquet"), ""))
		s.tables[name].Name = name
	}
	var single []int
	queries := must(suite.Queries(t.Context(), db))
	for i, original := range queries {
		t.Run(fmt.Sprintf("q%02d", i+1), func(t *testing.T) {
			text, began := tpc.InHive(original), time.Now()
			want := must(direct(reference, original))
			alone := time.Since(began)
			check := func(way string, run func() ([][]any, error)) time.Duration {
				began := time.Now()
				got, err := run()
				if err != nil {
					t.Fatalf("%s: %v", way, err)
				}
				if wrong := difference(got, want, true, hiveRounding); wrong != "" {
					t.Errorf("%s: %s", way, wrong)
				}
				return time.Since(began)
			}
			run := func() ([][]any, error) { return s.query(text) }
			s.set(base)
			took := check("on three executors", run)
			t.Logf("%d rows in %v, DuckDB %v; %d bytes shuffled, %d rows gathered", len(want), took, alone, s.counters["howdah.shuffle.bytes"], s.unsplitRows())
			if *explain {
				t.Log("\n" + s.explain(text))
			}
			if s.unsplitRows() > largeRows {
				single = append(single, i+1)
			}
			if *tpcScale > 0 || i%10 == 0 {
				check("with one killed", func() ([][]any, error) { return s.killing(took/2, rand.New(rand.NewPCG(uint64(i), 0)), text) })
			}
			if *tpcScale > 0 || suite == tpc.H || i%4 == 0 {
				s.set(base, settings{conf.SQLBroadcastMax.Name: "0"})
				check("with broadcasts off", run)
			}
		})
	}
	t.Logf("%d of %d queries bring no more than %d rows to any single task; the others are %v", len(queries)-len(single), len(queries), largeRows, single)
	if suite == tpc.H && len(single) > 0 {
		t.Errorf("queries %v have a single task over a large table", single)
	}
}

// A stage of one task counts as being over a large table if it reads more than largeRows.
const largeRows = 100_000

func TestTPCH(t *testing.T)  { testTPC(t, tpc.H) }
func TestTPCDS(t *testing.T) { testTPC(t, tpc.DS) }
