package bind

import (
	"strings"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/scalar"
)

// The results of repeat, space, lpad and rpad are limited, since one row could otherwise take all memory.
const tooLongSQL = "error('repeat, space, lpad and rpad make strings of at most 100,000,000 characters')"

var stringSignatures = []signature{
	{"upper|ucase(string) string", "CASE WHEN strlen($1) = length($1) THEN upper($1) ELSE hive_upper($1) END"},
	{"lower|lcase(string) string", "CASE WHEN strlen($1) = length($1) THEN lower($1) ELSE hive_lower($1) END"},
	{"initcap(string) string", "hive_initcap($1)"},
	{"trim|btrim(string, string=chr(32)) string", "trim($1, $2)"},
	{"ltrim(string, string=chr(32)) string", "ltrim($1, $2)"},
	{"rtrim(string, string=chr(32)) string", "rtrim($1, $2)"},
	{"left(string, int) string", "left($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END)"},
	{"right(string, int) string", "right($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END)"},
	{"lpad(string, int, string=chr(32)) string", "CASE WHEN $2 > 1e8 THEN " + tooLongSQL + " WHEN $3 <> '' THEN lpad($1, $2, $3) END"},
	{"rpad(string, int, string=chr(32)) string", "CASE WHEN $2 > 1e8 THEN " + tooLongSQL + " WHEN $3 <> '' THEN rpad($1, $2, $3) END"},
	{"repeat(string, int) string", "CASE WHEN length($1) * $2 > 1e8 THEN " + tooLongSQL + " ELSE repeat($1, $2) END"},
	{"space(int) string", "CASE WHEN $1 > 1e8 THEN " + tooLongSQL + " ELSE repeat(' ', $1) END"},
	{"reverse(string) string", "CASE WHEN strlen($1) = length($1) THEN reverse($1) ELSE hive_reverse($1) END"},
	{"replace(string, string, string='') string", "replace($1, $2, $3)"},
	{"translate(string, string, string) string", "translate($1, $2, $3)"},
	{"instr(string, string) int", "instr($1, $2)"},
	{"locate|position(string, string, int=1) int", "CASE WHEN $3 IS NULL THEN 0 WHEN $1 IS NULL OR $2 IS NULL THEN NULL WHEN $3 < 1 THEN 0 " +
		"WHEN $1 = '' THEN 1 " +
		"ELSE coalesce(nullif(instr(substring($2, $3), $1), 0) + $3 - 1, 0) END"},
	{"find_in_set(string, string) int", "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce(list_position(string_split($2, ','), $1), 0) END"},
	{"substring_index(string, string, int) string", "hive_substring_index($1, $2, $3)"},
	{"startswith(string, string) boolean", "starts_with($1, $2)"},
	{"endswith(string, string) boolean", "ends_with($1, $2)"},
	{"contains(string, string) boolean", "contains($1, $2)"},
	{"ascii(string) int", "ascii($1)"},
	{"chr|char(bigint) string", "CASE WHEN $1 < 0 THEN '' ELSE chr(CAST($1 % 256 AS INTEGER)) END"},
	{"levenshtein(string, string) int", "CASE WHEN strlen($1 || $2) = length($1 || $2) THEN levenshtein($1, $2) ELSE hive_levenshtein($1, $2) END"},
	{"soundex(string) string", "hive_soundex($1)"},
	{"md5(binary) string", "md5($1)"},
	{"sha|sha1(binary) string", "sha1($1)"},
	{"sha2(binary, int) string", "CASE WHEN $2 IN (0, 256) THEN sha256($1) ELSE hive_sha2($1, $2) END"},
	{"crc32(binary) bigint", "hive_crc32($1)"},
	{"base64(binary) string", "to_base64($1)"},
	{"unbase64(string) binary", "hive_unbase64($1)"},
	{"unhex(string) binary", "TRY(unhex($1))"},
	{"octet_length(binary) int", "octet_length($1)"},
	{"encode(string, string) binary", "hive_encode($1, $2)"},
	{"decode(binary, string) string", "hive_decode($1, $2)"},
	{"get_json_object(string, string) string", "hive_json_path($1, $2)"},
}

