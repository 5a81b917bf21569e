package fsshell

import (
	"strconv"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
)

// badNumber is Java's complaint about text that should have been a number.
func badNumber(text string) error { return toolkit.Misuse(`For input string: "%s"`, text) }

func orDefault(operands []string, path string) []string {
	if len(operands) == 0 {
		return []string{path}
	}
	return operands
}

func formatSize(n int64, withUnits bool) string {
	if withUnits {
		return toolkit.FormatSize(n, 1)
	}
	return strconv.FormatInt(n, 10)
}
