package job

import (
	"errors"
	"iter"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/keyed"
	"github.com/howdah-dev/howdah/internal/engine/plan"
)

var errNilCombine = errors.New("the function that combines values is nil")

// combining returns the node and operator that merge each key's values after a shuffle.
func combining[K, V any](n plan.Node, how Shuffle[K, V]) (plan.Node, *operator[Pair[K, V]]) {
	n = how.node(n)
	if n.Shuffle.Describe = nil; how.Combine == nil { // no key is hot once it is combined
		n.Err = errNilCombine
	}
	return n, &operator[Pair[K, V]]{
		push: func(t *executor.Task, emit func(Pair[K, V])) error { return how.rules().ReadCombined(t, pairing(emit)) },
	}
}

// ReduceByKey returns one pair for each key, with its values merged by combine,
// which must be associative and may change and return a. The pairs are in no
// particular order. See [Shuffle] for the types allowed.
func ReduceByKey[K, V any](d Pairs[K, V], combine func(a, b V) V) Pairs[K, V] {
	how := Shuffle[K, V]{Combine: combine}
	n, op := combining(d.after("ReduceByKey", plan.CallerSite()), how)
	op.exchange = how.writing(d)
	return newDataset(n, op)
}

// An Aggregator folds values into a total of another type. Totals are made apart,
// each from some of the values, and then merged in the order of the input.
type Aggregator[V, A any] struct {
	// Zero returns the total of no values. If it is nil, that is A's zero value.
	Zero func() A
	// Add and Merge may change and return their first argument. Merge must be associative.
	Add   func(total A, value V) A
	Merge func(a, b A) A
}

func (a Aggregator[V, A]) zero() (total A) {
	if a.Zero != nil {
		total = a.Zero()
	}
	return total
}

func (a Aggregator[V, A]) check() error {
	if a.Add == nil || a.Merge == nil {
		return errors.New("the aggregator needs both Add and Merge")
	}
	return errors.Join(storable[V](), storable[A]())
}

// AggregateByKey returns the total of each key's values, in no particular order.
func AggregateByKey[K, V, A any](d Pairs[K, V], by Aggregator[V, A]) Pairs[K, A] {
	n, op := combining(d.after("AggregateByKey", plan.CallerSite()), Shuffle[K, A]{Combine: by.Merge})
	if err := by.check(); err != nil {
		n.Err = err
	}
	op.exchange = func(t *executor.Task, _ int, to executor.Exchange) error {
		return keyed.Fold(t, to.Writer, by.zero, by.Add, pushPairs(t, d))
	}
	return newDataset(n, op)
}

// Aggregate returns one record: the total of all of d's, even if it has none.
// The total must fit in memory, and must copy any slice or map that it keeps from a record.
func Aggregate[T, A any](d Dataset[T], by Aggregator[T, A]) Dataset[A] {
	how := Shuffle[struct{}, A]{Reducers: 1}
	n := how.node(d.after("Aggregate", plan.CallerSite()))
	if by.Add == nil || by.Merge == nil {
		n.Err = by.check()
	}
	return newDataset(n, &operator[A]{
		exchange: func(t *executor.Task, _ int, to executor.Exchange) error {
			return how.rules().Write(t, to, func(emit func(struct{}, A)) error {
				total, alive := by.zero(), pulseOf(t)
				err := d.push(t, func(record T) {
					alive.beat()
					total = by.Add(total, record)
				})
				emit(struct{}{}, total)
				return err
			})
		},
		push: func(t *executor.Task, emit func(A)) error {
			total := by.zero()
			keyed.ReadUnsorted(t, func(part A) { total = by.Merge(total, part) })
			emit(total)
			return nil
		},
	})
}

// GroupByKey returns whatever f emits for each key, in no particular order. A key's
// values come in the order of the input. They are streamed, so they may be any
// number, and can be ranged over once. Where it will do, [ReduceByKey] is faster.
func GroupByKey[K, V, U any](d Pairs[K, V], f func(key K, values iter.Seq[V], emit func(U))) Dataset[U] {
	var how Shuffle[K, V]
	return newDataset(how.node(d.after("GroupByKey", plan.CallerSite())), &operator[U]{
		exchange: how.writing(d),
		push: func(t *executor.Task, emit func(U)) error {
			return keyed.GroupValues(t, func(key K, values iter.Seq[V]) { f(key, values, emit) })
		},
	})
}

// Distinct returns one of each record, in no particular order. T must be fit to be a key; see [Shuffle].
func Distinct[T any](d Dataset[T]) Dataset[T] {
	how := Shuffle[T, struct{}]{Combine: func(a, _ struct{}) struct{} { return a }}
	n, _ := combining(d.after("Distinct", plan.CallerSite()), how)
	return newDataset(n, &operator[T]{
		exchange: func(t *executor.Task, _ int, to executor.Exchange) error {
			return how.rules().Write(t, to, func(emit func(T, struct{})) error {
				return d.push(t, func(record T) { emit(record, struct{}{}) })
			})
		},
		push: func(t *executor.Task, emit func(T)) error {
			return how.rules().ReadCombined(t, func(record T, _ struct{}) { emit(record) })
		},
	})
}
