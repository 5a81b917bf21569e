package bind

import (
	"fmt"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

var mathSignatures = []signature{
	{"pi() double", "pi()"},
	{"e() double", "exp(1)"},
	{"exp(double) double", "exp($1)"},
	{"ln(double) double", "CASE WHEN $1 > 0 THEN ln($1) END"},
	{"log10(double) double", "CASE WHEN $1 > 0 THEN log10($1) END"},
	{"log2(double) double", "CASE WHEN $1 > 0 THEN ln($1) / ln(2) END"},
	{"pow|power(double, double) double", "pow($1, $2)"},
	{"sqrt(double) double", "CASE WHEN $1 >= 0 THEN sqrt($1) END"},
	{"cbrt(double) double", "cbrt($1)"},
	{"sin(double) double", "sin($1)"},
	{"cos(double) double", "cos($1)"},
	{"tan(double) double", "tan($1)"},
	{"asin(double) double", "asin($1)"},
	{"acos(double) double", "acos($1)"},
	{"atan(double) double", "atan($1)"},
	{"atan2(double, double) double", "atan2($1, $2)"},
	{"sinh(double) double", "sinh($1)"},
	{"cosh(double) double", "cosh($1)"},
	{"tanh(double) double", "tanh($1)"},
	{"degrees(double) double", "degrees($1)"},
	{"radians(double) double", "radians($1)"},
	{"isnan(double) boolean", "coalesce(isnan($1), false)"},
	{"factorial(int) bigint", "CASE WHEN $1 BETWEEN 0 AND 20 THEN factorial($1) END"},
	{"bin(bigint) string", "bin($1)"},
	{"conv(string, int, int) string", "hive_conv($1, $2, $3)"},
	{"width_bucket(double, double, double, int) bigint", `CASE WHEN $4 <= 0 OR $2 = $3 THEN NULL ELSE ` +
		`invoke(lambda f: CASE WHEN f < 0 THEN 0 WHEN f >= $4 THEN $4 + 1 ELSE floor(f) + 1 END, $4 * ($1 - $2) / ($3 - $2)) END`},
}

var mathFunctions = map[string]function{
	"abs": {1, 1, func(c *call) plan.Expr { n := c.number(0); return render("abs($1)", n.ResultType(), n) }},
	"sign": {1, 1, func(c *call) plan.Expr {
		if c.typeOf(0).Kind == plan.Decimal {
			return render("CAST(sign($1) AS INTEGER)", integer, c.args[0])
		}
		return render("CASE WHEN isnan($1) THEN $1 ELSE sign($1) END", double, c.as(0, double))
	}},
	"log": {1, 2, func(c *call) plan.Expr {
		if len(c.args) == 1 {
			return c.apply("ln", c.args...)
		}
		return render("CASE WHEN $1 > 1 AND $2 > 0 THEN ln($2) / ln($1) END", double, c.as(0, double), c.as(1, double))
	}},
	"floor": {1, 1, toWhole("floor")}, "ceil": {1, 1, toWhole("ceil")}, "ceiling": {1, 1, toWhole("ceil")},
	"round": {1, 2, round}, "bround": {1, 2, round},
	"rand": {0, 1, random}, "random": {0, 1, random},
	"uuid": {0, 0, func(*call) plan.Expr { return &plan.Call{Func: "CAST(uuid() AS VARCHAR)", Type: text, Volatile: true} }},
	"hash": {1, many, hash},
}

func random(c *call) plan.Expr {
	if len(c.args) > 0 {
		fail(c, "%s with a seed is not supported, since its values depend on how rows are split; use rand(), or hash(columns) for a repeatable sample", c.Name)
	}
	return &plan.Call{Func: "random()", Type: double, Volatile: true}
}

func toWhole(name string) func(*call) plan.Expr {
	return func(c *call) plan.Expr {
		switch t := c.number(0).ResultType(); {
		case t.IsInteger():
			return c.as(0, bigint)
		case t.Kind == plan.Decimal && t.Scale == 0:
			return c.args[0]
		case t.Kind == plan.Decimal:
			t = plan.DecimalOf(wholeDigits(t)+1, 0)
			return render(castSQL(name+"($1)", t), t, c.args[0])
		}
		return cast(c, render(name+"($1)", double, c.as(0, double)), bigint)
	}
}

// round takes halves away from zero, and bround to the even neighbor. Both go by a double's shortest digits.
func round(c *call) plan.Expr {
	n, places := c.number(0), 0
	if len(c.args) == 2 {
		places = int(max(min(fixed[int64](c, 1, integer), 400), -400))
	}
	t := n.ResultType()
	inGo := fmt.Sprintf("hive_round(CAST($1 AS VARCHAR), %d, %t)", places, c.Name == "bround")
	switch {
	case t.IsInteger() && places >= 0:
		return n
	case t.Kind == plan.Decimal && places >= t.Scale:
		scale := min(places, plan.MaxPrecision-wholeDigits(t))
		return cast(c, n, plan.DecimalOf(wholeDigits(t)+scale, scale))
	case t.Kind == plan.Decimal:
		scale := max(places, 0)
		if t = plan.DecimalOf(min(wholeDigits(t)+1+scale, plan.MaxPrecision), scale); c.Name == "round" && places >= 0 {
			return plan.NewCall(plan.Cast, t, n)
		}
	case isFloating(t):
		template := "CASE WHEN NOT isfinite($1) THEN $1"
		if t.Kind == plan.Double && 0 <= places && places <= 15 { // DuckDB's way is right unless the value is nearly a half
			template += fmt.Sprintf(" WHEN abs($1) < 1e%d AND abs(abs($1 * 1e%d - round($1 * 1e%[2]d)) - 0.5) > 1e-3 THEN round($1, %[2]d) + 0", 12-places, places)
		}
		return render(template+" ELSE "+castSQL(inGo, t)+" END", t, n)
	}
	return render(castSQL(inGo, t), t, n)
}

// hash is Java's hashCode, which Hive buckets by. Spark's function of this name is another.
func hash(c *call) plan.Expr {
	var result plan.Expr
	for i, arg := range c.args {
		var template string
		switch t := c.typeOf(i); t.Kind {
		case plan.Null, plan.Boolean, plan.TinyInt, plan.SmallInt, plan.Int:
			template = "CAST($1 AS INTEGER)"
		case plan.BigInt:
			template = wrapSQL("xor($1, $1 >> 32)", integer)
		case plan.String:
			template = "CAST(hive_hash($1) AS INTEGER)"
		case plan.Date:
			template = "CAST($1 - DATE '1970-01-01' AS INTEGER)"
		default:
			fail(c, "hash of %s is not supported; CAST it to STRING", t)
		}
		if code := render("coalesce("+template+", 0)", integer, arg); i == 0 {
			result = code
		} else {
			result = render(wrapSQL("CAST($1 AS BIGINT) * 31 + $2", integer), integer, result, code)
		}
	}
	return result
}
