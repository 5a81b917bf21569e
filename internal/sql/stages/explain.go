package stages

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/sql/plan"
	"github.com/howdah-dev/howdah/internal/sql/render"
	"github.com/howdah-dev/howdah/internal/terminal"
)

// Explain describes the stages, each after those that it reads.
func (p *Plan) Explain() string {
	e := &explainer{Plan: p, cached: map[int]int{}}
	end := "send to the client"
	if p.Writing != nil {
		end = fmt.Sprintf("write %s files", p.Writing.Storage.Format)
	}
	e.stage(len(p.Ops)-1, end)
	return strings.Join(e.stages, "")
}

// Label says in a few words what an operator does.
func (p *Plan) Label(i int) string {
	switch label := p.labels[i]; p.Ops[i].Kind {
	case Hash, Range, Pack:
		return "shuffle " + label
	case Gather:
		return cmp.Or(label, "gather")
	case Cache:
		return "cache"
	default:
		return cmp.Or(label, "compute")
	}
}

type explainer struct {
	*Plan
	stages []string
	cached map[int]int // the stage of each cache
}

// stage describes the stage that ends with an operator, and returns its number.
func (e *explainer) stage(last int, end string) int {
	steps, tasks := e.steps(last, "  ")
	e.stages = append(e.stages, fmt.Sprintf("Stage %d, %s\n%s  %s\n", len(e.stages)+1, tasks, steps, end))
	return len(e.stages)
}

// steps describes what is fused into an operator's tasks, and what those are.
func (e *explainer) steps(i int, indent string) (steps, tasks string) {
	op, label := &e.Ops[i], e.labels[i]
	read := func(end string) string {
		var numbers []string
		for _, input := range op.Inputs {
			numbers = append(numbers, fmt.Sprint(e.stage(input, end)))
		}
		return indent + "read stage " + strings.Join(numbers, ", ") + "\n"
	}
	switch op.Kind {
	case Scan:
		tasks = "in tasks near the files"
	case Constant:
		tasks = "in one task"
	case Map:
		steps, tasks = e.steps(op.Inputs[0], indent)
	case Union:
		for _, input := range op.Inputs {
			branch, _ := e.steps(input, indent+"  ")
			steps += indent + "either\n" + branch
		}
		tasks = "in tasks for each input of a union"
	case Cache:
		if e.cached[i] == 0 {
			e.cached[i] = e.stage(op.Inputs[0], "keep for several readers: "+label)
		}
		return fmt.Sprintf("%sread stage %d\n", indent, e.cached[i]), "in tasks where its input is kept"
	case Gather:
		if steps, tasks = read("gather"), "in one task"; e.unsplit[i] != "" {
			tasks += " that spills to disk, for " + e.unsplit[i]
		}
	case Join:
		return e.join(op, label, indent)
	default:
		if len(op.Inputs) == 1 {
			return read("shuffle " + label), "in tasks that share a shuffle"
		}
		steps, tasks = read("shuffle"), "in tasks that share a shuffle"
	}
	if label != "" {
		steps += indent + label + "\n"
	}
	return steps, tasks
}

func (e *explainer) join(op *Op, label, indent string) (steps, tasks string) {
	j := op.Join
	if j.MaxBytes == 0 {
		left, right := e.stage(op.Inputs[0], "shuffle by the join's keys"), e.stage(op.Inputs[1], "shuffle by the join's keys")
		return fmt.Sprintf("%sread stage %d, %d\n%[1]s%[4]s\n", indent, left, right, label), "in tasks that share a shuffle"
	}
	how := fmt.Sprintf("broadcast stage %d", e.stage(op.Inputs[j.Small], "keep for a join"))
	if j.MaxBytes < math.MaxInt64 {
		how += fmt.Sprintf(" if it proves small (%s at most), else ", describeBytes(j.MaxBytes)) + map[bool]string{true: "skip", false: "shuffle both sides"}[j.Optional]
	}
	steps, tasks = e.steps(op.Inputs[1-j.Small], indent)
	return steps + indent + label + ": " + how + "\n", tasks
}

// describe puts a node into a line. It is empty for one that only passes columns on.
func describe(n plan.Node) string {
	switch n := n.(type) {
	case *plan.Values:
		return "make " + terminal.Count(len(n.Rows), "row")
	case *plan.Filter:
		return "filter " + describeExpr(n.Condition)
	case *plan.Join:
		text := [...]string{"join", "left join", "right join", "full join", "semi join", "anti join"}[n.Kind]
		if n.Condition != nil {
			text += " on " + describeExpr(n.Condition)
		}
		return text
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return "aggregate"
		}
		return "aggregate by " + describeAll(plan.Exprs(&plan.Project{Columns: n.Keys}))
	case *plan.Window:
		return "compute " + terminal.Count(len(n.Calls), "window function")
	case *plan.SetOp:
		return [...]string{"union", "intersect", "except"}[n.Kind]
	case *plan.Sort:
		return "sort by " + describeAll(plan.Exprs(n))
	case *plan.Limit:
		text := fmt.Sprint("limit ", n.Count)
		if sort, is := n.Input.(*plan.Sort); is {
			text = fmt.Sprint("top ", n.Count, " by ", describeAll(plan.Exprs(sort)))
		}
		if n.Count < 0 {
			return fmt.Sprint("skip ", n.Offset)
		}
		return text
	case *plan.Unnest:
		return "explode " + describeExpr(n.Array)
	}
	return ""
}

func describeAll(exprs []plan.Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = describeExpr(e)
	}
	return strings.Join(texts, ", ")
}

func describeExpr(e plan.Expr) string {
	const maxRunes = 200
	switch e := e.(type) {
	case *plan.Column:
		return e.Name
	case *plan.Literal:
		switch value := e.Value.(type) {
		case nil:
			return "NULL"
		case time.Time:
			return strings.TrimSuffix(value.Format(time.DateTime), " 00:00:00")
		}
		if e.Type.Kind == plan.String {
			return fmt.Sprintf("%q", e.Value)
		}
		return fmt.Sprint(e.Value)
	case *plan.Call:
		args := make([]string, len(e.Args))
		for i, arg := range e.Args {
			args[i] = describeExpr(arg)
		}
		text := []rune(render.Call(e, args))
		if len(text) > maxRunes {
			return string(text[:maxRunes]) + "..."
		}
		return string(text)
	}
	return "(subquery)"
}

func describeBytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
