//go:build cgo && !nosql

package runner

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/sql/duck"
	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/tpc"
)

var (
	tpcScale = flag.Float64("scale", 0, "run every TPC query in every way, at this scale; 0 is a quick run on little data")
	tpcData  = flag.String("data", "", "a folder in which to keep TPC data for the next run")
	explain  = flag.Bool("explain", false, "log the stages of each TPC query")
)

const tinyScale = 0.01

// unsplitRows returns the most rows that the last query brought to one task.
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

// A stage of one task counts as being over a large table if it reads more than largeRows.
const largeRows = 100_000

func testTPC(t *testing.T, suite tpc.Suite) {
	scale := cmp.Or(*tpcScale, tinyScale)
	data := must(suite.Data(t.Context(), cmp.Or(*tpcData, t.TempDir()), scale))
	answers := must(data.Answers(t.Context(), duck.Options{Threads: 2}))
	base := settings{conf.SQLLocalMax.Name: "0", conf.JobSplitMax.Name: strconv.Itoa(int(scale * (32 << 20)))}
	s := newSession(t, base)
	s.onExecutors(3, 512<<20)
	for _, table := range data.Tables {
		files := plan.Partition{Location: filepath.Join(data.Dir, table.Name), Storage: plan.Storage{Format: plan.Parquet}}
		s.tables[table.Name] = &plan.Table{Name: table.Name, Columns: table.Columns, Partitions: []plan.Partition{files}}
	}
	var single []int
	for i, original := range data.Queries {
		t.Run(fmt.Sprintf("q%02d", i+1), func(t *testing.T) {
			text := tpc.InHive(original)
			check := func(way string, run func(string) ([][]any, error)) time.Duration {
				began := time.Now()
				got, err := run(text)
				if err != nil {
					t.Fatalf("%s: %v", way, err)
				}
				if wrong := tpc.Difference(got, answers[i], true); wrong != "" {
					t.Errorf("%s: %s", way, wrong)
				}
				return time.Since(began)
			}
			if s.set(base); *explain {
				t.Log("\n" + s.explain(text))
			}
			took := check("on three executors", s.query)
			t.Logf("%d rows in %v; %d bytes shuffled, %d rows gathered", len(answers[i]), took, s.counters[executor.ShuffleBytes], s.unsplitRows())
			if s.unsplitRows() > largeRows {
				single = append(single, i+1)
			}
			if *tpcScale > 0 || i%20 == 0 {
				check("with one killed", func(text string) ([][]any, error) {
					return s.killing(took/2, rand.New(rand.NewPCG(uint64(i), 0)), text)
				})
			}
			if *tpcScale > 0 || suite == tpc.H || i%4 == 0 {
				s.set(base, settings{conf.SQLBroadcastMax.Name: "0"})
				check("with broadcasts off", s.query)
			}
		})
	}
	t.Logf("%d of %d queries bring no more than %d rows to any single task; the others are %v", len(answers)-len(single), len(answers), largeRows, single)
	if suite == tpc.H && len(single) > 0 {
		t.Errorf("queries %v have a single task over a large table", single)
	}
}

func TestTPCH(t *testing.T)  { testTPC(t, tpc.H) }
func TestTPCDS(t *testing.T) { testTPC(t, tpc.DS) }
