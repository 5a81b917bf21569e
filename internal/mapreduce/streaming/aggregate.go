package streaming

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/howdah-dev/howdah/internal/writable"
)

// An aggregator folds the values of one key, for Hadoop's "aggregate" reducer.
type aggregator interface {
	add(value string) error
	// partial returns values that can stand for all those added.
	partial() []string
	result() string
}

// newAggregator takes a key of the form FUNCTION:NAME. Distinct values are
// counted no further than one past maxDistinct, as in Hadoop.
func newAggregator(key string, maxDistinct int) (a aggregator, name string, err error) {
	function, name, found := strings.Cut(key, ":")
	if found {
		switch strings.ToLower(function) {
		case "longvaluesum":
			a = &fold[int64]{parse: parseLong, format: formatLong, merge: func(a, b int64) int64 { return a + b }}
		case "longvaluemax":
			a = &fold[int64]{parse: parseLong, format: formatLong, merge: func(a, b int64) int64 { return max(a, b) }}
		case "longvaluemin":
			a = &fold[int64]{parse: parseLong, format: formatLong, merge: func(a, b int64) int64 { return min(a, b) }}
		case "doublevaluesum":
			a = &fold[float64]{started: true, parse: parseDouble, format: formatDouble, merge: func(a, b float64) float64 { return a + b }}
		case "stringvaluemax":
			a = extremeString(1)
		case "stringvaluemin":
			a = extremeString(-1)
		case "uniqvaluecount":
			a = &distinct{values: map[string]bool{}, most: maxDistinct}
		case "valuehistogram":
			a = histogram{}
		}
	}
	if a == nil {
		return nil, "", fmt.Errorf("the aggregate reducer cannot use the key %.200q: begin it with a colon after one of LongValueSum, LongValueMax, "+
			"LongValueMin, DoubleValueSum, StringValueMax, StringValueMin, UniqValueCount or ValueHistogram", key)
	}
	return a, name, nil
}

type fold[T any] struct {
	started bool
	total   T
	parse   func(string) (T, error)
	format  func(T) string
	merge   func(a, b T) T
}

func (f *fold[T]) add(text string) error {
	value, err := f.parse(text)
	if f.started {
		value = f.merge(f.total, value)
	}
	f.total, f.started = value, true
	return err
}

func (f *fold[T]) partial() []string { return []string{f.result()} }
func (f *fold[T]) result() string    { return f.format(f.total) }

func parseLong(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }
func formatLong(n int64) string            { return strconv.FormatInt(n, 10) }
func parseDouble(text string) (float64, error) {
	return strconv.ParseFloat(strings.TrimSpace(text), 64)
}

// formatDouble prints as Java does.
func formatDouble(f float64) string { return writable.FormatFloat(f, 64) }

// extremeString keeps the greatest string for the sign 1, and the least for -1, in Java's order.
func extremeString(sign int) aggregator {
	return &fold[string]{
		parse:  func(text string) (string, error) { return text, nil },
		format: func(text string) string { return text },
		merge: func(a, b string) string {
			if slices.Compare(utf16.Encode([]rune(b)), utf16.Encode([]rune(a))) == sign {
				return b
			}
			return a
		},
	}
}

type distinct struct {
	values map[string]bool
	most   int
}

func (d *distinct) add(value string) error {
	if !d.values[value] && (d.most <= 0 || len(d.values) <= d.most) {
		d.values[strings.Clone(value)] = true
	}
	return nil
}

func (d *distinct) partial() []string { return slices.Sorted(maps.Keys(d.values)) }
func (d *distinct) result() string    { return strconv.Itoa(len(d.values)) }

// A histogram counts each value. One may come with a tab and its count.
type histogram map[string]int64

func (h histogram) add(value string) (err error) {
	count := int64(1)
	if tab := strings.LastIndexByte(value, '\t'); tab >= 0 {
		count, err = parseLong(value[tab+1:])
		value = value[:tab]
	}
	h[strings.Clone(value)] += count
	return err
}

func (h histogram) partial() (values []string) {
	for _, value := range slices.Sorted(maps.Keys(h)) {
		values = append(values, value+"\t"+formatLong(h[value]))
	}
	return values
}

// result is how many values there are, and of their counts the least, median, greatest, mean and standard deviation.
func (h histogram) result() string {
	counts := slices.Sorted(maps.Values(h))
	var total int64
	for _, count := range counts {
		total += count
	}
	n := len(counts)
	mean, squares := float64(total)/float64(n), 0.0
	for _, count := range counts {
		squares += float64((float64(count) - mean) * (float64(count) - mean)) // the conversion forbids a fused multiply-add
	}
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%s\t%s", n, counts[0], counts[n/2], counts[n-1], formatDouble(mean), formatDouble(math.Sqrt(squares/float64(n))))
}

// An aggregation is a stage that folds each run of equal keys.
type aggregation struct {
	emit        func(key, value string)
	final       bool // it is the reducer, and not the combiner
	maxDistinct int

	current   aggregator
	key, name string
}

func (a *aggregation) add(key, value string) (err error) {
	if a.current == nil || key != a.key {
		a.flush()
		a.key = strings.Clone(key)
		if a.current, a.name, err = newAggregator(a.key, a.maxDistinct); err != nil {
			return err
		}
	}
	if err := a.current.add(value); err != nil {
		return fmt.Errorf("the aggregate reducer needs a number for the key %.200q, and got %.200q", key, value)
	}
	return nil
}

func (a *aggregation) flush() {
	switch {
	case a.current == nil:
	case a.final:
		a.emit(a.name, a.current.result())
	default:
		for _, value := range a.current.partial() {
			a.emit(a.key, value)
		}
	}
}

func (a *aggregation) finish() error {
	a.flush()
	return nil
}

func (*aggregation) stop() {}
