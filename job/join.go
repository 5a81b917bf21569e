package job

import (
	"errors"
	"iter"

	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/keyed"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/wire"
)

// Joined is two values that have the same key.
type Joined[L, R any] struct {
	Left  L
	Right R
}

// Join returns a pair for each value on the left with each on the right that has
// the same key, in no particular order.
//
// A side that turns out to be small is sent to every executor, and the other is
// then not shuffled. Otherwise both are, and a hot key is spread over several tasks.
func Join[K, L, R any](left Pairs[K, L], right Pairs[K, R]) Pairs[K, Joined[L, R]] {
	return join("Join", plan.CallerSite(), left, right, [2]bool{}, func(l L, r R, _, _ bool) Joined[L, R] {
		return Joined[L, R]{l, r}
	})
}

// LeftJoin is [Join], but also returns each value on the left that has no match, with nil.
func LeftJoin[K, L, R any](left Pairs[K, L], right Pairs[K, R]) Pairs[K, Joined[L, *R]] {
	return join("LeftJoin", plan.CallerSite(), left, right, [2]bool{true, false}, func(l L, r R, _, hasRight bool) Joined[L, *R] {
		return Joined[L, *R]{l, present(r, hasRight)}
	})
}

// RightJoin is [Join], but also returns each value on the right that has no match, with nil.
func RightJoin[K, L, R any](left Pairs[K, L], right Pairs[K, R]) Pairs[K, Joined[*L, R]] {
	return join("RightJoin", plan.CallerSite(), left, right, [2]bool{false, true}, func(l L, r R, hasLeft, _ bool) Joined[*L, R] {
		return Joined[*L, R]{present(l, hasLeft), r}
	})
}

// FullJoin is [Join], but also returns each value on either side that has no match, with nil.
func FullJoin[K, L, R any](left Pairs[K, L], right Pairs[K, R]) Pairs[K, Joined[*L, *R]] {
	return join("FullJoin", plan.CallerSite(), left, right, [2]bool{true, true}, func(l L, r R, hasLeft, hasRight bool) Joined[*L, *R] {
		return Joined[*L, *R]{present(l, hasLeft), present(r, hasRight)}
	})
}

func present[V any](value V, ok bool) *V {
	if !ok {
		return nil
	}
	return new(value)
}

func join[K, L, R, J any](
	kind string, site plan.Site, left Pairs[K, L], right Pairs[K, R], outer [2]bool, joined func(l L, r R, hasLeft, hasRight bool) J,
) Pairs[K, J] {
	n, op := twoSided[Pair[K, J]](kind, site, left, right)
	n.Shuffle.Join = &plan.Join{Outer: outer}
	op.push = func(t *executor.Task, emit func(Pair[K, J])) error {
		streamLeft := keyed.Joiner[K, L, R]{KeepStreamed: outer[0], KeepHeld: outer[1], Emit: func(key K, l L, r R, hasLeft, hasRight bool) {
			emit(Pair[K, J]{key, joined(l, r, hasLeft, hasRight)})
		}}
		streamRight := keyed.Joiner[K, R, L]{KeepStreamed: outer[1], KeepHeld: outer[0], Emit: func(key K, r R, l L, hasRight, hasLeft bool) {
			emit(Pair[K, J]{key, joined(l, r, hasLeft, hasRight)})
		}}
		switch turn, inputs := t.NextTurn(), t.Spec().Inputs; {
		case turn.Input == 0:
			return pushPairs(t, left)(streamLeft.Probe(t, t.Broadcast(turn.Broadcast)))
		case turn.Input != wire.Shuffled:
			return pushPairs(t, right)(streamRight.Probe(t, t.Broadcast(turn.Broadcast)))
		case inputs[0].Bytes >= inputs[1].Bytes:
			streamLeft.Shuffled(t, 0)
		default:
			streamRight.Shuffled(t, 1)
		}
		return nil
	}
	return newDataset(n, op)
}

// CoGroup returns whatever f emits for each key of either dataset, given its values
// in each. They are streamed as those of [GroupByKey] are, and either may be none.
func CoGroup[K, L, R, U any](left Pairs[K, L], right Pairs[K, R], f func(key K, lefts iter.Seq[L], rights iter.Seq[R], emit func(U))) Dataset[U] {
	n, op := twoSided[U]("CoGroup", plan.CallerSite(), left, right)
	op.push = func(t *executor.Task, emit func(U)) error {
		keyed.CoGroup(t, func(key K, lefts iter.Seq[L], rights iter.Seq[R]) { f(key, lefts, rights, emit) })
		return nil
	}
	return newDataset(n, op)
}

// twoSided returns a node whose two inputs are shuffled alike, and an operator that lacks only push.
func twoSided[U, K, L, R any](kind string, site plan.Site, left Pairs[K, L], right Pairs[K, R]) (plan.Node, *operator[U]) {
	n := Shuffle[K, L]{}.node(plan.Node{Kind: kind, Site: site, Inputs: []*plan.Node{left.node, right.node}})
	n.Err = errors.Join(n.Err, storable[R]())
	sides := [2]func(*executor.Task, int, executor.Exchange) error{Shuffle[K, L]{}.writing(left), Shuffle[K, R]{}.writing(right)}
	return n, &operator[U]{exchange: func(t *executor.Task, side int, to executor.Exchange) error { return sides[side](t, side, to) }}
}
