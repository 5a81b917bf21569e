package job

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/plan"
)

// narrow adds an operator that needs no shuffle. Given the function that takes its
// records, wrap returns the one that takes its input's.
func narrow[T, U any](kind string, site plan.Site, d Dataset[T], wrap func(alive pulse, emit func(U)) func(T)) Dataset[U] {
	push := func(t *executor.Task, emit func(U)) error { return d.push(t, wrap(pulseOf(t), emit)) }
	return newDataset(d.after(kind, site), &operator[U]{push: push})
}

// Map returns f of each record.
func Map[T, U any](d Dataset[T], f func(T) U) Dataset[U] {
	return narrow("Map", plan.CallerSite(), d, func(alive pulse, emit func(U)) func(T) {
		return func(record T) {
			alive.beat()
			emit(f(record))
		}
	})
}

// MapPairs returns the key and value that f gives for each record.
func MapPairs[T, K, V any](d Dataset[T], f func(T) (K, V)) Pairs[K, V] {
	return narrow("MapPairs", plan.CallerSite(), d, func(alive pulse, emit func(Pair[K, V])) func(T) {
		return func(record T) {
			alive.beat()
			key, value := f(record)
			emit(Pair[K, V]{key, value})
		}
	})
}

// FlatMap returns whatever f emits for each record.
func FlatMap[T, U any](d Dataset[T], f func(record T, emit func(U))) Dataset[U] {
	return narrow("FlatMap", plan.CallerSite(), d, func(alive pulse, emit func(U)) func(T) {
		return func(record T) {
			alive.beat()
			f(record, emit)
		}
	})
}

// Filter returns the records for which keep is true.
func (d Dataset[T]) Filter(keep func(T) bool) Dataset[T] {
	kept := narrow("Filter", plan.CallerSite(), d, func(alive pulse, emit func(T)) func(T) {
		return func(record T) {
			if alive.beat(); keep(record) {
				emit(record)
			}
		}
	})
	// A count needs no branch on keep's answer, which the CPU often could not foresee.
	kept.operator().count = func(t *executor.Task) (records int64, err error) {
		alive := pulseOf(t)
		err = d.push(t, func(record T) {
			var one int64
			if alive.beat(); keep(record) {
				one = 1
			}
			records += one
		})
		return records, err
	}
	return kept
}

var (
	errPartitionTwice = errors.New("MapPartitions ranged over its records twice; they are streamed, so keep those that are needed again")
	errPartitionOpen  = errors.New("MapPartitions returned while it was still reading its records; call the stop function of iter.Pull")
)

// MapPartitions returns whatever f emits for each partition, even an empty one. Its
// records are streamed, and can be ranged over once. Those that f does not take are
// still computed. An error fails the task, which is then tried again.
//
// It is Hadoop's mapper with set-up and clean-up, and with no shuffle after it, a map-only job.
func MapPartitions[T, U any](d Dataset[T], f func(t *Task, records iter.Seq[T], emit func(U)) error) Dataset[U] {
	return newDataset(d.after("MapPartitions", plan.CallerSite()), &operator[U]{push: func(t *executor.Task, emit func(U)) error {
		ranged, ended, alive := false, false, pulseOf(t)
		err := f(&Task{t}, func(yield func(T) bool) {
			if ranged {
				t.Check(executor.Final(errPartitionTwice))
			}
			ranged = true
			wanted := true
			t.Check(d.push(t, func(record T) {
				alive.beat()
				wanted = wanted && yield(record)
			}))
			ended = true
		}, emit)
		if err != nil || ended {
			return err
		}
		if ranged {
			return executor.Final(errPartitionOpen)
		}
		// The input's counters, and where its last record ends, are needed all the same.
		return d.push(t, func(T) {})
	}})
}

// Setup has f called at the start of each task that computes d, before any record.
// Variables of the plan function are that task's own, so f may set them, and it may
// call [Task.Cleanup]. For a mapper, set up the input of [MapReduce], and for a
// reducer its output.
func (d Dataset[T]) Setup(f func(t *Task) error) Dataset[T] {
	return newDataset(d.after("Setup", plan.CallerSite()), &operator[T]{files: d.operator().files, push: func(t *executor.Task, emit func(T)) error {
		if err := f(&Task{t}); err != nil {
			return err
		}
		return d.push(t, emit)
	}})
}

// Sample keeps each record with some probability, from 0 to 1. The same seed, files
// and settings give the same records, in one process or on any cluster. That holds
// only before the first shuffle or cache; cache a later sample that is used twice.
func (d Dataset[T]) Sample(fraction float64, seed uint64) Dataset[T] {
	n := d.after("Sample", plan.CallerSite())
	n.Steady = true
	if !(fraction >= 0 && fraction <= 1) {
		n.Err = fmt.Errorf("the fraction is %v, but must be from 0 to 1", fraction)
	}
	return newDataset(n, &operator[T]{push: func(t *executor.Task, emit func(T)) error {
		const precision = 53
		random, below := rand.NewPCG(seed, t.Origin()), uint64(math.Ldexp(fraction, precision))
		return d.push(t, func(record T) {
			if random.Uint64()>>(64-precision) < below {
				emit(record)
			}
		})
	}})
}

// Union returns the records of several datasets, one after another, with no shuffle.
func Union[T any](datasets ...Dataset[T]) Dataset[T] {
	n := plan.Node{Kind: "Union", Site: plan.CallerSite()}
	for _, d := range datasets {
		n.Inputs = append(n.Inputs, d.node)
	}
	return newDataset(n, &operator[T]{push: func(t *executor.Task, emit func(T)) error {
		input := n.Inputs[0]
		if len(n.Inputs) > 1 {
			input = n.Inputs[t.NextTurn().Input]
		}
		return Dataset[T]{input}.push(t, emit)
	}})
}
