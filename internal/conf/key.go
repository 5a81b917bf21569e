package conf

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Setting is one row of the table.
type Setting struct {
	Name    string
	Type    string
	Default string
	Meaning string
	check   func(string) error
}

var table []Setting

// Settings returns the table in order of name.
func Settings() []Setting {
	return slices.SortedFunc(slices.Values(table), func(a, b Setting) int { return strings.Compare(a.Name, b.Name) })
}

// A Key reads one setting as its type.
type Key[T any] struct {
	Name     string
	fallback T
	parse    func(string) (T, error)
}

// Get returns the value that c has for k, or the default.
func (k Key[T]) Get(c *Conf) T {
	text, ok := c.Lookup(k.Name)
	if !ok {
		return k.fallback
	}
	value, _ := k.parse(text) // checked by New
	return value
}

// IsSet reports whether c has a value of its own for k.
func (k Key[T]) IsSet(c *Conf) bool {
	_, ok := c.Lookup(k.Name)
	return ok
}

func define[T any](kind, name, fallback, meaning string, parse func(string) (T, error)) Key[T] {
	value, err := parse(fallback)
	if err != nil {
		panic(fmt.Sprintf("default of %s: %v", name, err))
	}
	check := func(text string) error { _, err := parse(text); return err }
	table = append(table, Setting{name, kind, fallback, meaning, check})
	return Key[T]{name, value, parse}
}

func text(name, fallback, meaning string) Key[string] {
	return define("text", name, fallback, meaning, func(s string) (string, error) { return s, nil })
}

func list(name, fallback, meaning string) Key[[]string] {
	return define("list", name, fallback, meaning, func(s string) ([]string, error) { return SplitList(s), nil })
}

func integer(name, fallback, meaning string) Key[int] {
	return define("integer", name, fallback, meaning, func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		return n, errors.Unwrap(err)
	})
}

func boolean(name, fallback, meaning string) Key[bool] {
	return define("boolean", name, fallback, meaning, func(s string) (bool, error) {
		if !strings.EqualFold(s, "true") && !strings.EqualFold(s, "false") {
			return false, errors.New("write true or false")
		}
		return strings.EqualFold(s, "true"), nil
	})
}

// size is a number of bytes.
func size(name, fallback, meaning string) Key[int64] {
	return define("size", name, fallback, meaning, ParseSize)
}

// duration takes a number with a unit; a bare number counts in bareUnit, which
// differs from key to key in Hadoop.
func duration(name, fallback string, bareUnit time.Duration, meaning string) Key[time.Duration] {
	return define("duration", name, fallback, meaning, func(s string) (time.Duration, error) { return ParseDuration(s, bareUnit) })
}

// ParseDuration reads a number with a unit, which may be d for days.
func ParseDuration(s string, bareUnit time.Duration) (time.Duration, error) {
	unit, number := bareUnit, s
	if days, ok := strings.CutSuffix(s, "d"); ok {
		unit, number = 24*time.Hour, days
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && math.Abs(n*float64(unit)) < math.MaxInt64 {
		return time.Duration(n * float64(unit)), nil
	}
	d, err := time.ParseDuration(s)
	if err != nil {
		return 0, errors.New("write a number with one of ms, s, m, h or d")
	}
	return d, nil
}

// SplitList splits at commas, trims and drops empty items.
func SplitList(s string) []string {
	var items []string
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// ParseSize reads a number of bytes with an optional binary prefix, such as 128m.
func ParseSize(s string) (int64, error) {
	shift := 0
	if s != "" {
		if i := strings.IndexByte("kKmMgGtTpPeE", s[len(s)-1]); i >= 0 {
			shift, s = 10*(i/2+1), s[:len(s)-1]
		}
	}
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil || n < 0 || n > math.MaxInt64>>shift {
		return 0, errors.New("write a number of bytes, or one with k, m, g or t")
	}
	return n << shift, nil
}
