package job

import (
	"reflect"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/format"
)

// A Dataset is a recipe for records of type T. Nothing is read until an action
// such as [Dataset.Write] is run on it, and each action reads afresh.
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

func newDataset[T any](n plan.Node, op *operator[T]) Dataset[T] {
	n.Type, n.Operator = reflect.TypeFor[T](), op
	if n.Source == nil && n.Input == nil {
		n.Err = plan.ErrNoDataset
	}
	return Dataset[T]{plan.NewNode(n)}
}

// push sends the records of the task's share of d to emit.
func (d Dataset[T]) push(t *executor.Task, emit func(T)) error {
	return d.node.Operator.(*operator[T]).push(t, emit)
}

// ReadLines returns the lines of text files, without their line ends.
//
// The path is a file, a directory or a glob. Directories are read with all that is
// below them, but for names that start with _ or a dot. A path without a scheme,
// such as hdfs:// or file://, is on the default file system.
func ReadLines(path string) Dataset[string] {
	source := &plan.Source{Pattern: path, Inspect: format.InspectLines}
	return read(plan.Node{Kind: "ReadLines", Site: plan.CallerSite(), Source: source}, format.ReadLines)
}

// ReadCSV returns the rows of CSV files with a header, found as [ReadLines] finds them.
//
// T is a struct. Each field takes the column with its name, or the one that its
// `col:"name"` tag gives, and other columns are skipped. A row that does not fit
// fails the action, with its file, line and column.
func ReadCSV[T any](path string) Dataset[T] {
	csv, err := format.NewCSV[T]()
	source := &plan.Source{Pattern: path, Inspect: csv.Inspect, Guesses: true}
	return read(plan.Node{Kind: "ReadCSV", Site: plan.CallerSite(), Source: source, Err: err}, csv.Read)
}

func read[T any](n plan.Node, readSplit func(format.File, format.Split, *format.Progress, func(T)) error) Dataset[T] {
	return newDataset(n, &operator[T]{push: func(t *executor.Task, emit func(T)) error {
		return t.ReadSplits(func(file format.File, split format.Split, progress *format.Progress) error {
			return readSplit(file, split, progress, emit)
		})
	}})
}

// narrow adds an operator that needs no shuffle. Given the function that takes its
// records, wrap returns the one that takes its input's.
func narrow[T, U any](kind string, site plan.Site, d Dataset[T], wrap func(emit func(U)) func(T)) Dataset[U] {
	push := func(t *executor.Task, emit func(U)) error { return d.push(t, wrap(emit)) }
	return newDataset(plan.Node{Kind: kind, Site: site, Input: d.node}, &operator[U]{push: push})
}

// Map returns f of each record.
func Map[T, U any](d Dataset[T], f func(T) U) Dataset[U] {
	return narrow("Map", plan.CallerSite(), d, func(emit func(U)) func(T) {
		return func(record T) { emit(f(record)) }
	})
}

// MapPairs returns the key and value that f gives for each record.
func MapPairs[T, K, V any](d Dataset[T], f func(T) (K, V)) Pairs[K, V] {
	return narrow("MapPairs", plan.CallerSite(), d, func(emit func(Pair[K, V])) func(T) {
		return func(record T) {
			key, value := f(record)
			emit(Pair[K, V]{key, value})
		}
	})
}

// FlatMap returns whatever f emits for each record.
func FlatMap[T, U any](d Dataset[T], f func(record T, emit func(U))) Dataset[U] {
	return narrow("FlatMap", plan.CallerSite(), d, func(emit func(U)) func(T) {
		return func(record T) { f(record, emit) }
	})
}

// Filter returns the records for which keep is true.
func (d Dataset[T]) Filter(keep func(T) bool) Dataset[T] {
	return narrow("Filter", plan.CallerSite(), d, func(emit func(T)) func(T) {
		return func(record T) {
			if keep(record) {
				emit(record)
			}
		}
	})
}
