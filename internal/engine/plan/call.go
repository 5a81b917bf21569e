package plan

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/howdah-dev/howdah/internal/engine/codec"
)

// A Function builds datasets from its arguments.
type Function struct {
	Site   Site
	Params []reflect.Type // nil where the parameter is a dataset
	Body   func([]Argument) []*Node

	index int // in the registry, or -1 if it came too late
}

// An Argument is a dataset or a value, as its parameter says.
type Argument struct {
	Dataset *Node
	Value   reflect.Value
}

var registry struct {
	sync.Mutex
	functions []*Function
	sealed    bool
}

// Register makes a function known to this process.
func Register(f Function) *Function {
	registry.Lock()
	defer registry.Unlock()
	f.index = -1
	if !registry.sealed {
		f.index = len(registry.functions)
		registry.functions = append(registry.functions, &f)
	}
	return &f
}

// Seal marks the point where the processes of a job go their separate ways.
// Functions registered after it are refused, since executors would not have them.
func Seal() {
	registry.Lock()
	defer registry.Unlock()
	registry.sealed = true
}

// A Call records one call of a plan function.
type Call struct {
	ID       int // greater than that of any call it depends on
	Function int
	Args     []EncodedArgument
	Shape    string // the operators that it made
}

// An EncodedArgument is the form in which an Argument travels.
type EncodedArgument struct {
	Dataset NodeID
	Value   []byte
}

type call struct {
	Call
	inputs []*call
	// err is kept here, not on the nodes, because it ceases to matter if this call
	// was made from inside another plan function, which then takes the nodes over.
	err error
}

// Call runs the function on copies of its arguments and records the call in the
// nodes that it made.
func (f *Function) Call(args []Argument) []*Node {
	c := &call{Call: Call{ID: int(clock.Add(1)), Function: f.index, Args: make([]EncodedArgument, len(args))}}
	if f.index < 0 {
		c.err = fmt.Errorf("job.Define at %s ran after job.Main, so executors do not have the function; define it in a package-level variable", f.Site)
	}
	for i := range args {
		if err := c.record(i, &args[i], f.Params[i]); err != nil && c.err == nil {
			c.err = fmt.Errorf("argument %d of the plan function at %s: %w", i+1, f.Site, err)
		}
	}
	results, made, err := f.build(args)
	c.Shape, c.err = shapeOf(made), cmp.Or(c.err, err)
	for position, n := range made {
		n.call, n.position = c, position
	}
	return results
}

func (c *call) record(i int, arg *Argument, param reflect.Type) (err error) {
	if param == nil {
		if err := checkOwned(arg.Dataset); err != nil {
			return err
		}
		c.Args[i].Dataset = arg.Dataset.ID()
		c.inputs = append(c.inputs, arg.Dataset.call)
		return nil
	}
	if c.Args[i].Value, err = codec.Marshal(arg.Value); err != nil {
		return err
	}
	arg.Value, err = codec.Unmarshal(c.Args[i].Value, param)
	return err
}

// build runs the function's body, and lists the nodes that it made in an order
// that is the same wherever it runs.
func (f *Function) build(args []Argument) (results, made []*Node, err error) {
	start := clock.Add(1)
	results = f.Body(args)
	seen := map[*Node]bool{}
	for _, arg := range args {
		seen[arg.Dataset] = true
	}
	for _, result := range results {
		result.walk(seen, func(n *Node) bool {
			if n.born < start {
				err = fmt.Errorf("the plan function at %s uses a dataset (%s) that executors would not have; pass it as an argument", f.Site, n)
				return false
			}
			made = append(made, n)
			return true
		})
	}
	return results, made, err
}

func shapeOf(nodes []*Node) string {
	var shape []string
	for _, n := range nodes {
		text := fmt.Sprintf("%s[%s]", n.Kind, n.Type)
		if n.Source != nil && n.Source.Partitions == 0 {
			text += fmt.Sprintf("(%q)", n.Source.Pattern)
		}
		shape = append(shape, text)
	}
	return strings.Join(shape, " of ")
}

// ErrNoDataset reports the use of a dataset that no operator made.
var ErrNoDataset = errors.New("the dataset is a zero value; datasets come from functions such as job.ReadLines")

func checkOwned(n *Node) error {
	if n == nil {
		return ErrNoDataset
	}
	if n.call == nil {
		return fmt.Errorf("%s is outside any plan function, so executors cannot repeat it; move it into a function wrapped in job.Define", n)
	}
	return nil
}

// Lineage returns the calls that lead to n, oldest first, or the first mistake
// made in building it.
func Lineage(n *Node) ([]Call, error) {
	if err := checkOwned(n); err != nil {
		return nil, err
	}
	var calls []Call
	seen := map[*call]bool{}
	for queue := []*call{n.call}; len(queue) > 0; queue = queue[1:] {
		if c := queue[0]; !seen[c] {
			if c.err != nil {
				return nil, c.err
			}
			seen[c] = true
			calls, queue = append(calls, c.Call), append(queue, c.inputs...)
		}
	}
	var mistake error
	n.Walk(func(n *Node) bool {
		if n.Err != nil && mistake == nil {
			mistake = fmt.Errorf("%s: %w", n, n.Err)
		}
		return true
	})
	if mistake != nil {
		return nil, mistake
	}
	slices.SortFunc(calls, func(a, b Call) int { return cmp.Compare(a.ID, b.ID) })
	return calls, nil
}
