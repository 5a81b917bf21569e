package batch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/format/table"
	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// Int returns value i of a column whose values take 8 bytes or fewer: a whole
// number, a boolean, a decimal without its point, or the days or microseconds since 1970.
func (c *Column) Int(i int) int64 {
	switch c.Width {
	case 1:
		return int64(int8(c.Data[i]))
	case 2:
		return int64(View[int16](c.Data)[i])
	case 4:
		return int64(View[int32](c.Data)[i])
	}
	return View[int64](c.Data)[i]
}

// AppendInt is the reverse of [Column.Int], for a value that fits.
func (c *Column) AppendInt(n int64) {
	start := len(c.Data)
	c.Data = binary.LittleEndian.AppendUint64(c.Data, uint64(n))
	if c.Width > 8 {
		c.Data = binary.LittleEndian.AppendUint64(c.Data, uint64(n>>63))
	}
	c.Data = c.Data[:start+c.Width]
	c.Len++
}

// Float returns value i of a column of floats or doubles.
func (c *Column) Float(i int) float64 {
	if c.Width == 4 {
		return float64(View[float32](c.Data)[i])
	}
	return View[float64](c.Data)[i]
}

// AppendFloat is the reverse of [Column.Float].
func (c *Column) AppendFloat(x float64) {
	if c.Width == 4 {
		c.AppendInt(int64(math.Float32bits(float32(x))))
	} else {
		c.AppendInt(int64(math.Float64bits(x)))
	}
}

// Decimal spells value i of a column of decimals.
func (c *Column) Decimal(i int) string {
	digits := slices.Clone(c.Data[i*c.Width : (i+1)*c.Width])
	slices.Reverse(digits)
	return table.FormatDecimal(table.SignedInteger(digits), c.Type.Scale)
}

// AppendWide adds a decimal of 16 bytes, given without its point.
func (c *Column) AppendWide(n *big.Int) {
	if n.Sign() < 0 {
		n = new(big.Int).Add(n, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	slices.Reverse(n.FillBytes(Grow(&c.Data, c.Width)))
	c.Len++
}

// Time returns value i of a column of dates or timestamps.
func (c *Column) Time(i int) time.Time {
	if c.Type.Kind == plan.Date {
		return time.Unix(c.Int(i)*table.SecondsPerDay, 0).UTC()
	}
	return time.UnixMicro(c.Int(i)).UTC()
}

// Value returns value i with the Go type that [plan.Kind] names.
func (c *Column) Value(i int) any {
	if c.IsNull(i) {
		return nil
	}
	switch c.Type.Kind {
	case plan.Boolean:
		return c.Data[i] != 0
	case plan.Float:
		return float32(c.Float(i))
	case plan.Double:
		return c.Float(i)
	case plan.Decimal:
		return c.Decimal(i)
	case plan.String:
		return string(c.Bytes(i))
	case plan.Binary:
		return bytes.Join([][]byte{c.Bytes(i)}, nil)
	case plan.Date, plan.Timestamp:
		return c.Time(i)
	case plan.Interval:
		return View[interval](c.Data)[i].String()
	case plan.Array:
		elements := []any{}
		for e := c.Start(i); e < int(c.Ends[i]); e++ {
			elements = append(elements, c.Children[0].Value(e))
		}
		return elements
	case plan.Map:
		entries := []plan.Entry{}
		for e := c.Start(i); e < int(c.Ends[i]); e++ {
			entries = append(entries, plan.Entry{Key: c.Children[0].Value(e), Value: c.Children[1].Value(e)})
		}
		return entries
	case plan.Struct:
		return c.Row(i, []any{})
	default:
		return c.Int(i)
	}
}

// Row appends the fields of struct i.
func (c *Column) Row(i int, row []any) []any {
	for _, field := range c.Children {
		row = append(row, field.Value(i))
	}
	return row
}

type interval struct {
	months, days int32
	micros       int64
}

func (v interval) String() string {
	var parts []string
	for i, n := range [...]int32{v.months / 12, v.months % 12, v.days} {
		unit := [...]string{"year", "month", "day"}[i]
		if n == 1 || n == -1 {
			parts = append(parts, fmt.Sprint(n, " ", unit))
		} else if n != 0 {
			parts = append(parts, fmt.Sprint(n, " ", unit, "s"))
		}
	}
	if v.micros != 0 || len(parts) == 0 {
		sign, micros := "", v.micros
		if micros < 0 {
			sign, micros = "-", -micros
		}
		parts = append(parts, fmt.Sprintf("%s%02d%s", sign, micros/time.Hour.Microseconds(), time.UnixMicro(micros).UTC().Format(":04:05.999999")))
	}
	return strings.Join(parts, " ")
}
