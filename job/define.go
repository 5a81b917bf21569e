package job

import (
	"fmt"
	"reflect"

	"github.com/howdah-dev/howdah/internal/engine/plan"
)

// anyDataset is what every Dataset[T] has in common.
type anyDataset interface {
	planNode() *plan.Node
	withNode(*plan.Node) any
}

func isDataset(t reflect.Type) bool {
	// A struct that embeds a dataset has its methods too, but is not one.
	return t.Kind() == reflect.Struct && t.Implements(reflect.TypeFor[anyDataset]()) && !t.Field(0).Anonymous && t.NumField() == 1
}

// Define turns f into a plan function, which is called just as f is.
//
// F's results must be datasets. Its parameters may be datasets, and values made of
// numbers, strings, times, structs, slices, maps and pointers. Values are copied
// at each call and sent once to each executor. A plan function may call others.
//
// Define panics if F has another form.
func Define[F any](f F) F {
	site, t, body := plan.CallerSite(), reflect.TypeFor[F](), reflect.ValueOf(f)
	if !returnsDatasets(t) {
		panic(fmt.Sprintf("job.Define at %s: %s is not a function that returns only datasets", site, t))
	}
	params := make([]reflect.Type, t.NumIn())
	for i := range params {
		if !isDataset(t.In(i)) {
			params[i] = t.In(i)
		}
	}
	call := body.Call
	if t.IsVariadic() {
		call = body.CallSlice
	}
	function := plan.Register(plan.Function{Site: site, Params: params, Body: func(args []plan.Argument) (nodes []*plan.Node) {
		values := make([]reflect.Value, len(args))
		for i, arg := range args {
			if values[i] = arg.Value; params[i] == nil {
				values[i] = datasetOf(t.In(i), arg.Dataset)
			}
		}
		for _, result := range call(values) {
			nodes = append(nodes, nodeOf(result))
		}
		return nodes
	}})
	return reflect.MakeFunc(t, func(values []reflect.Value) (results []reflect.Value) {
		args := make([]plan.Argument, len(values))
		for i, value := range values {
			if args[i].Value = value; params[i] == nil {
				args[i] = plan.Argument{Dataset: nodeOf(value)}
			}
		}
		for i, node := range function.Call(args) {
			results = append(results, datasetOf(t.Out(i), node))
		}
		return results
	}).Interface().(F)
}

func returnsDatasets(t reflect.Type) bool {
	if t.Kind() != reflect.Func || t.NumOut() == 0 {
		return false
	}
	for result := range t.Outs() {
		if !isDataset(result) {
			return false
		}
	}
	return true
}

func nodeOf(dataset reflect.Value) *plan.Node { return dataset.Interface().(anyDataset).planNode() }

func datasetOf(t reflect.Type, node *plan.Node) reflect.Value {
	return reflect.ValueOf(reflect.Zero(t).Interface().(anyDataset).withNode(node))
}
