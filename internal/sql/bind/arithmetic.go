package bind

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

// DuckDB keeps a decimal of this many digits in 64 bits, and does not widen it for a result that needs more.
const narrowDigits = 18

var operators = map[string]function{
	"+": {2, 2, arithmetic}, "-": {2, 2, arithmetic}, "*": {2, 2, arithmetic}, "/": {2, 2, arithmetic}, "%": {2, 2, arithmetic},
	"mod": {2, 2, func(c *call) plan.Expr { return c.apply("%", c.args...) }},
	"pmod": {2, 2, func(c *call) plan.Expr {
		t := c.apply("%", c.args...).ResultType()
		wide := t
		if t.IsInteger() {
			wide = bigint
		} else if t.Kind == plan.Decimal {
			t, wide = mustUnify(c, t, decimalOperand(c, c.args[1]).ResultType()), plan.DecimalOf(plan.MaxPrecision, t.Scale)
		}
		return render(castSQL("CASE WHEN $2 <> 0 THEN ($1 % $2 + $2) % $2 END", t), t, c.as(0, wide), c.as(1, wide))
	}},
	"div": {2, 2, func(c *call) plan.Expr {
		if !isExact(c.typeOf(0)) || !isExact(c.typeOf(1)) {
			return cast(c, c.apply("/", c.args...), bigint)
		}
		if c.typeOf(0).Kind == plan.Decimal || c.typeOf(1).Kind == plan.Decimal {
			return render("CAST(hive_decimal(CAST($1 AS VARCHAR), 'div', CAST($2 AS VARCHAR), 38, 0) AS BIGINT)", bigint, c.args...)
		}
		return render("($1 // nullif($2, 0))", bigint, c.as(0, bigint), c.as(1, bigint))
	}},
	"negative": {1, 1, func(c *call) plan.Expr { n := c.number(0); return render("(- $1)", n.ResultType(), n) }},
	"positive": {1, 1, func(c *call) plan.Expr { return c.number(0) }},
	"&":        {2, 2, bitwise("($1 & $2)")}, "|": {2, 2, bitwise("($1 | $2)")}, "^": {2, 2, bitwise("xor($1, $2)")}, "~": {1, 1, bitwise("(~ $1)")},
	"shiftleft": {2, 2, shift}, "shiftright": {2, 2, shift}, "shiftrightunsigned": {2, 2, shift},
}

func arithmetic(c *call) plan.Expr {
	if isTemporal(c.typeOf(0)) || isTemporal(c.typeOf(1)) {
		return dateArithmetic(c)
	}
	left, right := c.number(0), c.number(1)
	t := mustUnify(c, left.ResultType(), right.ResultType())
	switch {
	case isNull(c.args[0]) && !isNull(c.args[1]):
		t = right.ResultType()
		left = constant(nil, t)
	case isNull(c.args[1]):
		t = left.ResultType()
		right = constant(nil, t)
	}
	if t.Kind == plan.Decimal {
		return decimalArithmetic(c, decimalOperand(c, left), decimalOperand(c, right))
	}
	if c.Name == "/" {
		t = double
	}
	return render(operatorSQL(c.Name, right), t, cast(c, left, t), cast(c, right, t))
}

// operatorSQL makes NULL of a division by zero.
func operatorSQL(operator string, right plan.Expr) string {
	if divisor, known := valueOf[int64](right); operator != "/" && operator != "%" || known && divisor != 0 {
		return "($1 " + operator + " $2)"
	}
	if repeatable(right) {
		return "($1 " + operator + " nullif($2, 0))"
	}
	return "CASE WHEN $2 <> 0 THEN $1 " + operator + " $2 END"
}

// decimalOperand gives a whole constant only the digits that it has.
func decimalOperand(c *call, e plan.Expr) plan.Expr {
	if whole, ok := valueOf[int64](e); ok {
		return cast(c, e, plan.DecimalOf(len(strings.TrimPrefix(strconv.FormatInt(whole, 10), "-")), 0))
	}
	return cast(c, e, asDecimal(e.ResultType()))
}

// decimalResult returns the type of an operation, and the digits that an exact result might need.
func decimalResult(operator string, a, b plan.Type) (t plan.Type, whole, scale int) {
	whole, scale = max(wholeDigits(a), wholeDigits(b))+1, max(a.Scale, b.Scale)
	switch operator {
	case "*":
		whole, scale = wholeDigits(a)+wholeDigits(b)+1, a.Scale+b.Scale
	case "/":
		whole, scale = wholeDigits(a)+b.Scale, max(6, a.Scale+b.Precision+1)
	case "%":
		whole = min(wholeDigits(a), wholeDigits(b))
	}
	if whole+scale <= plan.MaxPrecision {
		return plan.DecimalOf(whole+scale, scale), whole, scale
	}
	return plan.DecimalOf(plan.MaxPrecision, max(plan.MaxPrecision-whole, min(scale, 6))), whole, scale
}

