package bind

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/scalar"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

// cast converts a value as Hive's CAST does.
func cast(at syntax.Node, e plan.Expr, to plan.Type) plan.Expr {
	if e.ResultType().Equal(to) {
		return e
	}
	if folded := castConstant(e, to); folded != nil {
		return folded
	}
	template := conversion(e.ResultType(), to, scalarCast)
	switch template {
	case "":
		fail(at, "cannot convert %s to %s%s", e.ResultType(), to, castAdvice(e.ResultType(), to))
	case castSQL("$1", to):
		return plan.NewCall(plan.Cast, to, e)
	}
	return render(template, to, e)
}

func castAdvice(from, to plan.Type) string {
	if from.IsNumeric() && isTemporal(to) {
		return "; Hive's versions disagree on the unit, so use from_unixtime(seconds)"
	}
	return ""
}

// castConstant converts the constants that the planner prunes by, and returns nil for the rest.
func castConstant(e plan.Expr, to plan.Type) plan.Expr {
	if isNull(e) {
		return constant(nil, to)
	}
	if exact := exactly(e, to); exact != nil {
		return exact
	}
	written, isText := valueOf[string](e)
	switch whole, isWhole := valueOf[int64](e); {
	case isWhole && to.Kind == plan.Double:
		return constant(float64(whole), to)
	case isWhole && to.Kind == plan.String:
		return constant(strconv.FormatInt(whole, 10), to)
	case isText && to.Kind == plan.Float && e.ResultType().Kind == plan.Decimal:
		return constant(written, to)
	case isText && to.Kind == plan.Double:
		return constant(scalar.OrNil(scalar.ParseDouble(written)), to)
	case !isText || e.ResultType().Kind != plan.String:
		return nil
	case to.Kind == plan.Date:
		return constant(scalar.OrNil(scalar.ParseDate(written)), to)
	case to.Kind == plan.Timestamp:
		return constant(scalar.OrNil(scalar.ParseTimestamp(written)), to)
	}
	return nil
}

// exactly returns a constant as one of another type with the very same value, or nil.
func exactly(e plan.Expr, to plan.Type) plan.Expr {
	if instant, ok := valueOf[time.Time](e); ok && (to.Kind == plan.Timestamp || to.Kind == plan.Date && instant.Equal(instant.Truncate(24*time.Hour))) {
		return constant(instant, to)
	}
	written, ok := valueOf[string](e)
	if whole, isWhole := valueOf[int64](e); isWhole {
		written, ok = strconv.FormatInt(whole, 10), true
	}
	if !ok || !isExact(to) || strings.ContainsAny(written, "eE") {
		return nil
	}
	if written, ok = scalar.ExactDecimal(written, asDecimal(to).Precision, to.Scale); ok && to.Kind == plan.Decimal {
		return constant(written, to)
	}
	if whole, err := strconv.ParseInt(written, 10, 64); ok && err == nil && fits(whole, to) {
		return constant(whole, to)
	}
	return nil
}

func castAsWritten(at syntax.Node, e plan.Expr, written *syntax.Type) plan.Expr {
	e = cast(at, e, typeOf(written))
	switch written.Name {
	case "varchar":
		return render(fmt.Sprintf("left($1, %d)", written.Sizes[0]), text, e)
	case "char": // Hive drops the padding wherever a CHAR is compared or used as a string
		return render(fill(unpadSQL, fmt.Sprintf("left($1, %d)", written.Sizes[0])), text, e)
	}
	return e
}

