package bind

import (
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

const unpadSQL = "rtrim($1, ' ')"

// unpadded drops the spaces with which Hive and Spark pad a CHAR in some formats.
func (b *binder) unpadded(scan *plan.Scan, padded []string) plan.Node {
	if len(padded) == 0 {
		return scan
	}
	project := &plan.Project{Input: scan, Columns: plan.Pass(scan.Columns)}
	for i, column := range scan.Columns {
		if slices.Contains(padded, column.Name) {
			project.Columns[i] = assign(column.Name, render(unpadSQL, text, column))
			b.chars[project.Columns[i].Column] = true
		}
	}
	return project
}

func (b *binder) isChar(e plan.Expr) bool {
	column, ok := e.(*plan.Column)
	return ok && b.chars[column]
}

// ignorePadding drops the trailing spaces of constants that a CHAR is compared with.
func (b *binder) ignorePadding(c *call) {
	if !slices.ContainsFunc(c.args, b.isChar) || !slices.Contains(strings.Fields("= <> <=> < <= > >= in between"), c.Name) {
		return
	}
	for i, arg := range c.args {
		if value, ok := valueOf[string](arg); ok {
			c.args[i] = constant(strings.TrimRight(value, " "), arg.ResultType())
		}
	}
}
