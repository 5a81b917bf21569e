package executor

import (
	"fmt"
	"strings"
)

// The counters that the engine keeps.
const (
	InputRecords   = "howdah.input.records"
	BadRows        = "howdah.input.bad.rows"
	SkippedRows    = "howdah.input.skipped.rows"
	OutputRecords  = "howdah.output.records"
	ShuffleRecords = "howdah.shuffle.records"
	ShuffleBytes   = "howdah.shuffle.bytes"
	SpilledBytes   = "howdah.spilled.bytes"
)

const maxCounters = 1000

type counters struct {
	engine   map[string]int64
	users    map[string]*int64
	lastName string // the counter last added to, which spares most additions a lookup
	last     *int64
}

func newCounters() counters { return counters{engine: map[string]int64{}, users: map[string]*int64{}} }

func (c *counters) add(name string, n int64) {
	if n != 0 {
		c.engine[name] += n
	}
}

func (c *counters) all() map[string]int64 {
	for name, value := range c.users {
		c.engine[name] += *value
	}
	return c.engine
}

// Count adds to one of the user's counters.
func (t *Task) Count(name string, n int64) {
	if t.counters.last == nil || name != t.counters.lastName {
		t.selectCounter(name)
	}
	*t.counters.last += n
	t.Alive()
}

func (t *Task) selectCounter(name string) {
	c := &t.counters
	if c.users[name] == nil {
		if len(c.users) == maxCounters {
			t.Check(Final(fmt.Errorf("a task uses more than %d counters; to count by key, use job.ReduceByKey", maxCounters)))
		}
		c.users[strings.Clone(name)] = new(int64)
	}
	c.lastName, c.last = name, c.users[name]
}
