package driver

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/engine/plan"
)

// Explain describes the stages that compute a node, each after those that it reads.
func Explain(node *plan.Node) (string, error) {
	if _, err := plan.Lineage(node); err != nil {
		return "", err
	}
	e := explainer{stages: map[edge]int{}}
	e.stage(node, "the action")
	return strings.Join(e.text, ""), nil
}

// An edge is one input of a shuffle or a cache.
type edge struct {
	node *plan.Node
	side int
}

type explainer struct {
	text   []string // of each stage
	stages map[edge]int
}

func (e *explainer) stage(last *plan.Node, sink string) (number int) {
	lines := e.operators(last, "  ", map[*plan.Node]bool{})
	e.text = append(e.text, fmt.Sprintf("stage %d\n%s  -> %s\n", len(e.text)+1, lines, sink))
	return len(e.text)
}

// operators lists those of a stage, from its root. The inputs of a union are indented.
func (e *explainer) operators(n *plan.Node, indent string, listed map[*plan.Node]bool) (lines string) {
	var note string
	switch {
	case n.Source != nil && n.Source.Partitions > 0:
		note = fmt.Sprintf(", in %d partitions", n.Source.Partitions)
	case n.Source != nil:
		note = fmt.Sprintf(", from %q", n.Source.Pattern)
	case n.Shuffle != nil || n.Cached:
		var from []string
		for side, input := range n.Inputs {
			if e.stages[edge{n, side}] == 0 {
				e.stages[edge{n, side}] = e.stage(input, describeSink(n, side))
			}
			from = append(from, fmt.Sprint("stage ", e.stages[edge{n, side}]))
		}
		note = ", from " + strings.Join(from, " and ")
	case listed[n]:
		note = ", as above"
	case len(n.Inputs) == 1:
		lines = e.operators(n.Inputs[0], indent, listed)
	default:
		for _, input := range n.Inputs {
			lines += e.operators(input, indent+"  ", listed)
		}
	}
	listed[n] = true
	return fmt.Sprintf("%s%s%s at %s%s\n", lines, indent, n.Kind, filepath.Base(n.Site.String()), note)
}

func describeSink(n *plan.Node, side int) string {
	if n.Cached {
		return "cache"
	}
	how := n.Shuffle
	text := []string{
		plan.ByHash:      "shuffle by key",
		plan.ByRange:     "shuffle by ranges of keys, from a sample",
		plan.ByPartition: "shuffle",
		plan.InOrder:     "shuffle in order",
	}[how.Layout]
	switch {
	case how.Reducers == 1:
		return "shuffle to one partition"
	case how.Reducers > 0:
		return fmt.Sprintf("%s, to %d partitions", text, how.Reducers)
	case how.Join != nil && !how.Join.Outer[side]:
		return text + ", or broadcast if it is small"
	case how.Join != nil && slices.Contains(how.Join.Outer[:], false):
		return text + ", unless the other side is broadcast"
	}
	return text
}
