package toolkit

import (
	"fmt"
	"math"
	"strconv"
)

// FormatSize prints a number with a binary prefix, as Hadoop does: "512", "2 K", "1.50 G".
func FormatSize(n int64, decimals int) string {
	switch {
	case n > -1024 && n < 1024 || n == math.MinInt64:
		return strconv.FormatInt(n, 10)
	case n < 0:
		return "-" + FormatSize(-n, decimals)
	}
	const prefixes = "KMGTPE"
	scale := math.Pow10(decimals)
	for prefix, unit := 0, int64(1024); ; prefix, unit = prefix+1, unit<<10 {
		rounded := math.Round(float64(n)/float64(unit)*scale) / scale // Java rounds halves up
		switch {
		case rounded >= 1024:
		case n%unit == 0:
			return fmt.Sprintf("%d %c", n/unit, prefixes[prefix])
		default:
			return fmt.Sprintf("%.*f %c", decimals, rounded, prefixes[prefix])
		}
	}
}
