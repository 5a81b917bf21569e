package tpc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Hive rounds quotients and averages of decimals to six places or more, where DuckDB has doubles.
const rounding, relativeError = 1e-6, 1e-9

func text(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return strings.TrimSuffix(value.Format("2006-01-02 15:04:05.999999"), " 00:00:00")
	}
	return fmt.Sprint(value)
}

// compareValues puts numbers first, and takes those that differ by no more than rounding for equal.
func compareValues(a, b any) int {
	x, errX := strconv.ParseFloat(text(a), 64)
	y, errY := strconv.ParseFloat(text(b), 64)
	switch {
	case errX != nil && errY != nil:
		return cmp.Compare(text(a), text(b))
	case errX != nil:
		return 1
	case errY != nil:
		return -1
	case math.Abs(x-y) <= rounding+relativeError*math.Abs(x) && (x != math.Trunc(x) || y != math.Trunc(y)):
		return 0
	}
	return cmp.Compare(x, y)
}

// Difference describes the first way in which two results differ, or is empty.
func Difference(got, want [][]any, ordered bool) string {
	compare := func(a, b []any) int { return slices.CompareFunc(a, b, compareValues) }
	if !ordered {
		got, want = slices.SortedFunc(slices.Values(got), compare), slices.SortedFunc(slices.Values(want), compare)
	}
	for i := range min(len(got), len(want)) {
		if compare(got[i], want[i]) != 0 {
			return fmt.Sprintf("row %d of %d is %v, but should be %v of %d", i+1, len(got), got[i], want[i], len(want))
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("there are %d rows, but should be %d", len(got), len(want))
	}
	return ""
}
