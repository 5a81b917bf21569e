package runner

import (
	"reflect"

	engine "github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/sql/stages"
)

// nodesOf is the one plan function of SQL. Executors call it again with the same graph.
var nodesOf = engine.Register(engine.Function{
	Params: []reflect.Type{reflect.TypeFor[stages.Graph]()},
	Body: func(args []engine.Argument) []*engine.Node {
		graph := args[0].Value.Interface().(stages.Graph)
		nodes := make([]*engine.Node, len(graph.Ops))
		for i := range graph.Ops {
			node := nodeOf(&graph.Ops[i])
			for _, input := range graph.Ops[i].Inputs {
				node.Inputs = append(node.Inputs, nodes[input])
			}
			node.Kind, node.Type, node.Operator = "SQL", reflect.TypeFor[[]byte](), operator{&graph, i}
			nodes[i] = engine.NewNode(node)
		}
		return nodes
	},
})

// build returns the engine's node for each operator.
func build(graph *stages.Graph) []*engine.Node {
	return nodesOf.Call([]engine.Argument{{Value: reflect.ValueOf(graph).Elem()}})
}

func nodeOf(op *stages.Op) engine.Node {
	how := &engine.Shuffle{Coarse: true}
	switch op.Kind {
	case stages.Scan:
		return engine.Node{Source: op.Reading.Source()}
	case stages.Constant:
		return engine.Node{Source: &engine.Source{Partitions: 1}}
	case stages.Map, stages.Union:
		return engine.Node{}
	case stages.Cache:
		return engine.Node{Cached: true}
	case stages.Hash:
	case stages.Range:
		how.Layout = engine.ByRange
	case stages.Gather:
		how.Reducers = 1
	case stages.Pack:
		if how.ReducerBytes = op.TaskBytes; op.Keys[0] == "" {
			how.Layout = engine.InOrder
		}
	case stages.Join:
		how.Join = &engine.Join{Outer: op.Join.Outer, Choice: &engine.Choice{Small: op.Join.Small, Optional: op.Join.Optional}}
		if op.Join.MaxBytes > 0 {
			how.Join.Choice.Copy = op.Join.Copies
		}
	}
	return engine.Node{Shuffle: how}
}
