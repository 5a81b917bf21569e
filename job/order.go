package job

import (
	"fmt"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/keyed"
	"github.com/howdah-dev/howdah/internal/engine/plan"
)

// SortBy returns the records in the order of their keys, across all partitions:
// numbers by size, strings by their bytes, structs field by field, and [Descending]
// keys the other way. Records with equal keys keep their order.
func SortBy[T, K any](d Dataset[T], key func(T) K) Dataset[T] {
	how := Shuffle[K, T]{TotalOrder: true}
	n, rules := how.node(d.after("SortBy", plan.CallerSite())), how.rules()
	n.Shuffle.Describe, rules.Spread = nil, true
	return newDataset(n, &operator[T]{
		exchange: func(t *executor.Task, _ int, to executor.Exchange) error {
			return rules.Write(t, to, func(emit func(K, T)) error {
				alive := pulseOf(t)
				return d.push(t, func(record T) {
					alive.beat()
					emit(key(record), record)
				})
			})
		},
		push: rules.ReadValues,
	})
}

// TopN returns the n records with the greatest keys, in one partition and from the
// greatest down. Of records with equal keys the earlier comes first.
func TopN[T, K any](d Dataset[T], n int, key func(T) K) Dataset[T] {
	how := Shuffle[Descending[K], T]{Reducers: 1}
	node := how.node(d.after("TopN", plan.CallerSite()))
	if n < 1 {
		node.Err = fmt.Errorf("n is %d, but must be at least 1", n)
	}
	return newDataset(node, &operator[T]{
		exchange: func(t *executor.Task, _ int, to executor.Exchange) error {
			return keyed.WriteLeast(t, to.Writer, n, func(emit func(Descending[K], T)) error {
				return d.push(t, func(record T) { emit(Descending[K]{key(record)}, record) })
			})
		},
		push: func(t *executor.Task, emit func(T)) error {
			left := n
			return how.rules().ReadValues(t, func(record T) {
				if left > 0 {
					left--
					emit(record)
				}
			})
		},
	})
}
