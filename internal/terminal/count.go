package terminal

import "fmt"

// Count puts a number before a noun, in the plural if need be.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
