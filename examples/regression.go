package examples

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/howdah-dev/howdah/job"
)

type point struct {
	X, Y  float64
	Label bool
}

// weights are those of 1, x and y.
type weights [3]float64

// A slope says, over some points, how the loss changes with each weight.
type slope struct {
	Gradient     weights
	Loss, Points float64
}

func addSlopes(a, b slope) slope {
	for i := range a.Gradient {
		a.Gradient[i] += b.Gradient[i]
	}
	return slope{a.Gradient, a.Loss + b.Loss, a.Points + b.Points}
}

var loadPoints = job.Define(func(in string) job.Dataset[point] { return job.ReadCSV[point](in).Cache() })

// The weights are an argument, which is how each pass's reach the executors.
var slopeAt = job.Define(func(points job.Dataset[point], w weights) job.Dataset[slope] {
	return job.Aggregate(points, job.Aggregator[point, slope]{Merge: addSlopes, Add: func(total slope, p point) slope {
		sign := -1.0
		if p.Label {
			sign = 1
		}
		margin := sign * (w[0] + w[1]*p.X + w[2]*p.Y)
		step := -sign / (1 + math.Exp(margin))
		loss := max(-margin, 0) + math.Log1p(math.Exp(-math.Abs(margin)))
		return addSlopes(total, slope{weights{step, step * p.X, step * p.Y}, loss, 1})
	}})
})

// LogisticRegression fits a line between the points in IN, which are CSV files with
// the columns x, y and label (1 or 0). It prints the number of each pass of gradient
// descent, the mean loss before it, and the weights after it. The files are read once.
func LogisticRegression(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("usage: logistic-regression IN")
	}
	const passes, rate = 10, 1.0
	points, w := loadPoints(args[0]), weights{}
	for pass := 1; pass <= passes; pass++ {
		totals, err := slopeAt(points, w).Collect(ctx)
		if err != nil {
			return err
		}
		all := totals[0]
		if all.Points == 0 {
			return fmt.Errorf("%s holds no points", args[0])
		}
		for i := range w {
			w[i] -= rate * all.Gradient[i] / all.Points
		}
		fmt.Printf("%d\t%.4f\t%.4f\t%.4f\t%.4f\n", pass, all.Loss/all.Points, w[0], w[1], w[2])
	}
	return nil
}
