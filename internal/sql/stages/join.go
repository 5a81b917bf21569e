package stages

import (
	"math"

	"github.com/howdah-dev/howdah/internal/sql/plan"
)

const (
	// A side of freeBytes is copied whatever the other is thought to be.
	freeBytes = 4 << 20
	// Shuffling a byte costs about as much as building a table of shuffleCost bytes, allowing for guesses that are too low.
	shuffleCost = 4
)

func (c *cutter) join(n *plan.Join) *flow {
	keys, rest := n.Keys()
	switch {
	case n.Optional && c.BroadcastBytes == 0:
		return c.cut(n.Left)
	case n.Kind == plan.Full && len(keys) == 0:
		return c.whole(n, "a full join with no equal keys")
	}
	inputs := plan.Inputs(n)
	left, right := c.cut(n.Left), c.cut(n.Right)
	if tests := n.Kind == plan.Semi || n.Kind == plan.Anti; tests && len(keys) > 0 && len(rest) == 0 &&
		(n.Optional || 2*c.Sizes.Groups(n.Right, exprs(right.columns)) < c.Sizes.Rows(n.Right)) {
		right = c.applyAs(distinct(right), "distinct, partial")
	}
	options := JoinOptions{Outer: [2]bool{n.Kind != plan.Inner, n.Kind == plan.Full}, Small: 1, Optional: n.Optional}
	if n.Kind == plan.Inner && c.Sizes.Bytes(n.Left) < c.Sizes.Bytes(n.Right) && c.Sizes.Rows(n.Left) < 2*c.Sizes.Rows(n.Right) {
		options.Small = 0
	}
	if len(keys) == 0 {
		options.FreeBytes, options.MaxBytes = math.MaxInt64, math.MaxInt64
	} else if n.Kind != plan.Full {
		options.FreeBytes, options.MaxBytes = min(freeBytes, c.BroadcastBytes), c.BroadcastBytes
		options.ShuffleBytes = int64(min(shuffleCost*c.Sizes.Bytes(inputs[1-options.Small]), math.MaxInt64/2))
	}
	var sides [2][]plan.Expr
	for _, key := range keys {
		sides[0], sides[1] = append(sides[0], key.Sides[0]), append(sides[1], key.Sides[1])
	}
	op := Op{Kind: Join, Join: options, Keys: []string{hash(sides[0]), hash(sides[1])}}
	if n.Optional { // its sides are never shuffled
		op.Keys = nil
	}
	rows := c.add(op, over(n, left, right), describe(n))
	if streamed := [...]*flow{right, left}[options.Small]; len(keys) == 0 || n.Optional {
		rows.single, rows.hashed = streamed.single, streamed.hashed
	}
	return rows
}
