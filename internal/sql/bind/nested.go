package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/syntax"
)

const arrayConstructor = "list_value"

var nestedFunctions = map[string]function{
	"array": {0, many, func(c *call) plan.Expr {
		if len(c.args) == 0 {
			return render("CAST([] AS INTEGER[])", plan.ArrayOf(null))
		}
		args := unified(c, c.args...)
		return plan.NewCall(arrayConstructor, plan.ArrayOf(args[0].ResultType()), args...)
	}},
	"map":    {0, many, makeMap},
	"struct": {1, many, func(c *call) plan.Expr { return pack(c, numbered("col", 1, len(c.args)), c.args) }},
	"named_struct": {2, many, func(c *call) plan.Expr {
		_, values := c.pairs()
		names := make([]string, len(values))
		for i := range names {
			names[i] = strings.ToLower(fixed[string](c, 2*i, text))
		}
		return pack(c, names, values)
	}},
	"[]": {2, 2, subscript},
	"element_at": {2, 2, func(c *call) plan.Expr { // Spark's, which counts from 1, and from the end if negative
		if c.typeOf(0).Kind != plan.Array {
			return subscript(c)
		}
		return render("CASE WHEN $2 = 0 THEN error('element_at counts from 1') ELSE list_extract($1, $2) END", element(c.typeOf(0)), c.args[0], c.as(1, integer))
	}},
	"size": {1, 1, func(c *call) plan.Expr {
		if c.typeOf(0).Kind == plan.Map {
			return render("CAST(coalesce(cardinality($1), -1) AS INTEGER)", integer, c.args[0])
		}
		if isNull(c.args[0]) {
			return constant(int64(-1), integer)
		}
		return render("CAST(coalesce(len($1), -1) AS INTEGER)", integer, c.kind(0, plan.Array))
	}},
	"map_keys": {1, 1, mapPart(0)}, "map_values": {1, 1, mapPart(1)},
	"map_entries": {1, 1, func(c *call) plan.Expr {
		parts := c.kind(0, plan.Map).ResultType().Fields
		return render("map_entries($1)", plan.ArrayOf(structOf(c, []string{"key", "value"}, []plan.Type{parts[0].Type, parts[1].Type})), c.args[0])
	}},
	"array_contains": {2, 2, func(c *call) plan.Expr {
		t := comparisonType(c, element(c.kind(0, plan.Array).ResultType()), c.typeOf(1))
		return render("coalesce(list_contains($1, $2), false)", boolean, cast(c, c.args[0], plan.ArrayOf(t)), cast(c, c.args[1], t))
	}},
	"sort_array": {1, 2, func(c *call) plan.Expr {
		key, direction := fill(rankSQL(c, element(c.kind(0, plan.Array).ResultType())), "e"), "'ASC', 'NULLS FIRST'"
		if len(c.args) == 2 && !fixed[bool](c, 1, boolean) {
			direction = "'DESC', 'NULLS LAST'"
		}
		return render("list_select($1, list_grade_up(list_transform($1, lambda e: "+key+"), "+direction+"))", c.typeOf(0), c.args[0])
	}},
	"array_distinct": {1, 1, func(c *call) plan.Expr { return render(distinctSQL, c.typeOf(0), c.kind(0, plan.Array)) }},
	"array_min":      {1, 1, arrayExtreme("list_min($1)")}, "array_max": {1, 1, arrayExtreme("list_max($1)")},
	"array_union":     {2, 2, arraySet("list_concat($1, $2)")},
	"array_intersect": {2, 2, arraySet("list_filter($1, lambda e: list_position($2, e) IS NOT NULL)")},
	"array_except":    {2, 2, arraySet("list_filter($1, lambda e: list_position($2, e) IS NULL)")},
	"array_join": {2, 2, func(c *call) plan.Expr {
		return render("CASE WHEN $1 IS NOT NULL THEN "+joinSQL("$1", "$2")+" END", text, cast(c, c.kind(0, plan.Array), plan.ArrayOf(text)), c.as(1, text))
	}},
}

// distinctSQL keeps the first of each value. It finds those by a stable sort.
const distinctSQL = "invoke(lambda o: list_select($1, list_sort(list_filter(o, lambda p, i: i = 1 OR $1[p] IS DISTINCT FROM $1[o[i - 1]]))), list_grade_up($1))"

// joinSQL joins the elements that are not NULL.
func joinSQL(list, separator string) string {
	return fmt.Sprintf("substring(coalesce(list_aggr(list_transform(%s, lambda e: %s || e), 'string_agg', ''), ''), length(%[2]s) + 1)", list, separator)
}

