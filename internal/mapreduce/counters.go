package mapreduce

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pb "github.com/howdah-dev/howdah/internal/proto/mapreducepb"
)

// FormatCounters lays counters out as Hadoop's clients do, and as tools such as mrjob read them.
func FormatCounters(counters *pb.Counters) string {
	var lines strings.Builder
	count := 0
	for _, group := range sortedByKey(counters.GetCounterGroups()) {
		fmt.Fprintf(&lines, "\n\t%s", cmp.Or(group.Value.GetDisplayName(), group.GetKey()))
		for _, counter := range sortedByKey(group.Value.GetCounters()) {
			fmt.Fprintf(&lines, "\n\t\t%s=%d", cmp.Or(counter.Value.GetDisplayName(), counter.GetKey()), counter.Value.GetValue())
			count++
		}
	}
	return fmt.Sprint("Counters: ", count, lines.String())
}

func sortedByKey[T interface{ GetKey() string }](entries []T) []T {
	return slices.SortedFunc(slices.Values(entries), func(a, b T) int { return strings.Compare(a.GetKey(), b.GetKey()) })
}