var stringFunctions = map[string]function{
	"length": {1, 1, length}, "char_length": {1, 1, length}, "character_length": {1, 1, length},
	"substr": {2, 3, substring}, "substring": {2, 3, substring}, "mid": {2, 3, substring},
	"concat": {1, many, concat}, "||": {2, 2, concat},
	"concat_ws": {2, many, concatWith},
	"hex": {1, 1, func(c *call) plan.Expr {
		if c.typeOf(0).IsNumeric() {
			return render("hex($1)", text, c.as(0, bigint))
		}
		return render("hex($1)", text, c.as(0, binary))
	}},
	"elt": {2, many, func(c *call) plan.Expr {
		return c.apply("[]", c.apply("array", append([]plan.Expr{constant(nil, text)}, c.allAs(text)[1:]...)...), c.as(0, integer))
	}},
	"field": {2, many, func(c *call) plan.Expr {
		args := comparable(c, c.args...)
		return render("CASE WHEN $1 IS NULL THEN 0 ELSE coalesce(list_position($2, $1), 0) END", integer, args[0], c.apply("array", args[1:]...))
	}},
	"format_number": {2, 2, func(c *call) plan.Expr {
		if !c.typeOf(1).IsInteger() {
			fail(c, "format_number with a pattern is not supported; give the number of decimal places")
		}
		if isExact(c.typeOf(0)) {
			return render("hive_format_number(CAST($1 AS VARCHAR), $2)", text, c.args[0], c.as(1, bigint))
		}
		return render("hive_format_double($1, $2)", text, c.as(0, double), c.as(1, bigint))
	}},
	"printf": {1, many, printf}, "format_string": {1, many, printf},
	"parse_url": {2, 3, func(c *call) plan.Expr {
		if len(c.args) == 3 {
			return render("hive_url_parameter($1, $2, $3)", text, c.allAs(text)...)
		}
		return render("hive_url_part($1, $2)", text, c.allAs(text)...)
	}},
	"current_user": {0, 0, user}, "logged_in_user": {0, 0, user},
	"current_database": {0, 0, func(c *call) plan.Expr { return constant(c.env.Database, text) }},
}

func user(c *call) plan.Expr { return constant(c.env.User, text) }

func (c *call) allAs(t plan.Type) []plan.Expr {
	args := make([]plan.Expr, len(c.args))
	for i := range args {
		args[i] = c.as(i, t)
	}
	return args
}

func length(c *call) plan.Expr {
	if c.typeOf(0).Kind == plan.Binary {
		return c.apply("octet_length", c.args...)
	}
	return render("CAST(length($1) AS INTEGER)", integer, c.as(0, text))
}

// substring counts from 1, or from the end if the start is negative. A start of 0 means 1.
func substring(c *call) plan.Expr {
	if c.typeOf(0).Kind == plan.Binary {
		c.mismatch(0, text)
	}
	args := []plan.Expr{c.as(0, text), c.as(1, integer), constant(int64(1<<31-1), integer)}
	if len(c.args) == 3 {
		args[2] = c.as(2, integer)
	}
	start, _ := valueOf[int64](args[1])
	if count, _ := valueOf[int64](args[2]); start > 0 && count > 0 {
		return plan.NewCall("substring", text, args...)
	}
	return render("CASE WHEN $3 <= 0 OR $2 < - length($1) THEN left(substring($1, $2, $3), 0) "+
		"ELSE substring($1, CASE WHEN $2 = 0 THEN 1 ELSE $2 END, $3) END", text, args...)
}

func concat(c *call) plan.Expr {
	t := binary
	for i := range c.args {
		if c.typeOf(i).Kind != plan.Binary {
			t = text
		}
	}
	return plan.NewCall("("+strings.ReplaceAll(placeholders(1, len(c.args)), ",", " ||")+")", t, c.allAs(t)...)
}

// concatWith skips NULL, and takes arrays for their elements.
func concatWith(c *call) plan.Expr {
	flat := true
	for i := range c.args {
		flat = flat && c.typeOf(i).Kind != plan.Array
	}
	if flat {
		return plan.NewCall("concat_ws", text, c.allAs(text)...)
	}
	args := []plan.Expr{c.as(0, text)}
	for i := 1; i < len(c.args); i++ {
		if c.typeOf(i).Kind == plan.Array {
			args = append(args, cast(c, c.args[i], plan.ArrayOf(text)))
		} else {
			args = append(args, c.apply("array", c.as(i, text)))
		}
	}
	return render(joinSQL("list_concat("+placeholders(2, len(args))+")", "$1"), text, args...)
}

// printf formats each argument by itself, and joins the pieces.
func printf(c *call) plan.Expr {
	pieces, err := scalar.SplitFormat(fixed[string](c, 0, text))
	if err != nil {
		fail(c, "%s: %w", c.Name, err)
	}
	parts, next := []plan.Expr{constant("", text)}, 1
	for _, piece := range pieces {
		if piece.Verb == 0 {
			parts = append(parts, constant(piece.Text, text))
			continue
		}
		if next == len(c.args) {
			fail(c, "%s has no argument for %s", c.Name, piece.Text)
		}
		if t := c.typeOf(next); piece.Verb == 'd' && !t.IsInteger() || piece.Verb == 'f' && (!t.IsNumeric() || t.IsInteger()) {
			c.mismatch(next, "a number that suits "+piece.Text)
		}
		parts = append(parts, render("coalesce(hive_format($1, $2), hive_format($1, 'null'))", text, constant(piece.Text, text), c.as(next, text)))
		next++
	}
	return c.apply("concat", parts...)
}
