package parquet

import (
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/format/table"
)

func TestWidestDecimalsKeepTheirSign(t *testing.T) {
	for precision := 1; precision <= 38; precision++ {
		column := &table.Type{Kind: table.Decimal, Precision: precision}
		for _, sign := range []string{"", "-"} {
			n, err := table.Unscaled(column, sign+strings.Repeat("9", precision))
			if err != nil {
				t.Fatal(err)
			}
			if got := table.SignedInteger(table.AppendSigned(nil, n, decimalBytes(column))); got.Cmp(n) != 0 {
				t.Errorf("%v reads back as %v", n, got)
			}
		}
	}
}