// conversion returns the template that converts $1, or nothing if that cannot be done.
// It converts the parts of nested types by place, and leaves those that are not nested to leaf.
func conversion(from, to plan.Type, leaf func(from, to plan.Type) string) string {
	switch {
	case from.Equal(to):
		return "$1"
	case from.Kind == plan.Null:
		return castSQL("NULL", to)
	case !from.IsNested() && !to.IsNested():
		return leaf(from, to)
	case from.Kind != to.Kind || len(from.Fields) != len(to.Fields):
		return ""
	}
	parts := make([]string, len(to.Fields))
	for i := range parts {
		if parts[i] = conversion(from.Fields[i].Type, to.Fields[i].Type, leaf); parts[i] == "" {
			return ""
		}
	}
	switch to.Kind {
	case plan.Array:
		return "list_transform($1, lambda e: " + fill(parts[0], "e") + ")"
	case plan.Map:
		return "map_from_entries(list_transform(map_entries($1), lambda e: (" +
			fill(parts[0], "struct_extract_at(e, 1)") + ", " + fill(parts[1], "struct_extract_at(e, 2)") + ")))"
	}
	for i, f := range to.Fields {
		parts[i] = plan.QuoteName(f.Name) + " := " + fill(parts[i], fmt.Sprintf("struct_extract_at($1, %d)", i+1))
	}
	return "CASE WHEN $1 IS NOT NULL THEN struct_pack(" + strings.Join(parts, ", ") + ") END"
}

func tryCastSQL(sql string, t plan.Type) string { return "TRY_" + castSQL(sql, t) }

// wrapSQL keeps the low bits of a BIGINT or HUGEINT, as Java's casts do.
func wrapSQL(sql string, to plan.Type) string {
	half := uint64(1) << (integerSizes[to.Kind].bits - 1)
	return castSQL(fmt.Sprintf("xor((%s) & %d, %d) - %[3]d", sql, half-1+half, half), to)
}

func scalarCast(from, to plan.Type) string {
	plain := castSQL("$1", to)
	switch {
	case to.Kind == plan.String:
		return castToString(from)
	case from.Kind == plan.String:
		return castFromString(to)
	case from.IsNumeric() && to.Kind == plan.Boolean:
		return "($1 <> 0)"
	case from.Kind == plan.Boolean && to.IsNumeric():
		return tryCastSQL("CAST($1 AS INTEGER)", to)
	case isTemporal(from) && isTemporal(to):
		return plain
	case from.Kind == plan.Timestamp && to.IsInteger():
		return tryCastSQL("epoch(date_trunc('second', $1))", to)
	case from.Kind == plan.Timestamp && to.Kind == plan.Double:
		return "(epoch_us($1) / 1e6)"
	case from.Kind == plan.Timestamp && to.Kind == plan.Decimal:
		return tryCastSQL("CAST(epoch_us($1) AS DECIMAL(38,0)) * 0.000001", to)
	case !from.IsNumeric() || !to.IsNumeric():
		return ""
	case isFloating(from) && to.IsInteger(): // Java saturates at the ends of int or long, and then drops bits
		end := uint64(1) << (max(32, integerSizes[to.Kind].bits) - 1)
		saturated := fmt.Sprintf("CASE WHEN isnan($1) THEN 0 WHEN $1 >= %d THEN %d WHEN $1 <= -%[1]d THEN -%[1]d ELSE CAST(trunc($1) AS BIGINT) END", end, end-1)
		if to.Kind < plan.Int {
			return wrapSQL(saturated, to)
		}
		return castSQL(saturated, to)
	case isFloating(from) && to.Kind == plan.Decimal: // by its shortest digits, as in Java
		return tryCastSQL("CAST($1 AS VARCHAR)", to)
	case from.Kind == plan.Double:
		return "coalesce(TRY_CAST($1 AS FLOAT), CAST($1 * CAST('inf' AS DOUBLE) AS FLOAT))"
	case from.Kind == plan.Decimal && isFloating(to) && (to.Kind == plan.Float || from.Precision > 15):
		return decimalToFloating(from, to)
	case from.Kind == plan.Decimal && to.IsInteger():
		return tryCastSQL("trunc($1)", to)
	case to.IsInteger() && to.Kind < from.Kind:
		return wrapSQL("CAST($1 AS BIGINT)", to)
	case to.Kind == plan.Decimal && (wholeDigits(to) < wholeDigits(from) || to.Scale < from.Scale):
		return tryCastSQL("$1", to)
	}
	return plain
}

