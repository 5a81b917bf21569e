package streaming

import (
	"maps"
	"slices"
)

const (
	// combinerBytes is about how much of a mapper's output one run of the combiner gets.
	combinerBytes      = 48 << 20
	valueOverheadBytes = 24
	keyOverheadBytes   = 96
)

// A combiner gathers a mapper's output by key, and from time to time passes it through a
// reducer, in order. It groups by hash, so only the distinct keys are sorted.
type combiner struct {
	order KeyFields
	run   func(feed func(reducer stage) error) error

	groups    map[string]*[]string
	heldBytes int
}

func (c *combiner) add(key, value string) error {
	values := c.groups[key]
	if values == nil {
		values = new([]string)
		c.groups[key] = values
		c.heldBytes += keyOverheadBytes
	}
	*values = append(*values, value)
	// Each value keeps its line alive, and so its key too.
	if c.heldBytes += len(key) + len(value) + valueOverheadBytes; c.heldBytes < combinerBytes {
		return nil
	}
	return c.flush()
}

func (c *combiner) flush() error {
	if len(c.groups) == 0 {
		return nil
	}
	keys := slices.Collect(maps.Keys(c.groups))
	for i, key := range keys {
		keys[i] = c.order.encode(key)
	}
	slices.Sort(keys)
	err := c.run(func(reducer stage) error {
		for _, encoded := range keys {
			key := c.order.decode(encoded)
			for _, value := range *c.groups[key] {
				if err := reducer.add(key, value); err != nil {
					return err
				}
			}
		}
		return nil
	})
	clear(c.groups)
	c.heldBytes = 0
	return err
}