func decimalArithmetic(c *call, left, right plan.Expr) plan.Expr {
	a, b := left.ResultType(), right.ResultType()
	t, whole, scale := decimalResult(c.Name, a, b)
	if c.Name == "/" {
		return decimalQuotient(left, right, t)
	}
	native := operatorSQL(c.Name, right)
	if whole+scale > narrowDigits {
		native = fill(native, castSQL("$1", plan.DecimalOf(plan.MaxPrecision, a.Scale)))
	}
	size := "abs(CAST($1 AS DOUBLE)) + abs(CAST($2 AS DOUBLE))"
	switch {
	case c.Name == "%" && max(wholeDigits(a), wholeDigits(b))+scale <= plan.MaxPrecision:
		return render(castSQL(native, t), t, left, right)
	case c.Name != "%" && t.Scale == scale:
		return render(native, t, left, right)
	case c.Name == "*":
		size = "abs(CAST($1 AS DOUBLE) * CAST($2 AS DOUBLE))"
	}
	if scale >= plan.MaxPrecision {
		return render(decimalInGo(c.Name, t), t, left, right)
	}
	small := fmt.Sprintf("%s < 1e%d", size, plan.MaxPrecision-1-scale)
	return render("CASE WHEN "+small+" THEN "+castSQL(native, t)+" ELSE "+decimalInGo(c.Name, t)+" END", t, left, right)
}

// decimalInGo computes with as many digits as it takes.
func decimalInGo(operator string, t plan.Type) string {
	return castSQL(fmt.Sprintf("hive_decimal(CAST($1 AS VARCHAR), '%s', CAST($2 AS VARCHAR), %d, %d)", operator, t.Precision, t.Scale), t)
}

// decimalQuotient divides exactly and rounds halves away from zero, where DuckDB would
// use doubles. It works in 128-bit integers if the values are small enough for them.
func decimalQuotient(left, right plan.Expr, t plan.Type) plan.Expr {
	a, b := left.ResultType(), right.ResultType()
	shift := t.Scale - a.Scale + b.Scale
	dividend, dividendDigits := unscaledSQL("$1", a, max(shift, 0))
	divisor, divisorDigits := unscaledSQL("$2", b, max(-shift, 0))
	if min(dividendDigits, divisorDigits) < 1 {
		return render(decimalInGo("/", t), t, left, right)
	}
	rounded := fmt.Sprintf("invoke(lambda n, d: (n + sign(n) * (abs(d) >> 1)) // d, %s, %s)", dividend, divisor)
	quotient := fmt.Sprintf("CAST(%s AS DECIMAL(38,0)) * CAST('1e-%d' AS DECIMAL(38,%[2]d))", rounded, t.Scale)
	return render(fmt.Sprintf("CASE WHEN $2 = 0 THEN NULL WHEN abs(CAST($1 AS DOUBLE)) < 1e%d AND abs(CAST($2 AS DOUBLE)) < 1e%d THEN %s ELSE %s END",
		dividendDigits, divisorDigits, castSQL(quotient, t), decimalInGo("/", t)), t, left, right)
}

// unscaledSQL returns a decimal's digits and some zeros as a HUGEINT, and how many whole digits it may have for that.
func unscaledSQL(sql string, t plan.Type, zeros int) (unscaled string, digits int) {
	power := func(n int) string { return "1" + strings.Repeat("0", n) }
	unscaled = fmt.Sprintf("CAST(CAST(%s AS DECIMAL(38,%d)) * CAST(%s AS DECIMAL(38,0)) AS HUGEINT) * %s", sql, t.Scale, power(t.Scale), power(zeros))
	return unscaled, plan.MaxPrecision - 1 - t.Scale - max(t.Scale, zeros)
}

func bitwise(template string) func(*call) plan.Expr {
	return func(c *call) plan.Expr {
		args := unified(c, c.args...)
		t := args[0].ResultType()
		if !t.IsInteger() && t.Kind != plan.Null {
			fail(c, "%s takes whole numbers, not %s", c.Name, t)
		}
		return render(castSQL(template, t), t, args...)
	}
}

// shift counts modulo the width and drops what falls out, as Java does.
func shift(c *call) plan.Expr {
	t := integer
	if c.typeOf(0).Kind == plan.BigInt {
		t = bigint
	}
	bits := integerSizes[t.Kind].bits
	factor := fmt.Sprintf("(CAST(1 AS HUGEINT) << ($2 & %d))", bits-1)
	return render(map[string]string{
		"shiftleft":          wrapSQL("$1 * "+factor, t),
		"shiftright":         castSQL(fmt.Sprintf("$1 >> ($2 & %d)", bits-1), t),
		"shiftrightunsigned": wrapSQL(fmt.Sprintf("(CAST($1 AS HUGEINT) & %d) // %s", ^uint64(0)>>(64-bits), factor), t),
	}[c.Name], t, c.as(0, t), c.as(1, integer))
}
