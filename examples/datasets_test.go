package examples

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/job"
)

func inputOf(t *testing.T, content string) string {
	in := filepath.Join(t.TempDir(), "in")
	if err := os.WriteFile(in, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return in
}

// printed runs an example and returns what it printed, and how many records it read.
func printed(t *testing.T, example job.Driver, in string) (text string, read int64) {
	name, stdout, before := inputOf(t, ""), os.Stdout, job.InputRecords.Value()
	file, err := os.Create(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	os.Stdout = file
	err = example(t.Context(), []string{in})
	if os.Stdout = stdout; err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content), job.InputRecords.Value() - before
}

func TestSmallAnswers(t *testing.T) {
	const values, lines = "key,value\na,1\nb,10\na,2\na,6\n", "b\t2\na\tz\nb\t1\nc\n"
	customers := inputOf(t, "customer_id,name\n7,Ann\n8,Bo\n9,Cy\n")
	joinCustomers := func(ctx context.Context, args []string) error {
		return Join(ctx, []string{args[0], customers, args[1]})
	}
	for name, c := range map[string]struct {
		example  job.Driver
		in, want string
		ordered  bool
	}{
		"sum":     {Sum, values, "a\t9\nb\t10\n", false},
		"average": {Average, values, "a\t3\nb\t10\n", true},
		"sort":    {Sort, lines, "a\tz\nb\t2\nb\t1\nc\n", true},
		"group":   {Group, lines, "a\t1\t3\nb\t2\t6\nc\t1\t1\n", false},
		"join":    {joinCustomers, "order_id,customer_id,amount\n1,7,15\n2,5,80\n3,7,20\n4,8,45\n", "7\t1\t15\tAnn\n7\t3\t20\tAnn\n8\t4\t45\tBo\n", false},
	} {
		_, got := run(t, c.example, inputOf(t, c.in))
		if !c.ordered {
			got = strings.Join(slices.Sorted(strings.Lines(got)), "")
		}
		if got != c.want {
			t.Errorf("%s gives\n%swant\n%s", name, got, c.want)
		}
	}
}

func TestFivePassesReadsCachedOrdersOnce(t *testing.T) {
	in := inputOf(t, "order_id,item,amount\n1,tea,15\n2,coffee,18\n3,vada,25\n4,thali,80\n")
	for cache, wantRead := range map[bool]int64{false: 20, true: 4} {
		cacheOrders = cache
		if got, read := printed(t, FivePasses, in); got != "0\t4\n18\t3\n20\t2\n25\t2\n30\t1\n" || read != wantRead {
			t.Errorf("with cache = %v, it read %d records and printed\n%s", cache, read, got)
		}
	}
}

func TestLogisticRegressionFindsTheLine(t *testing.T) {
	random, points := rand.New(rand.NewPCG(1, 1)), "x,y,label\n"
	for range 2000 {
		x, y := random.NormFloat64(), random.NormFloat64()
		points += fmt.Sprintf("%f,%f,%t\n", x, y, 2*x > y)
	}
	text, read := printed(t, LogisticRegression, inputOf(t, points))
	var pass int
	var loss, w0, wx, wy float64
	earlier := 1.0
	for line := range strings.Lines(text) {
		if _, err := fmt.Sscan(line, &pass, &loss, &w0, &wx, &wy); err != nil || loss >= earlier {
			t.Fatalf("the loss does not fall (%v):\n%s", err, text)
		}
		earlier = loss
	}
	if ratio := wx / wy; pass != 10 || read != 2000 || ratio < -2.3 || ratio > -1.7 {
		t.Errorf("it read %d records and printed\n%s", read, text)
	}
}