// decimalToFloating goes by text where DuckDB's arithmetic would round twice.
func decimalToFloating(from, to plan.Type) string {
	byText := castSQL("CAST($1 AS VARCHAR)", to)
	if to.Kind == plan.Float || from.Scale > 15 {
		return byText
	}
	return fmt.Sprintf("CASE WHEN abs(CAST($1 AS DOUBLE)) < 1e%d THEN CAST($1 AS DOUBLE) ELSE %s END", 15-from.Scale, byText)
}

func castToString(from plan.Type) string {
	switch {
	case isFloating(from): // DuckDB writes the same as Java where Java uses no exponent
		return "CASE WHEN abs($1) >= 1e-3 AND abs($1) < 1e7 THEN CAST($1 AS VARCHAR) ELSE hive_" + from.String() + "_text($1) END"
	case from.Kind == plan.Decimal && from.Precision == from.Scale: // which DuckDB writes with no leading zero
		return "replace(CAST($1 AS VARCHAR), '.', '0.')"
	case from.Kind == plan.Boolean:
		return "upper(CAST($1 AS VARCHAR))"
	case from.Kind == plan.Binary:
		return "decode($1)"
	}
	return castSQL("$1", text)
}

// castFromString trusts DuckDB with text that it would itself have written.
func castFromString(to plan.Type) string {
	native := tryCastSQL("$1", to)
	canonical := "CAST(" + native + " AS VARCHAR) = $1"
	either := func(test, slow string) string {
		return "CASE WHEN " + test + " THEN " + native + " ELSE " + slow + " END"
	}
	switch {
	case to.IsInteger():
		return either(canonical, tryCastSQL("hive_parse_integer($1)", to))
	case isFloating(to):
		return either("isfinite("+native+") AND NOT contains($1, '_')", fill(conversion(double, to, scalarCast), "hive_parse_double($1)"))
	case to.Kind == plan.Decimal:
		return either(canonical, castSQL(fmt.Sprintf("hive_decimal($1, '+', '0', %d, %d)", to.Precision, to.Scale), to))
	case to.Kind == plan.Date:
		return either("strlen($1) = 10 AND "+canonical, "hive_parse_date($1)")
	case to.Kind == plan.Timestamp:
		return either("strlen($1) = 19 AND "+canonical, "hive_parse_timestamp($1)")
	case to.Kind == plan.Boolean:
		return "hive_parse_boolean($1)"
	case to.Kind == plan.Binary:
		return "encode($1)"
	}
	return ""
}

// Assign converts a value for a table's column. A value that does not fit fails
// the query with an error that names the column or, if lenient, becomes NULL.
func Assign(value plan.Expr, column string, t *syntax.Type, lenient bool) (plan.Expr, error) {
	to, err := Type(t)
	if err != nil {
		return nil, err
	}
	if isNull(value) {
		return constant(nil, to), nil
	}
	orMisfit := func(template string) string {
		if lenient || template == "" {
			return template
		}
		return "coalesce(" + template + ", CASE WHEN $1 IS NOT NULL THEN error('the value ' || left(CAST($1 AS VARCHAR), 60) || $2) END)"
	}
	template := conversion(value.ResultType(), to, func(from, to plan.Type) string {
		switch template := scalarCast(from, to); {
		case template == castSQL("$1", to):
			return template
		case from.IsInteger() && to.IsInteger():
			return orMisfit(tryCastSQL("$1", to))
		case isFloating(from) && to.IsInteger():
			return orMisfit(tryCastSQL("trunc($1)", to))
		default:
			return orMisfit(template)
		}
	})
	if template == "" {
		return nil, fmt.Errorf("the column %q is %s, and cannot take %s%s", column, t, value.ResultType(), castAdvice(value.ResultType(), to))
	}
	misfit := constant(fmt.Sprintf(" does not fit the column %q, which is %s", column, t), text)
	if template != "$1" {
		value = render(template, to, value, misfit)
	}
	if maxLengths[t.Name] > 0 {
		template = fmt.Sprintf("CASE WHEN length(rtrim($1, ' ')) <= %d THEN left($1, %[1]d) END", t.Sizes[0])
		if t.Name == "char" {
			template = fill(unpadSQL, template)
		}
		value = render(orMisfit(template), to, value, misfit)
	}
	return value, nil
}
