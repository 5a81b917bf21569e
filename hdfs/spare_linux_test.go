package hdfs

import "testing"

func TestOnlyShortReadsKeepMoreLoansThanUsual(t *testing.T) {
	for length, want := range map[int64]int{4 << 10: 5 * usualLoans, minLoanBytes: usualLoans} {
		var l loans
		for block := range uint64(5 * usualLoans) {
			l.find(block+1, length)
		}
		held := len(l.asked)
		if l.close(); held != want || l.spare != 0 {
			t.Errorf("reads of %d bytes kept %d loans, and %d after closing; want %d and none", length, held, l.spare, want)
		}
	}
}
