package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/howdah-dev/howdah/internal/engine/codec"
)

// A Replay rebuilds plans from a lineage. It decodes the arguments once, and all
// the plans that it builds share them.
type Replay struct{ calls []replayedCall }

type replayedCall struct {
	Call
	function *Function
	args     []Argument // without the datasets
}

// NewReplay prepares to repeat some calls.
func NewReplay(lineage []Call) (*Replay, error) {
	registry.Lock()
	functions := registry.functions
	registry.Unlock()
	r := new(Replay)
	for _, c := range lineage {
		if c.Function >= len(functions) || len(functions[c.Function].Params) != len(c.Args) {
			return nil, fmt.Errorf("an executor lacks the plan function that builds %s; call job.Define from a package-level variable", c.Shape)
		}
		replayed := replayedCall{c, functions[c.Function], make([]Argument, len(c.Args))}
		for i, param := range replayed.function.Params {
			if param == nil {
				continue
			}
			var err error
			if replayed.args[i].Value, err = codec.Unmarshal(c.Args[i].Value, param); err != nil {
				return nil, fmt.Errorf("argument %d of the plan function at %s: %w", i+1, replayed.function.Site, err)
			}
		}
		r.calls = append(r.calls, replayed)
	}
	return r, nil
}

// Build calls the plan functions afresh, so the node's closures are the caller's alone.
func (r *Replay) Build(id NodeID) (*Node, error) {
	made := map[int][]*Node{}
	for _, c := range r.calls {
		args := slices.Clone(c.args)
		for i, param := range c.function.Params {
			if from := c.Args[i].Dataset; param == nil {
				args[i].Dataset = made[from.Call][from.Position]
			}
		}
		_, nodes, err := c.function.build(args)
		if err != nil {
			return nil, err
		}
		if shape := shapeOf(nodes); shape != c.Shape {
			return nil, fmt.Errorf("the plan function at %s built %s in the driver but %s in a task; "+
				"it must depend only on its arguments and on flags, not on the clock or on variables that the driver sets",
				c.function.Site, c.Shape, cmp.Or(shape, "nothing"))
		}
		made[c.ID] = nodes
	}
	return made[id.Call][id.Position], nil
}

// CheckArguments reports an argument that has been written to since it was decoded.
func (r *Replay) CheckArguments() error {
	for _, c := range r.calls {
		for i, param := range c.function.Params {
			if param == nil {
				continue
			}
			if now, _ := codec.Marshal(c.args[i].Value); !bytes.Equal(now, c.Args[i].Value) {
				return fmt.Errorf("a task changed argument %d of the plan function at %s; tasks share their arguments, so change a copy", i+1, c.function.Site)
			}
		}
	}
	return nil
}
