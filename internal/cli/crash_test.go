package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestFileSurvivesKills(t *testing.T) {
	sh := newCluster(t, "-D", "dfs.blocksize=1m")
	var orders strings.Builder
	orders.WriteString("order_id,item,amount\n")
	for id := range 100_000 {
		fmt.Fprintf(&orders, "%d,tea,15\n%[1]d,coffee,20\n", id)
	}
	readsBack := func(when string) {
		if got := sh.ok("fs", "-cat", "/orders.csv"); got != orders.String() {
			t.Fatalf("%s: read %d bytes that differ from the %d written", when, len(got), orders.Len())
		}
	}

	nodes := sh.status().Nodes
	sh.put("/orders.csv", orders.String())
	sh.signal(syscall.SIGKILL, nodes...)
	sh.ok("up", "--detach")
	readsBack("after killing every process")

	sh.signal(syscall.SIGKILL, sh.status().Nodes[1:3]...)
	readsBack("with two workers killed")
	sh.ok("example", "item-revenue", "/orders.csv", "/revenue")
	rows := strings.Split(strings.TrimSpace(sh.ok("fs", "-cat", "/revenue/part-*")), "\n")
	if want := []string{"coffee\t100000\t2000000", "tea\t100000\t1500000"}; !slices.Equal(rows, want) {
		t.Errorf("with two workers killed the job gave %q, want %q", rows, want)
	}
	sh.contains(sh.ok("app", "-list", "-appStates", "FINISHED"), "):1\n", "SUCCEEDED")
}
