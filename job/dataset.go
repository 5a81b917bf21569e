package job

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/howdah-dev/howdah/internal/engine/codec"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/plan"
)

// A Dataset is a recipe for records of type T, which come in partitions. Nothing is
// read until an action such as [Dataset.Save] is run on it, and each action reads
// afresh unless the dataset is cached.
type Dataset[T any] struct{ node *plan.Node }

// A Pair is a record with a key.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Pairs is a dataset of keyed records.
type Pairs[K, V any] = Dataset[Pair[K, V]]

func (d Dataset[T]) planNode() *plan.Node      { return d.node }
func (d Dataset[T]) withNode(n *plan.Node) any { return Dataset[T]{n} }

// Explain describes the stages that an action on the dataset would run, and the
// shuffles between them. If the plan has a mistake, it describes that.
func (d Dataset[T]) Explain() string {
	text, err := driver.Explain(d.node)
	if err != nil {
		return err.Error() + "\n"
	}
	return text
}

func newDataset[T any](n plan.Node, op *operator[T]) Dataset[T] {
	n.Type, n.Operator = reflect.TypeFor[T](), op
	if slices.Contains(n.Inputs, nil) {
		n.Err = plan.ErrNoDataset
	} else if i := slices.IndexFunc(n.Inputs, hasLayout); i >= 0 && !op.hasLayout() {
		n.Err = cmp.Or(n.Err, fmt.Errorf("it follows %s, which Save would then ignore; call Format and Route last", n.Inputs[i]))
	}
	return Dataset[T]{plan.NewNode(n)}
}

// after returns the node of an operator that has d as its only input.
func (d Dataset[T]) after(kind string, site plan.Site) plan.Node {
	return plan.Node{Kind: kind, Site: site, Inputs: []*plan.Node{d.node}}
}

// An operator is the typed side of a plan node. The operators of a stage are fused:
// each pushes its records, one at a time, into the function that the next gave it.
type operator[T any] struct {
	push func(t *executor.Task, emit func(T)) error
	// exchange is set if the node's inputs are shuffled or cached. It writes one of them.
	exchange func(t *executor.Task, side int, to executor.Exchange) error
	files    fileLayout[T]
	// count, if set, is a quicker way to count the records than pushing them.
	count func(*executor.Task) (int64, error)
}

func (d Dataset[T]) operator() *operator[T] {
	if d.node == nil {
		return new(operator[T])
	}
	return d.node.Operator.(*operator[T])
}

// push sends the records of the task's share of d to emit.
func (d Dataset[T]) push(t *executor.Task, emit func(T)) error { return d.operator().push(t, emit) }

// pushPairs returns the function that does so with keys and values apart.
func pushPairs[K, V any](t *executor.Task, d Pairs[K, V]) func(emit func(K, V)) error {
	return func(emit func(K, V)) error {
		return d.push(t, func(pair Pair[K, V]) { emit(pair.Key, pair.Value) })
	}
}

func pairing[K, V any](emit func(Pair[K, V])) func(K, V) {
	return func(key K, value V) { emit(Pair[K, V]{key, value}) }
}

func (o *operator[T]) Exchange(t *executor.Task, side int, to executor.Exchange) error {
	return o.exchange(t, side, to)
}

func (o *operator[T]) Count(t *executor.Task) (records int64, err error) {
	if o.count != nil {
		return o.count(t)
	}
	err = o.push(t, func(T) { records++ })
	return records, err
}

func (o *operator[T]) Collect(t *executor.Task, add func([]byte)) error {
	encoder, err := codec.ForValue[T]()
	if err != nil {
		return err
	}
	var encoded []byte
	return o.push(t, func(record T) {
		encoded = encoder.Append(encoded[:0], record)
		add(encoded)
	})
}

// storable refuses a type whose values cannot leave a task.
func storable[T any]() error {
	_, err := codec.ForValue[T]()
	return err
}
