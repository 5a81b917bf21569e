package examples

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/job"
)

// run runs an example and returns the text of what it wrote.
func run(t *testing.T, example job.Driver, arg string) (out, text string) {
	out = filepath.Join(t.TempDir(), "out")
	if err := example(t.Context(), []string{arg, out}); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(out, "part-*"))
	if files == nil {
		files = []string{out}
	}
	for _, name := range files {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		text += string(content)
	}
	return out, text
}

func TestItemRevenueOfOrders(t *testing.T) {
	orders, text := run(t, Orders, "50000")
	if _, again := run(t, Orders, "50000"); again != text {
		t.Error("the orders differ between runs")
	}
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) != 50001 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	totals := map[string]total{}
	for _, row := range rows[1:] {
		amount, _ := strconv.ParseInt(row[2], 10, 64)
		totals[row[1]] = total{totals[row[1]].Orders + 1, totals[row[1]].Revenue + amount}
	}
	var want string
	for _, item := range slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Compare(totals[b].Revenue, totals[a].Revenue) }) {
		want += fmt.Sprintf("%s\t%d\t%d\n", item, totals[item].Orders, totals[item].Revenue)
	}
	if _, got := run(t, ItemRevenue, orders); got != want || len(totals) != len(menu) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestWordCount(t *testing.T) {
	in := filepath.Join(t.TempDir(), "in")
	if err := os.WriteFile(in, []byte("to be,\tor\\ not\r\n\n  to be"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, got := run(t, WordCount, in); got != "be\t1\nbe,\t1\nnot\t1\nor\\\t1\nto\t2\n" {
		t.Errorf("got\n%s", got)
	}
}
