package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/howdah-dev/howdah/internal/engine/codec"
)

// Checking arguments costs as much as encoding them. Those over this size are
// checked after the first task of each action, and not after every task.
const alwaysCheckedBytes = 64 << 10

// A Replay rebuilds plans from a lineage. It decodes the arguments once, and all
// the plans that it builds share them. The zero value has an empty lineage.
type Replay struct {
	calls   []*replayedCall
	checked atomic.Bool
}

type replayedCall struct {
	Call
	decode   func() error // sets the rest
	function *Function
	args     []Argument // without the datasets
}

// Next prepares to repeat some calls. Of those that r has too, only the ID is needed.
func (r *Replay) Next(lineage []Call) *Replay {
	known := map[int]*replayedCall{}
	for _, c := range r.calls {
		known[c.ID] = c
	}
	next := new(Replay)
	for _, c := range lineage {
		replayed := known[c.ID]
		if replayed == nil {
			replayed = &replayedCall{Call: c}
			replayed.decode = sync.OnceValue(replayed.decodeArguments)
		}
		next.calls = append(next.calls, replayed)
	}
	return next
}

func (c *replayedCall) decodeArguments() (err error) {
	registry.Lock()
	functions := registry.functions
	registry.Unlock()
	if c.Function >= len(functions) || len(functions[c.Function].Params) != len(c.Args) {
		return fmt.Errorf("an executor lacks the plan function that builds %s; call job.Define from a package-level variable", c.Shape)
	}
	c.function, c.args = functions[c.Function], make([]Argument, len(c.Args))
	for i, param := range c.function.Params {
		if param == nil {
			continue
		}
		if c.args[i].Value, err = codec.Unmarshal(c.Args[i].Value, param); err != nil {
			return fmt.Errorf("argument %d of the plan function at %s: %w", i+1, c.function.Site, err)
		}
	}
	return nil
}

// Build calls the plan functions afresh, so the node's closures are the caller's alone.
func (r *Replay) Build(id NodeID) (*Node, error) {
	made := map[int][]*Node{}
	for _, c := range r.calls {
		if err := c.decode(); err != nil {
			return nil, err
		}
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
// It must follow a Build that succeeded.
func (r *Replay) CheckArguments() error {
	again := r.checked.Swap(true)
	for _, c := range r.calls {
		for i, param := range c.function.Params {
			if param == nil || again && len(c.Args[i].Value) > alwaysCheckedBytes {
				continue
			}
			if now, _ := codec.Marshal(c.args[i].Value); !bytes.Equal(now, c.Args[i].Value) {
				r.checked.Store(false)
				return fmt.Errorf("a task changed argument %d of the plan function at %s; tasks share their arguments, so change a copy", i+1, c.function.Site)
			}
		}
	}
	return nil
}