func (c *call) pairs() (keys, values []plan.Expr) {
	if len(c.args)%2 != 0 {
		fail(c, "%s takes pairs of arguments, but has %d", c.Name, len(c.args))
	}
	for pair := range slices.Chunk(c.args, 2) {
		keys, values = append(keys, pair[0]), append(values, pair[1])
	}
	return keys, values
}

// lastWinsSQL makes a map of the keys $1 and the values $2. A key keeps its first place and its last value.
const lastWinsSQL = "map_from_entries(list_transform(" + distinctSQL + ", lambda k: (k, $2[- list_position(list_reverse($1), k)])))"

func makeMap(c *call) plan.Expr {
	keys, values := c.pairs()
	keyList, valueList := c.apply("array", keys...), c.apply("array", values...)
	t := mapOf(c, element(keyList.ResultType()), element(valueList.ResultType()))
	seen := map[string]bool{}
	for _, key := range keys {
		if name, ok := valueOf[string](key); ok && key.ResultType().Equal(text) {
			seen[name] = true
		}
	}
	if len(seen) == len(keys) {
		return render("map($1, $2)", t, keyList, valueList)
	}
	return render(lastWinsSQL, t, keyList, valueList)
}

func pack(at syntax.Node, names []string, values []plan.Expr) plan.Expr {
	t := structOf(at, names, each(values, plan.Expr.ResultType))
	fields := make([]string, len(names))
	for i, name := range names {
		fields[i] = fmt.Sprintf("%s := $%d", plan.QuoteName(name), i+1)
	}
	return plan.NewCall("struct_pack("+strings.Join(fields, ", ")+")", t, values...)
}

// member returns a field of a struct, or that field of each struct in an array.
func member(at syntax.Node, e plan.Expr, name string) plan.Expr {
	t := e.ResultType()
	if t.Kind == plan.Array {
		t = element(t)
	}
	if t.Kind != plan.Struct {
		fail(at, "%s is not a struct, so it has no field %q", e.ResultType(), name)
	}
	i := slices.IndexFunc(t.Fields, func(f plan.Field) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		fail(at, "%s has no field %q%s", t, name, syntax.Suggest(name, each(t.Fields, func(f plan.Field) string { return f.Name })))
	}
	if e.ResultType().Kind == plan.Array {
		return render(fmt.Sprintf("list_transform($1, lambda e: struct_extract_at(e, %d))", i+1), plan.ArrayOf(t.Fields[i].Type), e)
	}
	return render(fmt.Sprintf("struct_extract_at($1, %d)", i+1), t.Fields[i].Type, e)
}

// subscript counts an array's elements from 0, and gives NULL outside it.
func subscript(c *call) plan.Expr {
	t := c.typeOf(0)
	switch {
	case t.Kind == plan.Map:
		return render("map_extract_value($1, $2)", t.Fields[1].Type, c.args[0], mapKey(c, t.Fields[0].Type))
	case t.Kind != plan.Array:
		fail(c, "only an array or a map can be indexed, not %s", t)
	}
	index := c.as(1, bigint)
	if n, ok := valueOf[int64](index); ok && n >= 0 && fits(n, integer) {
		return render("list_extract($1, $2)", element(t), c.args[0], constant(n+1, bigint))
	}
	return render("list_extract($1, CASE WHEN $2 BETWEEN 0 AND 2147483647 THEN $2 + 1 END)", element(t), c.args[0], index)
}

// mapKey converts a subscript without changing its value, which might then find another's entry.
func mapKey(c *call, t plan.Type) plan.Expr {
	if from := c.typeOf(1); from.IsInteger() && t.IsInteger() {
		return plan.NewCall(plan.TryCast, t, c.args[1])
	} else if common, _ := unify(from, t); t.IsNumeric() && !common.Equal(t) && exactly(c.args[1], t) == nil {
		c.mismatch(1, t)
	}
	return c.as(1, t)
}

func mapPart(part int) func(*call) plan.Expr {
	return func(c *call) plan.Expr {
		return render("coalesce("+c.Name+"($1), [])", plan.ArrayOf(c.kind(0, plan.Map).ResultType().Fields[part].Type), c.args[0])
	}
}

func arrayExtreme(template string) func(*call) plan.Expr {
	return func(c *call) plan.Expr {
		t := element(c.kind(0, plan.Array).ResultType())
		if t.IsNested() {
			c.mismatch(0, "an array of simple values")
		}
		return render(template, t, c.args[0])
	}
}

func arraySet(template string) func(*call) plan.Expr {
	return func(c *call) plan.Expr {
		arrays := unified(c, c.kind(0, plan.Array), c.kind(1, plan.Array))
		t := arrays[0].ResultType()
		return render(distinctSQL, t, render("CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN "+template+" END", t, arrays...))
	}
}
