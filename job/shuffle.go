package job

import (
	"errors"
	"fmt"
	"iter"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/keyed"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/shuffle"
)

const maxReducers = 100_000

// Shuffle says how pairs get from mappers to reducers. Every field is optional.
//
// Keys may be numbers, strings, booleans, times, and structs and arrays of them.
// Values may also hold slices, maps and pointers.
type Shuffle[K, V any] struct {
	// Combine merges two values of one key, before they are sent and after. It must
	// be associative, and may change and return a.
	Combine func(a, b V) V
	// Partition returns a key's partition, from 0 to n-1. The default hashes the key.
	Partition func(key K, n int) int
	// Sort orders the keys that a reducer sees, as [cmp.Compare] does. The default is
	// ascending: strings by their bytes, structs field by field.
	Sort func(a, b K) int
	// Group says whether two neighbouring keys go to the same call of the reducer.
	// It needs Partition, or a single reducer, to bring such keys together. With
	// either, the default is that keys which sort as equal do; otherwise only equal keys.
	Group func(a, b K) bool
	// Reducers is the number of partitions, and of output files. By default it follows the size of the data.
	Reducers int
}

func (s Shuffle[K, V]) check() error {
	switch {
	case s.Reducers < 0 || s.Reducers > maxReducers:
		return fmt.Errorf("the shuffle has %d reducers; the limit is %d, and 0 chooses by the size of the data", s.Reducers, maxReducers)
	case s.Group != nil && s.scatters():
		return errors.New("the shuffle has Group but no Partition, so the keys of one group would go to different reducers")
	}
	return keyed.Check[K, V]()
}

// scatters reports whether it is left to chance which distinct keys share a reducer.
func (s Shuffle[K, V]) scatters() bool { return s.Partition == nil && s.Reducers != 1 }

func (s Shuffle[K, V]) node(kind string, site plan.Site, input *plan.Node) plan.Node {
	return plan.Node{Kind: kind, Site: site, Input: input, Shuffle: &plan.Shuffle{Reducers: s.Reducers}, Err: s.check()}
}

func (s Shuffle[K, V]) rules() keyed.Rules[K, V] {
	return keyed.Rules[K, V]{Combine: s.Combine, Partition: s.Partition, Sort: s.Sort, Group: s.Group, BreakTies: s.scatters()}
}

// ReduceByKey returns one pair for each key, with its values merged by combine,
// which must be associative and may change and return a. The pairs are in no
// particular order. See [Shuffle] for the types allowed.
func ReduceByKey[K, V any](d Pairs[K, V], combine func(a, b V) V) Pairs[K, V] {
	how := Shuffle[K, V]{Combine: combine}
	node := how.node("ReduceByKey", plan.CallerSite(), d.node)
	if combine == nil {
		node.Err = errors.New("the function that combines values is nil")
	}
	return newDataset(node, &operator[Pair[K, V]]{
		writeShuffle: func(t *executor.Task, w *shuffle.Writer) error {
			return how.rules().Write(t, w, func(emit func(K, V)) error {
				return d.push(t, func(pair Pair[K, V]) { emit(pair.Key, pair.Value) })
			})
		},
		push: func(t *executor.Task, emit func(Pair[K, V])) error {
			return how.rules().ReadCombined(t, func(key K, value V) { emit(Pair[K, V]{key, value}) })
		},
	})
}

// MapReduce is Hadoop's classic job. The mapper emits any number of pairs for each
// record. The reducer is called once for each group of keys, in sorted order, and
// sees each value with its own key; they are streamed, and can be ranged over once.
// Values with equal keys arrive in the order of the input. An error from either
// function fails the task, which is then tried again.
func MapReduce[T, K, V, OutK, OutV any](
	d Dataset[T],
	mapper func(t *Task, record T, emit func(K, V)) error,
	reducer func(t *Task, key K, values iter.Seq2[K, V], emit func(OutK, OutV)) error,
	how Shuffle[K, V],
) Pairs[OutK, OutV] {
	return newDataset(how.node("MapReduce", plan.CallerSite(), d.node), &operator[Pair[OutK, OutV]]{
		writeShuffle: func(t *executor.Task, w *shuffle.Writer) error {
			task := &Task{t}
			return how.rules().Write(t, w, func(emit func(K, V)) error {
				return d.push(t, func(record T) { t.Check(mapper(task, record, emit)) })
			})
		},
		push: func(t *executor.Task, emit func(Pair[OutK, OutV])) error {
			task, emitPair := &Task{t}, func(key OutK, value OutV) { emit(Pair[OutK, OutV]{key, value}) }
			return how.rules().ReadGroups(t, func(key K, values iter.Seq2[K, V]) error {
				return reducer(task, key, values, emitPair)
			})
		},
	})
}
