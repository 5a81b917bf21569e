package format

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/internal/format/compress"
)

func gzipped(content string) File {
	file := memoryFile(string(compress.Gzip.Append(nil, []byte(content))))
	file.Name += ".gz"
	return file
}

func onCores(t *testing.T, cores int) {
	before := runtime.GOMAXPROCS(cores)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// outcome spells all that a caller can see of a read.
func outcome(c *CSV[triple], file File, lenient bool) string {
	var log, bad strings.Builder
	var p Progress
	var onBad func(BadRow)
	if lenient {
		onBad = func(row BadRow) { fmt.Fprintln(&bad, row.Offset, row.Text, row.Reason) }
	}
	err := c.ReadLeniently(file, Split{End: file.Size}, &p, func(r triple) { fmt.Fprintf(&log, "%q\n", r) }, onBad)
	if err == nil {
		fmt.Fprintln(&log, p.Records, p.BadRows, p.EmptyRows, p.Next == file.Size)
	}
	return log.String() + bad.String() + strings.TrimPrefix(fmt.Sprint(err), file.Name)
}

func TestAllCoresGiveTheOutcomeOfOne(t *testing.T) {
	onCores(t, 4)
	c, faults := mustCSV[triple](t), 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		content := "a,b,c\n" + strings.Repeat("past,the,sniff\n", 100)
		for range 8 {
			content += pick(r, randomCSV(r, ",", 12)[len("a,b,c"):], "1,2,3\r4,5,6\r\r7,8,9") + pick(r, "\n", "\r\n", "\r")
			if r.IntN(12) == 0 {
				content += pick(r, "short\n", "1,2,3,4\n", `"a"b,c,d`+"\n", `x,"never closed`, ",,\n")
			}
		}
		packed := gzipped(content)
		packed.chunkBytes = pick(r, 1, 7, 64, 300)
		for _, lenient := range []bool{false, true} {
			want := outcome(c, memoryFile(content), lenient)
			if got := outcome(c, packed, lenient); got != want {
				t.Fatalf("seed %d (-want +got):\n%s", seed, cmp.Diff(want, got))
			}
			faults += strings.Count(want, ": line ")
		}
	}
	if faults < 50 {
		t.Errorf("only %d reads failed, so faults went untested", faults)
	}
}

func TestOnAllCoresACutComesAfterTheRowsAndFaultsBeforeIt(t *testing.T) {
	onCores(t, 4)
	rows := strings.Repeat("1,2,3\n", 3*chunkBytes/6)
	read := func(content string) error {
		whole := compress.Gzip.Append(nil, []byte(content))
		file := memoryFile(string(whole[:len(whole)-4]))
		file.Name += ".gz"
		return mustCSV[triple](t).Read(file, Split{End: file.Size}, new(Progress), func(triple) {})
	}
	if err := read("a,b,c\n" + rows); !errors.Is(err, ErrUnreadable) {
		t.Errorf("got %v, want the file refused", err)
	}
	err := read("a,b,c\n" + rows + "short\n" + rows[:chunkBytes/6*6+600])
	checkError(t, err, fmt.Sprint("line ", len(rows)/6+2), "short")
}

func TestOrderedRunsWorkAtOnce(t *testing.T) {
	onCores(t, 3)
	var queue Ordered[int]
	turns := []chan struct{}{make(chan struct{})}
	for i := 0; !queue.Full(); i++ { // each ends only after the next has
		own, next := turns[i], make(chan struct{})
		turns = append(turns, next)
		queue.Start(1, func() int { <-next; close(own); return i })
	}
	close(turns[len(turns)-1])
	for want := range 4 {
		if got := queue.Take(); got != want {
			t.Errorf("result %d came in place %d", got, want)
		}
	}
}
